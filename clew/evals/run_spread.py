"""Having the workers do the runs that a batch still lacks."""

from collections.abc import Callable
from contextlib import closing

from clew.errors import ConfigError
from clew.evals.batch import Batch, Cell, Record
from clew.evals.run_ordered import Order, Outcome, carried
from clew.models.faults import ModelFault
from clew.queue.batch import EVAL, Done, spread


def check_cells(cells: list[Cell]) -> None:
    for cell in cells:
        carried(cell.settings)


def spread_all(batch: Batch, store: str | None, keep: Callable[[Record], None]) -> None:
    """Raises a ClewError or a ModelFault when a worker's set-up is broken, and withdraws the other runs."""
    plan, runs = batch.plan, batch.missing
    # The name and the places are the same in every sitting, so that one finds what a killed one left.
    name = f"{plan.id}@{batch.sittings[0].began.timestamp()}"
    orders = {
        place: Order(suite=plan.suite, key_hash=plan.key_hash, task=task, seed=seed, settings=cell.settings)
        for place, (cell, task, seed) in runs.items()
    }
    items = {place: order.model_dump(mode="json") for place, order in orders.items()}
    with closing(spread(store, EVAL, items, name, is_lasting=_is_graded)) as results:
        for done in results:
            keep(_record(done, *runs[done.index]))


def _is_graded(done: Done) -> bool:
    return done.error is None and Outcome.model_validate(done.record).graded is not None


def _record(done: Done, cell: Cell, task: str, seed: int) -> Record:
    if done.given_up:
        return Record(cell=cell.name, task=task, seed=seed, why=f"The run crashed: it was {done.error}.")
    if done.error is not None:
        raise ConfigError(f"A worker cannot run this batch. Does it have this version of clew? It says: {done.error}")
    outcome = Outcome.model_validate(done.record)
    if outcome.graded is None:
        raise (ModelFault if outcome.is_outage else ConfigError)(f"The worker on {outcome.host} says: {outcome.error}")
    return Record(cell=cell.name, worker=outcome.worker, **dict(outcome.graded))
