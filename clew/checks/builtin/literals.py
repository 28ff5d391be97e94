"""Dates, times, versions and ids must stand in the evidence, and with the subject that they are given for."""

import itertools
import re
from collections.abc import Iterable

from clew.checks.attribution import attribution
from clew.checks.check import Check, Draft
from clew.checks.claims import Claim, Statement
from clew.checks.findings import Findings
from clew.config.texts import problems
from clew.evidence.index import Evidence, whole
from clew.evidence.values import UUID
from clew.plain import to_json
from clew.text.dates import date_patterns, date_readings, time_patterns

_STANDARD = re.compile(
    r"(?:ISO|IEC|RFC|PEP|SHA|AES|RSA|UTF|IEEE|ECMA|ES|CP|PYTHON|HTTP|HTML|WINDOWS|COVID|ANSI|FIPS|X)[-_]?\d+", re.I
)
_OPAQUE = re.compile(r"[A-Z]{1,6}[-_]\d{3,}[\w-]*|#\d+|(?=.*\d)[0-9a-f]{7,}|[a-z]{2,6}_(?=.*\d)\w{8,}|.*@.*")
_NOT_FOUND = re.compile(
    r"\b(?:no|not|nothing|none|cannot|unable|without|failed|missing|unknown|invalid)\b|n['’]t", re.I
)
_MAX_PLACES = 2000


def check_literals(draft: Draft, findings: Findings) -> None:
    statements, evidence = draft.statements, draft.evidence
    for statement in statements:
        for claim in statement.of_kind("date", "time", "version", "id"):
            if not (claim.kind == "id" and (not _is_id(claim.text, evidence) or was_tried(claim, statement, evidence))):
                ground("literals", claim, _patterns(claim), statement, evidence, findings)


def ground(
    check: str, claim: Claim, patterns: Iterable[str], statement: Statement, evidence: Evidence, findings: Findings
) -> None:
    """Find a claim's text in the evidence, at a place that is not someone else's."""
    tied, other = attribution(claim, statement), None
    near = "".join(re.findall(r"\d{4}", claim.text)[:1]) if claim.kind == "date" else ""
    for figure in itertools.islice((f for pattern in patterns for f in evidence.matching(pattern, near)), _MAX_PLACES):
        if claim.kind == "id" or not tied.rival(figure):
            return findings.holds(claim.text, figure)
        other = other or figure
    return findings.fails(check, claim.text, problems.literal(claim.kind, claim.text, other))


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
