"""PDF and Word files. Their libraries are optional and slow to import, so each is imported on use."""

import io
import logging
import re
import unicodedata
from typing import Any

from clew.tools.docs.page import Page, Section
from clew.tools.docs.web import read_html
from clew.tools.text import Unreadable

MAX_PDF_PAGES = 2000

# It reports on standard error each oddity that it gets past, which nobody can act on.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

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
        values = value if isinstance(value, list) else [value]
        chosen = [each.removeprefix("/") for each in values if isinstance(each, str)]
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
