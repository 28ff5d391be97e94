"""verify: put each proposed call to the world. Validate, guard, get approval, run, record."""

import asyncio
import secrets

from langgraph.runtime import get_runtime

from clew.config.texts import corrections
from clew.graph.budget import Halted
from clew.graph.run import Run
from clew.ledger.entries import Held, Outcome, Started
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.plain import shorten, to_text
from clew.tools.builtin import BUILT_IN, Workbench, workbench
from clew.tools.contract import Tool
from clew.tools.execute import TimedOut, execute, is_there
from clew.tools.guards import objection

# Writes that this process stopped waiting for. Their threads may yet finish, so "not there" settles nothing.
_abandoned: set[str] = set()


async def verify(run: Run, lane: Lane) -> None:
    assert lane.last_turn
    turn = lane.last_turn
    workbench.set(Workbench(run.evidence(lane), max(200, run.result_tokens.get(lane.name, 600) - 60)))
    for record in turn.open_calls:
        is_new = not record.started and not record.held
        if (is_new or record.call.tool not in run.tools) and (outcome := _screen(run, lane, record)):
            run.ledger.append(lane.name, outcome)
    slots = asyncio.Semaphore(run.config.tools.parallel)
    # Results that `calculate` refers to may come from this same turn.
    for built_in in (False, True):
        calls = [r for r in turn.open_calls if (run.tools[r.call.tool] in BUILT_IN.values()) == built_in]
        tasks = [asyncio.create_task(_put(run, lane, record, slots)) for record in calls]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        if any(record.outcome is None for record in calls):
            if get_runtime().drain_requested:  # the rest is for whoever takes the run up
                return
            raise Halted("waiting") if any(record.waiting for record in calls) else Halted("stopped", "tool_calls")
        run.evidence(lane)


def _screen(run: Run, lane: Lane, record: CallRecord) -> Outcome | None:
    """The outcome of a call that is not to run: it is invalid, or the ledger already answers it."""
    call, ledger = record.call, run.ledger
    tool = run.tools.get(call.tool)
    writes = bool(tool and tool.options.writes)
    if refusal := objection(call, run.tools, None if "ids" in run.config.checks.off else run.evidence(lane)):
        return Outcome(call=call.id, status="refused", error=refusal[0], hint=refusal[1], writes=writes)
    assert tool and lane.last_turn
    mates = lane.last_turn.calls
    if (twin := next(other for other in mates if other.call.key == call.key)) is not record:
        return Outcome(call=call.id, status="repeat", same_as=twin.call.id)
    if writes:
        return None  # held back, if at all, at the moment that it would start
    earlier = ledger.latest.get(call.key)
    if earlier is None or tool.options.volatile:
        return None
    write_comes_first = any(
        other.outcome is None and run.tools[other.call.tool].options.writes for other in mates[: mates.index(record)]
    )
    if write_comes_first or not earlier.started or not earlier.outcome or earlier.started.seq < ledger.last_write:
        return None
    if earlier.status == "error" and (
        tool in BUILT_IN.values() or (earlier.outcome.cause == "passing" and not earlier.previous)
    ):
        return None
    return Outcome(call=call.id, status="repeat", same_as=earlier.call.id)


def _held_back(record: CallRecord, ledger: Ledger) -> Outcome | None:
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


async def _put(run: Run, lane: Lane, record: CallRecord, slots: asyncio.Semaphore) -> None:
    """Take a call as far as it can go: to its outcome, to a person, or to the limit on calls."""
    call, ledger, tool = record.call, run.ledger, run.tools[record.call.tool]
    key = record.started.key if record.started else secrets.token_hex(16)
    timeout, writes = tool.options.timeout or run.config.tools.timeout, tool.options.writes

    async def settle() -> None:
        """Find out whether a write that was cut short happened, or else hold it for a person."""
        there = await is_there(tool, call, key, timeout) if tool.options.confirm else None
        if there is True:
            value = corrections.CONFIRMED_AFTER_INTERRUPTION
            ledger.append(lane.name, Outcome(call=call.id, status="ok", value=value, writes=True))
        elif record.decision is None and not record.held and (there is not False or key in _abandoned):
            ledger.append(lane.name, Held(call=call.id, why="uncertain"))

    if record.started and record.started.writes:
        await settle()
    elif tool.options.approve and not record.started and not record.held:
        ledger.append(lane.name, (writes and _held_back(record, ledger)) or Held(call=call.id, why="approval"))
    if record.outcome or record.waiting:
        return None
    if record.decision and not record.decision.approved:
        return ledger.append(lane.name, _denial(record, tool))
    async with slots:
        if writes and (repeat := _held_back(record, ledger)):
            return ledger.append(lane.name, repeat)
        if get_runtime().drain_requested or (not record.started and run.budget.calls_left <= 0):
            return None
        ledger.append(lane.name, Started(call=call.id, key=key, writes=writes, volatile=tool.options.volatile))
        if writes:
            _abandoned.add(key)
        try:
            ledger.append(lane.name, await execute(tool, call, key, timeout))
            _abandoned.discard(key)
        except TimedOut:
            await settle()


def _denial(record: CallRecord, tool: Tool) -> Outcome:
    assert record.decision
    hint = corrections.denied_hint(record.decision.note)
    if record.started:
        return Outcome(call=record.call.id, status="unconfirmed", error=corrections.NOT_KNOWN, hint=hint, writes=True)
    return Outcome(
        call=record.call.id, status="denied", error=corrections.DENIED, hint=hint, writes=tool.options.writes
    )
