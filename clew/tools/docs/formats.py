"""Which reader takes which file."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from clew.config.files import decode
from clew.tools.docs.markup import read_markdown, read_plain, read_rst
from clew.tools.docs.page import Page, Unreadable

MAX_BYTES = 5_000_000
_READERS = {"md": read_markdown, "mdx": read_markdown, "rst": read_rst, "txt": read_plain}
KINDS = tuple(_READERS)


def kind_of(name: str) -> str | None:
    """The format that a file's name declares. Sphinx publishes its sources as `name.rst.txt`."""
    *before, last = name.lower().split(".")
    if last == "txt" and len(before) > 1 and before[-1] in _READERS:
        return before[-1]
    return last if before and last in _READERS else None


def read(path: Path) -> Page:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(f"larger than {MAX_BYTES // 10**6} MB; split it")
        text = unicodedata.normalize("NFC", decode(path.read_bytes()))
    except OSError as error:
        raise Unreadable(error.strerror) from None
    if "\0" in text:
        raise Unreadable("not text")
    page = _READERS[kind_of(path.name) or "txt"](text)
    return replace(page, title=page.title or path.stem)
