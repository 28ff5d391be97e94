"""Whether a recommendation picks from the accepted names, and keeps clear of the traps."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from clew.evals.grading.keys import Choice
from clew.evals.grading.lines import data_in, read_lines
from clew.evals.grading.marks import any_of

_WARNS = re.compile(r"\b(?:avoid|deprecated|legacy|unmaintained|archived|abandoned|skip|steer clear)\b", re.I)
_INSTEAD = re.compile(r"(?:\b(?:not|over|than|instead of|unlike|replaces?|replacement for|from)|n't \w+) $", re.I)
_PICKS = re.compile(r"\b(?:pick|recommend\w*|best|go with|choose|winner)\b", re.I)
_CLAUSE_END = re.compile(r"[;(]|\b(?:but|while|(?<!go )with)\b", re.I)


class _Clause(NamedTuple):
    names: list[str]
    picks: bool
    listed: bool


def faults_of(answer: str, choice: Choice) -> dict[str, str]:
    data = data_in(answer)
    if isinstance(data, dict) and "pick" in data:
        picks, alternatives = _names(data["pick"]), _names(data.get("alternatives"))
    else:
        picks, alternatives = _from_prose(answer, choice)
    allowed = None if choice.alternatives is None else [*choice.accept, *choice.alternatives]
    return {
        "pick": _refusal(picks, choice.accept, choice.traps) if len(picks) == 1 else "does not make one pick",
        "alternatives": _refusal(alternatives, allowed, choice.traps),
    }


def _names(given: Any) -> list[str]:
    if isinstance(given, list):
        return [name for each in given for name in _names(each)]
    name = given.get("name") if isinstance(given, dict) else given
    return [name.strip().lower()] if isinstance(name, str) else []


def _from_prose(answer: str, choice: Choice) -> tuple[list[str], list[str]]:
    """The pick is in the first clause that makes one, else in the first of all, unless that only opens a list."""
    clauses = list(_recommending(answer, any_of(*choice.accept, *(choice.alternatives or ()), *choice.traps)))
    first = [clause for clause in clauses[:1] if not clause.listed or len(clauses) == 1]
    pick = next((clause.names for clause in [*(each for each in clauses if each.picks), *first]), [])
    return pick, [name for clause in clauses for name in clause.names if name not in pick]


def _recommending(answer: str, known: re.Pattern[str]) -> Iterator[_Clause]:
    for line in read_lines(answer):
        for clause in (clause for sentence in line.sentences for clause in _CLAUSE_END.split(sentence)):
            names = [name[0].lower() for name in known.finditer(clause) if not _INSTEAD.search(clause[: name.start()])]
            words = f"{line.topic} {clause}"
            if names and not _WARNS.search(words):
                yield _Clause(list(dict.fromkeys(names)), bool(_PICKS.search(words)), line.listed)


def _refusal(names: list[str], allowed: list[str] | None, traps: list[str]) -> str:
    for name in names:
        if name in map(str.lower, traps):
            return f"{name} is a trap"
        if allowed is not None and name not in map(str.lower, allowed):
            return f"{name} is not accepted"
    return ""
