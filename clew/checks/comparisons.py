"""A word such as "higher" or "fell", held against the two figures that it compares."""

import itertools
import re

from clew.checks.check import Draft
from clew.checks.claims import Claim, Statement
from clew.checks.conflicts import are_alike
from clew.checks.findings import Findings
from clew.checks.stance import NEGATION
from clew.config.texts import problems

_BY = r"(?= from| by| \W?\d)"
_DIRECTION = re.compile(
    rf"\b(?:(?P<up>higher|larger|bigger|greater|longer|more|rose|grew|increased|climbed|up{_BY})"
    rf"|lower|smaller|shorter|cheaper|fewer|less(?! \W?\d)|fell|dropped|decreased|declined|down{_BY})\b(?! than \W?\d)"
)
_AGAINST = re.compile(r"(?: [\w%]+){0,2},? (?:vs\.?|versus|against|compared (?:to|with)) ")
_ASIDE = re.compile(r";|\b(?:but|while|whereas|although|though|and)\b")


def check_comparisons(statement: Statement, draft: Draft, findings: Findings) -> None:
    found = list(_DIRECTION.finditer(statement.masked))
    if len(found) != 1 or NEGATION.search(statement.masked, 0, (word := found[0]).end()):
        return
    if pair := _within(word, statement, draft) or _with_the_sentence_before(word, statement, draft):
        subject, baseline = pair
        if subject.size != baseline.size and (subject.size > baseline.size) != bool(word["up"]):
            message = problems.comparison(word[0], statement.text, subject.text, baseline.text)
            findings.fails("rankings", word[0], message)


def _within(word: re.Match[str], statement: Statement, draft: Draft) -> tuple[Claim, Claim] | None:
    """The figure that is said to be more or less, and the one that it is compared with."""
    text, figures = statement.masked, draft.figures
    for a, b in itertools.pairwise(statement.of_kind("number")):
        between = text[a.end : b.start]
        if not {a, b} <= figures.keys() or (a.percent, a.money) != (b.percent, b.money) or a.negative or b.negative:
            continue
        if word.end() < a.start and not _ASIDE.search(text, word.end(), a.start):
            if text[: a.start].endswith("from ") and between.endswith(" to ") and len(between) < 25:
                return b, a
            if _AGAINST.fullmatch(between):
                return a, b
        is_around = a.end < word.start() < b.start and " than " in between and not _ASIDE.search(between)
        if is_around and figures[a].how != "computed" and are_alike(figures[a], figures[b]):
            return a, b
    return None


def _with_the_sentence_before(word: re.Match[str], statement: Statement, draft: Draft) -> tuple[Claim, Claim] | None:
    """As in "A is rated 9.1. B is rated higher (9.4)"."""
    figures = draft.figures
    own = next((c for c in statement.claims if statement.text[word.end() : c.start] == " (" and c in figures), None)
    if not own or any(c is not own and c in figures and are_alike(figures[c], figures[own]) for c in statement.claims):
        return None
    before = draft.statements[: draft.statements.index(statement)][-1:]
    alike = [c for each in before for c in each.claims if c in figures and are_alike(figures[c], figures[own])]
    return (own, alike[0]) if len(alike) == 1 else None
