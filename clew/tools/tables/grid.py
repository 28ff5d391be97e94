"""Finding the table in a grid of cells: its header, its rows, and what people write around them."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from clew.tools.tables.cells import as_amount, is_date, is_missing, is_unit
from clew.tools.tables.columns import conventions, doubt_about, read_column
from clew.tools.tables.table import DOUBT, KEPT, LEFT_OUT, Note, Table, distinct_names
from clew.tools.text import Unreadable

MAX_CELLS = 1_000_000
_HEADER_WITHIN = 30
_YEAR = re.compile(r"(?:19|20)\d\d")
_TOTAL = r"(?:\b(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|suma|gesamt)\b|合計|合计|总计)"
LABEL = rf"(?i)(?:^|\t){_TOTAL}[^\t]{{0,30}}(?:\t|$)|{_TOTAL}\W?(?:\t|$)|^average\t"
"""The pattern of a row that may hold totals, with tabs between its cells. Python and DuckDB read it alike."""
_MOST_NAMED = 3
_A_CENT = Decimal("0.011")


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


def read_grid(grid: list[Row], separator: str | None) -> Table:
    """Find the table in a grid. `separator` is None for a spreadsheet, whose cells cannot have been split wrongly."""
    table = Table()
    header, body = find_header(grid, table)
    if not body:
        return table
    if len(body) * max(max(row.filled) + 1 for row in body) > MAX_CELLS:
        raise Unreadable(f"more than {MAX_CELLS:,} cells; split it")
    marks = find_footnotes(body, header, table)
    body = [row for row in body if marks.get(row.line) != LEFT_OUT]
    for row in body if separator and header.cells else ():
        check_width(row, header, separator or "")

    names = column_names(header, sorted(header.filled.union(*(row.filled for row in body))), table)
    columns = {name: [row.at(index) for row in body] for index, name in names.items()}
    type_columns(table, columns, lambda index: f"line {body[index].line}", separator)
    labels: list[str | None] = [str(row) if re.search(LABEL, "\t".join(map(str, row.cells))) else None for row in body]
    has_text = [any(isinstance(value, str) for value in row.values()) for row in table.rows]
    if len(body) > 2 and not has_text[-1] and all(has_text[:-1]):
        labels[-1] = ""
    lines = [row.line for row in body]
    totals, notes = find_totals(zip(lines, labels, map(dict.values, table.rows), strict=True))
    for line, record in zip(lines, table.rows, strict=True):
        record |= {DOUBT: mark} if (mark := totals.get(line) or marks.get(line)) else {}
    table.rows += [{DOUBT: LEFT_OUT}] * (LEFT_OUT in marks.values())  # it stands for the footnotes
    table.notes += notes
    return table


def type_columns(
    table: Table, columns: dict[str, list[Any]], place: Callable[[int], str], separator: str | None = None
) -> None:
    """Give a table the typed rows of these columns. `place` says where the row with an index stands."""
    flat = {name: Counter(cells) for name, cells in columns.items() if {dict, list}.isdisjoint(map(type, cells))}
    in_table = functools.cache(lambda: conventions(flat.items()))
    for name, counts in flat.items():
        reading = read_column(name, counts, in_table, separator)
        if reading.doubt:
            table.notes.append(Note(doubt_about(name, reading, place(columns[name].index(reading.example))), name))
        table.units |= {name: reading.unit} if reading.unit else {}
        columns[name] = list(map(reading.values.get, columns[name]))
    table.rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def find_header(grid: Iterable[Row], table: Table) -> tuple[Row, list[Row]]:
    """Return a grid's header, which may be empty, and the rows below it. Titles go to the table's remarks."""
    if not (rows := [row for raw in grid if (row := Row(raw.line, [*map(trimmed, raw.cells)])).filled]):
        return Row(0, []), []
    start, has_header = _start(rows)
    header = rows[start] if has_header else Row(0, [])
    if not has_header:
        table.notes.append(Note(f"line {rows[start].line} is read as data, as it does not look like a header"))
    elif any(row.filled >= header.filled for row in rows[:start]):
        table.notes.append(Note(f"line {header.line} is read as the header, and the lines above it as titles"))
    table.remarks += map(str, rows[:start])
    body = [row for row in rows[start + has_header :] if row.cells != header.cells]  # printed reports repeat it
    return _with_units(header, body)


def trimmed(cell: Any) -> Any:
    """Return a cell without the white space around it, and without the ="…" that keeps an export's leading zeros."""
    if not isinstance(cell, str):
        return "" if cell is None else cell
    text = cell.strip().strip("\ufeff\u200b")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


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


