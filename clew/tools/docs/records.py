"""Reading JSON files as records, and writing records as a page."""

import json
import re
from collections.abc import Iterable
from typing import Any

from clew.plain import to_text
from clew.tools.docs.columns import LABELS
from clew.tools.docs.page import Page, Record, Section, Unreadable, unfenced

# Each matches strings first, so as to leave alone what is inside them.
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|//.*|/\*[\s\S]*?(?:\*/|\Z)')
_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[\]}])')
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,2}|\.[0-9]{4,9})?")  # 1.234 may be thousands
_ID = re.compile(r"(?:^|[ _])(?i:id)$|[a-z]Id$")


def records_page(records: list[Record], remarks: Iterable[str] = ()) -> Page:
    """Write records as a page. Each row names its columns, so that a passage makes sense far from the header."""
    rows = (
        "; ".join(
            f"{name}: {v if type(v) in (int, float) else to_text(v)}" for name, v in record.items() if v is not None
        )
        for record in records
    )
    text = "\n\n".join([*remarks, *rows])
    return Page("", text, [Section("", text)], records)


def joined(tables: dict[str, list[Record]], column: str) -> list[Record]:
    """Join tables into one list. If there are several, each record gets a `column` with the name of its table."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    while any(column in record for records in tables.values() for record in records):
        column += "_"
    return [{column: name} | record for name, records in tables.items() for record in records]


def read_json(text: str) -> Page:
    """Read a JSON file as a page of records. Comments and trailing commas are allowed."""
    text = unfenced(text)
    try:
        data = _parse(text) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # JSON Lines is often saved as .json
            return read_json_lines(text)
        raise Unreadable(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    if not isinstance(data, dict):
        return records_page(_listed(data if isinstance(data, list) else [data]))
    if lists := {key: value for key, value in data.items() if _are_records(value)}:
        rest = records_page([{key: value for key, value in data.items() if key not in lists}]).text
        return records_page(_listed(joined(lists, "list")), [rest] if rest else [])
    if len(data) > 1 and _are_records(list(data.values())):
        return records_page(joined({key: [value] for key, value in data.items()}, "key"))
    return records_page([data])


def read_json_lines(text: str) -> Page:
    """Read a JSON Lines file as a page of records."""
    items = []
    for number, line in enumerate(unfenced(text).split("\n"), 1):
        try:
            items += [_parse(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise Unreadable(f"line {number}: not valid JSON ({error.msg})") from None
    return records_page(_listed(items))


def _parse(text: str) -> Any:
    constants = {"NaN": None, "Infinity": "Infinity", "-Infinity": "-Infinity"}  # data frames write NaN for "missing"
    try:
        return json.loads(text, parse_constant=constants.get)
    except json.JSONDecodeError:  # editors allow comments and a last comma; line numbers are kept
        bare = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        return json.loads(_LAST_COMMA.sub(r"\1", bare), parse_constant=constants.get)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _listed(items: list[Any]) -> list[Record]:
    """Convert items to records. A field whose every value is a number in quotes gets real numbers."""
    records = [item if isinstance(item, dict) else {"value": item} for item in items]
    fields = [(name, value) for record in records for name, value in record.items() if value is not None]
    others = {name for name, value in fields if not _NUMBER.fullmatch(str(value))}
    numeric = {name for name in dict(fields).keys() - others if not LABELS.search(name) and not _ID.search(name)}
    return [{k: json.loads(v) if k in numeric and isinstance(v, str) else v for k, v in r.items()} for r in records]
