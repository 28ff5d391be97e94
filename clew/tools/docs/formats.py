"""The supported file formats, each with its reader and its size limits."""

import functools
import importlib.util
import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from clew.config.files import decode
from clew.errors import install_hint
from clew.plain import clean, shorten
from clew.tools.docs import markup, office, web
from clew.tools.docs.page import Page, Section, page_of
from clew.tools.tables import delimited, records, workbook
from clew.tools.tables.grid import MAX_CELLS
from clew.tools.tables.table import Table
from clew.tools.text import Unreadable, as_text, visible

MB = 1_000_000
MAX_UNPACKED = 100 * MB
MAX_CHARACTERS = 20 * MB
_CELL_END = re.compile(rb"</(?:\w+:)?c>")


@dataclass(frozen=True)
class Format:
    """A file format's reader, with its size limit and the modules that it needs."""

    read: Callable[[bytes], Page | Table]
    max_bytes: int = 5 * MB
    needs: tuple[str, ...] = ()
    """The modules of the docs extra that the reader imports."""
    has_records: bool = False


def _text(read: Callable[[str], Page | Table]) -> Callable[[bytes], Page | Table]:
    return lambda data: read(as_text(decode(data)))


def _check_office_file(data: bytes) -> None:
    """Refuse a locked file, and an oversized one from its raw XML, since parsing it first would take a minute."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("protected by a password, or in an old Office format; save a plain copy")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise Unreadable(f"larger than {MAX_UNPACKED // MB} MB when unpacked; split it")
        for part in archive.infolist():
            if part.filename.startswith("xl/worksheets/") and len(_CELL_END.findall(archive.read(part))) > MAX_CELLS:
                raise Unreadable(f"a sheet has more than {MAX_CELLS:,} cells; split it")
            if part.filename.startswith("word/") and part.filename.endswith(".xml") and part.file_size > MAX_CHARACTERS:
                raise Unreadable(f"more than {MAX_CHARACTERS // MB} MB of text and formatting; split it")


_FORMATS = {
    "md": Format(_text(markup.read_markdown)),
    "markdown": Format(_text(markup.read_markdown)),
    "mdx": Format(_text(markup.read_mdx)),
    "rst": Format(_text(markup.read_rst)),
    "txt": Format(_text(markup.read_plain)),
    "html": Format(_text(web.read_html), 20 * MB, ("selectolax",)),
    "htm": Format(_text(web.read_html), 20 * MB, ("selectolax",)),
    "pdf": Format(office.read_pdf, 50 * MB, ("pypdf",)),
    "docx": Format(office.read_docx, 50 * MB, ("mammoth", "selectolax")),
    "xlsx": Format(workbook.read_xlsx, needs=("openpyxl",), has_records=True),
    "csv": Format(_text(delimited.read_delimited), has_records=True),
    "tsv": Format(_text(delimited.read_delimited), has_records=True),
    "json": Format(_text(records.read_json), has_records=True),
    "jsonl": Format(_text(records.read_json_lines), has_records=True),
}
KINDS = tuple(_FORMATS)
# Documents that no reader takes are named, so that nobody believes they were searched.
_SAVE_AS = {
    **dict.fromkeys(["doc", "docm", "odt", "rtf", "pages"], "docx"),
    **dict.fromkeys(["xls", "xlsm", "xlsb", "ods", "numbers"], "xlsx"),
    **dict.fromkeys(["ppt", "pptx", "odp", "epub"], "pdf"),
    **dict.fromkeys(["adoc", "ipynb"], "html"),
}


@functools.lru_cache(maxsize=100_000)  # every tool call asks again about every file
def kind_of(name: str) -> str | None:
    """Return the format that a file's name declares, or None. Sphinx publishes its sources as `name.rst.txt`."""
    stem, dot, last = name.lower().rpartition(".")
    if last == "txt" and stem.endswith((".rst", ".md")):
        return stem.rpartition(".")[2]
    return last if dot and (last in _FORMATS or last in _SAVE_AS) else None


def holds_records(name: str) -> bool:
    """Return whether a file's name declares a format that holds a table."""
    return (kind := kind_of(name)) in _FORMATS and _FORMATS[kind or ""].has_records


@functools.cache
def obstacle(kind: str) -> str:
    """Return why no file of this format can be read, or an empty string."""
    if kind in _SAVE_AS:
        return f"{kind} files are not supported; save it as {_SAVE_AS[kind]}"
    if not all(map(importlib.util.find_spec, _FORMATS[kind].needs)):
        return f"the {kind} reader is not installed. {install_hint('docs')}"
    return ""


def parse(path: Path, limit: int | None = None) -> Page | Table:
    """Read a file with the reader of its format. Raise Unreadable if it is too large or damaged."""
    kind = kind_of(path.name) or ""
    try:
        if path.stat().st_size > (limit := limit or _FORMATS[kind].max_bytes):
            raise Unreadable(f"larger than {limit // MB} MB; split it")
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror) from None

    try:
        if kind in ("docx", "xlsx"):
            _check_office_file(data)
        return _FORMATS[kind].read(data)
    except Unreadable:
        raise
    except Exception as error:  # parsers raise anything at a damaged file, which must not cost the others
        cause = shorten(clean(str(error)), 80) or type(error).__name__
        raise Unreadable(f"not a valid {kind} file ({cause}); save it again") from error


def read(path: Path) -> Page:
    """Read a file as a page, whether it holds prose or a table."""
    page = page_of(found) if isinstance(found := parse(path), Table) else found
    if len(page.text) > MAX_CHARACTERS:
        raise Unreadable(f"more than {MAX_CHARACTERS:,} characters of text; split it")
    sections = [Section(visible(heading), visible(text)) for heading, text in page.sections]
    title = shorten(visible(page.title or path.stem), 200)
    return replace(page, title=title, text=visible(page.text), sections=sections)
