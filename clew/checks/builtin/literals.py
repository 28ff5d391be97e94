"""Dates, times, versions and ids must stand in the evidence, and with the subject that they are given for."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from clew.checks.attribution import attribution
from clew.checks.check import Check, Draft
from clew.checks.claims import Claim, Statement
from clew.checks.derivation import derive
from clew.checks.findings import Findings
from clew.checks.operands import days_in
from clew.checks.records import check_records
from clew.checks.stance import is_supposed
from clew.config.texts import problems
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence, whole
from clew.evidence.values import UUID
from clew.plain import to_json
from clew.text.dates import ISO_DATE, date_patterns, date_readings, time_patterns
from clew.text.words import roots

_STANDARD = re.compile(
    r"(?:ISO|IEC|RFC|PEP|SHA|AES|RSA|UTF|IEEE|ECMA|ES|CP|PYTHON|HTTP|HTML|WINDOWS|COVID|ANSI|FIPS|X)[-_]?\d+", re.I
)
_OPAQUE = re.compile(r"[A-Z]{1,6}[-_]\d{3,}[\w-]*|#\d+|(?=.*\d)[0-9a-f]{7,}|[a-z]{2,6}_(?=.*\d)\w{8,}|.*@.*")
_NOT_FOUND = re.compile(
    r"\b(?:no|not|nothing|none|cannot|unable|without|failed|missing|unknown|invalid)\b|n['’]t", re.I
)
_POSSIBLE = 0.3
_MAX_PLACES = 2000


def check_literals(draft: Draft, findings: Findings) -> None:
    evidence = draft.evidence
    for statement in draft.statements:
        for claim in statement.of_kind("date", "time", "version", "id"):
            if claim.kind == "id" and (not _is_id(claim.text, evidence) or was_tried(claim, statement, evidence)):
                continue
            own, other = places(claim, _patterns(claim), statement, evidence, is_lenient=not draft.is_brief)
            is_displaced = other and (draft.is_brief or _is_displaced(other, claim, statement, evidence))
            if own := own or (_derived(claim, statement, draft, bool(is_displaced)) if claim.kind == "date" else None):
                draft.figures[claim] = own
                findings.holds(claim.text, own)
            elif is_displaced and _is_finding(claim, statement, draft, in_conflict=True):
                findings.fails("literals", claim.text, problems.literal(claim.kind, claim.text, other))
            elif not other and not _is_stored_as_a_number(claim, evidence):
                message = problems.literal(claim.kind, claim.text, None)
                findings.lacks("literals", claim.text, message, _is_finding(claim, statement, draft))
    check_records(draft, findings)


def places(
    claim: Claim, patterns: Iterable[str], statement: Statement, evidence: Evidence, is_lenient: bool = False
) -> tuple[Figure | None, Figure | None]:
    """Where a claim's text stands in the evidence. Failing that, where it stands as someone else's.

    Args:
        is_lenient: Any record will do that the sentence names by its id.
    """
    ids = {name.key for name in statement.mentions if is_lenient and any(map(str.isdigit, name.key))}
    tied, other = attribution(claim, statement), None
    near = "".join(re.findall(r"\d{4}", claim.text)[:1]) if claim.kind == "date" and evidence.is_large else ""
    for figure in itertools.islice((f for pattern in patterns for f in evidence.matching(pattern, near)), _MAX_PLACES):
        if claim.kind == "id" or not tied.rival(figure) or ids & {name.key for name in figure.owners}:
            return figure, None
        other = other or figure
    return None, other


def _is_stored_as_a_number(claim: Claim, evidence: Evidence) -> bool:
    return bool(re.fullmatch(r"#\d+", claim.text)) and evidence.holds_id(claim.text[1:])


def _fields_of(claim: Claim, statement: Statement, evidence: Evidence) -> Iterator[tuple[str, Any]]:
    """The fields of the records that a claim's subjects name."""
    subjects = attribution(claim, statement).subjects
    records = (record.data for name in subjects for cells in evidence.cells for _, record in cells.bearers(name.key))
    return (field for data in records if isinstance(data, dict) for field in data.items())


