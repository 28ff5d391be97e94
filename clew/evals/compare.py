"""The paired difference between cells. The JSON of these classes is what `clew compare --json` prints."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, get_args

from pydantic import BaseModel

from clew.config import load
from clew.errors import ConfigError
from clew.evals import statistics
from clew.evals.batch import Batch, Cell, Record, Split
from clew.evals.statistics import Estimate, Interval

Pair = tuple[Record, Record]
Verdict = Literal["better", "worse", "within_noise"]


class Change(BaseModel):
    """A rate on sides A and B, and the estimate of its difference."""

    a: float
    b: float
    difference: Estimate
    """The value of B minus that of A."""


class CostChange(BaseModel):
    """The tokens, dollars or seconds of a run on sides A and B, averaged over the tasks."""

    a: float
    b: float
    difference: float
    """The value of B minus that of A."""


class Comparison(BaseModel):
    """The paired comparison of two cells on one split."""

    a: str
    b: str
    split: Split
    tasks: int
    pairs: int
    only_a_right: int
    only_b_right: int
    same_settings: bool
    right: Change
    silently_wrong: Change
    parts: Change
    tokens: CostChange
    cost: CostChange | None
    """The cost in US dollars, or None unless both sides have a price."""
    seconds: CostChange
    these_tasks: Verdict
    """Whether B is right more or less often than A, beyond noise."""
    similar_tasks: Verdict | None
    repeats_to_settle: int | None
    """How many repeats in all each side needs to settle the verdict, or None if more would add nothing."""
    tasks_to_settle: int | None


class Comparisons(BaseModel):
    """All the comparisons of one command, with their warnings."""

    comparisons: list[Comparison]
    warnings: list[str]


@dataclass
class Side:
    """One side of a comparison: a cell of a batch."""

    batch: Batch
    cell: Cell

    @property
    def name(self) -> str:
        """The batch's id, with the cell's name if the batch has several cells."""
        plan = self.batch.plan
        return f"{plan.id}:{self.cell.name}" if len(plan.cells) > 1 else plan.id

    @property
    def settings(self) -> load.Settings:
        """The batch's config, overridden by the cell's settings."""
        return load.merge(self.batch.config, self.cell.settings)


def within(batch: Batch) -> list[tuple[Side, Side]]:
    """Pair the cells of one batch: each twin with its original, and every other cell with the first."""
    first, *others = batch.plan.cells
    if not others:
        raise ConfigError(f"Batch {batch.plan.id} has only one cell. Name a second batch to compare it with.")
    return [(Side(batch, batch.plan.cell(cell.twin_of or first.name)), Side(batch, cell)) for cell in others]


def between(a: list[Side], b: list[Side]) -> list[tuple[Side, Side]]:
    """Pair the cells that have the same name. Failing that, pair a single cell with each of the other side's."""
    if [side.name for side in a] == [side.name for side in b]:
        raise ConfigError("Both sides are the same runs. To measure the noise, use `clew eval --twice`.")
    every = [(first, second) for first in a for second in b if first.name != second.name]
    namesakes = [(first, second) for first, second in every if first.cell.name == second.cell.name]
    if not namesakes and len(a) > 1 and len(b) > 1:
        raise ConfigError("These batches have no cell of the same name. Name the cells, as BATCH:CELL.")
    return namesakes or every


def compare(matched: list[tuple[Side, Side]]) -> Comparisons:
    """Compare each pair of sides, on each split in which both have runs."""
    found = [comparison for a, b in matched for comparison in _by_split(a, b)]
    if not found:
        raise ConfigError("No task has runs on both sides, so there is nothing to compare.")
    warnings = [warning for a, b in matched for warning in _warnings(a, b)]
    if len(found) > 2:
        warnings.append(f"Each of these {len(found)} comparisons has its own chance of a false alarm, of up to 5%.")
    return Comparisons(comparisons=found, warnings=list(dict.fromkeys(warnings)))


def against_twins(batch: Batch) -> list[Comparison]:
    """Compare each cell with its twin, which has the same settings, to measure the noise."""
    twins = [(batch.plan.cell(cell.twin_of), cell) for cell in batch.plan.cells if cell.twin_of]
    return [comparison for cell, twin in twins for comparison in _by_split(Side(batch, cell), Side(batch, twin))]


