"""Signs that a sheet holds only some of the rows that a part is about."""

import re
from typing import Any

from clew.calling.guided.parts import Part
from clew.calling.prompts.results import found_nothing
from clew.evidence.tables import Source
from clew.ledger.lane import CallRecord, TurnRecord
from clew.tools.contract import Tool

_MORE = re.compile(
    r"(?:has|is)?(?:more|next|truncated|partial|incomplete)(?:page|results)?(?:token|cursor|offset|url|link)?"
    r"|cursor|continuation(?:token)?|remaining"
)
_TOTAL = re.compile(r"total(?:count|results|items|rows|records)|count")
_PLACE = re.compile(r"page(?:number|no|token)?|offset|cursor|skip")
_SIZE = re.compile(r"limit|pagesize|perpage|max(?:results|items|rows)")


def in_vain(record: CallRecord) -> bool:
    return record.source.status != "ok" or found_nothing(record.source)


def missed(part: Part, turns: list[TurnRecord]) -> list[CallRecord]:
    """The calls of a "for each" that brought no rows while others did. An empty list changes no sum or maximum."""
    is_additive = bool(part.cues) and all(cue.allows in (("sum",), ("maximum",)) for cue in part.cues)
    mixed = (
        record for turn in turns if turn.entry.planned or not all(map(in_vain, turn.calls)) for record in turn.calls
    )
    return [record for record in mixed if in_vain(record) and not (is_additive and found_nothing(record.source))]


def is_one_page(source: Source, tool: Tool, rows: int) -> bool:
    """Whether a list of so many rows may go on, by what its result says or else by its tool's parameters."""
    if any(_PLACE.fullmatch(_key(name)) for name in source.arguments):  # the task chose the page
        return False
    fields = _fields(source.data)
    counts = {name: value for name, value in fields.items() if type(value) is int}
    signs = [bool(value) for name, value in fields.items() if _MORE.fullmatch(name)]
    signs += (count > rows for name, count in counts.items() if _TOTAL.fullmatch(name))
    signs += (count > 1 for name, count in counts.items() if name in ("totalpages", "pagecount", "lastpage"))
    takes_place = any(_PLACE.fullmatch(_key(name)) for name in tool.properties)
    if takes_place or "page" in counts:  # elsewhere these may be an order's total, or a book's pages
        signs += (counts[name] > most for name, most in (("total", rows), ("pages", 1)) if name in counts)
    if signs:
        return any(signs)
    sizes = [
        source.arguments.get(name, schema.get("default"))
        for name, schema in tool.properties.items()
        if _SIZE.fullmatch(_key(name))
    ]
    limits = [size for size in sizes if isinstance(size, int)]
    return rows >= min(limits) if limits else takes_place


def _fields(data: Any) -> dict[str, Any]:
    """A result's fields, with those of the records just below it, such as "meta"."""
    if not isinstance(data, dict):
        return {}
    records = (*(value for value in data.values() if isinstance(value, dict)), data)
    return {_key(name): value for record in records for name, value in record.items()}


def _key(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
