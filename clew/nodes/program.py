"""This module runs `run_code`. A program's calls are calls like any other, and a resume replays it against them."""

import asyncio
import functools
import itertools
import re
from collections import defaultdict
from typing import Any

from langgraph.runtime import get_runtime

from clew.config.texts import corrections
from clew.config.texts.problems import call_text
from clew.errors import ToolError
from clew.evidence.index import whole
from clew.evidence.values import as_data
from clew.ledger.entries import Called, Notice, Outcome, Started
from clew.ledger.lane import CallRecord
from clew.ledger.parts import Call
from clew.nodes.delegation import hints_for
from clew.nodes.made_before import not_run
from clew.nodes.open_call import OpenCall
from clew.nodes.run import Run
from clew.nodes.screening import refusal, refused
from clew.plain import shorten, to_json, to_text
from clew.threads import in_thread
from clew.tools.arguments import fit_data
from clew.tools.builtin import BUILT_IN, FOR_EACH, RUN_CODE
from clew.tools.code.sandbox import Asked, Ended, Sandbox
from clew.tools.code.source import Source
from clew.tools.expression import RESULT_ID
from clew.tools.scope import current_scope

_MOST_NAMED = 20


async def run_program(run: Run, record: CallRecord, slots: asyncio.Semaphore) -> None:
    """Take a program as far as it can go: to its outcome, or to a call that waits."""
    try:
        program = _Program(run, record, slots)
    except ToolError as error:
        return run.ledger.append(record.lane, refused(run, record, error.error, error.hint))
    if not record.started:
        run.ledger.append(record.lane, Started(call=record.call.id, reads=True))  # the effects are its calls'
    assert record.started
    sandbox = Sandbox(record.started.at, int(record.started.at * 1000), run.config.tools.timeout)
    try:
        if ended := await program.drive(sandbox):
            await program.finish(ended, str(sandbox.printed.output))
    finally:
        await in_thread(sandbox.close)
    return None


