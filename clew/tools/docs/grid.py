"""Finding the table in a grid of cells: its header, its rows, and what people write around them."""

import functools
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from clew.tools.docs.cells import as_amount, is_date, is_missing, is_unit
from clew.tools.docs.columns import Column, conventions, typed
from clew.tools.docs.page import Record, Unreadable

MAX_CELLS = 1_000_000
_HEADER_WITHIN = 30
_YEAR = re.compile(r"(?:19|20)\d\d")
_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|suma|gesamt|average|合計|合计|总计)\b", re.I)


@dataclass
class Row:
    """One row of cells, with its line number in the file."""

    line: int
    cells: list[Any]

    @functools.cached_property
    def filled(self) -> set[int]:
        """The indexes of the cells that are not empty."""
        return {index for index, cell in enumerate(self.cells) if cell != ""}

    def at(self, index: int) -> Any:
        """Return the cell at an index, or an empty string past the end of the row."""
        return self.cells[index] if index < len(self.cells) else ""

    def __str__(self) -> str:
        return " ".join(str(cell) for cell in self.cells if cell != "")


@dataclass
class Table:
    """The records found in a grid, with the text around them and the warnings for the user."""

    records: list[Record] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """The titles above the table and the footnotes below it."""
    notes: list[str] = field(default_factory=list)


def read_grid(grid: list[Row], separator: str | None) -> Table:
    """Find the table in a grid. `separator` is None for a spreadsheet, whose cells cannot have been split wrongly."""
    rows = [row for raw in grid if (row := Row(raw.line, [*map(_trimmed, raw.cells)])).filled]
    table = Table()
    if not rows:
        return table
    if len(rows) * max(max(row.filled) + 1 for row in rows) > MAX_CELLS:
        raise Unreadable(f"more than {MAX_CELLS:,} cells; split it")
    start, has_header = _start(rows)
    header = rows[start] if has_header else Row(0, [])
    if not has_header:
        table.notes.append(f"line {rows[start].line} is read as data, as it does not look like a header")
    elif any(row.filled >= header.filled for row in rows[:start]):
        table.notes.append(f"line {header.line} is read as the header, and the lines above it as titles")
    table.remarks += map(str, rows[:start])
    body = [row for row in rows[start + has_header :] if row.cells != header.cells]  # printed reports repeat it
    header, body = _with_units(header, body)
    body = _without_footnotes(body, header, table)
    if separator and has_header:
        _check_widths(body, header, separator)
    used = sorted(header.filled.union(*(row.filled for row in body)))
    lines = [row.line for row in body]
    columns = [Column(_name(header, index), lines, [row.at(index) for row in body]) for index in used]
    marks = conventions(columns)
    columns = [typed(column, marks, separator, table.notes) for column in columns]
    names = distinct_names([column.name for column in columns])
    records = [dict(zip(names, cells, strict=True)) for cells in zip(*(c.cells for c in columns), strict=True)]
    table.records = _without_totals(records, lines, table)
    return table


def _trimmed(cell: Any) -> Any:
    if not isinstance(cell, str):
        return "" if cell is None else cell
    text = cell.strip().strip("\ufeff\u200b")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text  # how exports keep leading zeros


