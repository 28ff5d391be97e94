"""Converting an MCP tool's result to data, so that code can count it and check answers against it."""

import json
import re
from contextlib import suppress
from typing import Any

from mcp import types

from clew.errors import ToolError
from clew.plain import to_text


def value_of(result: types.CallToolResult) -> Any:
    """Return a result's structured content and text as one value. Raise ToolError if the result is an error."""
    structured = result.structured_content
    parts = [_part(block) for block in result.content]
    if result.is_error:
        raise ToolError(" ".join(map(to_text, parts)) or to_text(structured or "The tool failed, and did not say why"))
    parts = [_parsed(part) for part in parts]
    if structured is None:
        return _joined(parts)
    # Structured content long had to be an object, so this is how servers wrap a text or a list.
    is_wrapped = isinstance(structured, dict) and list(structured) in (["result"], ["content"])
    data = _without_media(_parsed(*structured.values()) if is_wrapped else structured)
    # Mostly the two say the same, but either may hold what the other lacks.
    known, wrapper = _words_of(data), set(structured if is_wrapped else ())
    if more := [part for part in parts if not _words_of(part) <= known | wrapper]:
        return _joined(more) if known <= _words_of(more) else {"data": data, "text": _joined(more)}
    return data


def _joined(parts: list[Any]) -> Any:
    if all(isinstance(part, str) for part in parts):
        return "\n".join(parts)
    return parts[0] if len(parts) == 1 else parts


def _words_of(data: Any) -> set[str]:
    if isinstance(data, dict) and data.get("type") == "image" and "base64" in data:
        return {"a picture"}
    if isinstance(data, dict | list):
        return set().union(*map(_words_of, [*data, *data.values()] if isinstance(data, dict) else data))
    return set(re.findall(r"\w+", to_text(data).lower()))


def _without_media(data: Any) -> Any:
    """Replace base64 content with its media type, since a model cannot read base64."""
    if isinstance(data, list):
        return list(map(_without_media, data))
    if not isinstance(data, dict):
        return data
    if "mimeType" in data and ("blob" in data or (data.get("type") in ("image", "audio", "blob") and "data" in data)):
        return {"not_shown": data["mimeType"]} | ({"uri": data["uri"]} if "uri" in data else {})
    return {key: _without_media(value) for key, value in data.items()}


def _part(block: types.ContentBlock) -> Any:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent():
            return {"type": "image", "base64": block.data, "mime_type": block.mime_type}
        case types.ResourceLink():
            return {"name": block.name, "uri": str(block.uri)}
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return {"uri": str(resource.uri), "text": resource.text}
        case types.EmbeddedResource():
            return {"uri": str(block.resource.uri), "not_shown": block.resource.mime_type or "binary data"}
        case _:
            return {"not_shown": block.mime_type}


def _parsed(part: Any) -> Any:
    """Parse a text that holds a JSON object or array, since many servers send their data that way."""
    if isinstance(part, str) and part.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(part)
    return part
