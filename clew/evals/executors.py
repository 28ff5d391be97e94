"""The two ways to do the runs that a batch still lacks: here, or on the workers.

Both raise a ClewError or a ModelFault when going on would only measure a broken set-up.
"""

import asyncio
from collections.abc import Callable
from contextlib import closing

from clew.errors import ConfigError
from clew.evals.batch import Batch, Cell, Plan, Record
from clew.evals.suite import Suite
from clew.evals.trial import Trial, run_trial
from clew.evals.worker import TrialResult
from clew.models.faults import ModelFault
from clew.queue.batch import EVAL, ItemResult, map_on_workers
from clew.threads import wait_for


def execute(batch: Batch, plan: Plan, suite: Suite, keep: Callable[[Record], None]) -> None:
    """Do the batch's missing runs, and pass each record to `keep`. `plan` is the batch's plan with its secrets."""
    if plan.queued:
        _on_the_workers(batch, plan.config["store"], keep)
    else:
        wait_for(_here(batch, plan, suite, keep))


async def _here(batch: Batch, plan: Plan, suite: Suite, keep: Callable[[Record], None]) -> None:
    waiting = iter(batch.missing.values())

    async def work() -> None:
        for cell, task, seed in waiting:
            keep(Record(cell=cell.name, **dict(await run_trial(_trial(plan, cell, task, seed), suite))))

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(batch.starts[-1].concurrency):
                workers.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _on_the_workers(batch: Batch, store: str | None, keep: Callable[[Record], None]) -> None:
    plan, runs = batch.plan, batch.missing
    # The name and the indexes are the same at every resume, so that it finds the results that a killed process left.
    name = f"{plan.id}@{batch.starts[0].began.timestamp()}"
    items = {index: _trial(plan, *run).model_dump(mode="json", exclude={"config"}) for index, run in runs.items()}
    with closing(map_on_workers(store, EVAL, items, name, is_reusable=_is_graded)) as results:
        for done in results:
            keep(_record(done, *runs[done.index]))


def _trial(plan: Plan, cell: Cell, task: str, seed: int) -> Trial:
    suite, settings = plan.suite if plan.queued else plan.source, plan.cell(cell.name).settings
    return Trial(suite=suite, key_hash=plan.key_hash, task=task, seed=seed, config=plan.config, settings=settings)


def _is_graded(done: ItemResult) -> bool:
    return done.error is None and TrialResult.model_validate(done.record).graded is not None


def _record(done: ItemResult, cell: Cell, task: str, seed: int) -> Record:
    if done.given_up:
        return Record(cell=cell.name, task=task, seed=seed, why=f"The run crashed: it was {done.error}.")
    if done.error is not None:
        raise ConfigError(f"A worker cannot run this batch. Does it have this version of clew? It says: {done.error}")
    outcome = TrialResult.model_validate(done.record)
    if outcome.graded is None:
        raise (ModelFault if outcome.is_outage else ConfigError)(f"The worker on {outcome.host} says: {outcome.error}")
    return Record(cell=cell.name, worker=outcome.worker, **dict(outcome.graded))
