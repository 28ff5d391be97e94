"""Writes that did not happen are listed by code, whatever the draft says."""

import itertools
import re
from decimal import Decimal
from typing import Any

from clew.config.texts import problems
from clew.evidence.index import Evidence, whole
from clew.evidence.values import as_data
from clew.ledger.lane import CallRecord
from clew.plain import shorten, to_text
from clew.result import Problem

_ERROR_TEXT = re.compile(r"\W*(?:error|failed|failure|fehler|erreur)\s*(?:[:!(–-]|\d{3}\b|to\b|$)", re.I)


def reported_error(record: CallRecord) -> str:
    """What a tool says went wrong, if it returned that instead of raising it."""
    value = as_data(record.outcome.value) if record.outcome and record.status == "ok" else None
    if isinstance(value, dict):
        said = value.get("error") or any(value.get(key) is False for key in ("ok", "success"))
        is_error = said or value.get("status") in ("error", "failed", "rejected")
    else:
        is_error = isinstance(value, str) and _ERROR_TEXT.match(value)
    return shorten(to_text(value), 200) if is_error else ""


def succeeded(record: CallRecord) -> bool:
    return record.status == "ok" and not reported_error(record)


def open_writes(calls: list[CallRecord], evidence: Evidence) -> list[Problem]:
    """The writes that failed, were denied or are not confirmed, and that no later turn made good."""
    made = [record for record in calls if _writes(record) and succeeded(record)]
    made_good = {record.call.key: record.turn for record in made}
    failed = {record.call.key for record in calls if _writes(record) and not succeeded(record) and record.started}
    corrections = [record for record in made if record.call.key not in failed]  # a retry mends only itself
    used: set[tuple[CallRecord, int]] = set()
    found: dict[str, str] = {}
    for record in calls:
        call, outcome = record.call, record.outcome
        if made_good.get(call.key, 0) > record.turn or call.key in found:
            continue
        said = reported_error(record) if _writes(record) else ""
        if outcome is None:
            if record.started and record.started.writes:
                found[call.key] = problems.write(call, "uncertain", "")
        elif outcome.status == "held_back":
            if record.original not in calls and record.original and record.original.status != "ok":
                found[call.key] = problems.write(call, "held_back", "")
        elif outcome.status == "denied" or (outcome.writes and (said or outcome.status in ("error", "unconfirmed"))):
            is_refusal = said or outcome.cause == "argument"
            tries = (each for each in corrections if is_refusal or (outcome.status == "error" and _keeps(each, record)))
            # One success may end several tries at one thing, but it mends only one of the calls of a turn.
            unused = (later for later in tries if (later, record.turn) not in used)
            if mended := next((later for later in unused if _corrects(later, record, evidence)), None):
                used.add((mended, record.turn))
                made_good[call.key] = mended.turn
            else:
                found[call.key] = problems.write(call, "error" if said else outcome.status, said or outcome.error)
    return [Problem(check="writes", message=message) for message in found.values()]


def _writes(record: CallRecord) -> bool:
    return record.outcome is not None and record.outcome.writes


def _keeps(later: CallRecord, failed: CallRecord) -> bool:
    """Whether a call has most of a failed one's arguments, and so is another try at it, whatever went wrong."""
    kept = sum(later.call.arguments.get(name) == value for name, value in failed.call.arguments.items())
    return kept >= max(2, len(failed.call.arguments) / 2)


def _corrects(later: CallRecord, failed: CallRecord, evidence: Evidence) -> bool:
    if (later.call.tool, later.lane) != (failed.call.tool, failed.lane) or later.turn <= failed.turn:
        return False
    old, new = failed.call.arguments, later.call.arguments
    if sorted(map(to_text, old.values())) == sorted(map(to_text, new.values())):  # they were in the wrong order
        return True
    return not any(_are_two_items(old[name], new[name], evidence) for name in old.keys() & new.keys())


def _are_two_items(old: Any, new: Any, evidence: Evidence) -> bool:
    """Whether two values are two things of one sort, so that the later call is the next item and no correction."""
    a, b = to_text(old), to_text(new)
    if re.sub(r"[\W_]", "", a).lower() == re.sub(r"[\W_]", "", b).lower():
        return False
    if any(map(str.isdigit, a)) != any(map(str.isdigit, b)):  # a name and an id may be one thing
        return False
    return bool(_places(old, evidence) & _places(new, evidence))


def _places(value: Any, evidence: Evidence) -> set[str]:
    """Where a value is given: in the task, or in which fields of the results."""
    found = (
        evidence.between(size := Decimal(abs(value)), size)
        if type(value) is int
        else evidence.matching(whole(to_text(value)))
    )
    given = (
        figure
        for figure in itertools.islice(found, 200)
        if figure.how == "given" or figure.results[0] in evidence.sources
    )
    return {"the task" if figure.how == "given" else figure.series for figure in given}


def never_ran(calls: list[CallRecord]) -> list[CallRecord]:
    """The writes that are no failure, but that a reader could take for done.

    Those that a guard refused, if their tool did not run later; and those that were held back as repeats, if
    another write came after the first, and so may have undone it.
    """
    started = [record for record in calls if record.started and record.started.writes]
    left: dict[str, CallRecord] = {}
    for record in calls:
        later = [other.call for other in started if other.turn > record.turn]
        if record.status == "refused" and _writes(record):
            # One that had been held was valid until its tool changed, so another call of the tool corrects nothing.
            is_mended = any(c.key == record.call.key if record.held else c.tool == record.call.tool for c in later)
            left |= {} if is_mended else {record.call.key: record}
        elif record.status == "held_back" and record.original and all(call.key != record.call.key for call in later):
            since = record.original.turn
            if record.original not in calls or any(since < other.turn < record.turn for other in started):
                left[record.call.key] = record
    return list(left.values())
