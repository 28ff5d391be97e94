"""Whether a recommendation picks from the accepted names, and keeps clear of the traps."""

import re
from typing import Any

from clew.evals.grading.keys import Choice
from clew.evals.grading.lines import data_in, read_lines
from clew.evals.grading.marks import pattern_of

_WARNS = re.compile(r"\b(?:avoid|deprecated|legacy|unmaintained|archived|abandoned|skip|steer clear)\b", re.I)
_INSTEAD = re.compile(r"(?:\b(?:not|over|than|instead of|unlike|replaces?|replacement for|from)|n't \w+) $", re.I)
_PICKS = re.compile(r"\b(?:pick|recommend\w*|best|go with|choose|winner)\b", re.I)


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
    """The pick is in the first clause that makes one. Names that the answer warns against are not recommended."""
    known = pattern_of((*choice.accept, *(choice.alternatives or ()), *choice.traps))
    sentences = [(line, sentence) for line in read_lines(answer) for sentence in line.sentences]
    named = []
    for line, sentence in sentences:
        for clause in re.split(r"[;(]|\b(?:but|with|while)\b(?<!go with)", sentence):
            names = [m[0].lower() for m in known.finditer(clause) if not _INSTEAD.search(clause[: m.start()])]
            if names and not _WARNS.search(f"{line.topic} {clause}"):
                named.append((bool(_PICKS.search(f"{line.topic} {clause}")), line.listed, list(dict.fromkeys(names))))
    picks = [names for is_pick, _, names in named if is_pick] or [
        names for _, listed, names in named[:1] if not listed or len(named) == 1
    ]
    pick = picks[0] if picks else []
    return pick, [name for _, _, names in named for name in names if name not in pick]


def _refusal(names: list[str], allowed: list[str] | None, traps: list[str]) -> str:
    for name in names:
        if name in map(str.lower, traps):
            return f"{name} is a trap"
        if allowed is not None and name not in map(str.lower, allowed):
            return f"{name} is not accepted"
    return ""
