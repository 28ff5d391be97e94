"""verify: put each proposed call to the world. Validate, guard, get approval, run, record."""

import asyncio
import secrets
from dataclasses import dataclass

from langgraph.errors import GraphInterrupt
from langgraph.runtime import get_runtime

from clew.config.texts import corrections
from clew.graph.budget import Halted
from clew.graph.run import Run
from clew.graph.tool_runs import as_tool_run
from clew.ledger.entries import Held, Outcome, Started
from clew.ledger.lane import CallRecord, Lane
from clew.nodes.screening import held_back, screen
from clew.plain import jsonable
from clew.threads import in_thread
from clew.tools import processes
from clew.tools.builtin import BUILT_IN, Workbench, workbench
from clew.tools.contract import Tool
from clew.tools.execute import InDoubt, execute, is_there, needs_approval
from clew.tools.guards import objection


async def verify(run: Run, lane: Lane) -> None:
    assert lane.last_turn
    turn = lane.last_turn
    workbench.set(Workbench(run.evidence(lane), max(200, run.fitter(lane).result_tokens - 60)))
    for record in turn.open_calls:
        if not record.started and not record.held and (outcome := screen(run, lane, record)):
            run.ledger.append(lane.name, outcome)
    slots = asyncio.Semaphore(run.config.tools.parallel)
    # Results that `calculate` refers to may come from this same turn.
    for built_in in (False, True):
        calls = [r for r in turn.open_calls if (run.tools.get(r.call.tool) in BUILT_IN.values()) == built_in]
        tasks = [asyncio.create_task(_OpenCall(run, record).put(slots)) for record in calls]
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


@dataclass
class _OpenCall:
    """A call with no outcome. Its tool may have changed, or gone, since it was proposed, approved or begun."""

    run: Run
    record: CallRecord

    def __post_init__(self) -> None:
        record = self.record
        self.call, self.tool = record.call, self.run.tools.get(record.call.tool)
        self.key = record.started.key if record.started else secrets.token_hex(16)
        self.timeout = (self.tool and self.tool.options.timeout) or self.run.config.tools.timeout
        self.writes = bool((self.tool and self.tool.options.writes) or (record.started and record.started.writes))
        self.objection = objection(self.call, self.run.tools, None) if record.started or record.held else None

    async def put(self, slots: asyncio.Semaphore) -> None:
        """Take it as far as it can go: to its outcome, to a person, or to the limit on calls."""
        record = self.record
        if record.started and self.writes:
            await self._settle(may_run_again=True)
        if record.outcome or record.waiting:
            return None
        if self.objection or (record.decision and not record.decision.approved):
            return self._record(self._not_run())
        assert self.tool
        if await self._lacks_approval(self.tool):
            return self._record(self._held_back() or Held(call=self.call.id, why="approval", signature=self._signature))
        async with slots:
            if obstacle := self._held_back() or self._repeats_one_in_doubt():
                self._record(obstacle)
            elif not get_runtime().drain_requested and (record.started or self.run.budget.calls_left > 0):
                await self._run(self.tool)
        return None

    async def _run(self, tool: Tool) -> None:
        started = Started(call=self.call.id, key=self.key, writes=self.writes, volatile=tool.options.volatile)
        started.process = processes.this_process() if self.writes else ""
        self._record(started)
        try:
            self._record(await as_tool_run(tool, self.record, lambda: execute(tool, self.call, self.key, self.timeout)))
        except GraphInterrupt as asking:
            question = jsonable(asking.args[0][0].value)
            self._record(Held(call=self.call.id, why="question", question=question, signature=self._signature))
        except InDoubt:
            await self._settle(may_run_again=False)

    async def _settle(self, may_run_again: bool) -> None:
        """Of a write that was cut short: record it as done, leave it free to run again, or hold it for a person."""
        record, tool = self.record, self.tool
        assert record.started
        began_in, is_local = record.started.process, self.run.store_is_local
        # This comes first: "not there" settles nothing if the write could still land after it was said.
        is_over = may_run_again and await in_thread(lambda: processes.has_ended(began_in, is_local))
        can_confirm = tool and tool.options.confirm and not self.objection
        there = await is_there(tool, self.call, self.key, self.timeout) if tool and can_confirm else None
        if there is True:
            value = corrections.CONFIRMED_AFTER_INTERRUPTION
            self._record(Outcome(call=self.call.id, status="ok", value=value, writes=True))
        elif not record.held and not (there is False and is_over):
            self._record(Held(call=self.call.id, why="uncertain", signature=self._signature))

    async def _lacks_approval(self, tool: Tool) -> bool:
        if (approved_as := self.record.approved_as) is None:
            return await needs_approval(tool, self.call, self.key, self.timeout)
        return approved_as not in (tool.signature, "")  # runs of the first release have none

    def _held_back(self) -> Outcome | None:
        return held_back(self.record, self.run.ledger) if self.writes else None

    def _repeats_one_in_doubt(self) -> Held | None:
        """Only a person may have a write made that perhaps was made before, also under its tool's old name."""
        call = self.call
        others = (other.call for other in self.run.ledger.in_doubt.values() if other is not self.record)
        same = (o.key == call.key or (o.tool not in self.run.tools and o.arguments == call.arguments) for o in others)
        is_due = self.writes and self.record.approved_as is None and any(same)
        return Held(call=call.id, why="uncertain", signature=self._signature) if is_due else None

    def _not_run(self) -> Outcome:
        may_write = self.writes or self.tool is None  # of a tool that is gone, it is only known that its call was held
        decision, outcome = self.record.decision, Outcome(call=self.call.id, status="refused", writes=may_write)
        if decision and not decision.approved:
            outcome.status, outcome.error = "denied", corrections.DENIED
            outcome.hint = corrections.denied_hint(decision.note)
        elif self.objection:
            outcome.error, outcome.hint = self.objection
        if self.record.started and self.writes:
            outcome.status, outcome.error = "unconfirmed", corrections.NOT_KNOWN
        return outcome

    @property
    def _signature(self) -> str:
        return self.tool.signature if self.tool else "gone"

    def _record(self, entry: Held | Started | Outcome) -> None:
        if isinstance(entry, Outcome) and self.record.note:
            entry.hint = f"{entry.hint} {corrections.approved_hint(self.record.note)}".strip()
        self.run.ledger.append(self.record.lane, entry)
