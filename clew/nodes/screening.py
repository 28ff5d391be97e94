"""For verify: the calls that are not to run, because they are invalid or the ledger already answers them."""

from clew.checks.open_writes import succeeded
from clew.config.texts import corrections
from clew.config.variables import MASK
from clew.graph.run import Run
from clew.ledger.entries import Outcome
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.plain import shorten, to_json, to_text
from clew.tools.builtin import BUILT_IN
from clew.tools.guards import guessed_id, objection


def screen(run: Run, lane: Lane, record: CallRecord) -> Outcome | None:
    """The outcome of a new call, if it is not to run."""
    return _refusal(run, lane, record) or _repeat(run, lane, record)


def screen_item(run: Run, record: CallRecord) -> Outcome | None:
    """The same for an item of a `for_each`. One that was done for this task is not done again, however often asked."""
    job, ledger = record.parent, run.ledger
    assert job and job.items
    # Code copied the ids of the later items, and their other arguments are the first's.
    is_copied = job.items.is_founded and record is not job.children[0] and job.children[0].status != "refused"
    if refusal := _refusal(run, ledger.lanes[record.lane], record, checks_ids=not is_copied):
        return refusal
    earlier = ledger.latest.get(record.call.key)
    earlier = earlier and (earlier.original or earlier)
    if not earlier or not earlier.started or not succeeded(earlier) or earlier.turn < ledger.main.began:
        return None
    options = run.tools[record.call.tool].options
    is_fresh = not options.volatile and earlier.started.seq > ledger.last_write
    is_done = (options.writes and not options.repeatable) or is_fresh
    return Outcome(call=record.call.id, status="repeat", same_as=earlier.call.id) if is_done else None


def _refusal(run: Run, lane: Lane, record: CallRecord, checks_ids: bool = True) -> Outcome | None:
    call, tool = record.call, run.tools.get(record.call.tool)
    evidence = run.evidence(lane) if checks_ids and "ids" not in run.config.checks.off else None
    refused = Outcome(call=call.id, status="refused", writes=bool(tool and tool.options.writes))
    if why := objection(call, run.tools, evidence):
        refused.error, refused.hint = why
        refused.cause = "argument" if refused.hint == corrections.ID_HINT else None
    elif run.ledger.has_masks and MASK in to_json(call.arguments):
        refused.error, refused.hint = corrections.MASKED, corrections.MASKED_HINT
    elif evidence and (why := guessed_id(call, run.tools, evidence)) and not _insists(lane, record):
        refused.error, refused.hint, refused.cause = *why, "argument"
    return refused if refused.error else None


def _insists(lane: Lane, record: CallRecord) -> bool:
    """Whether an earlier turn made the same call. An id may be a new one, or common knowledge."""
    key = (record.parent or record).call.key
    return any(other.call.key == key and other.turn < record.turn for other in lane.calls)


def _repeat(run: Run, lane: Lane, record: CallRecord) -> Outcome | None:
    assert lane.last_turn
    call, ledger, tool, mates = record.call, run.ledger, run.tools[record.call.tool], lane.last_turn.calls
    if (twin := next(other for other in mates if other.call.key == call.key)) is not record:
        return Outcome(call=call.id, status="repeat", same_as=twin.call.id)
    earlier = ledger.latest.get(call.key)
    if earlier is None or tool.options.volatile or tool.options.writes:  # a write is held back when it would start
        return None
    before = (run.tools.get(other.call.tool) for other in mates[: mates.index(record)] if other.outcome is None)
    write_comes_first = any(other and other.options.writes for other in before)
    if write_comes_first or not earlier.started or not earlier.outcome or earlier.started.seq < ledger.last_write:
        return None
    if tool in BUILT_IN.values() and (earlier.status == "error" or earlier.lane != lane.name):
        return None  # it works on what its own lane has, by now
    if earlier.status == "error" and earlier.outcome.cause == "passing" and not earlier.previous:
        return None
    return Outcome(call=call.id, status="repeat", same_as=earlier.call.id)


def held_back(record: CallRecord, ledger: Ledger) -> Outcome | None:
    """The outcome of a write that was made before, by any worker, unless this lane was just told so."""
    earlier = ledger.latest.get(record.call.key, record)
    if (
        record.started
        or record.held
        or earlier is record
        or (earlier.status == "held_back" and earlier.lane == record.lane)
    ):
        return None
    first = earlier.original or earlier
    ending = corrections.STILL_OPEN
    if first.outcome:
        ending = corrections.ended(
            first.status == "ok", shorten(first.outcome.error or to_text(first.outcome.value), 200)
        )
    hint = corrections.held_back(first.call.id, ending)
    return Outcome(call=record.call.id, status="held_back", same_as=first.call.id, hint=hint)
