"""The checks that a call must pass before it runs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from clew.config.texts import corrections
from clew.evidence.index import Evidence
from clew.evidence.values import ADDRESS, UUID
from clew.evidence.words import words
from clew.ledger.parts import Call
from clew.plain import shorten, to_json
from clew.tools.builtin import own_tools
from clew.tools.contract import Tool
from clew.tools.schemas import outline

_ID_PARAMETER = re.compile(r"(?:^|_)(?i:ids?)$|[a-z]I[dD]s?$")
_SERIAL = re.compile(r"(?=(\b[A-Za-z]+[-_]?\d{3,}$|(?<!\d)\d{5,}$))")  # the end of an id, with and without its letters


def refusal_reason(call: Call, tools: Mapping[str, Tool]) -> tuple[str, str] | None:
    """Return an error and a hint if a call's tool is unknown, or its arguments are invalid."""
    tool = tools.get(call.tool)
    if tool is None:
        return corrections.unknown_tool(call.tool, tools)
    if faults := [call.fault] if call.fault else tool.faults(call.arguments):
        return corrections.bad_arguments(faults, tool.name, shorten(outline(tool.parameters), 500))
    return None


def invented_id(call: Call, tools: Mapping[str, Tool], evidence: Evidence) -> tuple[str, str] | None:
    """Return an error and a hint if a declared id, or any UUID, is not in the evidence."""
    tool = tools[call.tool]
    for name, value in call.arguments.items():
        for id in _ids(value, name in tool.options.ids):
            if id != tool.properties.get(name, {}).get("default") and not evidence.holds_id(id):
                return corrections.INVENTED_ID.format(parameter=name, value=shorten(str(id), 100)), corrections.ID_HINT
    return None


def guessed_id(call: Call, tools: Mapping[str, Tool], evidence: Evidence) -> tuple[str, str] | None:
    """Return an error and a hint for a guess that another tool could give: an id, or an address in a write."""
    tool = tools[call.tool]
    for name, value in () if tool.options.repeatable else call.arguments.items():  # as for a note
        if not (_ID_PARAMETER.search(name) or (tool.options.writes and ADDRESS.fullmatch(str(value).lower()))):
            continue
        others = (other for other in own_tools(tools) if other is not tool and not other.options.writes)
        sources = [other for other in others if name not in other.parameters.get("required", ())]
        for id in _ids(value, opaque=True) if sources else ():
            is_a_name = " " in str(id) and not any(str(id) in cells.text for cells in evidence.cells)
            if is_a_name or not (_is_in_evidence(id, evidence) or str(id) in to_json(tool.schema)):
                # Prefer the tools whose name or description mentions what is wanted.
                wanted = words(name) - {"id"} if _ID_PARAMETER.search(name) else words("email address")
                likely = [each for each in sources if words(f"{each.name} {each.description}") >= wanted]
                error = corrections.GUESSED_ID.format(parameter=name, value=shorten(str(id), 100))
                return error, corrections.LOOK_IT_UP.format(tools=" or ".join(t.name for t in (likely or sources)[:3]))
    return None


def _is_in_evidence(id: str | int, evidence: Evidence) -> bool:
    """Allow for an id that a person wrote loosely and the model restored, such as "#W-6908222" for "6908222"."""
    return any(map(evidence.holds_id, (id, *_SERIAL.findall(str(id)))))


def _ids(value: Any, opaque: bool) -> Iterator[str | int]:
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _ids(part, opaque)
    elif opaque and value != "" and type(value) in (str, int):
        yield value
    elif isinstance(value, str) and not re.search(r"\s", value.strip()):  # free text may rightly hold a new UUID
        yield from UUID.findall(value)
