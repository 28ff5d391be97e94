"""Orchestrator and workers: hand the parts of a task to workers, and take in what they found."""

from typing import Any

from clew.calling.prompts import actions
from clew.calling.prompts.fit import DoesNotFit
from clew.calling.prompts.results import as_data, digest
from clew.config.texts import corrections, prompts
from clew.graph.asking import Question, Unusable, consult
from clew.graph.budget import Halted
from clew.graph.run import Run
from clew.graph.topology import WORK, Topology
from clew.ledger.entries import AnyEntry, Gathered, Notice, Split, Task
from clew.ledger.lane import Lane, first_halt, unfinished
from clew.tools.builtin import own_tools


async def split(run: Run, lane: Lane) -> None:
    most = run.config.workers.max_parts
    question = Question(
        "split",
        prompts.system(
            prompts.splitting(most, actions.describe(own_tools(run.tools))),
            run.config.instructions,
        ),
        lambda tokens: (
            prompts.digest(digest(lane.calls, run.evidence(lane), lane.task, tokens - 40)) if lane.calls else ""
        ),
        prompts.task(lane.task),
        actions.record(parts={"type": "array", "items": {"type": "string", "maxLength": 400}, "maxItems": most}),
        _examples([task for task, _ in actions.worked(own_tools(run.tools))]),
    )
    try:
        parts, why = (
            await consult(run, lane, "planner", question, lambda data: _parts(data, most)),
            "The task does not split",
        )
    except (Unusable, DoesNotFit) as fault:
        parts, why = [], f"No valid split ({'; '.join(fault.args)})"
    if len(parts) < 2:
        run.ledger.append(lane.name, Split(), Notice(text=f"{why}. Going on as a plain loop."))
    else:
        run.ledger.append(lane.name, Split(parts=parts), *_workers_for(parts, run))


def _examples(tasks: list[str]) -> list[tuple[str, Any]]:
    """Two of the tools' example tasks together split into those two. One alone does not split."""
    pair = [(" ".join(tasks[-2:]), {"parts": tasks[-2:]})] if len(tasks) > 1 else []
    alone = [(task, {"parts": [task]}) for task in tasks]
    return [*alone[:-2], *pair, *alone[-2:]]


def _parts(data: Any, most: int) -> list[str]:
    given = data.get("parts") if isinstance(data, dict) else data
    if not isinstance(given, list) or not all(isinstance(part, str) and part.strip() for part in given):
        raise Unusable(corrections.NO_PARTS)
    parts = list(dict.fromkeys(part.strip() for part in given))
    if len(parts) > most:
        raise Unusable(corrections.too_many("parts", len(parts), most))
    return parts


def _workers_for(parts: list[str], run: Run) -> list[AnyEntry]:
    return [Task(lane=f"w{number}", text=part) for number, part in enumerate(parts, len(run.ledger.lanes))]


async def gather(run: Run, lane: Lane) -> None:
    assert lane.split
    workers, answered = run.ledger.workers, run.ledger.answers_by_part
    if halt := first_halt(workers):
        raise Halted.like(halt)
    tries = [worker.task for worker in workers]
    again = [
        part for part in lane.split.parts if part not in answered and tries.count(part) <= run.config.workers.retries
    ]
    run.ledger.append(lane.name, *(_workers_for(again, run) or [Gathered()]))


def route(run: Run, lane: Lane, usual: str) -> str | None:
    if usual != "compact" or (lane.split and not lane.split.parts):
        return None
    if lane.split is None:
        return "split"
    if lane.gathered:
        return "compact"  # and not to a planner, since the work is done
    return WORK if unfinished(run.ledger.workers) else "gather"


def notes(run: Run, lane: Lane) -> list[str]:
    """For the run, its workers' reports. For a worker, why the one before it failed."""
    if lane.gathered and lane.split:
        answers = run.ledger.answers_by_part
        reports = (prompts.report(part, as_data(" ".join(answers.get(part, "").split()))) for part in lane.split.parts)
        return [prompts.reports(reports)]
    before = [other for other in run.ledger.workers if other.task == lane.task and other.began < lane.began]
    if not lane.is_worker or lane.parent or not before:
        return []
    verdicts = [turn.critique or turn.verdict for turn in before[-1].turns]
    return [prompts.earlier_try(next((verdict.problems[:3] for verdict in reversed(verdicts) if verdict), []))]


_EDGES = {"begin": ["split"], "split": [WORK, "compact"], WORK: ["gather"], "gather": [WORK, "compact", "answer"]}
TOPOLOGY = Topology("orchestrate", {"split": split, "gather": gather}, _EDGES, route, notes)
