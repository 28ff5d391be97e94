"""Words that narrow the rows of a part in a way that its conditions do not."""

import itertools
import re

from clew.calling.guided.conditions import Condition, conditions_in, is_negated, select
from clew.calling.guided.parts import Part
from clew.calling.guided.sheets import Sheet
from clew.text.numbers import NUMBER_WORDS
from clew.text.words import roots

_NEGATION = re.compile(r"\b(?:not|never|without|except|excluding|\w+n['’]t)\b")
_RESTRICTION = re.compile(r"\b(?:leave out|exclud\w+|ignor\w+|skip|omit|except)\b", re.I)
_PERIOD = re.compile(r"\b(?:(?:last|this|past|next|previous) (week|weekend|month|quarter|year)|(yesterday|tomorrow))\b")
_HOW_MANY_BEST = re.compile(rf"\bthe (\d+|{'|'.join(word for word, n in NUMBER_WORDS.items() if n > 1)}) $", re.I)


def qualifiers(part: Part, sheet: Sheet) -> frozenset[str]:
    """The words that stand where a filter would: before the rows' noun, as in "the blue vans", or for a time."""
    noun = roots(sheet.noun)
    pairs = itertools.pairwise(re.findall(r"\w+|[^\w\s]", part.text))
    periods = map("".join, _PERIOD.findall(part.text.lower()))
    return roots(" ".join((*(word for word, following in pairs if roots(following) & noun), *periods)))


def unapplied(part: Part, sheet: Sheet, conditions: list[Condition]) -> list[str]:
    """The small words that no column or value stands for, and that an answer would get wrong."""
    if len(sheet.rows) < 2 or part.is_yes_or_no:
        return []
    text, said = part.text.lower(), " ".join(condition.said.lower() for condition in conditions)
    found: list[str] = []
    if not _heeds_negation(text, sheet, conditions):
        found += (word for word in _NEGATION.findall(text) if word not in said)
    filters = [each for each in conditions if each.column not in sheet.arguments]
    if " or " in text and " or " not in said and len(filters) > 1 and all(each.values < 2 for each in filters):
        found.append("or")  # conditions only ever hold together
    if part.text not in part.scope and _RESTRICTION.search(part.scope) and not conditions_in(part.scope, sheet):
        found += _RESTRICTION.findall(part.scope)
    if part.ranks:  # a ranking gives one winner, and not "the two cheapest"
        found += _HOW_MANY_BEST.findall(part.text[: part.cues[0].start])
    return found


def _heeds_negation(text: str, sheet: Sheet, conditions: list[Condition]) -> bool:
    """It does not where the only rows that were fetched are those that "all except ..." names."""
    heeding = [c for c in conditions if c.is_of_names and any(is_negated(value, text) for value in c.said.split("\n"))]
    return bool(heeding and select(sheet.rows, [each for each in heeding if each.column in sheet.arguments]))
