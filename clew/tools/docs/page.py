"""The page, which is what the reader of each format returns."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from clew.plain import jsonable, to_text
from clew.tools.tables.table import DOUBT, LEFT_OUT, Table


class Section(NamedTuple):
    """A heading of a page, with the text under it."""

    heading: str
    text: str


@dataclass(frozen=True)
class Page:
    """The content of one document: its title, its text and, for a table, its records."""

    title: str
    text: str
    """The whole page, as it is shown and as its words are counted."""
    sections: list[Section]
    """The text that is searched, by heading."""
    records: list[dict[str, Any]] | None = None
    notes: list[str] = field(default_factory=list)
    """Warnings about what the reader assumed or left out."""


def page_of(table: Table) -> Page:
    """Write a table as a page. Each row names its columns, so that a passage makes sense far from the header."""
    names = {name: f"{name} ({unit})" for name, unit in table.units.items() if unit not in name}
    kept = (row for row in table.rows if row.get(DOUBT) != LEFT_OUT)
    records = [{names.get(name, name): _plain(v) for name, v in row.items() if name != DOUBT} for row in kept]
    rows = ("; ".join(f"{name}: {to_text(v)}" for name, v in each.items() if v is not None) for each in records)
    text = "\n\n".join([*table.remarks, *rows])
    return Page("", text, [Section("", text)], records, [note.text for note in table.notes])


def _plain(cell: Any) -> Any:
    return str(cell) if isinstance(cell, date) else jsonable(cell)
