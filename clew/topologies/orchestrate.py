"""The orchestrate topology splits a task into parts, gives each to a worker, and gathers what they found."""

from typing import Any

from clew.calling.prompts import actions
from clew.calling.prompts.side_request import relevant_results
from clew.calling.replies.reader import make_calls
from clew.config.texts import corrections, problems, prompts
from clew.config.texts.escaping import escaped
from clew.ledger.entries import Notice, Split, Turn
from clew.ledger.lane import Lane, first_halt
from clew.ledger.parts import RawCall
from clew.nodes.answer import Undone
from clew.nodes.asking import Question, Unusable, ask_for_data
from clew.nodes.run import Run
from clew.result import Problem
from clew.tools.builtin import own_tools
from clew.tools.contract import Tool
from clew.topology import WORK, Topology, View

_MOST_READS = 2


async def split(view: View) -> None:
    """Have the planner split the task into parts, or first make a read whose result the parts depend on."""
    run, lane = view
    most, may_read = run.config.workers.max_parts, len(lane.own_turns) < _MOST_READS
    reads = [tool for tool in own_tools(run.tools) if may_read and tool.options.may_run_unasked]

    def read(data: Any) -> list[str] | Turn:
        return _read_turn(data, reads, run) if isinstance(data, dict) and "tool" in data else _parts(data, most)

    try:
        found = await ask_for_data(run, lane, "planner", _question(run, lane, reads), read)
        why = "The task does not split"
    except Unusable as fault:
        found, why = [], f"No valid split ({'; '.join(fault.args)})"
    if isinstance(found, Turn):
        view.record(found)
    elif len(found) < 2:
        view.record(Split(), Notice(text=f"{why}. Going on as a plain loop."))
    else:
        view.delegate(found)


def _question(run: Run, lane: Lane, reads: list[Tool]) -> Question:
    most, tools, evidence = run.config.workers.max_parts, own_tools(run.tools), run.evidence(lane)
    system = prompts.SPLITTING.format(most=most, look=prompts.LOOK * bool(reads), tools=actions.describe(tools))
    parts = {"type": "array", "items": {"type": "string", "maxLength": 400}, "maxItems": most}
    # The count comes first. Asked only for parts or a read, a small model gives them for any task.
    options = actions.action_shape(reads, evidence, actions.record(parts=parts))["anyOf"]
    several = [actions.record(things={"type": "integer", "minimum": 2}, **each["properties"]) for each in options]
    return Question(
        "split",
        prompts.system(system, run.config.instructions),
        lambda tokens: relevant_results(lane.calls, evidence, lane.task, set(), tokens - 40) if lane.calls else "",
        prompts.TASK.format(text=lane.task),
        {"anyOf": [actions.record(things={"const": 1}), *several]},
        _examples([task for task, _ in actions.example_calls(tools)]),
    )


def _read_turn(data: dict[str, Any], reads: list[Tool], run: Run) -> Turn:
    written = RawCall(name=str(data["tool"]), arguments=data.get("arguments"))
    calls = make_calls([written], run.tools, run.ledger.next_id)
    if run.tools.get(calls[0].tool) not in reads:
        raise Unusable(corrections.NO_PARTS)
    return Turn(calls=calls, planned=True)


def _examples(tasks: list[str]) -> list[tuple[str, Any]]:
    """Build examples from the tools' example tasks: two joined together split in two, and one alone does not split."""
    pair = [(" ".join(tasks[-2:]), {"things": 2, "parts": tasks[-2:]})] if len(tasks) > 1 else []
    alone = [(task, {"things": 1}) for task in tasks]
    return [*alone[:-2], *pair, *alone[-2:]]


def _parts(data: Any, most: int) -> list[str]:
    given = ([] if data.get("things") == 1 else data.get("parts")) if isinstance(data, dict) else data
    if not isinstance(given, list) or not all(isinstance(part, str) and part.strip() for part in given):
        raise Unusable(corrections.NO_PARTS)
    parts = list(dict.fromkeys(part.strip() for part in given))
    if len(parts) > most:
        raise Unusable(corrections.TOO_MANY.format(what="parts", given=len(parts), most=most))
    return parts


async def gather(view: View) -> None:
    """Give each unanswered part to a new worker while retries remain. Otherwise merge the workers' calls."""
    run = view.run
    tries, retries = [worker.task for worker in run.ledger.workers], run.config.workers.retries
    again = [part for part in _unanswered(view) if tries.count(part) <= retries]
    view.delegate(again) if again and not first_halt(run.ledger.workers) else view.gather()


def _unanswered(view: View) -> list[str]:
    """List the parts that no worker answered. After a person's message, the model decides what is still wanted."""
    split, answered = view.lane.split, view.run.ledger.answers_by_part
    return [part for part in split.parts if part not in answered] if split and not view.lane.messages else []


def route(view: View, usual: str) -> str | None:
    """Send the lane to `split`, and once its workers have ended, to `gather`."""
    lane = view.lane
    if usual != "compact" or (lane.split and not lane.split.parts):
        return None
    if lane.split is None:
        return None if lane.messages else "split"
    return "compact" if lane.gathered else "gather"  # and not to a planner, since the work is done


def notes(view: View) -> list[str]:
    """Tell the main lane its workers' reports, and tell a retried worker why the one before it failed."""
    run, lane = view
    if lane.gathered and lane.split:
        answers = {part: escaped(" ".join(text.split())) for part, text in run.ledger.answers_by_part.items()}
        return ["\n".join((prompts.REPORTS, *(f"- {p}: {answers.get(p) or 'no answer'}" for p in lane.split.parts)))]
    before = [other for other in run.ledger.workers if other.task == lane.task and other.began < lane.began]
    if not lane.is_worker or lane.parent or not before:
        return []
    verdicts = [turn.critique or turn.verdict for turn in before[-1].turns]
    found = next((verdict.problems[:3] for verdict in reversed(verdicts) if verdict), [])
    return [prompts.EARLIER_TRY.format(problems=" ".join(map(str, found)))]


def undone(view: View) -> list[Undone]:
    """List the parts that no worker answered."""
    messages = (problems.UNANSWERED_PART.format(part=part) for part in _unanswered(view))
    return [Undone(Problem(check="workers", message=message)) for message in messages]


_EDGES = {
    "begin": ["split"],
    "split": [WORK, "compact", "verify"],
    "verify": ["split"],
    WORK: ["gather"],
    "gather": [WORK, "compact", "answer"],
}
TOPOLOGY = Topology({"split": split, "gather": gather}, route, _EDGES, notes, undone)
