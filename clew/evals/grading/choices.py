"""This module decides whether a recommendation picks an accepted name and avoids the traps."""

from typing import Any

from clew.evals.grading.keys import Choice
from clew.evals.grading.mentions import any_of
from clew.evals.grading.statements import read_statements
from clew.evidence.loose_json import parse_reply


def faults_of(answer: str, choice: Choice) -> dict[str, str]:
    """Return what is wrong with the pick and with the alternatives, or an empty string where nothing is."""
    data = parse_reply(answer)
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
    """Take the picks from the first sentence or list that holds a name of the key. The rest are alternatives."""
    known = any_of(*choice.accept, *(choice.alternatives or ()), *choice.traps)
    naming = [each for each in read_statements(answer) if known.search(each.text)]
    first = [each for each in naming if each.listed] if naming and naming[0].listed else naming[:1]
    picks = {name.lower() for each in first for name in known.findall(each.text)}
    return sorted(picks), [name for each in naming for name in known.findall(each.text.lower()) if name not in picks]


def _refusal(names: list[str], allowed: list[str] | None, traps: list[str]) -> str:
    for name in names:
        if name in map(str.lower, traps):
            return f"{name} is a trap"
        if allowed is not None and name not in map(str.lower, allowed):
            return f"{name} is not accepted"
    return ""
