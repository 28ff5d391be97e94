"""Working through the runs that a batch still lacks."""

import asyncio
from collections.abc import Callable, Iterable

from clew.evals.batch import Cell, Plan, Record
from clew.evals.run_one import Trial, run_trial
from clew.evals.suite import Suite


async def run_all(
    plan: Plan, suite: Suite, missing: Iterable[tuple[Cell, str, int]], concurrency: int, keep: Callable[[Record], None]
) -> None:
    """Raises a ClewError or a ModelFault when going on would only measure a broken set-up."""
    waiting = iter(missing)

    async def work() -> None:
        for cell, task, seed in waiting:
            trial = Trial(
                suite=plan.source,
                key_hash=plan.key_hash,
                task=task,
                seed=seed,
                config=plan.config,
                settings=cell.settings,
            )
            keep(Record(cell=cell.name, **dict(await run_trial(trial, suite))))

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(concurrency):
                workers.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
