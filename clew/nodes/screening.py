"""For verify: the calls that are not to run, because they are invalid or the ledger already answers them."""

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


def _refusal(run: Run, lane: Lane, record: CallRecord) -> Outcome | None:
    call, tool = record.call, run.tools.get(record.call.tool)
    evidence = None if "ids" in run.config.checks.off else run.evidence(lane)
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
    return any(other.call.key == record.call.key and other.turn < record.turn for other in lane.calls)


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
    if earlier.status == "error" and (
        tool in BUILT_IN.values() or (earlier.outcome.cause == "passing" and not earlier.previous)
    ):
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
