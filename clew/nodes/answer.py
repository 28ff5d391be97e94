"""The answer node writes the result, with its status, its text, the checked facts and the open problems."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clew.calling.prompts.results import digest
from clew.config.texts import problems as texts
from clew.config.texts.problems import WHY_HELD, exact_call
from clew.errors import StoreError
from clew.evidence.passages import sources_used
from clew.ledger.entries import End, Halt
from clew.ledger.lane import STEERED, CallRecord, Lane
from clew.nodes.budget import CANCELLED
from clew.nodes.item_rows import failed_items
from clew.nodes.open_writes import cut_off_writes, not_run_again, open_writes
from clew.nodes.run import Run
from clew.plain import shorten, to_text
from clew.result import PendingCall, Problem, Result

_FOUND_TOKENS = 900


class Undone(NamedTuple):
    """A piece of work that was not done."""

    problem: Problem
    was_due: bool = True
    """Due work flags the result. Other work may have been rightly left out, so the answer only lists it."""


async def answer(run: Run, lane: Lane, laid_out: Iterable[Undone] = ()) -> None:
    """Record the lane's result. `laid_out` is the work that its topologies planned, and that was not done."""
    ledger = run.ledger
    usage = ledger.usage.model_copy(update={"seconds": round(ledger.clock, 3)})
    result = Result(run_id=ledger.run_id, status="answered", usage=usage)
    # Workers' calls join the main lane only once they are all done.
    calls = lane.own_calls + ([] if lane.is_worker or lane.gathered else [r for w in ledger.workers for r in w.calls])
    calls += [each for record in calls for each in _not_in_its_table(record)]
    evidence = run.evidence(lane)
    evidence.update(calls)
    off = run.config.checks.off
    undone = [each for each in (*_undone(run, lane, calls), *laid_out) if each.problem.check not in off]
    if lane.halt:
        result.status, result.reason = lane.halt.status, lane.halt.reason
        result.problems = [each.problem for each in undone if each.was_due]
        result.problems += lane.last_turn.unmet_goal if lane.last_turn else []
        result.pending = [] if lane.parent else ledger.pending
        own = [record for record in calls if not record.parent and not ledger.lanes[record.lane].parent] or lane.calls
        found = digest(own, evidence, lane.task, _FOUND_TOKENS) if result.status != "waiting" else ""
        result.answer = _why(lane.halt, result, run, lane) + _listed("Found so far", found.splitlines())
    else:
        assert lane.last_turn and lane.last_turn.verdict
        verdict, critique = lane.last_turn.verdict, lane.last_turn.critique
        result.answer, result.output, result.facts = verdict.text, verdict.output, verdict.facts
        result.unverified = verdict.unverified
        result.sources = sources_used(verdict.text, run.evidence(lane))
        # Typed output has no room for a remark, so there each one is a problem.
        remarks = [each for each in undone if not each.was_due and result.output is None]
        result.problems = [*verdict.problems, *(critique.problems if critique else [])]
        result.problems += (each.problem for each in undone if each not in remarks)
        result.status = "flagged" if result.problems else "answered"
        result.answer += _listed("Not run", [each.problem.message for each in remarks])
    result.answer += _listed("Open problems", [problem.message for problem in result.problems])
    try:
        ledger.append(lane.name, End(result=result))
    except StoreError:
        if lane.halt or lane.is_worker or not run.is_steered():  # the store takes no answer while a message waits
            raise


def _undone(run: Run, lane: Lane, calls: list[CallRecord]) -> Iterator[Undone]:
    """Yield all that code knows to be left undone, whatever the draft says."""
    workers = [] if lane.is_worker else run.ledger.workers
    specialists = [record.workers[0] for record in calls if record.workers and not record.items]
    cut_off = [record for each in (lane, *workers, *specialists) for record in cut_off_writes(each, run.of(each))]
    yield from map(Undone, open_writes([*calls, *cut_off], run.ledger, run.evidence(lane), run.tool_of))
    yield from map(Undone, failed_items(calls))
    for message in dict.fromkeys(not_run_again(calls, run.ledger)):
        yield Undone(Problem(check="writes", message=message), was_due=False)
    if not lane.halt:
        yield from map(Undone, _failed_specialists(specialists))


def _failed_specialists(specialists: list[Lane]) -> Iterator[Problem]:
    """Yield what is wrong with the specialists' answers, unless the same one was asked again in a later turn."""
    asked = [(each.parent, each.result) for each in specialists if each.parent and each.result]
    last_turn = {call.call.tool: call.turn for call, _ in asked}
    for call, result in (pair for pair in asked if pair[0].turn == last_turn[pair[0].call.tool]):
        faults = [each.message for each in result.problems if each.check != "writes"]  # those are listed already
        if result.status not in ("answered", "flagged") and result.reason != STEERED:
            faults.append(result.answer.partition("\n")[0])
        for fault in faults:
            yield Problem(check="workers", message=texts.OF_SPECIALIST.format(call.call.tool, shorten(fault, 400)))


def _not_in_its_table(record: CallRecord) -> Iterator[CallRecord]:
    """Yield the calls that were made on a call's behalf, unless its own result names those that failed."""
    is_tabled = record.items and record.outcome
    return (each for each in record.below() if not is_tabled or each.status == "unconfirmed")


def _why(halt: Halt, result: Result, run: Run, lane: Lane) -> str:
    if halt.status == "failed":
        return f"The run failed. {halt.reason}"
    if halt.reason == CANCELLED:
        return "The run was cancelled before it had an answer."
    if halt.reason == STEERED:
        return "It was stopped by the user's message."
    if halt.status == "stopped":
        value = getattr(run.config.limits, halt.reason or "")
        cuts = [each.last_turn.entry.cut_at for each in (lane, *run.ledger.workers) if each.last_turn]
        if halt.reason == "reply_tokens" and (cut := next(filter(None, cuts), value)) < value:
            room = "all that the window leaves of limits.reply_tokens"
            return f"The run stopped: replies kept being cut off at {cut:,} tokens, {room}."
        return f"The run stopped before it had an answer: it reached limits.{halt.reason} = {value:,.10g}."
    held = [f"{call.id} {exact_call(call)} {WHY_HELD[call.why]}{_asked(call)}" for call in result.pending]
    return _listed("The run waits" + " for a person" * (not result.due), held).lstrip()


def _asked(call: PendingCall) -> str:
    if call.until:
        return f" until {call.until.astimezone():%Y-%m-%d %H:%M:%S %Z}."
    return f": {to_text(call.question)}" if call.why == "question" else f".\n{call.diff}".rstrip()


def _listed(title: str, lines: list[str]) -> str:
    return f"\n\n{title}:\n" + "\n".join(f"- {line}" for line in lines) if lines else ""
