"""The answer to one part, and how code writes a sheet's figures out."""

import re
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from clew.calling.guided.readings import Focus
from clew.calling.guided.sheets import VALUE, Sheet
from clew.evidence.tables import Row
from clew.plain import shorten, to_text
from clew.result import Fact
from clew.text.numbers import NUMBER_WORDS, show

_MOST_PLACES = 12


@dataclass
class Answer:
    facts: list[Fact] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    focus: Focus | None = None
    lines: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lines = self.lines or [f"{fact.label}: {fact.text}" for fact in self.facts]


def fact(sheet: Sheet, how: str, column: str, whose: list[str], value: str) -> Fact:
    """Such as "total price (shipped): 140"."""
    label = f"{how} {sheet.tool.name if column == VALUE else column}".replace("_", " ").strip()
    label += f" ({shorten(', '.join(whose), 200)})" if whose else ""
    path = ".".join(part for part in (sheet.path, column) if part in (sheet.path, *sheet.columns) and part != VALUE)
    return Fact(text=shorten(value, 1000), value=value, label=label, results=sheet.results, field=path.strip("."))


def names_of(sheet: Sheet, row: Row) -> list[str]:
    return [to_text(row[column]) for column in sheet.naming if row.get(column) is not None]


def cells(sheet: Sheet, rows: list[Row], columns: list[str]) -> list[Fact]:
    found = ((row, column, to_text(row[column])) for row in rows for column in columns if row.get(column) is not None)
    return [
        fact(sheet, "", column, [name for name in names_of(sheet, row) if name != cell], cell)
        for row, column, cell in found
    ]


def rounded(value: Decimal, request: str) -> str:
    """To the places that a request asks for, if it does."""
    asked = re.search(r"\b(\w+) decimal|nearest (?:whole|integer)", request.lower())
    said = (asked[1] or "0") if asked else ""
    places = int(said) if said.isdecimal() else NUMBER_WORDS.get(said)
    if places is None or places > _MOST_PLACES or value.adjusted() > _MOST_PLACES:
        return show(value)
    return str(value.quantize(Decimal(10) ** -places, ROUND_HALF_UP))
