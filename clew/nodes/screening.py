"""This module refuses invalid calls, before any call of their turn runs."""

from collections.abc import Container

from clew.config.texts import corrections
from clew.config.variables import MASK
from clew.ledger.entries import Outcome
from clew.ledger.lane import CallRecord, Lane
from clew.nodes.run import Run
from clew.plain import to_json
from clew.tools.builtin import tool_behind
from clew.tools.guards import guessed_id, invented_id, refusal_reason


def refusal(run: Run, record: CallRecord, typed: Container[str] | None = None) -> Outcome | None:
    """Return the outcome of a new call, if it may not run. `typed` names the model's own arguments, if not all are."""
    call, lane = record.call, run.ledger.lanes[record.lane]
    if why := refusal_reason(call, run.tools):
        return refused(run, record, *why)
    if run.ledger.has_masks and MASK in to_json(call.arguments):
        return refused(run, record, corrections.MASKED, corrections.MASKED_HINT)
    own = {name: value for name, value in call.arguments.items() if typed is None or name in typed}
    if not own or "ids" in run.config.checks.off:
        return None
    given = call.model_copy(update={"arguments": own}), run.tools, run.evidence(lane)
    if (why := invented_id(*given)) or ((why := guessed_id(*given)) and not _insists(lane, record)):
        return refused(run, record, *why, blames_id=True)
    return None


def item_refusal(run: Run, record: CallRecord) -> Outcome | None:
    """Return the outcome of a `for_each` item's call, if it may not run."""
    job = record.parent
    assert job and job.items
    # Code copied the ids of the later items, and their other arguments are the first's.
    is_copied = job.items.is_founded and record is not job.children[0] and job.children[0].status != "refused"
    return refusal(run, record, typed=() if is_copied else None)


def refused(run: Run, record: CallRecord, error: str, hint: str, blames_id: bool = False) -> Outcome:
    """Return the outcome of a call that is refused for this reason."""
    tool = tool_behind(record.call.tool, record.call.arguments, run.tools)
    outcome = Outcome(call=record.call.id, status="refused", error=error, hint=hint)
    is_gone = record.call.key and record.call.tool not in run.tools  # since it was proposed: it may have been a write
    outcome.writes, outcome.cause = bool(is_gone or (tool and tool.options.writes)), "argument" if blames_id else None
    return outcome


def _insists(lane: Lane, record: CallRecord) -> bool:
    """Whether an earlier turn made the same call. An id may be a new one, or common knowledge.

    Under a schema a small model tends to copy its last call, so there it takes two earlier turns.
    """
    key = (record.parent or record).call.key
    earlier = {other.turn for other in lane.calls if other.call.key == key and other.turn < record.turn}
    return len(earlier) > (1 if lane.request and lane.request.shape else 0)
