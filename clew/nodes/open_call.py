"""This module approves, runs and records one call."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.runtime import get_runtime

from clew import pictures
from clew.config.texts import corrections
from clew.errors import ToolError
from clew.ledger.entries import Amended, Held, Outcome, Picture, Started
from clew.ledger.lane import CallRecord
from clew.nodes.made_before import held_back, not_run
from clew.nodes.run import Run
from clew.nodes.sleeping import sleep
from clew.nodes.tool_runs import as_tool_run
from clew.plain import jsonable, to_json
from clew.result import Why
from clew.threads import in_thread
from clew.tools import processes
from clew.tools.contract import Tool
from clew.tools.execute import InDoubt, execute, is_there, needs_approval
from clew.tools.guards import refusal_reason
from clew.views.tracing.context import within_call


@dataclass
class OpenCall:
    """An open call has no outcome yet. Its tool may have changed or gone since it was proposed, approved or begun."""

    run: Run
    record: CallRecord

    def __post_init__(self) -> None:
        record = self.record
        self.call, self.tool = record.call, self.run.tools.get(record.call.tool)
        self.raised: list[BaseException] = []
        self.key = record.started.key if record.started else secrets.token_hex(16)
        self.timeout = (self.tool and self.tool.options.timeout) or self.run.config.tools.timeout
        self.writes = bool((self.tool and self.tool.options.writes) or (record.started and record.started.writes))
        self.refusal_reason = refusal_reason(self.call, self.run.tools) if record.started or record.held else None

    async def advance(self, slots: asyncio.Semaphore) -> None:
        """Run the call, unless it needs approval, a person has sent a message, or the call limit is reached."""
        record, tool = self.record, self.tool
        if record.decision and record.decision.happened:
            self._confirm()
        elif record.started and self.writes:
            await self._settle(may_run_again=True)
        elif self._was_cut_off:
            error, hint = corrections.NOT_KNOWN, corrections.CUT_OFF_HINT
            self._record(Outcome(call=self.call.id, status="unconfirmed", error=error, hint=hint))
        elif tool and tool.options.waits and (record.started or not self._is_overtaken):
            return await sleep(self.run, record)
        if record.outcome or (record.waiting and not self._is_overtaken):
            return None
        if self.refusal_reason or self._is_denied or self._is_overtaken:
            return self._record(self._not_run())
        assert tool
        async with slots:
            if outcome := await (self.run.middleware.around_call(self) if self.run.middleware else self.attempt()):
                self._record(outcome, *pictures.taken_from(outcome, self.run.ledger))
        return None

    async def attempt(self) -> Outcome | None:
        """Approve and run the call. Return its outcome, which is not recorded yet, or None if it has to wait."""
        assert self.tool
        if outcome := self._held_back():
            return outcome
        if held := self._held("approval") if await self.lacks_approval() else self._repeats_one_in_doubt():
            self._record(held)
            return None
        if self._is_overtaken:
            return self._not_run()
        if get_runtime().drain_requested or not self.run.budget.allows(self.record):
            return None
        # Asking whether it needs approval takes time, in which an equal write may have begun.
        return self._held_back() or await self._run(self.tool)

    def amend(self, arguments: dict[str, Any]) -> None:
        """Give the call the arguments that middleware chose. A write that has begun keeps its own."""
        assert self.tool
        if arguments != self.call.arguments and not (self.record.started and self.writes):
            self._record(Amended(call=self.call.id, arguments=arguments, key=self.tool.key(arguments)))
            self.call = self.record.call

    def start(self) -> None:
        """Record that the call is about to run."""
        assert self.tool
        started = Started(call=self.call.id, key=self.key, writes=self.writes, volatile=self.tool.options.volatile)
        started.reads = self.tool.options.reads and not self.writes
        started.process = processes.this_process() if self.writes else ""
        started.call_key = self.tool.key(self.call.arguments) if self.record.edited else ""
        self._record(started)

    @property
    def _is_overtaken(self) -> bool:
        """Whether a message holds the call back. A write in doubt, or a question, still waits for its own answer."""
        record = self.record
        is_in_flight = record.started and (record.waiting or record.replies)
        return not is_in_flight and self.run.is_steered()

    def _confirm(self) -> None:
        """Record that a write in doubt did happen: this one, or the earlier one that it would repeat."""
        first = self.record if self.record.started else next(self._equal_in_doubt(), self.record)
        outcome = Outcome(call=first.call.id, status="ok", value=corrections.HAPPENED, writes=True)
        self.run.ledger.append(first.lane, outcome)
        if first is not self.record:
            self._record(not_run(self.call.id, first))

    async def ask_ahead(self) -> None:
        """Ask for approval before the call's turn has come, so that a person can settle a whole turn at once."""
        is_new = not (self.record.started or self.record.held or self._held_back())
        if is_new and not self.run.middleware and await self.lacks_approval():  # middleware may change it first
            self.hold()

    def hold(self) -> None:
        """Have the call wait for approval."""
        self._record(self._held("approval"))

    @property
    def _was_cut_off(self) -> bool:
        """Whether the call began, may have had effects, and did not pause itself to ask a question."""
        return self.record.may_have_effects and not self.record.held and not (self.tool and self.tool.options.reads)

    @property
    def _is_denied(self) -> bool:
        return self.record.decision is not None and not self.record.decision.approved

    async def _run(self, tool: Tool) -> Outcome | None:
        self.start()
        try:
            return await as_tool_run(tool, self.record, lambda: self._execute(tool))
        except GraphInterrupt as asking:
            self._record(self._held("question", jsonable(asking.args[0][0].value)))
        except InDoubt:
            await self._settle(may_run_again=False)
        return None

    async def _execute(self, tool: Tool) -> Outcome:
        with within_call(self.run.ledger.span_of(self.call.id)):
            return await execute(tool, self.call, self.key, self.timeout, self.raised)

    async def _settle(self, may_run_again: bool) -> None:
        """Resolve an interrupted write: record it as done, leave it free to run again, or hold it for a person."""
        record, tool = self.record, self.tool
        assert record.started
        began_in, is_local = record.started.process, self.run.store.is_local
        # This comes first: a negative `confirm` proves nothing while the write could still take effect.
        is_over = may_run_again and await in_thread(lambda: processes.has_ended(began_in, is_local))
        can_confirm = tool and tool.options.confirm and not self.refusal_reason
        there = await is_there(tool, self.call, self.key, self.timeout) if tool and can_confirm else None
        if there is True:
            value = corrections.CONFIRMED_AFTER_INTERRUPTION
            self._record(Outcome(call=self.call.id, status="ok", value=value, writes=True))
        elif not record.held and not self._is_denied and not (there is False and is_over):
            self._record(self._held("uncertain"))

    async def lacks_approval(self) -> bool:
        """Whether a person has yet to approve the call."""
        if not self.tool or (approved_as := self.record.approved_as) is None:
            return bool(self.tool and await needs_approval(self.tool, self.call, self.key, self.timeout))
        return approved_as not in (self.tool.signature, "")  # runs of the first release have none

    def _held_back(self) -> Outcome | None:
        may_repeat = self.record.parent or (self.tool and self.tool.options.repeatable)  # `for_each` has its own rule
        return held_back(self.record, self.run.ledger) if self.writes and not may_repeat else None

    def _equal_in_doubt(self) -> Iterator[CallRecord]:
        """Yield the equal writes that may have happened, also under their tool's old name."""
        for other in (each for each in self.run.ledger.in_doubt.values() if not self._is_beside(each)):
            is_renamed = other.call.tool not in self.run.tools and other.call.arguments == self.call.arguments
            yield from [other] * (other.call.key == self.call.key or is_renamed)

    def _repeats_one_in_doubt(self) -> Held | None:
        is_due = self.writes and self.record.approved_as is None and any(self._equal_in_doubt())
        return self._held("uncertain") if is_due else None

    def _not_run(self) -> Outcome:
        may_write = self.writes or self.tool is None  # a tool that is gone may have been a write
        decision, outcome = self.record.decision, Outcome(call=self.call.id, status="refused", writes=may_write)
        if decision and not decision.approved:
            said = decision.note and corrections.PERSON_SAYS.format(note=decision.note)
            outcome.status, outcome.error, outcome.hint = "denied", corrections.DENIED, said or corrections.DENIED_HINT
        elif self.refusal_reason:
            outcome.error, outcome.hint = self.refusal_reason
        else:
            outcome.status, outcome.hint = "skipped", corrections.NOT_STARTED
        if self.record.started and self.writes:
            outcome.status, outcome.error = "unconfirmed", corrections.NOT_KNOWN
        return outcome

    def _is_beside(self, other: CallRecord) -> bool:
        """Whether a call is this one, is running now, or is another item of its job, whatever its arguments."""
        assert other.started
        is_running = other.started.seq > self.run.ledger.openings[-1].seq and not (other.outcome or other.held)
        return other is self.record or is_running or (other.parent is not None and other.parent is self.record.parent)

    def _held(self, why: Why, question: Any = None) -> Held:
        signature = self.tool.signature if self.tool else "gone"
        held = Held(call=self.call.id, why=why, question=question, signature=signature)
        if why == "approval" and self.tool and self.tool.options.preview:
            with contextlib.suppress(ToolError, OSError):  # it may rest on an earlier call that has not run yet
                held.diff = self.tool.options.preview(self.call.arguments)
        return held

    def _record(self, entry: Held | Amended | Started | Outcome, *shown: Picture) -> None:
        if isinstance(entry, Outcome):
            hints = [entry.hint] if entry.hint else []
            if self.record.edited:
                hints.append(corrections.EDITED_HINT.format(arguments=to_json(self.call.arguments)))
            if self.record.note and not self._is_denied:
                hints.append(corrections.APPROVED_HINT.format(note=self.record.note))
            entry.hint = " ".join(hints)
        # An item's read that was in flight at a kill runs again, whether or not its start is on record.
        may_wait = isinstance(entry, Started) and entry.reads and bool(self.record.parent) and not self.record.held
        may_wait |= isinstance(entry, Outcome) and entry.status == "skipped" and bool(self.record.parent)
        self.run.ledger.append(self.record.lane, *shown, entry, may_wait=may_wait)
