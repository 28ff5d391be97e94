"""An MCP tool's result as data, so that code can count it and check answers against it."""

import json
from typing import Any

from mcp import types

from clew.errors import ToolError
from clew.plain import to_text


def value_of(result: types.CallToolResult) -> Any:
    structured = result.structured_content
    parts = [_part(block) for block in result.content]
    if result.is_error:
        raise ToolError(" ".join(map(to_text, parts)) or to_text(structured or "The tool failed, and did not say why"))
    # Structured content long had to be an object, so this is how servers wrap a text or a list.
    if isinstance(structured, dict) and list(structured) in (["result"], ["content"]):
        return _parsed(*structured.values())
    if structured is not None:
        return structured
    parts = [_parsed(part) for part in parts]
    if all(isinstance(part, str) for part in parts):
        return "\n".join(parts)
    return parts[0] if len(parts) == 1 else parts


def _part(block: types.ContentBlock) -> Any:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return {"name": block.name, "uri": str(block.uri)}
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return {"uri": str(resource.uri), "text": resource.text}
        case types.EmbeddedResource():
            return {"uri": str(block.resource.uri), "not_shown": block.resource.mime_type or "binary data"}
        case _:
            return {"not_shown": block.mime_type}


def _parsed(part: Any) -> Any:
    """Many servers send their data as JSON text."""
    if isinstance(part, str) and part.lstrip().startswith(("{", "[")):
        try:
            return json.loads(part)
        except (ValueError, RecursionError):
            pass
    return part
