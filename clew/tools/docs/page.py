"""What every reader gives, or raises."""

from dataclasses import dataclass, field
from typing import Any

Record = dict[str, Any]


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
