"""Reading users' text files, however they were saved."""

import codecs
from pathlib import Path

from clew.errors import ConfigError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, else Windows-1252, with every line ending as a newline."""
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    head = data[:200]
    if encoding is None and head.count(0) > len(head) / 3:  # UTF-16 with no mark: every other byte is zero
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        text = data.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode(encoding or "cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