def _warnings(a: Side, b: Side) -> list[str]:
    warnings = [*a.batch.warnings, *b.batch.warnings]
    first, second = a.batch.plan, b.batch.plan
    if first.key_hash != second.key_hash:
        warnings.append(f"The key changed between {first.id} and {second.id}. A difference may come from that alone.")
    if first.tasks != second.tasks:
        warnings.append("The batches have different tasks. Only those that both have are compared.")
    if first.seed != second.seed:
        warnings.append("The batches began at different seeds. Runs with no partner of their seed are paired in order.")
    if a.batch.repeats != b.batch.repeats:
        warnings.append("The batches have different numbers of repeats. Runs with no partner are left out.")
    return warnings


def _by_split(a: Side, b: Side) -> list[Comparison]:
    found = []
    for split in get_args(Split):
        first, second = (side.batch.by_task(side.cell.name, split) for side in (a, b))
        if tasks := [_paired(first[task], second[task]) for task in first if task in second]:
            found.append(_comparison(a, b, split, tasks))
    return found


def _paired(a: list[Record], b: list[Record]) -> list[Pair]:
    """Pair runs by seed, and the rest in order. Pairs of different seeds are as valid, only noisier."""
    shared = {record.seed for record in a} & {record.seed for record in b}
    first, second = (sorted(side, key=lambda record: (record.seed not in shared, record.seed)) for side in (a, b))
    return list(zip(first, second, strict=False))


def _comparison(a: Side, b: Side, split: Split, tasks: list[list[Pair]]) -> Comparison:
    gains, right = _differences(tasks, _is_right), _change(tasks, _is_right)
    these = _verdict(right.difference.these_tasks)
    similar = _verdict(interval) if (interval := right.difference.similar_tasks) else None
    repeats, task_count = math.ceil(statistics.pairs_needed(gains) / len(tasks)), statistics.tasks_needed(gains)
    is_priced = all(any(pair[side].usage.cost is not None for pairs in tasks for pair in pairs) for side in (0, 1))
    return Comparison(
        a=a.name,
        b=b.name,
        split=split,
        tasks=len(tasks),
        pairs=sum(map(len, tasks)),
        only_a_right=sum(pairs.count(-1) for pairs in gains),
        only_b_right=sum(pairs.count(1) for pairs in gains),
        same_settings=a.settings == b.settings,
        right=right,
        silently_wrong=_change(tasks, lambda record: record.outcome == "silently_wrong"),
        parts=_change(tasks, lambda record: record.share_of_parts),
        tokens=_spending(tasks, lambda record: record.usage.tokens),
        cost=_spending(tasks, lambda record: record.usage.cost or 0) if is_priced else None,
        seconds=_spending(tasks, lambda record: record.usage.seconds),
        these_tasks=these,
        similar_tasks=similar,
        repeats_to_settle=repeats if these == "within_noise" and repeats > min(map(len, tasks)) else None,
        tasks_to_settle=task_count if similar == "within_noise" and task_count > len(tasks) else None,
    )


def _is_right(record: Record) -> float:
    return record.outcome == "right"


def _differences(tasks: list[list[Pair]], measure: Callable[[Record], float]) -> list[list[float]]:
    return [[measure(b) - measure(a) for a, b in pairs] for pairs in tasks]


def _change(tasks: list[list[Pair]], measure: Callable[[Record], float]) -> Change:
    means = _spending(tasks, measure)
    return Change(a=means.a, b=means.b, difference=statistics.difference(_differences(tasks, measure)))


def _spending(tasks: list[list[Pair]], measure: Callable[[Record], float]) -> CostChange:
    a, b = (fmean(fmean(measure(pair[side]) for pair in pairs) for pairs in tasks) for side in (0, 1))
    return CostChange(a=a, b=b, difference=b - a)


def _verdict(interval: Interval) -> Verdict:
    return "better" if interval[0] > 0 else "worse" if interval[1] < 0 else "within_noise"
