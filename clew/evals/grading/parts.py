"""This module decides whether an answer gives the value of each part of a key.

A value is labelled by the subject, kind and unit that stand with it. A value with a rival's label is left out. Of the
rest, those with the most labels are the answer, and all of them must be right, so a list of guesses is wrong.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from clew.evals.grading.keys import Part
from clew.evals.grading.mentions import Mention, any_of, find_mentions, find_numbers, is_number
from clew.evals.grading.statements import Statement, read_statements

_CLAUSE_END = re.compile(r"[,;] (?!or )(?:and )?| and | than ")
_BRACKETS = re.compile(r"\((?!or )[^()]*\)")
_OPERATOR = re.compile(r"(?: [a-z]+)?\)?(?: ?[+×÷/=≈] ?| - )[($€£]*\d")
# The key `absent` cannot work without these: nothing else tells "there is none" from any other reply.
_NEGATION = re.compile(r"\b(?:no|not|none|nothing|cannot|unable|unknown|unavailable|null)(?![a-z])|n't|_not_", re.I)


class _Candidate(NamedTuple):
    """A candidate is a value of the answer with its labels, each of which is true if it is the part's own."""

    value: Mention
    labels: dict[str, bool]
    place: int


def faults_of(answer: str, parts: dict[str, Part], task: str = "") -> dict[str, str]:
    """Return what is wrong with the answer for each part, or an empty string where nothing is."""
    statements = read_statements(answer)
    return {name: _fault(statements, part, list(parts.values()), task) for name, part in parts.items()}


def _fault(statements: list[Statement], part: Part, parts: list[Part], task: str) -> str:
    def rank(each: _Candidate) -> tuple[int, bool, bool]:
        # Prose wins a tie, since a list beside it shows the working.
        has_unit = "unit" in each.labels and not part.text
        return len(each.labels.keys() - {"unit"}), has_unit, not statements[each.place].listed

    found = list(_candidates(statements, part, parts))
    repeated = {number.text for number in find_numbers(task, part) if not number.own and not part.text}
    candidates = [each for each in found if all(each.labels.values()) and each.value.text not in repeated]
    if part.absent:
        return _absent_fault(statements, candidates, part)
    if not candidates:
        return f"does not give {part.shown}"
    best = max(map(rank, candidates))
    if wrong := [each.value.text for each in candidates if rank(each) == best and not each.value.own]:
        return f"gives {wrong[0]} for {part.shown}"
    right = [each.place for each in candidates if each.value.own]
    asked = any_of(*(name for each in parts for name in each.subject))
    rivals = {statements[each.place] for each in found if each.labels.get("subject") is False}
    unasked = [each for each in rivals if each.listed and not asked.search(each.text)]
    if part.subject and len(unasked) > 1 and all(statements[place].listed for place in right):
        return f"lists {part.shown} among others, and does not single it out"
    if part.source and not any(_has_source(statements, place, part) for place in right):
        return f"does not give {part.source[0]} as the source"
    return ""


def _absent_fault(statements: list[Statement], candidates: list[_Candidate], part: Part) -> str:
    if not any(_NEGATION.search(each.text) for each in statements):
        return "does not say that there is no answer"
    for each in candidates:
        if any_of(*part.other_texts).fullmatch(each.value.text) or ("unit" in each.labels and each.value.text != "0"):
            return f"says that there is no answer, and yet gives {each.value.text}"
    return ""


def _has_source(statements: list[Statement], place: int, part: Part) -> bool:
    """Look for the source in the statement, in its heading, and in the next statement if that has no value."""
    texts = [statements[place].text, statements[place].heading]
    for following in statements[place + 1 : place + 2]:
        if not following.text.endswith(":") and not _of("value", find_mentions(following.text, part)):
            texts.append(following.text)
    return any(map(any_of(*part.source).search, texts))


def _candidates(statements: list[Statement], part: Part, parts: list[Part]) -> Iterator[_Candidate]:
    for place, statement in enumerate(statements):
        heading = find_mentions(statement.heading, part)
        # A heading with a value makes its own claim, and does not label what follows.
        inherited = {} if _of("value", heading) else {each.role: each.own for each in heading if each.role != "date"}
        for clause in _clauses(statement.text, part, parts):
            for value in _of("value", clause):
                labels = inherited | _labels(value, clause, part)
                is_anothers = part.number is not None and any(is_number(value.text, each) for each in parts)
                if labels.get("subject"):
                    inherited["subject"] = True
                if value.own or not is_anothers or labels.get("subject"):
                    yield _Candidate(value, labels, place)


def _clauses(text: str, part: Part, parts: list[Part]) -> list[list[Mention]]:
    """Group the mentions of a statement into clauses. A clause without a value joins the next, or else the last."""
    mentions = [m for m in find_mentions(text, part) if m.role != "value" or not _OPERATOR.match(text, m.end)]
    for brackets in _BRACKETS.finditer(text):  # a value in brackets is a detail of the value outside them
        outside = [each for each in mentions if each.start not in range(*brackets.span())]
        if 0 < len(_of("value", outside)) < len(_of("value", mentions)):
            mentions = outside
    other_answers = any_of(*(name for each in parts for name in each.text))
    clauses: list[list[Mention]] = [[]]
    for start, end in pairwise([0, *(each.end() for each in _CLAUSE_END.finditer(text)), len(text)]):
        inside = [each for each in mentions if start <= each.start < end]
        words = any_of(*part.unit, *(text[m.start : m.end] for m in _of("value", inside))).sub("", text[start:end])
        is_bare = _of("value", inside) and not any(map(str.isalnum, _CLAUSE_END.sub("", words)))
        if is_bare and len(clauses) > 1 and not clauses[-1]:  # a value alone, or with its unit, continues a list
            clauses.pop()
        clauses[-1] += inside
        if _of("value", inside) or other_answers.search(text, start, end):
            clauses.append([])
    rest = clauses.pop()
    if clauses:
        clauses[-1] += [each for each in rest if not _of(each.role, clauses[-1])]
    return clauses


def _labels(value: Mention, clause: list[Mention], part: Part) -> dict[str, bool]:
    """Label a value with the nearest subject and kind of its clause, and with its unit."""
    labels = {}
    for role in ("subject", "kind"):
        if named := _of(role, clause):
            labels[role] = min(named, key=lambda each: max(each.start - value.end, value.start - each.end)).own
    if labels.get("kind") and not part.subject and len(_of("subject", clause)) > 1:
        del labels["subject"]  # the total of several subjects belongs to none of them
    units = _of("unit", clause)
    taken = {unit for pair in pairwise(clause) for unit, each in (pair, pair[::-1]) if _touches(unit, each)}
    if units := [unit for unit in units if _touches(unit, value)] or [u for u in units if u.own or u not in taken]:
        labels["unit"] = any(unit.own for unit in units)
    return labels


def _touches(unit: Mention, value: Mention) -> bool:
    return value.role == "value" and (unit.end == value.start or unit.start - value.end in (0, 1))


def _of(role: str, mentions: list[Mention]) -> list[Mention]:
    return [each for each in mentions if each.role == role]
