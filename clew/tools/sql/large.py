"""Loading a large file. DuckDB splits it and counts its distinct cells, and the one reader of tables types them."""

import csv
import functools
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from clew.config.files import decode, encoding_of
from clew.tools.sql.loading import add_columns, cast, identifier, literal, sql_type
from clew.tools.tables import grid
from clew.tools.tables.columns import Counts, conventions, doubt_about, read_column
from clew.tools.tables.delimited import split_rows, with_separator
from clew.tools.tables.grid import Row
from clew.tools.tables.table import DOUBT, LEFT_OUT, Note, Table
from clew.tools.text import Unreadable, as_text

_HEAD_BYTES, _TAIL_ROWS = 200_000, 30
# One cell can stand for all the plain numbers or times of its shape, and one for all that are plainly text.
_PLAIN = r"-?(0|[1-9]\d{0,14})(\.\d\d?|\.\d{4,})?|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?Z?"
_MAY_BE_VERSION = r"\d\d?\.\d0?"
_TEXT = r"@|[A-Za-z]{10}|^[A-Za-z]{4,}[-_]\d|.{51}"


class LargeFile:
    """A file as a DuckDB table of texts, whose columns are typed only if the query uses them."""

    def __init__(self, db: duckdb.DuckDBPyConnection, name: str, path: Path, scratch: Path) -> None:
        self._db, self._name, self._scratch = db, name, scratch
        self._raw, self._table = identifier(f"{name} cells"), Table()
        self._first_line, self._header = 1, Row(0, [])
        self._separator: str | None = None
        self._counts = functools.cache(self._count)
        self._names = self._load_delimited(path) if path.suffix.lower() in (".csv", ".tsv") else self._load_json(path)

    def add(self, is_used: Callable[[str], bool]) -> list[Note]:
        """Create the typed table, with the column DOUBT, and return its notes."""
        typed, marks = functools.cache(self._typed), dict[int, int]()
        if self._separator:
            marks = self._footnotes()
            marks |= self._totals(typed)
        marked: dict[str, list[Any]] = {"line": [*map(Decimal, marks)], DOUBT: [*marks.values()]}
        add_columns(self._db, f"{self._name} marks", marked, self._scratch)
        values = {at: typed(at)[0] if is_used(name) else f"c{at}" for at, name in self._names.items()}
        columns = (f"{values[at]} AS {identifier(name)}" for at, name in self._names.items())
        doubt = f"(SELECT {DOUBT} FROM {identifier(self._name + ' marks')} WHERE line = raw.rowid + {self._first_line})"
        selected = f"{', '.join(columns)}, {doubt if marks else 'NULL::INTEGER'} AS {DOUBT}"
        self._db.execute(f"CREATE VIEW {identifier(self._name)} AS SELECT {selected} FROM {self._raw} AS raw")
        return self._table.notes

    def _select(self, query: str) -> list[tuple[Any, ...]]:
        return self._db.execute(query).fetchall()

    def _load_json(self, path: Path) -> dict[int, str]:
        fields = self._select(f"DESCRIBE FROM read_json({literal(str(path))}, sample_size = -1)")
        kinds = {name: kind if kind.endswith(("]", ")")) else "VARCHAR" for name, kind, *_ in fields}
        columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in kinds.items())
        source = f"read_json({literal(str(path))}, columns = {{{columns}}})"
        self._db.execute(f"CREATE TABLE {self._raw} ({', '.join(f'c{n}' for n in range(len(kinds)))}) AS FROM {source}")
        return dict(enumerate(kinds))

    def _load_delimited(self, path: Path) -> dict[int, str]:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES) + file.readline(_HEAD_BYTES)
        text, separator = with_separator(as_text(decoded := decode(head)))
        # With an odd number of quotes, the head ends within a cell.
        rows = split_rows(text + '"' * (text.count('"') % 2 and separator != "\t"), separator)
        header, body = grid.find_header(rows, self._table)
        if not body:
            raise Unreadable("its first rows hold no table")
        self._first_line, self._separator, self._header = body[0].line, separator, header
        width = len(header.cells) or max(len(row.cells) for row in body)
        is_clean = encoding_of(head).lower().startswith(("ascii", "utf-8")) and as_text(decoded) == decoded
        if not (is_clean and '="' not in text and self._split(path, separator, body[0].line - 1, width)):
            self._split(self._cleaned(path, separator, width), ",", 0, width)
        cells = [f"c{at}" for at in range(width)]
        is_header = " AND ".join(f"coalesce({c}, '') = {literal(header.at(at))}" for at, c in enumerate(cells))
        self._db.execute(f"DELETE FROM {self._raw} WHERE coalesce({', '.join(cells)}) IS NULL OR ({is_header})")
        (counts,) = self._select(f"SELECT count(COLUMNS(*)) FROM {self._raw}")
        return grid.column_names(header, [at for at in range(width) if counts[at] or header.at(at)], self._table)

    def _split(self, path: Path, separator: str, skip: int, width: int) -> bool:
        columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
        form = f"""auto_detect = false, header = false, delim = {literal(separator)}, quote = '"', escape = '"'"""
        padding = f"null_padding = {path.parent != self._scratch}"
        source = f"read_csv({literal(str(path))}, {form}, {padding}, skip = {skip}, columns = {{{columns}}})"
        try:
            self._db.execute(f"CREATE TABLE {self._raw} AS SELECT nullif(trim(COLUMNS(*)), '') FROM {source}")
        except duckdb.InvalidInputException:
            return False
        return True

    def _cleaned(self, path: Path, separator: str, width: int) -> Path:
        """Rewrite, as plain UTF-8, a file that DuckDB cannot split as a small one would be. This is slower."""
        rows = split_rows(with_separator(as_text(decode(path.read_bytes())))[0], separator)
        with (copy := self._scratch / "clean.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            for row in (row for row in rows if row.line >= self._first_line):
                grid.check_width(row, self._header if self._header.cells else Row(0, [""] * width), separator)
                writer.writerow([*map(grid.trimmed, row.cells), *[""] * width][:width])
        return copy

    def _count(self, at: int) -> Counts:
        is_plain = f"regexp_full_match(cell, '{_PLAIN}') AND NOT regexp_full_match(cell, '{_MAY_BE_VERSION}')"
        shape = "chr(0) || length(cell) || ' ' || strpos(cell, '.')"
        key = f"CASE WHEN {is_plain} THEN {shape} WHEN regexp_matches(cell, '{_TEXT}') THEN chr(0) ELSE cell END"
        cells = f"SELECT c{at}::VARCHAR AS cell, rowid AS line FROM {self._raw} WHERE typeof(c{at}) = 'VARCHAR'"
        return dict(self._select(f"SELECT min(cell), count(*) FROM ({cells}) GROUP BY {key} ORDER BY min(line)"))

    def _typed(self, at: int) -> tuple[str, str]:
        """Return the SQL of a column's typed values, and their type."""
        name, columns = self._names[at], ((each, self._counts(n)) for n, each in self._names.items())
        reading = read_column(name, self._counts(at), functools.cache(lambda: conventions(columns)), self._separator)
        if reading.doubt:
            ((row,),) = self._select(f"SELECT min(rowid) FROM {self._raw} WHERE c{at} = {literal(reading.example)}")
            self._table.notes.append(Note(doubt_about(name, reading, f"line {row + self._first_line}"), name))
        if (kind := sql_type(reading.values.values())) == "VARCHAR":
            return f"c{at}", kind
        odd = {cell: value for cell, value in reading.values.items() if cell and str(value) != cell}
        if not odd:
            return cast(f"c{at}", kind), kind
        lookup = f"{self._name} column {at}"
        add_columns(self._db, lookup, {"cell": [*odd], "value": [*odd.values()]}, self._scratch)
        found = f"(SELECT TRY_CAST(value AS {kind}) FROM {identifier(lookup)} WHERE cell = c{at})"
        return f"coalesce({found}, {cast(f'c{at}', kind)})", kind

    def _footnotes(self) -> dict[int, int]:
        last = self._select(f"SELECT rowid, * FROM {self._raw} ORDER BY rowid DESC LIMIT {_TAIL_ROWS}")
        rows = [Row(row + self._first_line, [*map(grid.trimmed, cells)]) for row, *cells in reversed(last)]
        marks = grid.find_footnotes(rows, self._header, self._table)
        for row in (row for row in rows if marks.get(row.line) == LEFT_OUT):
            rowid = row.line - self._first_line
            self._db.execute(f"UPDATE {self._raw} SET c{min(row.filled)} = NULL WHERE rowid = {rowid}")
        return marks

    def _totals(self, typed: Callable[[int], tuple[str, str]]) -> dict[int, int]:
        cells = [f"coalesce(c{at}, '')" for at in self._names]
        text = f"concat_ws(chr(9), {', '.join(cells)})"
        is_last = f"rowid = (SELECT max(rowid) FROM {self._raw}) AND c{min(self._names)} IS NULL"
        is_labelled = f"regexp_matches({text}, {literal(grid.LABEL)})"
        label = f"CASE WHEN {is_labelled} THEN replace({text}, chr(9), ' ') WHEN {is_last} THEN '' END"
        if not self._select(f"SELECT 1 FROM {self._raw} WHERE {label} IS NOT NULL LIMIT 1"):
            return {}
        numbers = [value for value, kind in map(typed, self._names) if kind.startswith(("DECIMAL", "BIGINT", "DOUBLE"))]
        rows = f"SELECT rowid AS line, {label} AS label, [{', '.join(numbers)}] AS v FROM {self._raw}"
        # The ordinary rows between two labelled ones are summed into one.
        parts = f"SELECT *, count(label) OVER (ORDER BY line) AS part FROM ({rows})"
        sums = "".join(f", sum(v[{n + 1}])::VARCHAR" for n in range(len(numbers)))
        found = self._select(f"SELECT min(line), label{sums} FROM ({parts}) GROUP BY part, label ORDER BY 1")
        summed = ((row + self._first_line, label, [n and Decimal(n) for n in sums]) for row, label, *sums in found)
        marks, notes = grid.find_totals(summed)
        self._table.notes += notes
        return marks
