"""Inferring a column's type. An ambiguous cell is settled by the rest of its column, or of its table."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

from clew.tools.docs.cells import Amount, as_amount, as_dates, is_date, is_missing
from clew.tools.docs.page import Unreadable

LABELS = re.compile(r"(?:^|[ _])(?:version|release|zip|postcode|postal code|phone|isbn)$", re.I)
_DATE_NAME = re.compile(r"(?:^|[ _])(?:date|datum)$", re.I)
_TRUTHS = {"true": True, "false": False}


class Column(NamedTuple):
    """A table's column, with the line number of each cell."""

    name: str
    lines: list[int]
    cells: list[Any]


def conventions(columns: list[Column]) -> set[str]:
    """Return the decimal marks and date orders that some unambiguous cell of the table uses."""
    texts = {cell for column in columns if not LABELS.search(column.name) for cell in column.cells}
    amounts = filter(None, map(as_amount, texts))
    return _proven(amount.readings for amount in amounts if not amount.is_code) | _proven(map(as_dates, texts))


def typed(column: Column, in_table: set[str], separator: str | None, notes: list[str]) -> Column:
    """Convert a column to booleans, dates, numbers or text, by the conventions `in_table`. Warnings go to `notes`."""
    given = [cell for cell in column.cells if not is_missing(cell)]
    amounts = {cell: amount for cell in set(given) if (amount := as_amount(cell))}
    figures = sum(cell in amounts or type(cell) in (int, float) for cell in given)
    if given and all(str(cell).lower() in _TRUTHS for cell in given):
        return column._replace(cells=[_TRUTHS.get(str(cell).lower()) for cell in column.cells])
    if given and all(map(is_date, set(given))):
        return _dates(column, in_table, notes)
    if given and _DATE_NAME.search(column.name) and all(re.fullmatch(r"[2-6]\d{4}", str(cell)) for cell in given):
        return _day_numbers(column, notes)
    if figures and figures * 2 >= len(given) and not LABELS.search(column.name):
        units = {amount.unit for amount in amounts.values()} - {""}
        if len(units) > 1:
            notes.append(f"column {column.name} mixes {' and '.join(sorted(units))}, so it is left as text")
        elif not any(amount.is_code for amount in amounts.values()):
            column = _numbers(column, amounts, in_table, separator, notes)
            unit = "".join(units)
            return column if unit in column.name else column._replace(name=f"{column.name} ({unit})")
    return column._replace(cells=[None if cell == "" else str(cell) for cell in column.cells])


def _proven(readings: Iterable[Mapping[str, Any]]) -> set[str]:
    return {way for ways in readings if len(ways) == 1 for way in ways}


def _numbers(
    column: Column, amounts: dict[str, Amount], in_table: set[str], separator: str | None, notes: list[str]
) -> Column:
    marks = _proven(amount.readings for amount in amounts.values()) or in_table & {".", ","}
    cells: list[Any] = []
    strays = []
    for line, cell in zip(column.lines, column.cells, strict=True):
        if cell not in amounts:
            cells.append(None if is_missing(cell) else cell)
            strays += [f"line {line}: {cell!r}"] if isinstance(cells[-1], str) else []
            continue
        readings = amounts[cell].readings
        if len(set(readings.values())) > 1 and len(marks) != 1:
            where = f"line {line}: {cell} in column {column.name}"
            if marks or separator not in (",", "\t"):
                raise Unreadable(
                    f"{where} could be {readings['.']} or {readings[',']}; "
                    "save the column without thousands separators, and with two or four decimals"
                )
            # Programs that separate cells with commas or tabs nearly always write a decimal point.
            marks = {"."}
            if separator != "," or "," in cell:
                notes.append(f"{where} is read as {readings['.']}, not {readings[',']}, and others like it")
        cells.append(readings["," if "." not in readings or (marks == {","} and "," in readings) else "."])
    if strays:
        notes.append(f"column {column.name} holds numbers, but {len(strays)} of its cells are text ({strays[0]})")
    return column._replace(cells=[int(c) if isinstance(c, float) and c.is_integer() and c < 1e15 else c for c in cells])


def _day_numbers(column: Column, notes: list[str]) -> Column:
    """Convert a spreadsheet's serial day numbers to ISO dates."""
    days = [None if is_missing(cell) else str(date(1899, 12, 30) + timedelta(int(cell))) for cell in column.cells]
    notes.append(f"column {column.name} is read as a spreadsheet's day numbers, from {min(filter(None, days))} on")
    return column._replace(cells=days)


def _dates(column: Column, in_table: set[str], notes: list[str]) -> Column:
    dates = {cell: as_dates(cell) for cell in set(column.cells) if not is_missing(cell)}
    orders = _proven(dates.values()) or in_table & {"day", "month"}
    settled = {}
    for line, cell in zip(column.lines, column.cells, strict=True):
        if cell in dates and cell not in settled:
            meanings = {day for order, day in dates[cell].items() if order in orders} or set(dates[cell].values())
            if len(meanings) != 1:
                notes.append(
                    f"line {line}: {cell} in column {column.name} could be more than one date, so the column is left "
                    "as written; save dates as YYYY-MM-DD"
                )
                return column._replace(cells=[cell if cell in dates else None for cell in column.cells])
            settled[cell] = meanings.pop()
    return column._replace(cells=[settled.get(cell) for cell in column.cells])
