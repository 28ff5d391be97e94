"""Reading JSON files and tools' results as tables."""

import json
import re
from typing import Any

from clew.evidence.tables import grid_header, is_grid
from clew.evidence.values import rows_of
from clew.plain import to_text
from clew.tools.tables.grid import type_columns
from clew.tools.tables.table import Table, joined
from clew.tools.text import Unreadable, unfenced

# Each matches strings first, so as to leave alone what is inside them.
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|//.*|/\*[\s\S]*?(?:\*/|\Z)')
_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[\]}])')


def read_result(data: Any) -> Table:
    """Read a tool's result as a table. One that wraps a single list is that list."""
    return _listed([data] if (rows := rows_of(data)) is None else rows)


def read_json(text: str) -> Table:
    """Read a JSON file as a table. Comments and trailing commas are allowed."""
    text = unfenced(text)
    try:
        data = _parse(text) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # JSON Lines is often saved as .json
            return read_json_lines(text)
        raise Unreadable(f"line {error.lineno}: not valid JSON ({error.msg})") from None

    if not isinstance(data, dict):
        return _listed(data if isinstance(data, list) else [data])
    if lists := {key: _listed(value) for key, value in data.items() if _are_records(value)}:
        table = joined(lists, "list")
        table.remarks += (f"{key}: {to_text(value)}" for key, value in data.items() if key not in lists)
        return table
    if len(data) > 1 and _are_records(list(data.values())):
        return _listed(joined({key: Table([value]) for key, value in data.items()}, "key").rows)
    return _listed([data])


def read_json_lines(text: str) -> Table:
    """Read a JSON Lines file as a table."""
    items = []
    for number, line in enumerate(unfenced(text).split("\n"), 1):
        try:
            items += [_parse(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise Unreadable(f"line {number}: not valid JSON ({error.msg})") from None
    return _listed(items)


def _parse(text: str) -> Any:
    constants = {"NaN": None, "Infinity": "Infinity", "-Infinity": "-Infinity"}  # data frames write NaN for "missing"
    try:
        return json.loads(text, parse_constant=constants.get)
    except json.JSONDecodeError:  # editors allow comments and a last comma; line numbers are kept
        bare = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        return json.loads(_LAST_COMMA.sub(r"\1", bare), parse_constant=constants.get)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _listed(items: list[Any]) -> Table:
    if is_grid(items):
        header, height = grid_header(items)
        items = [dict(zip(header, row, strict=False)) for row in items[height:]]
    records, table = [item if isinstance(item, dict) else {"value": item} for item in items], Table()
    names = dict.fromkeys(name for record in records for name in record)
    type_columns(table, {name: [each.get(name) for each in records] for name in names}, lambda at: f"row {at + 1}")
    return table
