"""This module recognises a write that was made before, so that it is made again only when the model asks knowingly.

Equal arguments do not show that two calls are meant as one. So code tells the model, and leaves the choice to it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from clew.config.texts import corrections
from clew.ledger.entries import End, Items, Outcome, Task
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.plain import shorten, to_text


def held_back(record: CallRecord, ledger: Ledger) -> Outcome | None:
    """Return a `held_back` outcome if any lane made this write before, unless this lane's model was just told so."""
    earlier = ledger.latest.get(record.call.key, record)
    was_told = earlier.status == "held_back" and earlier.lane == record.lane and earlier.turn < record.turn
    if record.started or record.held or earlier is record or was_told:
        return None
    return _not_run(record.call.id, earlier.original or earlier)


def _not_run(id: str, first: CallRecord) -> Outcome:
    ending = corrections.STILL_OPEN
    if outcome := first.outcome:
        ending = corrections.ended(first.status == "ok", shorten(outcome.error or to_text(outcome.value), 200))
    hint = corrections.HELD_BACK.format(original=first.call.id, ending=ending)
    return Outcome(call=id, status="held_back", same_as=first.call.id, hint=hint)


def finished_items(job: Items, ledger: Ledger) -> Iterator[Outcome]:
    """Yield the outcomes of those items of a new job of writes that are not to run.

    An item whose write was made for this task is done, so a job can be sent again for its failed items. The same write
    for another item or another task is held back once.
    """
    tries = _tries_at({call.key for call in job.calls}, ledger)
    for call, item in zip(job.calls, job.values, strict=True):
        earlier = tries.get(call.key, {})
        own = [each for each, its in earlier.items() if each.turn > ledger.main.began and _may_be_one(item, its)]
        if done := next((each for each in own if each.status == "ok"), None):
            del earlier[done]  # it stands for one item, though the next may be equal
            yield Outcome(call=call.id, status="repeat", same_as=done.call.id)
        elif not own and (made := next((each for each in earlier if each.status == "ok"), None)):
            yield _not_run(call.id, made)


def _tries_at(keys: set[str], ledger: Ledger) -> dict[str, dict[CallRecord, Any]]:
    """For each key, find the calls that began or were held back, each with its item or None."""
    items = {
        child: item
        for job in ledger.calls.values()
        if job.items and job.children
        for child, item in zip(job.children, job.items.values, strict=True)
    }
    tries: dict[str, dict[CallRecord, Any]] = defaultdict(dict)
    for record in ledger.calls.values():
        if record.call.key in keys and (record.started or record.status == "held_back"):
            tries[record.call.key][record] = items.get(record)
    return tries


def _may_be_one(item: Any, other: Any) -> bool:
    """Whether two items are equal, or one is a field of the other. A call that was no item fits any."""
    pairs = (item, other), (other, item)
    return other in (None, item) or any(isinstance(a, dict) and b in a.values() for a, b in pairs)


def finished_workers(tasks: list[Task], ledger: Ledger) -> Iterator[End]:
    """Yield an End for each worker of a new job whose task an earlier worker answered, after calls with effects."""
    done: dict[str, list[Lane]] = defaultdict(list)
    for lane in ledger.lanes.values():
        is_answered = lane.is_item and lane.result and lane.result.status == "answered"
        if is_answered and lane.began > ledger.main.began and lane.effects:
            done[lane.task].append(lane)
    for task in tasks:
        if done[task.text] and (result := done[task.text].pop(0).result):
            yield End(lane=task.lane, result=result)
