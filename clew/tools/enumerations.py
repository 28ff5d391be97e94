"""A tool that lists one part of a whole at a time, such as the staff of one role, and a task about all the parts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clew.ledger.entries import Call
from clew.plain import to_json
from clew.text.words import words
from clew.tools.contract import Tool

_MOST_PARTS = 12
_EVERY = re.compile(r"\b(?:all|every\w*|each|whole|entire|overall|across)\b", re.I)


@dataclass
class Gap:
    """The values of an enumeration that calls which differ in nothing else have left out."""

    tool: Tool
    parameter: str
    calls: list[Call]
    missing: list[Any]


def asks_for_all(task: str) -> bool:
    return bool(_EVERY.search(task))


def gaps(calls: Sequence[Call], tools: Mapping[str, Tool], task: str) -> Iterator[Gap]:
    """Among reads, and only where the task names none of the values: then it has not said which it means."""
    for tool in (tools[name] for name in dict.fromkeys(call.tool for call in calls) if name in tools):
        for parameter in () if tool.options.writes else tool.parameters.get("required", ()):
            values = tool.properties.get(parameter, {}).get("enum", ())
            has_a_whole = any(_EVERY.fullmatch(str(value)) for value in values)
            if not 1 < len(values) <= _MOST_PARTS or has_a_whole or any(_is_named(str(v), task) for v in values):
                continue
            alike: dict[str, list[Call]] = {}
            for call in (call for call in calls if call.tool == tool.name):
                alike.setdefault(to_json(call.arguments | {parameter: None}), []).append(call)
            for group in alike.values():
                seen = [call.arguments.get(parameter) for call in group]
                if missing := [value for value in values if value not in seen]:
                    yield Gap(tool, parameter, group, missing)


def _is_named(value: str, task: str) -> bool:
    return bool(words(value) & words(task) or re.search(rf"\b{re.escape(value)}\b", task, re.I))
