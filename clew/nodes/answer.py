"""answer: write the result, with its status, its text, the facts that were checked and the open problems."""

from collections.abc import Iterator

from clew.calling.prompts.results import digest
from clew.checks.open_writes import never_ran, open_writes
from clew.config.texts import problems as texts
from clew.config.texts.problems import WHY_HELD, call_text, exact_call
from clew.evidence.passages import drawn_on
from clew.graph.budget import CANCELLED
from clew.graph.run import Run
from clew.ledger.entries import End, Halt
from clew.ledger.lane import CallRecord, Lane
from clew.nodes.item_rows import failed_items
from clew.plain import to_text
from clew.result import PendingCall, Problem, Result

_FOUND_TOKENS = 900
_MOST_HELD = 50


async def answer(run: Run, lane: Lane) -> None:
    ledger = run.ledger
    result = Result(
        run_id=ledger.run_id,
        status="answered",
        usage=ledger.usage.model_copy(update={"seconds": round(ledger.clock, 3)}),
    )
    # Workers' calls join the main lane only once they are all done.
    calls = lane.own_calls + ([] if lane.is_worker or lane.gathered else [r for w in ledger.workers for r in w.calls])
    calls += [each for record in calls for each in _not_in_its_table(record)]
    evidence = run.evidence(lane)
    evidence.update(calls)
    writes = [] if "writes" in run.config.checks.off else open_writes(calls, evidence)
    writes += failed_items(calls)
    if lane.halt:
        result.status, result.reason, result.problems = lane.halt.status, lane.halt.reason, writes
        result.pending = [] if lane.parent else ledger.pending
        own = [record for record in calls if not record.parent and not ledger.lanes[record.lane].parent] or lane.calls
        found = digest(own, evidence, lane.task, _FOUND_TOKENS) if result.status != "waiting" else ""
        result.answer = _why(lane.halt, result, run, lane) + _listed("Found so far", found.splitlines())
    else:
        assert lane.last_turn and lane.last_turn.verdict
        verdict, critique = lane.last_turn.verdict, lane.last_turn.critique
        result.answer, result.output, result.facts = verdict.text, verdict.output, verdict.facts
        result.unverified = verdict.unverified
        result.sources = drawn_on(verdict.text, run.evidence(lane))
        result.problems = [
            *verdict.problems,
            *(critique.problems if critique else []),
            *writes,
            *_unanswered(run, lane),
        ]
        result.status = "flagged" if result.problems else "answered"
        if "writes" not in run.config.checks.off and result.output is None:
            result.answer += _listed("Not run", [_unrun(record) for record in never_ran(calls)])
    result.answer += _listed("Open problems", [problem.message for problem in result.problems])
    ledger.append(lane.name, End(result=result))


def _not_in_its_table(record: CallRecord) -> Iterator[CallRecord]:
    """The calls that were made on a call's behalf, unless its own result names those that failed."""
    is_tabled = record.items and record.outcome
    return (each for each in record.below() if not is_tabled or each.status == "unconfirmed")


def _why(halt: Halt, result: Result, run: Run, lane: Lane) -> str:
    if halt.status == "failed":
        return f"The run failed. {halt.reason}"
    if halt.reason == CANCELLED:
        return "The run was cancelled before it had an answer."
    if halt.status == "stopped":
        value = getattr(run.config.limits, halt.reason or "")
        cuts = [each.last_turn.entry.cut_at for each in (lane, *run.ledger.workers) if each.last_turn]
        if halt.reason == "reply_tokens" and (cut := next(filter(None, cuts), value)) < value:
            room = "all that the window leaves of limits.reply_tokens"
            return f"The run stopped: replies kept being cut off at {cut:,} tokens, {room}."
        return f"The run stopped before it had an answer: it reached limits.{halt.reason} = {value:,.10g}."
    held = [f"{call.id} {exact_call(call)} {WHY_HELD[call.why]}{_asked(call)}" for call in result.pending]
    held[_MOST_HELD:] = [f"and {len(held) - _MOST_HELD:,} more."] * (len(held) > _MOST_HELD)
    return _listed("The run waits for a person", held).lstrip()


def _asked(call: PendingCall) -> str:
    return f": {to_text(call.question)}" if call.why == "question" else "."


def _unrun(record: CallRecord) -> str:
    why = "it was refused" if record.status == "refused" else "it had been made before"
    return f"{call_text(record.call)}, as {why}."


def _listed(title: str, lines: list[str]) -> str:
    return f"\n\n{title}:\n" + "\n".join(f"- {line}" for line in lines) if lines else ""


def _unanswered(run: Run, lane: Lane) -> list[Problem]:
    parts = lane.split.parts if lane.split else []
    answered = run.ledger.answers_by_part
    return [Problem(check="workers", message=texts.unanswered_part(part)) for part in parts if part not in answered]
