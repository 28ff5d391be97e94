"""This module recognises a write that was made before, so that it is made again only when the model asks knowingly.

Equal arguments do not show that two calls are meant as one. So code tells the model, and leaves the choice to it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from clew.config.texts import corrections
from clew.ledger.entries import End, Items, Outcome, Task
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.plain import shorten, to_text


def held_back(record: CallRecord, ledger: Ledger) -> Outcome | None:
    """Return a `held_back` outcome if any lane made this write before, unless this lane's model was just told so."""
    earlier = ledger.latest.get(record.call.key, record)
    if record.started or record.held or earlier is record:
        return None
    own = (each for each in reversed(ledger.lanes[record.lane].calls) if each.call.key == record.call.key)
    last = next((each for each in own if each.started or each.status == "held_back"), record)
    return None if _has_told(last, record) else not_run(record.call.id, earlier.original or earlier)


def _has_told(earlier: CallRecord, record: CallRecord) -> bool:
    """Whether the model that proposes `record` has seen that `earlier` was held back."""
    return earlier.status == "held_back" and earlier.lane == record.lane and earlier.turn < record.turn


def not_run(id: str, first: CallRecord) -> Outcome:
    """Return the outcome of a call that is held back, because it repeats `first`."""
    ending = corrections.STILL_OPEN
    if outcome := first.outcome:
        form = corrections.SUCCEEDED if first.status == "ok" else corrections.FAILED
        ending = form.format(shorten(outcome.error or to_text(outcome.value), 200))
    hint = corrections.HELD_BACK.format(original=first.call.id, ending=ending)
    return Outcome(call=id, status="held_back", same_as=first.call.id, hint=hint)


def finished_items(job: CallRecord, items: Items, ledger: Ledger) -> list[Outcome]:
    """Return the outcomes of those items of a new job of writes that are not to run.

    An item whose write was made for this task is done, so a job can be sent again for its failed items. The same write
    for another item or another task is held back once. So is a job with no item left, if other writes came since.
    """
    tries = _tries_at(job, {call.key for call in items.calls}, ledger)
    done: dict[str, CallRecord] = {}
    outcomes = []
    for call, item in zip(items.calls, items.values, strict=True):
        earlier = tries.get(call.key, {})
        own = (each for each, its in earlier.items() if each.turn > ledger.main.began and _may_be_one(item, its))
        first = next(own, None)
        if first and first.outcome:
            del earlier[first]  # it stands for one item, though the next may be equal
            if first.status == "ok":
                done[call.id] = first
        elif made := next((each for each in earlier if each.status in ("ok", None)), None):
            outcomes.append(not_run(call.id, made))
    if done and len(done) == len(items.calls) and is_outdated(done.values(), job, ledger.calls.values()):
        return [not_run(id, first) for id, first in done.items()]
    return outcomes + [Outcome(call=id, status="repeat", same_as=first.call.id) for id, first in done.items()]


def is_outdated(made: Collection[CallRecord], until: CallRecord, calls: Iterable[CallRecord]) -> bool:
    """Whether another write began between the writes `made` and a later call, and so may have undone them."""
    since, keys = max(each.turn for each in made), {each.call.key for each in made}
    between = (each for each in calls if since < each.turn < until.turn and each.call.key not in keys)
    return any(each.started and each.started.writes for each in between)


def _tries_at(job: CallRecord, keys: set[str], ledger: Ledger) -> dict[str, dict[CallRecord, Any]]:
    """For each key, find the calls that bear on a new job, each with its item or None.

    First come those that the model has just seen held back, then those that succeeded, and then the rest.
    """
    items = {
        child: item
        for other in ledger.calls.values()
        if other.items and other.children
        for child, item in zip(other.children, other.items.values, strict=True)
    }
    equal = [each for each in ledger.calls.values() if each.call.key in keys]
    last_start = {each.call.key: each.turn for each in equal if each.started}
    told = [each for each in equal if _has_told(each, job) and each.turn >= last_start.get(each.call.key, 0)]
    begun = [each for each in equal if each.started or (each.parent and not each.outcome)]
    tries: dict[str, dict[CallRecord, Any]] = defaultdict(dict)
    for record in (*told, *sorted(begun, key=lambda each: (each.status != "ok", -each.turn))):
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
