"""Reading CSV and TSV files, whatever their separator."""

import csv
import io
import re
from collections import Counter

from clew.tools.tables.cells import as_amount
from clew.tools.tables.grid import Row, read_grid
from clew.tools.tables.table import Table
from clew.tools.text import Unreadable, unfenced

_SEPARATORS = "\t;,|"  # of two that fit equally well, the one less likely to occur in a value
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)', re.I)
_SAMPLE = 50_000


def read_delimited(text: str) -> Table:
    """Read a CSV or TSV text as a table."""
    text, separator = with_separator(text)
    return read_grid(split_rows(text, separator), separator)


def with_separator(text: str) -> tuple[str, str]:
    """Return a text without what is around its rows, but with the same line numbers, and its separator."""
    text = unfenced(text)
    if declared := _DECLARED.match(text):  # Excel's own hint
        return text[declared.end() :], declared[1]
    return text, _separator(text[:_SAMPLE])


def _separator(sample: str) -> str:
    """Pick the separator that gives the most rows of one width. Title rows and decimal commas mislead csv.Sniffer."""

    def fit(separator: str) -> int:
        rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if "".join(row).strip())
        best = max((count for width, count in widths.items() if width > 1), default=0)
        return best if separator == "," or best * 3 > widths[1] else 0

    lines = [line for line in sample.split("\n") if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(map(as_amount, lines[1:])):
        return ";"  # one column, whose commas are inside its numbers
    best = max(_SEPARATORS, key=fit)
    return best if fit(best) else ","


def split_rows(text: str, separator: str) -> list[Row]:
    """Split a text into rows of cells. Raise Unreadable if a quote is left open."""
    try:
        return _split(text, separator, strict=True)
    except Unreadable:
        if separator == "\t":  # many programs write TSV with no quoting at all
            return [Row(number, [*line.split("\t")]) for number, line in enumerate(text.split("\n"), 1)]
        # Text after a closing quote is harmless, unless the quote has swallowed a line break.
        rows = _split(text, separator, strict=False)
        if sum(cell.count("\n") for row in rows for cell in row.cells):
            raise
        return rows


def _split(text: str, separator: str, *, strict: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, [*cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"line {line}: {error}; check the quotes there") from None
    return rows