class _Program:
    def __init__(self, run: Run, record: CallRecord, slots: asyncio.Semaphore) -> None:
        self.run, self.record, self.slots = run, record, slots
        code = record.call.arguments["code"]
        usable = (t for t in run.tools.values() if t not in (FOR_EACH, RUN_CODE) and not t.specialist)
        # The name of a built-in tool, such as `sql`, is free for a variable unless the program calls it.
        self.tools = {t.name.replace("-", "_"): t for t in usable if t not in BUILT_IN.values() or f"{t.name}(" in code}
        self.source = Source(code, self.tools, [name for name, tool in self.tools.items() if not tool.options.reads])
        self.typed = self.source.constants
        names = [name for name in self.source.free_names if name not in self.tools]
        self.results = {name: current_scope.get().value(name) for name in names if RESULT_ID.fullmatch(name)}
        self.unknown = [name for name in names if name not in self.results]
        # For each key: the approvals that no call has used, and the writes that others made before.
        self.foreseen: dict[str, list[CallRecord]] = defaultdict(list)
        self.made: dict[str, list[CallRecord]] = defaultdict(list)
        reached, repeated = set(record.reached), {each.original for each in record.reached}
        for each in run.ledger.calls.values():
            if each.parent is record and each not in reached and not each.outcome and each.held:
                self.foreseen[(each.asked or each.call).key].append(each)
            elif each.parent is not record and each.started and each.started.writes and each.status == "ok":
                self.made[(each.asked or each.call).key] += [each] * (each not in repeated)

    async def drive(self, sandbox: Sandbox) -> Ended | None:
        """Run the program from the top. Return None if one of its calls waits."""
        at, position = await in_thread(lambda: self._replayed(sandbox))
        while isinstance(at, Asked):
            is_new = position == len(self.record.reached)
            if is_new and position >= (most := self.run.config.limits.items):
                return Ended(error=f"it has made limits.items = {most:,} calls")
            if is_new:
                self._reach(self._call(at))
            elif not self._is_same(at, self.record.reached[position]):
                return Ended(error=corrections.DIVERGED)
            child, position = self.record.reached[position], position + 1
            was_held = child.held
            if not child.outcome:
                await OpenCall(self.run, child).advance(self.slots)
            if child.status in ("held_back", "skipped"):
                why = child.outcome.hint if child.outcome and child.original else corrections.PROGRAM_STEERED
                return Ended(error=why)
            if not child.outcome:
                if child.held and child.held.why == "approval" and not was_held:
                    await self._rehearse(sandbox)
                return None
            at = await in_thread(functools.partial(sandbox.resume, _result(child)))
        return at

    def _replayed(self, sandbox: Sandbox) -> tuple[Asked | Ended, int]:
        """Answer the calls that have ended from the ledger, and return where the program then stands."""
        at, position = sandbox.start(self.source, self.results, self.unknown), 0
        ended = itertools.takewhile(lambda each: each.status not in (None, "held_back", "skipped"), self.record.reached)
        for child in ended:
            if not isinstance(at, Asked) or not self._is_same(at, child):
                return Ended(error=corrections.DIVERGED), position
            at, position = sandbox.resume(_result(child)), position + 1
        return at, position

    def _call(self, asked: Asked) -> Call:
        id = f"{self.record.call.id}.{len(self.record.children) + 1}"
        if not (tool := self.tools.get(asked.name)):
            return Call(id=id, tool=asked.name, arguments={})
        names = [*tool.properties, *(f"argument {n + 1}" for n in range(len(tool.properties), len(asked.positional)))]
        return tool.call(id, fit_data(dict(zip(names, asked.positional, strict=False)) | asked.named, tool.parameters))

    def _is_same(self, asked: Asked, child: CallRecord) -> bool:
        now, before = self._call(asked), child.asked or child.call
        return (now.tool, now.key) == (before.tool, before.key)

    def _reach(self, call: Call) -> None:
        """Record the program's next call, which may use up an approval. Record its outcome too if it is not to run."""
        approved = self.foreseen[call.key].pop(0) if self.foreseen.get(call.key) else None
        child = self._add(approved.call if approved else call, foreseen=False)
        if not approved and (outcome := self._refusal(child) or self._made_before(child)):
            self.run.ledger.append(child.lane, outcome)

    def _add(self, call: Call, foreseen: bool) -> CallRecord:
        called = Called(program=self.record.call.id, call=call, foreseen=foreseen)
        self.run.ledger.append(self.record.lane, called, may_wait=True)
        return self.run.ledger.calls[call.id]

    def _refusal(self, child: CallRecord) -> Outcome | None:
        """Validate a call. Only an id that the model typed can be invented."""
        typed = [name for name, value in child.call.arguments.items() if self._only_typed(value)]
        return refusal(self.run, child, typed)

    def _only_typed(self, value: Any) -> bool:
        """Whether the model typed a value, and none of the program's latest results holds it."""
        results = (each.outcome.value for each in self.record.reached[-200:] if each.outcome and each.started)
        return value in self.typed and not any(re.search(whole(to_text(value)), to_text(r).lower()) for r in results)

    def _made_before(self, child: CallRecord) -> Outcome | None:
        """Answer a write that this task has made with its result. One of an earlier task is held back once."""
        options = self.run.tools[child.call.tool].options
        if options.repeatable or options.replaces or not self.made.get(child.call.key):
            return None
        if (first := self.made[child.call.key].pop()).turn > self.run.ledger.main.began:
            return Outcome(call=child.call.id, status="repeat", same_as=first.call.id)
        own = (each for each in self.run.ledger.lanes[child.lane].own_calls if each.turn < self.record.turn)
        was_told = any(each.status == "held_back" for record in own for each in record.reached[-1:])
        return None if was_told else not_run(child.call.id, first)

    async def _rehearse(self, sandbox: Sandbox) -> None:
        """Go on with declared reads real and no other call made, and hold each call that will need approval."""
        unused = {key: len(records) for key, records in self.foreseen.items()}
        at = await in_thread(lambda: sandbox.resume(None))
        for _ in range(self.run.config.limits.items):
            if isinstance(at, Ended) or get_runtime().drain_requested:
                break
            call, result = self._call(at), None
            imagined = CallRecord(call, self.record.lane, self.record.turn, parent=self.record)
            if self._refusal(imagined):
                break
            if self.run.tools[call.tool].options.may_run_unasked:
                await OpenCall(self.run, child := self._add(call, foreseen=True)).advance(self.slots)
                result = _result(child) if child.outcome else None
            elif unused.get(call.key):
                unused[call.key] -= 1
            elif not self._made_before(imagined) and await OpenCall(self.run, imagined).lacks_approval():
                OpenCall(self.run, self._add(call, foreseen=True)).hold()
            at = await in_thread(functools.partial(sandbox.resume, result))
        if not isinstance(at, Ended) or at.error:
            notice = Notice(text="The program may ask for more once these calls have run.")
            self.run.ledger.append(self.record.lane, notice)

    async def finish(self, ended: Ended, printed: str) -> None:
        """Drop the approvals that no call used, and record the program's outcome."""
        record, ledger = self.record, self.run.ledger
        for child in [each for each in record.children if not each.outcome]:
            if child.decision and not child.decision.approved:
                await OpenCall(self.run, child).advance(self.slots)
            elif not child.may_have_effects:
                dropped = Outcome(call=child.call.id, status="skipped", hint=corrections.NOT_REACHED)
                ledger.append(child.lane, dropped, may_wait=True)
        assert record.started
        hint = hints_for(record)
        outcome = Outcome(call=record.call.id, status="ok", value=ended.value, is_output=bool(printed), hint=hint)
        outcome.seconds = round(ledger.clock - record.started.clock, 3)
        outcome.typed = [*filter(self._only_typed, self.typed)]
        outcome.evidence = bool(record.reached or self.results) or not outcome.typed
        if ended.error:
            outcome.status, outcome.error, outcome.value = "error", ended.error, self._so_far(printed)
        elif printed:
            outcome.value = printed if ended.value is None else {"printed": printed, "result": ended.value}
        ledger.append(record.lane, outcome)

    def _so_far(self, printed: str) -> str:
        """Describe, for a program that failed, the shape of each tool's result and the effects that stand."""
        made = [each for each in self.record.reached if each.status == "ok"]
        samples = {each.call.tool: f"{call_text(each.call)} → {shorten(to_json(_result(each)), 240)}" for each in made}
        effects = [call_text(each.call) for each in made if each.may_have_effects]
        effects[:-_MOST_NAMED] = [f"({len(effects) - _MOST_NAMED:,} earlier ones)"] * (len(effects) > _MOST_NAMED)
        lines = [printed.strip(), *([corrections.CALLS_GAVE, *samples.values()] if samples else ())]
        return "\n".join([*lines, *([corrections.WRITES_MADE, *effects] if effects else ())]).strip()


def _result(child: CallRecord) -> Any:
    """Return what a finished call gives the program: its data, or an error to raise."""
    outcome = child.source.outcome
    assert outcome
    return as_data(outcome.value) if outcome.status == "ok" else ToolError(f"{outcome.error}. {outcome.hint}".strip())
