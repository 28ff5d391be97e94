"""What must hold of a call before it may run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from clew.config.texts import corrections
from clew.evidence.index import Evidence
from clew.evidence.values import UUID
from clew.ledger.entries import Call
from clew.plain import shorten
from clew.tools.contract import Tool
from clew.tools.schemas import outline


def objection(call: Call, tools: Mapping[str, Tool], evidence: Evidence | None) -> tuple[str, str] | None:
    """Why a call may not run, with a hint. Ids are checked against the evidence, if that is given."""
    tool = tools.get(call.tool)
    if tool is None:
        return corrections.unknown_tool(call.tool, tools)
    if faults := [call.fault] if call.fault else tool.faults(call.arguments):
        return corrections.bad_arguments(faults, tool.name, shorten(outline(tool.parameters), 500))
    for name, value in call.arguments.items():
        for id in _ids(value, name in tool.options.ids):
            if evidence and id != tool.properties.get(name, {}).get("default") and not evidence.holds_id(id):
                return corrections.invented_id(name, shorten(str(id), 100)), corrections.ID_HINT
    return None


def _ids(value: Any, opaque: bool) -> Iterator[str | int]:
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _ids(part, opaque)
    elif opaque and value != "" and type(value) in (str, int):
        yield value
    elif isinstance(value, str) and not re.search(r"\s", value.strip()):  # free text may hold a new one by right
        yield from UUID.findall(value)
