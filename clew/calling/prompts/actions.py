"""This module describes the legal next actions as a JSON Schema for constrained decoding, and as text and examples."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from clew.config.texts import prompts
from clew.evidence.index import Evidence
from clew.evidence.words import words
from clew.ledger.parts import Message
from clew.plain import to_text
from clew.tools.contract import Tool
from clew.tools.schemas import Schema, outline, variants

_MOST_IDS = 60
_MOST_CELLS = 3000
_ID_IN_TEXT = re.compile(r"[\w@][\w@./:-]*(?:[\d_/@.][\w@./:-]*\w|\d)|\d+")


def describe(tools: Iterable[Tool]) -> str:
    """Describe the tools as text, one on each line."""
    lines = (f"- {t.name} {outline(t.parameters)}: {' '.join(t.description.split())}" for t in tools)
    return "Tools:\n" + "\n".join(lines)


def example_calls(tools: Iterable[Tool]) -> list[tuple[str, dict[str, Any]]]:
    """List the tools' examples as tasks with their calls. A model favours the last, so the first tool's come last."""
    latest_first = reversed(list(tools))
    return [(task, {"tool": t.name, "arguments": given}) for t in latest_first for task, given in t.options.examples]


def as_turns(examples: Iterable[tuple[str, Any]]) -> list[Message]:
    """Write examples as turns of a conversation. A small model follows those far better than a list in the prompt."""
    messages = []
    for task, reply in examples:
        messages += [Message(role="user", text=prompts.TASK.format(text=task))]
        messages += [Message(role="assistant", text=to_text(reply))]
    return messages


def record(**fields: Schema) -> Schema:
    """Return the schema of an object that has exactly these fields."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def arguments_shape(tool: Tool, evidence: Evidence | None) -> Schema | None:
    """Return the schema of a tool's arguments, with ids limited to known ones. None means a required id has none."""
    fields = dict(tool.properties)
    for name in tool.parameters.get("required", []):
        if fields.get(name, {}).get("type") == "string" and "enum" not in fields[name]:
            fields[name] = {"minLength": 1} | fields[name]
    for name in tool.options.ids:
        if not evidence or [variant.get("type") for variant in variants(fields[name])] != ["string"]:
            continue
        if known := _known_ids(name, evidence):
            fields[name] = {"enum": known}
        elif name in tool.parameters.get("required", []):
            return None
    return record(**fields) | {"required": tool.parameters.get("required", [])}


def _known_ids(parameter: str, evidence: Evidence) -> list[str]:
    asked = words(evidence.users_words)
    latest = (figure for cells in reversed(evidence.cells) if cells.how != "text" for figure in cells.figures())
    texts = [figure for figure in itertools.islice(latest, _MOST_CELLS) if isinstance(figure.value, str)]
    own = [figure.shown for figure in texts if words(figure.measure) & words(parameter)]
    others = [figure.shown for figure in texts if _ID_IN_TEXT.fullmatch(figure.shown)]
    in_prose = [found for figure in texts[:50] for found in _ID_IN_TEXT.findall(figure.shown[:2000]) if len(found) > 3]
    known = [*_ID_IN_TEXT.findall(evidence.users_words), *own, *others, *(in_prose if not own + others else ())]
    unique = [value for value in dict.fromkeys(known) if len(value) <= 300]
    return sorted(unique, key=lambda value: -len(words(value) & asked))[:_MOST_IDS]


def action_shape(tools: Iterable[Tool], evidence: Evidence | None, *others: Schema) -> Schema:
    """Return the schema of a reply that calls one of the tools, or has one of the other shapes, such as an answer's."""
    shapes = ((tool, arguments_shape(tool, evidence)) for tool in tools)
    calls = [record(tool={"const": tool.name}, arguments=shape) for tool, shape in shapes if shape]
    return {"anyOf": [*calls, *others] or [record(answer={"type": "string"})]}