def _is_displaced(other: Figure, claim: Claim, statement: Statement, evidence: Evidence) -> bool:
    """Whether the claim's subject has a value of its own in the field where the claim stands for another."""
    tied = attribution(claim, statement)
    if (rival := tied.rival(other)) and rival.is_source:
        return other.how == "text"
    # People and places are tied to a date less surely than an id is.
    is_by_id = any(char.isdigit() for name in tied.subjects for char in name.key)
    fields = _fields_of(claim, statement, evidence) if is_by_id else ()
    return any(name == other.measure and value for name, value in fields)


def _derived(claim: Claim, statement: Statement, draft: Draft, is_displaced: bool) -> Figure | None:
    """A date that lies a known period before or after a known one, unless it is given as a date of the record."""
    has_times = any(each.of_kind("time") for each in draft.statements)
    said = roots(statement.text[: claim.start][-40:] + " date" * (not has_times and not statement.is_cell))
    fields = _fields_of(claim, statement, draft.evidence)
    if any(said & roots(name) and ISO_DATE.match(str(value)) for name, value in fields):
        return None
    if is_displaced and draft.is_brief:
        return None
    for day in draft.operands.days_of(claim):
        match = derive(day - 0.5, day + 0.5, 1, draft.operands.date_tiers(statement))
        if match and match.chance <= (_POSSIBLE if is_displaced or (match.tier and draft.is_brief) else 2 * _POSSIBLE):
            return Figure(claim.text, "computed", "a known date and a period")
    return None


def _is_finding(claim: Claim, statement: Statement, draft: Draft, in_conflict: bool = False) -> bool:
    if claim.kind in ("id", "version"):
        return claim.kind == "id" or not re.search(r"e\.g|example|such as", statement.masked)
    passed = " ".join(to_json(record.call.arguments) for record in draft.evidence.calls[-200:]).lower()
    is_passed = any(re.search(pattern, passed) for pattern in _patterns(claim))
    if (claim.kind == "time" and claim.start == 0) or (is_passed and not (in_conflict and draft.is_brief)):
        return False  # a line of an agenda, or what the model itself asked for
    if in_conflict:
        return True
    is_rough = re.search(r"\b(?:around|about|roughly|mid-|early|late) ?$", statement.text[: claim.start])
    is_hedged = is_rough or is_supposed(statement, claim.end) or not draft.is_english
    return not is_hedged and (claim.kind == "time" or draft.is_brief or _is_pinned_down(claim, statement, draft))


def _is_pinned_down(claim: Claim, statement: Statement, draft: Draft) -> bool:
    """In a long answer an absent date is most likely sound work that code missed, unless it shows where it is from."""
    has_period = any(days_in(statement.text[each.end :][:12]) for each in statement.of_kind("number"))
    has_its_own = any(ISO_DATE.match(str(value)) for _, value in _fields_of(claim, statement, draft.evidence))
    shows_how = has_period and len(statement.of_kind("date")) > 1
    return bool(shows_how or statement.of_kind("source") or (has_its_own and not statement.of_kind("time")))


def was_tried(claim: Claim, statement: Statement, evidence: Evidence) -> bool:
    """Whether the draft only reports what it looked for in vain."""
    arguments = (to_json(record.call.arguments).lower() for record in evidence.calls)
    return bool(_NOT_FOUND.search(statement.masked)) and any(claim.text.lower() in each for each in arguments)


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
    if re.fullmatch(r"r\d+", text):
        return False
    if UUID.fullmatch(text) or (_OPAQUE.fullmatch(text) and not _STANDARD.fullmatch(text)):
        return True
    if _STANDARD.fullmatch(text):
        return False
    prefix, rest = re.split(r"(?=\d)", text.lower(), maxsplit=1)
    alike = re.escape(prefix) + r"\d" + re.sub(r"[0-9a-f]", "[0-9a-f]", rest[1:]) + r"(?!\w)"
    return any(figure.how != "text" or len(text) > 4 for figure in itertools.islice(evidence.matching(alike), 20))


CHECK = Check("literals", check_literals, order=2)
