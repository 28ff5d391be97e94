"""What every reader gives, or raises."""

from dataclasses import dataclass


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
