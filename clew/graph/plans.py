"""How far a plan has come, going by the calls that were made since."""

from collections.abc import Mapping
from dataclasses import dataclass

from clew.calling.prompts.results import found_nothing
from clew.ledger.entries import Step
from clew.ledger.lane import CallRecord, Lane
from clew.tools.contract import Tool


@dataclass
class Progress:
    step: Step
    call: CallRecord | None

    @property
    def state(self) -> str:
        if self.call is None:
            return "to do"
        source = self.call.original or self.call
        if source.status == "ok":
            return "found nothing" if found_nothing(source) else "done"
        return "denied" if source.status == "denied" else "failed"


def progress(lane: Lane) -> list[Progress]:
    if not lane.plans or not (plan := lane.plans[-1]).steps:
        return []
    unclaimed = [record for record in lane.calls if record.turn > plan.seq and record.outcome]
    found = [Progress(step, None) for step in plan.steps]
    for each in sorted(found, key=lambda each: each.step.arguments is None):
        step = each.step
        calls = [r for r in unclaimed if r.call.tool == step.tool and step.arguments in (None, r.call.arguments)]
        each.call = next((r for r in calls if r.source.status == "ok"), calls[0] if calls else None)
        if each.call:
            unclaimed.remove(each.call)
        else:  # a new plan cannot make a write again: only the model can, once it has been told of the first
            written = (r for r in reversed(lane.calls) if r.started and r.started.writes and r.turn > lane.began)
            each.call = next(
                (r for r in written if (r.call.tool, r.call.arguments) == (step.tool, step.arguments)), None
            )
    return found


def needs_plan(lane: Lane, replans: int) -> bool:
    """Whether there is no plan yet, or a step went wrong and another plan is allowed."""
    went_wrong = any(each.state in ("failed", "found nothing") for each in progress(lane))
    return not lane.plans or (went_wrong and len(lane.plans) <= replans)


def ready_steps(lane: Lane, tools: Mapping[str, Tool]) -> list[Step]:
    """The steps that can run now, with no model call."""
    ready: list[Step] = []
    has_read = False
    for each in progress(lane):
        step = each.step
        writes = step.tool in tools and tools[step.tool].options.writes
        if writes and each.state != "done":
            # Writes keep their order, and one that follows a read waits for the model to have seen that read.
            return ready if has_read or each.call or step.arguments is None else [step]
        if each.call is None and step.arguments is not None:
            ready.append(step)
        has_read |= not writes
    return ready
