"""Typing a whole column. An ambiguous cell is settled by the rest of its column, or of its table, or stays text."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from clew.evidence.dates import ISO_DATE
from clew.plain import to_text
from clew.tools.tables.cells import Amount, as_amount, as_dates, is_date, is_missing

Counts = Mapping[Any, int]
"""A column's distinct cells in order, each with how often it occurs. The work grows with them, and not with rows."""

_LABELS = re.compile(r"(?:^|[ _])(?:version|release|zip|postcode|postal code|phone|isbn)$", re.I)
_ID = re.compile(r"(?:^|[ _])(?i:id|code)$|[a-z]Id$")
_DATE_NAME = re.compile(r"(?:^|[ _])(?:date|datum)$", re.I)
_TRUTHS = {"true": True, "false": False}


class Stray(str):
    """A text in a column of numbers or dates. A query takes it for a missing value."""


@dataclass
class Reading:
    """How one column is read."""

    values: dict[Any, Any]
    """The value of each distinct cell."""
    unit: str = ""
    doubt: str = ""
    """What could not be settled, or was assumed."""
    example: Any = None
    """The first cell that the doubt is about."""


def conventions(columns: Iterable[tuple[str, Counts]]) -> set[str]:
    """Return the decimal marks and date orders that some unambiguous cell of the columns uses."""
    texts = {cell for name, counts in columns if not _LABELS.search(name) for cell in counts}
    amounts = filter(None, map(as_amount, texts))
    return _proven(amount.readings for amount in amounts if not amount.is_code) | _proven(map(as_dates, texts))


def read_column(name: str, counts: Counts, in_table: Callable[[], set[str]], separator: str | None) -> Reading:
    """Read a column as booleans, dates, numbers or text.

    Args:
        in_table: Gives the table's `conventions`.
        separator: None for JSON and spreadsheets, whose writer could have given a number where it gave a text.
    """
    given = [cell for cell in counts if not is_missing(cell)]
    amounts = {cell: amount for cell in given if (amount := as_amount(cell))}
    numbers = {cell: Decimal(str(cell)) for cell in given if type(cell) in (int, float)}

    def are_most(cells: Iterable[Any]) -> bool:
        return 2 * sum(map(counts.__getitem__, cells)) >= sum(map(counts.__getitem__, given)) > 0

    reading = Reading({})
    if given and all(str(cell).lower() in _TRUTHS for cell in given):
        reading.values = {cell: _TRUTHS[str(cell).lower()] for cell in given}
    elif given and _DATE_NAME.search(name) and all(re.fullmatch(r"[2-6]\d{4}", str(cell)) for cell in given):
        days = {cell: date(1899, 12, 30) + timedelta(int(cell)) for cell in given}
        reading = Reading(days, doubt="is read as a spreadsheet's day number", example=given[0])
    elif are_most([*amounts, *numbers]):
        is_label = _LABELS.search(name) or (separator is None and _ID.search(name))
        if not (amounts and is_label) and not any(amount.is_code for amount in amounts.values()):
            reading = _numbers(amounts, in_table, separator)
            reading.values |= numbers if reading.values or not amounts else {}
    elif are_most(dates := [cell for cell in given if is_date(cell)]):
        reading = _dates(dates, in_table)

    if not reading.values:
        reading.values = {cell: None if cell in ("", None) else to_text(cell) for cell in counts}
    elif strays := [cell for cell in given if cell not in reading.values]:
        reading.values |= {cell: Stray(cell) for cell in strays}
        reading.example, count = strays[0], sum(map(counts.__getitem__, strays))
        reading.doubt = f"is text, unlike the rest. Such cells ({count:,} in all) count as missing"
    return reading


def _proven(readings: Iterable[Mapping[str, Any]]) -> set[str]:
    return {way for ways in readings if len(ways) == 1 for way in ways}


def _left_as_text(example: Any, cause: str) -> Reading:
    return Reading({}, doubt=f"{cause}, so the column is left as text, and sorts as text", example=example)


def _numbers(amounts: dict[str, Amount], in_table: Callable[[], set[str]], separator: str | None) -> Reading:
    units = {amount.unit: cell for cell, amount in reversed(amounts.items()) if amount.unit}
    if len(units) > 1:
        return _left_as_text(next(iter(units.values())), f"is one of mixed units ({', '.join(sorted(units))})")
    if version := next((c for c in amounts if re.fullmatch(r"\d\d?\.[1-9]", c) and f"{c}0" in amounts), None):
        return _left_as_text(version, f"stands beside {version}0, as versions do")

    reading, marks = Reading({}, "".join(units)), _proven(amount.readings for amount in amounts.values())
    unclear = next((cell for cell, amount in amounts.items() if len(set(amount.readings.values())) > 1), None)
    if unclear and len(marks := marks or in_table() & {".", ","}) != 1:
        point, comma = (f"{amounts[unclear].readings[mark]}" for mark in ".,")
        if separator == ";" or len(_proven(amount.readings for amount in amounts.values())) > 1:
            return _left_as_text(unclear, f"could be {point} or {comma}")
        # Programs that write JSON, commas or tabs nearly always write a decimal point.
        marks = {"."}
        if separator not in (",", None) or "," in unclear:
            reading.doubt, reading.example = f"is read as {point}, not {comma}, and others like it", unclear
    mark = "," if marks == {","} else "."
    reading.values = {cell: each.readings.get(mark, min(each.readings.values())) for cell, each in amounts.items()}
    return reading


def _dates(cells: list[str], in_table: Callable[[], set[str]]) -> Reading:
    dates, values = {cell: as_dates(cell) for cell in cells}, {}
    is_unclear = any(len(set(ways.values())) > 1 for ways in dates.values())
    orders = _proven(dates.values()) or (in_table() if is_unclear else set())
    for cell, ways in dates.items():
        meanings = {day for order, day in ways.items() if order in orders} or set(ways.values())
        if len(meanings) != 1:
            return _left_as_text(cell, "could be more than one date")
        values[cell] = (date if ISO_DATE.fullmatch(iso := meanings.pop()) else datetime).fromisoformat(iso)
    return Reading(values)


def doubt_about(name: str, reading: Reading, place: str) -> str:
    """Say what is in doubt about a column. `place` is that of the reading's example, such as "line 7"."""
    return f"{place}: {reading.example!r} in column {name} {reading.doubt}"
