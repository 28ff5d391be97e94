"""Exporting a result as a file. Text stays text: no cell becomes a formula."""

import csv
import io
import json
import re
from typing import Any

from clew.errors import ToolError, install_hint
from clew.evidence.values import rows_of
from clew.plain import to_text

Grid = list[list[Any]]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def exported(data: Any, suffix: str) -> bytes:
    """Return the bytes of a file of this suffix that holds the data."""
    found = rows_of(data)
    rows = [row if isinstance(row, dict) else {"value": row} for row in ([data] if found is None else found)]
    if suffix == ".json":
        return (json.dumps(data, ensure_ascii=False, indent=2) + "\n").encode()
    if not (write := {".csv": _csv, ".md": _markdown, ".xlsx": _xlsx}.get(suffix)):
        raise ToolError("invalid path", "It must end in .csv, .json, .md or .xlsx.")
    header = list(dict.fromkeys(field for row in rows for field in row))
    cells = [[to_text(v) if isinstance(v, list | dict) else v for v in map(row.get, header)] for row in rows]
    return write([header, *cells])


def _csv(grid: Grid) -> bytes:
    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell

    csv.writer(text := io.StringIO()).writerows(map(inert, row) for row in grid)
    # Without a BOM, Excel reads non-ASCII text in the local code page. With it, plain readers misread a header.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _markdown(grid: Grid) -> bytes:
    def escaped(cell: Any) -> str:
        return " ".join(re.sub(r"[\\|<\[`*]", r"\\\g<0>", "" if cell is None else to_text(cell)).split())

    lines = [[*map(escaped, row)] for row in grid]
    lines.insert(1, ["---"] * len(grid[0]))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines).encode()


def _xlsx(grid: Grid) -> bytes:
    try:
        from openpyxl import Workbook
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    except ImportError:
        raise ToolError(f"xlsx needs an extra. {install_hint('docs')}", "Export it as .csv.") from None
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def written(value: Any) -> Any:
        is_too_long = type(value) is int and abs(value) >= 10**15  # a spreadsheet keeps 15 digits
        if not isinstance(value, str) and not is_too_long:
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        cell.data_type = "s"
        return cell

    for row in grid:
        sheet.append(list(map(written, row)))
    book.save(data := io.BytesIO())
    return data.getvalue()
