"""Reading Excel workbooks."""

import io
import re
import warnings
from datetime import datetime, time
from typing import Any

from clew.tools.tables.grid import MAX_CELLS, Row, read_grid
from clew.tools.tables.table import Note, Table, joined
from clew.tools.text import Unreadable

# It reports on standard error each oddity that it gets past, which nobody can act on.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def read_xlsx(data: bytes) -> Table:
    """Read the visible sheets of a workbook as one table."""
    import openpyxl

    # One view holds the values that were saved, the other says which cells are formulas.
    values, formulas = (openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=v) for v in (True, False))
    sheets: dict[str, Table] = {}
    for sheet in values.worksheets:
        try:
            is_visible, hidden = sheet.sheet_state == "visible", Table(notes=[Note("which is hidden, is left out")])
            sheets[sheet.title] = read_grid(_rows(sheet, formulas[sheet.title]), None) if is_visible else hidden
        except Unreadable as error:
            raise Unreadable(f"sheet {sheet.title}, {error}") from None
    narrow = [each for each in sheets.values() if each.rows and len(each.rows[0]) == 1]
    for cover in narrow if len(narrow) < sum(bool(each.rows) for each in sheets.values()) else ():
        cover.remarks += [*cover.rows[0], *(str(value) for row in cover.rows for value in row.values())]
        cover.rows, cover.notes = [], [Note("which has one column, is read as text and not as rows")]
    return joined(sheets, "sheet")


def _rows(values: Any, formulas: Any) -> list[Row]:
    values.reset_dimensions()  # some writers declare a wrong size
    formulas.reset_dimensions()
    rows, size = [], 0
    for line, (cells, written) in enumerate(zip(values.iter_rows(), formulas.iter_rows(), strict=True), 1):
        size += len(cells)
        if size > MAX_CELLS:
            raise Unreadable(f"more than {MAX_CELLS:,} cells; split it")
        for cell, formula in zip(cells, written, strict=True):
            if cell.value is None and cell.data_type == "n" and formula.data_type == "f":
                raise Unreadable(f"the formula in {cell.coordinate} has no saved value; save it from a spreadsheet")
        rows.append(Row(line, [_value(cell) for cell in cells]))
    return rows


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):  # a code, shown with leading zeros
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, float):
        return float(f"{value:.15g}")  # a spreadsheet shows 0.1 + 0.2 as 0.3
    return value if value is None or isinstance(value, int) else str(value)
