"""verify: put each proposed call to the world. Validate, guard, get approval, run, record."""

import asyncio

from langgraph.runtime import get_runtime

from clew.graph.budget import Halted
from clew.graph.run import Run
from clew.ledger.lane import CallRecord, Lane, first_halt, unfinished
from clew.nodes.delegation import delegate, is_delegated
from clew.nodes.open_call import OpenCall
from clew.nodes.screening import screen
from clew.threads import together
from clew.tools.builtin import BUILT_IN
from clew.tools.workbench import Workbench, workbench


async def verify(run: Run, lane: Lane) -> None:
    assert lane.last_turn
    turn = lane.last_turn
    page = max(200, run.fitter(lane).result_tokens - 60)
    workbench.set(Workbench(run.evidence(lane), page, run.config.tools.files))
    for record in turn.open_calls:
        if not record.started and not record.held and (outcome := screen(run, lane, record)):
            run.ledger.append(lane.name, outcome)
    slots = asyncio.Semaphore(run.config.tools.parallel)
    # A built-in tool works on results, which may come from this same turn. So those go last, and one by one.
    built_in = [record for record in turn.open_calls if run.tools.get(record.call.tool) in BUILT_IN.values()]
    for calls in ([record for record in turn.open_calls if record not in built_in], *([each] for each in built_in)):
        await together(delegate(run, r) if is_delegated(run, r) else OpenCall(run, r).put(slots) for r in calls)
        if left := [record for record in calls if record.outcome is None]:
            # The rest is for its workers, or for whoever takes the run up.
            if get_runtime().drain_requested or any(unfinished(record.workers) for record in left):
                return
            raise _obstacle(left)
        run.evidence(lane)


def _obstacle(calls: list[CallRecord]) -> Halted:
    if any(each.waiting for record in calls for each in (record, *record.children)):
        return Halted("waiting")
    halt = first_halt(worker for record in calls for worker in record.workers)
    return Halted.like(halt) if halt else Halted("stopped", "tool_calls")
