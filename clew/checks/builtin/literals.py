"""The check of ids, dates, times and versions.

An id must stand in the evidence. So must the others in a short answer, and with the subject that they are given for.
"""

import itertools
import re
from collections.abc import Iterable

from clew.checks.check import Draft, Findings
from clew.checks.claims import NEGATION, Claim, Statement
from clew.checks.ownership import subjects_of
from clew.config.texts import problems
from clew.evidence.dates import date_patterns, date_readings, moments_in, time_patterns
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence, whole
from clew.evidence.values import UUID
from clew.plain import to_json

_STANDARD = re.compile(r"(?:ISO|IEC|RFC|PEP|SHA|AES|RSA|UTF|IEEE|ECMA|COVID|ANSI|FIPS)[-_]?\d+", re.I)
_OPAQUE = re.compile(r"[A-Z]{1,6}[-_]\d{3,}[\w-]*|#\d+|(?=.*\d)[0-9a-f]{7,}|[a-z]{2,6}_(?=.*\d)\w{8,}|.*@.*")
_MOST_PLACES = 2000


def check(draft: Draft, findings: Findings) -> None:
    """Look up each id, date, time and version of the draft."""
    evidence = draft.evidence
    for statement in draft.statements:
        for claim in statement.of_kind("date", "time", "version", "id"):
            if claim.kind == "id" and (not _is_id(claim.text, evidence) or was_tried(claim, statement, evidence)):
                continue
            own, other = places(claim, _patterns(claim), statement, evidence)
            if found := own or (other if claim.kind == "id" or not draft.is_short else None):
                findings.holds(claim.text, found)
            elif claim.kind == "id":
                if not evidence.holds_id(claim.text.removeprefix("#")):  # it may be stored as a number
                    findings.fails("literals", claim.text, problems.literal(claim.kind, claim.text))
            elif draft.is_short and (other or not _may_be_worked_out(claim, statement, draft)):
                message = problems.literal(claim.kind, claim.text, other.label if other else "")
                findings.fails("literals", claim.text, message)
            else:
                findings.cannot_verify(claim.text)


def places(
    claim: Claim, patterns: Iterable[str], statement: Statement, evidence: Evidence
) -> tuple[Figure | None, Figure | None]:
    """Find a claim's text in the evidence. Return a match for its subject, or else (second) one for another subject."""
    subjects, other = subjects_of(claim, statement), None
    near = "".join(re.findall(r"\d{4}", claim.text)[:1]) if claim.kind == "date" and evidence.is_large else ""
    for figure in itertools.islice((f for each in patterns for f in evidence.matching(each, near)), _MOST_PLACES):
        if not subjects.rival(figure):
            return figure, None
        other = other or figure
    return None, other


def was_tried(claim: Claim, statement: Statement, evidence: Evidence) -> bool:
    """Whether the statement only reports that a call with this value found nothing."""
    arguments = (to_json(record.call.arguments).lower() for record in evidence.calls)
    return bool(NEGATION.search(statement.masked)) and any(claim.text.lower() in each for each in arguments)


def _may_be_worked_out(claim: Claim, statement: Statement, draft: Draft) -> bool:
    """Whether an absent value is proposed, was given to a call, or lies a known number of days from a known date."""
    evidence = draft.evidence
    passed = " ".join(to_json(record.call.arguments) for record in evidence.calls[-200:]).lower()
    if statement.is_supposed or any(re.search(pattern, passed) for pattern in _patterns(claim)):
        return True
    known = {day for text in evidence.latest_texts() for day in moments_in(text)}
    known.update(moments_in(draft.text))
    stated = {each.size for other in draft.statements for each in other.of_kind("number")} | evidence.task_numbers
    periods = {1, *stated, *(7 * each for each in stated), *(float(each.value) for each in _periods(evidence))}
    return any(abs(day - other) in periods for day in moments_in(claim.text) for other in known)


def _periods(evidence: Evidence) -> Iterable[Figure]:
    figures = (figure for cells in evidence.cells[-5:] for figure in itertools.islice(cells.between(1, 366), 200))
    return (figure for figure in figures if "day" in f"{figure.measure} {figure.after}".lower())


def _patterns(claim: Claim) -> list[str]:
    if claim.kind == "date":
        return [pattern for date in date_readings(claim.text) for pattern in date_patterns(date)]
    if claim.kind == "time":
        return time_patterns(claim.text)
    if claim.kind == "version":  # 3.7 may stand for 3.7.2, but not the other way round
        digits = re.escape(claim.text.lower().removeprefix("v"))
        return [rf"{digits}(?<![\d.]{digits})(?!\d)"]
    return [whole(claim.text.removeprefix("#"))]


def _is_id(text: str, evidence: Evidence) -> bool:
    """Whether a word with digits is an id: by its own form, or because the evidence has others like it."""
    if re.fullmatch(r"r\d+", text) or _STANDARD.fullmatch(text):
        return False
    if UUID.fullmatch(text) or _OPAQUE.fullmatch(text):
        return True
    prefix, rest = re.split(r"(?=\d)", text.lower(), maxsplit=1)
    alike = re.escape(prefix) + r"\d" + re.sub(r"[0-9a-f]", "[0-9a-f]", rest[1:]) + r"(?!\w)"
    return any(figure.how != "text" or len(text) > 4 for figure in itertools.islice(evidence.matching(alike), 20))
