"""PDF, Word and Excel files. Their libraries are optional and slow to import, so each is imported on use."""

import io
import logging
import re
import unicodedata
import warnings
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any

from clew.tools.docs.grid import MAX_CELLS, Row, read_grid
from clew.tools.docs.page import Page, Record, Section, Unreadable
from clew.tools.docs.records import joined, records_page
from clew.tools.docs.web import read_html

MAX_PDF_PAGES = 2000

# Both report on standard error each oddity that they get past, which nobody can act on.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_MADE_UP_TITLE = re.compile(r"untitled|^microsoft \w+ - |\.(?:docx?|dvi|tex|indd|pdf)$", re.I)


def read_pdf(data: bytes) -> Page:
    """Read a PDF's text and filled-in form fields as a page."""
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("protected by a password; save a plain copy")
    if len(reader.pages) > MAX_PDF_PAGES:
        raise Unreadable(f"more than {MAX_PDF_PAGES:,} pages; split it")
    texts = ["\n".join((page.extract_text(), *_filled_in(page))).translate(_LIGATURES).strip() for page in reader.pages]
    if not any(texts):
        raise Unreadable("it holds no text, as with a scan; run it through OCR")
    text = "\n\n".join(filter(None, texts))
    title = str((reader.metadata and reader.metadata.title) or "").strip()
    if not title or _MADE_UP_TITLE.search(title):
        title = text.partition("\n")[0]
    notes = [f"{texts.count('')} of its {len(texts)} pages hold no text; scans are not read"] if "" in texts else []
    return Page(title, text, [Section("", re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text))], notes=notes)


def _filled_in(page: Any) -> list[str]:
    """Return the values of a page's form fields, which are not part of its text."""
    lines = []
    for annotation in page.annotations or ():
        widget = annotation.get_object()
        field = widget if "/T" in widget or "/Parent" not in widget else widget["/Parent"]
        value = field.get_inherited("/V", "") if widget.get("/Subtype") == "/Widget" else ""
        chosen = [
            each.removeprefix("/") for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
        ]
        if any(chosen):
            lines.append(f"{field.get('/TU') or field.get('/T')}: {', '.join(chosen)}")
    return list(dict.fromkeys(lines))


def read_docx(data: bytes) -> Page:
    """Read a Word document as a page, by converting it to HTML."""
    import mammoth  # type: ignore[import-untyped]

    styles = "p[style-name='Title'] => h1:fresh"
    converted = mammoth.convert_to_html(io.BytesIO(data), style_map=styles, convert_image=lambda image: [])
    page = read_html(converted.value)
    if not page.text:
        raise Unreadable("it holds no text; pictures are not read")
    return page


def read_xlsx(data: bytes) -> Page:
    """Read the visible sheets of an Excel workbook as one page of records."""
    import openpyxl

    # One view holds the values that were saved, the other says which cells are formulas.
    values, formulas = (openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=v) for v in (True, False))
    tables: dict[str, list[Record]] = {}
    notes: list[str] = []
    titles: list[str] = []
    for sheet in values.worksheets:
        if sheet.sheet_state != "visible":
            notes.append(f"the hidden sheet {sheet.title} is left out")
            continue
        try:
            table = read_grid(_rows(sheet, formulas[sheet.title]), separator=None)
        except Unreadable as error:
            raise Unreadable(f"sheet {sheet.title}, {error}") from None
        notes += [f"sheet {sheet.title}, {note}" for note in table.notes]
        titles += table.remarks
        if table.records:
            tables[sheet.title] = table.records
    if any(len(records[0]) > 1 for records in tables.values()):
        for name in [name for name, records in tables.items() if len(records[0]) == 1]:
            lines = tables.pop(name)
            titles += [*lines[0], *(str(value) for line in lines for value in line.values())]
            notes.append(f"sheet {name} has one column, so it is read as text and not as rows")
    if len(tables) > 1:
        notes.append(f"the rows of {len(tables)} sheets are joined, each with the name of its sheet")
    return replace(records_page(joined(tables, "sheet"), titles), notes=notes)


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
    if isinstance(value, date | time):
        return value.isoformat()
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):  # a code, shown with leading zeros
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, float):
        return float(f"{value:.15g}")  # a spreadsheet shows 0.1 + 0.2 as 0.3
    return value if value is None or isinstance(value, int) else str(value)
