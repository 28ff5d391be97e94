"""What every reader gives, or raises."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from clew.plain import clean

Record = dict[str, Any]

# Colour codes, soft hyphens and control characters. The index uses some of the last as its own marks.
_UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\xad\ufeff]")
_FENCED = re.compile(r"\A\s*```\w*(\n.*\n)```\s*\Z", re.S)


class Unreadable(Exception):
    """A file cannot be used. The message gives the reason and, where there is one, the fix."""


@dataclass(frozen=True)
class Section:
    heading: str
    text: str


@dataclass(frozen=True)
class Page:
    title: str
    text: str
    """The whole page, as it is shown and as its words are counted."""
    sections: list[Section]
    """What is searched."""
    records: list[Record] | None = None
    notes: list[str] = field(default_factory=list)
    """What the reader assumed or left out."""


def visible(text: str) -> str:
    return unicodedata.normalize("NFC", _UNSEEN.sub("", clean(text)))


def as_text(decoded: str) -> str:
    """Some exports pad a value with a NUL, but binary data is full of control characters."""
    if "\0" in decoded and len(re.findall(r"[\x00-\x08\x0e-\x1a]", decoded)) * 20 > len(decoded):
        raise Unreadable("not text; give it the extension of its real format")
    return visible(decoded)


def unfenced(text: str) -> str:
    """Data that was copied from a chat comes in a Markdown code fence."""
    return _FENCED.sub(r"\1", text)
