"""Reading users' text files, however they were saved."""

from pathlib import Path

from clew.errors import ConfigError

# The encodings that editors and spreadsheets use today. If rarer ones are allowed, short texts are often misdetected.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)


def encoding_of(data: bytes) -> str:
    """Detect the encoding of a text file's bytes."""
    import chardet

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """Decode a text file's bytes, with every line ending as a newline."""
    return data.decode(encoding_of(data), "replace").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """Read a text file in any common encoding. Raise ConfigError if it cannot be read."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
