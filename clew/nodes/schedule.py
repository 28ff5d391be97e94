"""The scheduler alone decides which calls run at the same time.

The calls of a turn run in the order written, and only neighbouring reads run at once. The items of a `for_each` run at
once too, since the model has declared them independent.
"""

import asyncio
import itertools
from collections.abc import Iterator

from langgraph.runtime import get_runtime

from clew.ledger.lane import CallRecord, Lane, first_halt, unfinished
from clew.nodes import delegation
from clew.nodes.budget import Halted
from clew.nodes.open_call import OpenCall
from clew.nodes.run import Run
from clew.nodes.screening import item_refusal
from clew.threads import together
from clew.tools.builtin import RUN_CODE, own_tools


async def run_in_order(run: Run, lane: Lane, calls: list[CallRecord]) -> None:
    """Run a turn's open calls. Raise Halted if one of them needs a person or a higher limit."""
    slots = asyncio.Semaphore(run.config.tools.parallel)
    for batch in _batches(run, calls):
        await together(_advance(run, record, slots) for record in batch)
        if left := [record for record in batch if record.outcome is None]:
            # The remaining calls wait for these workers, or for the process that resumes the run.
            if get_runtime().drain_requested or any(unfinished(record.workers) for record in left):
                return
            obstacle = _obstacle(left)
            for later in calls[calls.index(batch[-1]) + 1 :] if obstacle.status == "waiting" else ():
                await OpenCall(run, later).ask_ahead()
            raise obstacle
        run.evidence(lane)  # the next call may work on these results


def _batches(run: Run, calls: list[CallRecord]) -> Iterator[list[CallRecord]]:
    reads = _overlapping_tools(run) if len(calls) > 1 else set()
    groups = itertools.groupby(calls, lambda record: record.call.tool in reads or record)
    return (list(neighbours) for _, neighbours in groups)


def _overlapping_tools(run: Run) -> set[str]:
    """Name the declared reads, and the specialists that have only those. A built-in tool waits for earlier results."""
    names = {tool.name for tool in own_tools(run.tools) if tool.options.reads and not tool.options.waits}
    for name, theirs in run.specialists.items():
        if _overlapping_tools(theirs) == {tool.name for tool in own_tools(theirs.tools)}:
            names.add(name)
    return names


async def _advance(run: Run, record: CallRecord, slots: asyncio.Semaphore) -> None:
    is_program = run.tools.get(record.call.tool) is RUN_CODE
    if not (is_program or delegation.is_delegated(run, record)) or (not record.started and run.is_steered()):
        return await OpenCall(run, record).advance(slots)
    if is_program:
        from clew.nodes.program import run_program  # late, since it needs an extra

        return await run_program(run, record, slots) if run.budget.allows(record) else None
    if not record.started:
        delegation.begin(run, record)
    if record.started:
        due = (item for item in record.children if item.outcome is None)
        await together(_run_items(run, due, slots) for _ in record.children[: run.config.tools.parallel])
        delegation.finish(run, record)
    return None


async def _run_items(run: Run, due: Iterator[CallRecord], slots: asyncio.Semaphore) -> None:
    for item in due:
        if get_runtime().drain_requested:
            return
        if not (item.started or item.held or run.ledger.main.has_unread) and (outcome := item_refusal(run, item)):
            run.ledger.append(item.lane, outcome)
        else:
            await OpenCall(run, item).advance(slots)
        await asyncio.sleep(0)  # or a long list of refusals would hold up every other run


def _obstacle(calls: list[CallRecord]) -> Halted:
    if any(each.waiting for record in calls for each in (record, *record.children)):
        return Halted("waiting")
    halt = first_halt(worker for record in calls for worker in record.workers)
    return Halted.like(halt) if halt else Halted("stopped", "tool_calls")
