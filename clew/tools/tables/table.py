"""A table with typed cells, and the notes on what its reader assumed."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Record = dict[str, Any]

DOUBT = "_clew_doubt"
"""The field that marks a row which may not belong to the table. It is KEPT or LEFT_OUT."""
KEPT, LEFT_OUT = 1, -1


class Note(NamedTuple):
    """Something that the reader assumed, left out or could not settle."""

    text: str
    column: str = ""
    """The column that it is about, if any."""
    is_about_rows: bool = False
    """Whether it is about the rows that are marked with DOUBT."""


@dataclass
class Table:
    """The rows of a file or a result. A cell is a Decimal, a date, a boolean, a text, nested data or None."""

    rows: list[Record] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """The titles above the table and the footnotes below it."""
    units: dict[str, str] = field(default_factory=dict)
    """For each column of amounts, the currency or the percent sign that they were written with."""
    parts_column: str = ""
    """If several sheets or lists were joined, the column that says which each row came from."""


def joined(parts: dict[str, Table], column: str) -> Table:
    """Join tables. If several have rows, each row gets a `column` with the name of its own."""
    whole, filled = Table(), [name for name, part in parts.items() if part.rows]
    while any(column in row for part in parts.values() for row in part.rows):
        column += "_"
    for name, part in parts.items():
        whole.rows += ({column: name} | row for row in part.rows) if filled[1:] else part.rows
        whole.notes += (note._replace(text=f"{column} {name}, {note.text}") for note in part.notes)
        whole.remarks += part.remarks
        whole.units |= part.units
    units = {(name, unit) for part in parts.values() for name, unit in part.units.items()}
    for name, unit in units - whole.units.items():
        whole.notes.append(Note(f"column {name} mixes {unit} and {whole.units[name]}", name))
    whole.parts_column = column * bool(filled[1:])
    return whole


def distinct_names(names: list[str]) -> list[str]:
    """Make column names unique in any case, by adding _2, _3 and so on to repeats."""
    taken: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for name in names:
        free = name
        while free.lower() in taken:
            copies[name] += 1
            free = f"{name}_{copies[name] + 1}"
        taken[free.lower()] = free
    return list(taken.values())
