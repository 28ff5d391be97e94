"""Writes that did not happen are listed by code, whatever the draft says."""

import re

from clew.config.texts import problems
from clew.evidence.index import whole
from clew.ledger.lane import CallRecord
from clew.plain import to_text
from clew.result import Problem

_ADMITS = re.compile(r"\b(?:no|not|nothing|none|cannot|unable|failed|need|please|sorry)\b|n['’]t|\?", re.I)


def open_writes(calls: list[CallRecord], task: str) -> list[Problem]:
    """The writes that failed, were denied or are not confirmed, and that no later turn made good."""
    succeeded = [record for record in calls if record.status == "ok" and record.outcome and record.outcome.writes]
    last_success = {record.call.key: record.turn for record in succeeded}
    corrections = [record for record in succeeded if not _is_retry(record, calls)] if succeeded else []
    found: dict[str, Problem] = {}
    for record in calls:
        call, outcome = record.call, record.outcome
        if outcome is None:
            if record.started and record.started.writes:
                found[call.key] = _problem(problems.write(call, "uncertain", ""))
        elif outcome.status == "denied" or (outcome.writes and outcome.status in ("error", "unconfirmed")):
            if last_success.get(call.key, 0) > record.turn or call.key in found:
                continue
            mended = next((c for c in corrections if outcome.cause == "argument" and _corrects(c, record, task)), None)
            if mended:
                last_success[call.key] = mended.turn
            else:
                found[call.key] = _problem(problems.write(call, outcome.status, outcome.error))
    return list(found.values())


def _problem(message: str) -> Problem:
    return Problem(check="writes", message=message)


def _is_retry(record: CallRecord, calls: list[CallRecord]) -> bool:
    """A call that made its own failure good corrects no other."""
    return any(other.call.key == record.call.key and other.status == "error" for other in calls)


def _corrects(later: CallRecord, failed: CallRecord, task: str) -> bool:
    if later.call.tool != failed.call.tool or later.turn <= failed.turn:
        return False
    old, new = failed.call.arguments, later.call.arguments
    changed = [(to_text(old[name]), to_text(new[name])) for name in old.keys() & new.keys() if old[name] != new[name]]
    # When the task names both values, the later call is the next item of the task, and no correction.
    return not any(
        a.lower() != b.lower() and all(re.search(whole(v), task.lower()) for v in (a, b)) for a, b in changed
    )


def unadmitted_refusals(calls: list[CallRecord], draft: str) -> list[Problem]:
    """A write that a guard refused is no failure. But if none like it ran, the draft cannot go on as if one had."""
    if _ADMITS.search(draft):
        return []
    ran = {record.call.tool: record.turn for record in calls if record.started}
    refused = {
        record.call.tool: record
        for record in calls
        if record.status == "refused" and record.outcome and record.outcome.writes
    }
    never = [record for tool, record in refused.items() if ran.get(tool, 0) < record.turn]
    return [_problem(problems.refused_write(record.call)) for record in never]
