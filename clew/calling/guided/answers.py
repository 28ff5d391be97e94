"""The answer to one part, and how code writes a sheet's figures out."""

import re
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from clew.calling.guided.readings import Focus
from clew.calling.guided.sheets import VALUE, Sheet
from clew.evidence.tables import Row
from clew.plain import shorten, to_text
from clew.result import Fact
from clew.text.numbers import NUMBER_WORDS, show

_MOST_PLACES = 12
_RANKS = ("greatest", "least", "earliest", "latest")
_PLURAL = re.compile(r"[^isu]s$")


@dataclass
class Answer:
    facts: list[Fact] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    focus: Focus | None = None
    lines: list[str] = field(default_factory=list)


class Stated(NamedTuple):
    fact: Fact
    sentence: str


def state(sheet: Sheet, how: str, column: str, whose: list[str], value: str) -> Stated:
    """Such as "The total price (shipped) is 140.", or "Brook has the most pots: 3."."""
    what = f"{how} {sheet.tool.name if column == VALUE else column}".replace("_", " ").strip()
    names, text = shorten(", ".join(whose), 200), shorten(value, 1000)
    label = f"{what} ({names})" if names else what
    path = ".".join(part for part in (sheet.path, column) if part in (sheet.path, *sheet.columns) and part != VALUE)
    fact = Fact(text=text, value=value, label=label, results=sheet.results, field=path.strip("."))
    is_plural = bool(_PLURAL.search(what)) and not how.endswith((" of", " in"))
    if names and how.startswith(_RANKS):
        rank = what.replace("greatest", "most", 1).replace("least", "fewest", 1) if is_plural else what
        first, _, rest = names.partition(", ")
        first = first.capitalize() if first.isalpha() and first.islower() else first
        return Stated(fact, f"{first}{f' ({rest})' if rest else ''} has the {rank}: {text}.")
    return Stated(fact, f"The {label} {'are' if is_plural else 'is'} {text.removesuffix('.')}.")


def names_of(sheet: Sheet, row: Row) -> list[str]:
    return [to_text(row[column]) for column in sheet.naming if row.get(column) is not None]


def cells(sheet: Sheet, rows: list[Row], columns: list[str]) -> list[Stated]:
    found = ((row, column, to_text(row[column])) for row in rows for column in columns if row.get(column) is not None)
    return [
        state(sheet, "", column, [name for name in names_of(sheet, row) if name != cell], cell)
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
