"""This module reports how each item of a `for_each` ended: as a row of its table, and as a problem if it failed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from clew.config.texts import problems
from clew.evidence.failures import reported_error, succeeded
from clew.evidence.values import as_data
from clew.ledger.lane import STEERED, CallRecord, Lane
from clew.plain import shorten
from clew.result import Problem
from clew.tools.items import OWN_COLUMNS


class Ending(NamedTuple):
    """An item ends with a value or an error."""

    value: Any = None
    error: str | None = None
    is_skipped: bool = False
    """A person's message came before it was done. That is no failure."""


def ending_of(item: CallRecord | Lane) -> Ending:
    """Return the value or the error of an item's finished call or worker."""
    if isinstance(item, CallRecord):
        outcome = item.source.outcome
        assert outcome
        if outcome.status == "skipped":
            return Ending(is_skipped=True)
        if outcome.status == "held_back":
            return Ending(error=problems.HELD_BACK_ITEM)
        error = outcome.error or reported_error(item.source)
        return Ending(error=error) if error else Ending(as_data(outcome.value))
    result = item.result
    assert result
    if result.reason == STEERED:
        return Ending(is_skipped=True)
    if result.status == "answered":
        return Ending(result.answer if result.output is None else result.output)
    return Ending(error=shorten(" ".join(map(str, result.problems)) or result.answer.partition("\n")[0], 300))


def row(item: Any, end: Ending) -> dict[str, Any]:
    """Build an item's row. A field of its value gets a prefix if it is named like one of the table's own columns."""
    fields = end.value if isinstance(end.value, dict) else {} if end.error or end.is_skipped else {"value": end.value}
    own = {f"value_{name}" if name in OWN_COLUMNS else name: value for name, value in fields.items()}
    status = "failed" if end.error else "not done" if end.is_skipped else "ok"
    return {"item": item, "status": status, "error": end.error, **own}


def failed_items(calls: list[CallRecord]) -> list[Problem]:
    """Return a problem for each job with failed items that no later equal call, or job with that item, made good."""
    jobs = [job for job in calls if job.items and job.outcome and job.status == "ok"]
    made = {record.call.key: record.turn for record in calls if succeeded(record)}
    done: set[str] = set()
    found = []
    for job in reversed(jobs):
        assert job.outcome
        done.update(key for key, turn in made.items() if turn > job.turn)
        items: Sequence[CallRecord | Lane] = job.children or job.workers
        rows = list(zip(job.outcome.value, items, strict=True))
        failed = [each for each, item in rows if each["error"] and done.isdisjoint(_names(job, each, item))]
        if failed:
            message = problems.failed_items(job.call.id, [(each["item"], each["error"]) for each in failed], len(rows))
            found.append(Problem(check="items", message=message))
        done.update(name for each, item in rows if each["status"] != "not done" for name in _names(job, each, item))
    return found[::-1]


def _names(job: CallRecord, each: dict[str, Any], item: CallRecord | Lane) -> list[str]:
    """Name an item in each way that a later job could try it again."""
    by_item = f"{job.call.arguments.get('tool')} {each['item']}"
    if isinstance(item, CallRecord):
        return [by_item] if item.status == "repeat" else [by_item, item.call.key]
    writes = [record for record in item.calls if record.outcome and record.outcome.writes]
    failed = [record.call.key for record in writes if not succeeded(record)] if each["error"] else []
    # Another task about the same item may be a rewording, but it does not make a failed write good.
    return [item.task, *(failed or [by_item, *(record.call.key for record in writes)])]
