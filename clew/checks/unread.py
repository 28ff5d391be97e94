"""A long list that the task asks about as a whole, and whose items the model has not read."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from clew.config.texts import problems, prompts
from clew.evidence.index import Evidence
from clew.evidence.tables import Source
from clew.evidence.values import rows_of
from clew.ledger.lane import Lane
from clew.plain import to_json
from clew.text.words import words
from clew.tools.builtin import BUILT_IN, FOR_EACH, own_tools
from clew.tools.contract import Tool
from clew.tools.enumerations import asks_for_all
from clew.tools.items import LONG_LIST, sole_parameter

_THIN = 2
_PROSE = 200


class Unread(NamedTuple):
    result: str
    items: list[Any]
    reader: Tool | None
    """For a list of ids, the tool that opens one. Without it, the items are texts that were too long to show."""

    @property
    def problem(self) -> str:
        return problems.unread(self.result, len(self.items), self.reader.name if self.reader else None)


def unread(lane: Lane, evidence: Evidence, tools: Mapping[str, Tool]) -> Unread | None:
    """The latest long list, if it is unread. A run that writes may need no more than the ids, and is left alone."""
    if evidence.longest_list < LONG_LIST or not lane.leads or not asks_for_all(lane.task):
        return None
    if tools.get(FOR_EACH.name) is not FOR_EACH or evidence.has_writes:
        return None
    for record in (each for each in reversed(lane.own_calls) if each.call.id in evidence.sources):
        source = evidence.sources[record.call.id]
        if len(items := rows_of(source.data) or []) < LONG_LIST:
            continue
        if record.workers or _is_worked_on(source, lane):
            return None
        if reader := _reader(source, items[0], tools):
            opened = sum(each.call.tool == reader.name for each in evidence.calls)
            return Unread(source.id, items, reader) if opened < len(items) else None
        return Unread(source.id, items, None) if _is_prose(items) and _was_cut_short(source, lane) else None
    return None


def _is_worked_on(source: Source, lane: Lane) -> bool:
    made = (record.call for record in lane.calls if record.status == "ok" and record.call.tool in BUILT_IN)
    return any(re.search(rf"\b{source.id}\b", to_json(call.arguments)) for call in made)


def _reader(source: Source, item: Any, tools: Mapping[str, Tool]) -> Tool | None:
    """The one read whose parameter is named after the items, as `parcel_id` is after those of `list_parcels`."""

    def opens(tool: Tool) -> bool:
        if tool.options.writes or tool.options.approve or tool.specialist or tool.name == source.tool:
            return False
        if not (name := sole_parameter(tool)) or (isinstance(item, dict) and (name not in item or len(item) > _THIN)):
            return False
        return bool((words(name) - {"id"} or words(tool.name)) & words(source.tool)) and not isinstance(item, list)

    readers = list(filter(opens, own_tools(tools)))
    return readers[0] if len(readers) == 1 else None


def _is_prose(items: list[Any]) -> bool:
    values = (each for item in items[:LONG_LIST] for each in (item.values() if isinstance(item, dict) else [item]))
    return sum(isinstance(each, str) and len(each) > _PROSE for each in values) > LONG_LIST / 2


def _was_cut_short(source: Source, lane: Lane) -> bool:
    shown = lane.request.messages if lane.request else []
    is_being_asked_about = bool(shown) and shown[0].text == prompts.SYSTEM_ASK_EACH
    return is_being_asked_about or any(prompts.only_the_start(source.id) in message.text for message in shown)