def find_footnotes(body: list[Row], header: Row, table: Table) -> dict[int, int]:
    """Mark the lines of lone cells at the end. After an empty row or a footnote's mark they are LEFT_OUT, else KEPT."""
    start = len(body)
    while start and len(header.filled) > 1 and body[start - 1].filled == {min(header.filled)}:
        start -= 1
    for index in range(max(start, 1), len(body)):
        row = body[index]
        if row.line > body[index - 1].line + 1 or re.match(r"[#*]|(?:source|notes?):", str(row), re.I):
            table.remarks += map(str, body[index:])
            table.notes.append(Note(f"line {row.line} and below are read as footnotes, not as rows", "", True))
            return {each.line: LEFT_OUT for each in body[index:]}
    if lone := [row for row in body[start:] if start and str(row).count(" ") > 1]:
        table.notes.append(Note(f"line {lone[0].line} ({str(lone[0])[:60]}) may be a footnote, and is kept", "", True))
    return {each.line: KEPT for each in lone}


def find_totals(rows: Iterable[tuple[int, str | None, Iterable[Any]]]) -> tuple[dict[int, int], list[Note]]:
    """Mark the lines that add up the rows above as LEFT_OUT, and other labelled ones as KEPT: Total can be a name.

    Args:
        rows: Each row's line, label and values. The label is None for an ordinary row, or for the sums of several,
            and empty for a last row that lacks the text which the others have.
    """
    marks, named = {}, {LEFT_OUT: list[str](), KEPT: []}
    whole: Counter[int] = Counter()
    group: Counter[int] = Counter()  # since the last subtotal
    for line, label, values in rows:
        figures: Any = {at: value for at, value in enumerate(values) if value and isinstance(value, Decimal)}
        if figures and label is not None:
            adds_up = any(abs(figures[at] - sums[at]) < _A_CENT for at in figures for sums in (whole, group))
            if adds_up or label:
                marks[line] = LEFT_OUT if adds_up else KEPT
                named[marks[line]].append(f"line {line}" + f" ({label[:60]})" * bool(label))
            if adds_up:
                group.clear()
                continue
        whole.update(figures)
        group.update(figures)
    endings = {LEFT_OUT: "holds totals, and is left out", KEPT: "may hold totals, but does not add up, so it is kept"}
    notes = [
        Note(f"{place} {endings[mark]}" + f", like {len(places) - 1:,} more" * bool(places[_MOST_NAMED:]), "", True)
        for mark, places in named.items()
        for place in (places[-1:] if places[_MOST_NAMED:] else places)
    ]
    return marks, notes


def check_width(row: Row, header: Row, separator: str) -> None:
    """Raise Unreadable if a row has a cell beyond the header's last."""
    if any(row.cells[len(header.cells) :]):
        fault = f"line {row.line} has {len(row.cells)} cells but the header has {len(header.cells)}"
        raise Unreadable(f"{fault}; put quotes around values that hold {separator!r}")


def column_names(header: Row, indexes: Sequence[int], table: Table) -> dict[int, str]:
    """Name the columns with these indexes, and note any two that the header gives one name."""
    written = [" ".join(str(header.at(index)).split()) or f"column_{index + 1}" for index in indexes]
    names = distinct_names(written)
    table.notes += (Note(f"a second column {a} is named {b}", a) for a, b in zip(written, names, strict=True) if a != b)
    return dict(zip(indexes, names, strict=True))