def _start(rows: list[Row]) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header."""
    sample = [row for row in rows[:200] if len(row.filled) > 1]
    if len(sample) * 4 < len(rows[:200]) and len(rows[0].filled) == 1:  # a single column
        sample = rows[:200]
    uses = Counter(index for row in sample for index in row.filled)
    busy = {index for index, count in uses.items() if count * 2 > len(sample)}
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0] if sample else 1

    def spans(row: Row) -> bool:
        """A header may leave a column unnamed, as data frames do with their index."""
        unnamed = busy - row.filled
        if len(row.filled) == 1 and len(uses) > 1:
            return unnamed == {0} and len(busy) == 2
        return not unnamed or (len(unnamed) * 3 <= len(busy) and len(row.cells) >= width and not _has_data(row))

    wide = [index for index, row in enumerate(rows[:_HEADER_WITHIN]) if spans(row)] or [0]
    first = wide[0]
    for index in wide[1:]:
        row, above, below = rows[index], rows[index - 1], rows[index + 1 : index + 4]
        # Lines such as "Exported, 2024-05-01" can be as wide as the table that follows them.
        is_apart = row.line > above.line + 1 or not busy <= rows[first].filled or _has_data(rows[first])
        heads_figures = below and all(any(_is_figure(c) or is_date(c) for c in under.cells) for under in below)
        is_header = busy <= row.filled and not _has_data(row) and heads_figures
        if is_header and is_apart and not _continues(rows[first:index]):
            return index, True
    top, second = rows[first], rows[min(first + 1, len(rows) - 1)]
    is_data = any(_is_figure(cell) or (is_date(cell) and is_date(second.at(i))) for i, cell in enumerate(top.cells))
    if is_data and first and len(rows[first - 1].filled) > 1:
        return first - 1, True
    return first, not is_data


def _continues(rows: list[Row]) -> bool:
    """Whether these rows are already a table: a line of names, then figures."""
    return not _has_data(rows[0]) and any(_is_figure(cell) for row in rows[1:] for cell in row.cells)


def _is_figure(cell: Any) -> bool:
    return not _YEAR.fullmatch(str(cell)) and (type(cell) in (int, float) or as_amount(cell) is not None)


def _has_data(row: Row) -> bool:
    return any(_is_figure(cell) or is_date(cell) or (cell != "" and is_missing(cell)) for cell in row.cells)


def _with_units(header: Row, body: list[Row]) -> tuple[Row, list[Row]]:
    """Merge a row of units under the header into the column names."""
    if len(body) < 2 or not body[0].filled <= header.filled:
        return header, body
    units = {index: cell for index, cell in enumerate(body[0].cells) if not is_missing(cell)}
    if not units or not all(is_unit(u) and not _is_figure(u) and _is_figure(body[1].at(i)) for i, u in units.items()):
        return header, body
    names = [f"{name} ({units[i].strip('()[]')})" if i in units else name for i, name in enumerate(header.cells)]
    return Row(header.line, names), body[1:]


def _without_footnotes(body: list[Row], header: Row, table: Table) -> list[Row]:
    """Move footnotes to the remarks. They are lone cells at the end, after an empty row or with a footnote mark."""
    start = len(body)
    while start > 1 and len(header.filled) > 1 and body[start - 1].filled == {min(header.filled)}:
        start -= 1
    for index in range(start, len(body)):
        row = body[index]
        if row.line > body[index - 1].line + 1 or re.match(r"[#*]|(?:source|notes?):", str(row), re.I):
            table.remarks += map(str, body[index:])
            table.notes.append(f"line {row.line} and below are read as footnotes, not as rows")
            return body[:index]
    return body


def _check_widths(body: list[Row], header: Row, separator: str) -> None:
    for row in body:
        if max(row.filled) >= len(header.cells):
            raise Unreadable(
                f"line {row.line} has {len(row.cells)} cells but the header has {len(header.cells)}; "
                f"put quotes around values that hold {separator!r}"
            )


def _name(header: Row, index: int) -> str:
    return " ".join(str(header.at(index)).split()) or f"column_{index + 1}"


def distinct_names(names: list[str]) -> list[str]:
    """Make column names unique, by adding _2, _3 and so on to repeats."""
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        free = name
        while free in taken:
            copies[name] += 1
            free = f"{name}_{copies[name] + 1}"
        taken[free] = None
    return list(taken)


def _without_totals(records: list[Record], lines: list[int], table: Table) -> list[Record]:
    """Drop rows of totals, which would be summed twice. A row must also add up, since Total can be a name."""
    labels = [next((value for value in record.values() if isinstance(value, str)), "") for record in records]
    kept: list[Record] = []
    whole: Counter[str] = Counter()
    group: Counter[str] = Counter()  # since the last subtotal
    doubts = []
    for record, line, label in zip(records, lines, labels, strict=True):
        figures = {name: value for name, value in record.items() if type(value) in (int, float) and value}
        is_unlabelled = line == lines[-1] and not label and len(kept) > 1 and all(labels[:-1])
        if figures and (is_unlabelled or _TOTAL.match(label)):
            if any(math.isclose(figures[n], sums[n], abs_tol=0.011) for n in figures for sums in (whole, group)):
                table.notes.append(f"line {line} holds totals, and is left out of the rows")
                group.clear()
                continue
            if label:
                doubts.append(f"line {line} starts with {label!r} but is no sum of the rows above, so it is kept")
        kept.append(record)
        whole.update(figures)
        group.update(figures)
    table.notes += doubts[-1:]  # the last is the likeliest to be a total after all
    return kept
