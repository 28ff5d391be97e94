"""The report of a batch. The JSON of these classes is what `--json` prints."""

from collections import Counter
from collections.abc import Callable
from typing import Any, get_args

from pydantic import BaseModel

from clew.evals import statistics
from clew.evals.batch import Batch, BatchStart, Outcome, Record, Split, WorkerSetup
from clew.evals.compare import Comparison, against_twins
from clew.evals.statistics import Estimate

_LARGEST_K = 10


class Score(BaseModel):
    """The results of one cell, over one split or one task."""

    cell: str
    split: Split
    task: str | None
    tasks: int
    runs: int
    counts: dict[Outcome, int]
    rates: dict[Outcome, Estimate]
    flagged_but_fitting: int
    """Flagged runs whose answer fits the key: the checks' false alarms."""
    parts: Estimate
    pass_k: dict[int, Estimate]
    tokens_per_right: Estimate | None
    cost_per_right: Estimate | None
    seconds_per_right: Estimate | None


class Prediction(BaseModel):
    """The share of right runs that was predicted for a cell, beside the measured one."""

    cell: str
    predicted: float
    measured: Estimate
    held: bool
    """Whether the predicted share lies in the interval for these tasks."""


class Report(BaseModel):
    """Everything that is shown about a batch: its set-up, scores and runs."""

    id: str
    suite: str
    status: str
    done: int
    planned: int
    key_hash: str
    seed: int
    config: dict[str, Any]
    cells: dict[str, dict[str, Any]]
    sittings: list[BatchStart]
    workers: list[WorkerSetup]
    warnings: list[str]
    scores: list[Score]
    by_task: list[Score]
    predictions: list[Prediction]
    noise: list[Comparison]
    runs: list[Record]
    hidden_runs: int
    """Holdout runs, which count in `scores` but are in neither `by_task` nor `runs`."""

    @property
    def origins(self) -> list[BatchStart] | list[WorkerSetup]:
        """The records that say which code ran: the workers' set-ups, or else the batch's starts."""
        return self.workers or self.sittings

    @property
    def failures(self) -> list[Record]:
        """The listed runs that were not right."""
        return [run for run in self.runs if run.outcome != "right"]


def report_of(batch: Batch, show_holdout: bool = False) -> Report:
    """Score a batch. Holdout runs count in the scores, but are only listed with `show_holdout`."""
    plan = batch.plan
    groups = [(cell.name, split, batch.by_task(cell.name, split)) for split in get_args(Split) for cell in plan.cells]
    tasks = [task for task in plan.tasks if batch.shows(task, show_holdout)]
    shown = [(cell, split, task, runs[task]) for task in tasks for cell, split, runs in groups if task in runs]
    listed = [record for *_, records in shown for record in records]
    return Report(
        id=plan.id,
        suite=plan.suite,
        status=batch.status,
        done=len(batch.records),
        planned=batch.planned,
        key_hash=plan.key_hash,
        seed=plan.seed,
        config=batch.config,
        cells={cell.name: cell.settings for cell in plan.cells},
        sittings=batch.starts,
        workers=batch.workers,
        warnings=batch.warnings,
        scores=[_score(cell, split, None, list(runs.values())) for cell, split, runs in groups if runs],
        by_task=[_score(cell, split, task, [records]) for cell, split, task, records in shown],
        predictions=_predictions(batch),
        noise=against_twins(batch),
        runs=listed,
        hidden_runs=len(batch.records) - len(listed),
    )


def _score(cell: str, split: Split, task: str | None, tasks: list[list[Record]]) -> Score:
    def sample(measure: Callable[[Record], float]) -> list[list[float]]:
        return [[measure(record) for record in records] for records in tasks]

    def per_right(spent: Callable[[Record], float]) -> Estimate | None:
        return statistics.per_right(sample(spent), right)

    runs = [record for records in tasks for record in records]
    counts, right = Counter(record.outcome for record in runs), _hits(tasks, "right")
    is_priced = all(record.usage.cost is not None for record in runs if record.usage.steps)
    return Score(
        cell=cell,
        split=split,
        task=task,
        tasks=len(tasks),
        runs=len(runs),
        counts={outcome: counts[outcome] for outcome in get_args(Outcome)},
        rates={outcome: statistics.rate(_hits(tasks, outcome)) for outcome in get_args(Outcome)},
        flagged_but_fitting=sum(record.outcome == "flagged" and record.fits_key for record in runs),
        parts=statistics.rate(sample(lambda record: record.share_of_parts)),
        pass_k={k: statistics.pass_k(right, k) for k in range(1, min(_LARGEST_K, *map(len, tasks)) + 1)},
        tokens_per_right=per_right(lambda record: record.usage.tokens),
        cost_per_right=per_right(lambda record: record.usage.cost or 0) if is_priced else None,
        seconds_per_right=per_right(lambda record: record.usage.seconds),
    )


def _hits(tasks: list[list[Record]], outcome: Outcome) -> list[list[float]]:
    return [[float(record.outcome == outcome) for record in records] for records in tasks]


def _predictions(batch: Batch) -> list[Prediction]:
    scored = []
    for cell, predicted in batch.plan.predictions.items():
        if tasks := list(batch.by_task(cell).values()):
            measured = statistics.rate(_hits(tasks, "right"))
            low, high = measured.these_tasks
            scored.append(Prediction(cell=cell, predicted=predicted, measured=measured, held=low <= predicted <= high))
    return scored
