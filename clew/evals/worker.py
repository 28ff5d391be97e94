"""Both ends of a queued trial. The queue only names the run: the suite, config and keys are the worker's own."""

import asyncio
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

from pydantic import BaseModel

from clew.config import load
from clew.config.masking import mask
from clew.config.secrets import secrets_of, storable
from clew.config.settings import Config
from clew.errors import ClewError, ConfigError, StoreError
from clew.evals.batch import Batch, Cell, Graded, Record, WorkerSetup
from clew.evals.suite import Suite, bundled_suites, load_suite
from clew.evals.trial import Trial, run_trial
from clew.models.choose import choose
from clew.models.faults import ModelFault
from clew.queue.batch import EVAL, ItemResult, map_on_workers
from clew.queue.submitted import allowed_in_queue
from clew.threads import in_thread
from clew.version import __version__

# A submitted run may not switch a worker's checks or aids off. An evaluation may, to measure what they are worth.
_FOR_MEASURING = ("aids.off", "checks.off", "model.calling")


class TrialResult(BaseModel):
    """A worker's reply to a trial: the graded run, or what is wrong with the worker's set-up."""

    host: str
    worker: WorkerSetup | None = None
    graded: Graded | None = None
    error: str = ""
    is_outage: bool = False


def allowed_in_trial(settings: Mapping[str, Any]) -> load.Settings:
    """Validate the settings that a queued trial carries, and return them."""
    return allowed_in_queue(settings, also=_FOR_MEASURING)


class EvalWorker:
    """The part of a worker that runs and grades trials, of the bundled suites and of those in `files`."""

    def __init__(self, config: Config, files: Sequence[str], commit: str | None) -> None:
        self._config, self._commit = config, commit
        self._own = [load_suite(file) for file in files]
        self._suites = [*self._own]
        self._unloaded, self._preparing = bundled_suites(), asyncio.Lock()

    async def run_item(self, item: Any) -> TrialResult:
        """Validate an item from the queue as a trial, and run it with this worker's own suite and config."""
        trial, host = Trial.model_validate(item), socket.gethostname()
        try:
            settings = allowed_in_trial(trial.settings)
            async with self._preparing:
                suite, config = await self._suite(trial), await self._config_with_model()
            if suite not in self._own:  # nobody meant a bundled suite's tasks to reach this worker's real tools
                config = {key: value for key, value in config.items() if key not in ("tools", "checks")}
            graded = await run_trial(trial.model_copy(update={"config": config, "settings": settings}), suite)
        except StoreError:  # the trial goes back to the queue
            raise
        except (ClewError, ModelFault) as error:
            return TrialResult(host=host, error=str(error), is_outage=isinstance(error, ModelFault))
        stored = mask(storable(config), secrets_of(self._config))
        setup = WorkerSetup(version=__version__, commit=self._commit, config=stored)
        return TrialResult(host=host, worker=setup, graded=graded)

    async def _suite(self, trial: Trial) -> Suite:
        """Find the trial's suite among this worker's. Its name is never loaded as a path, since a suite holds code."""
        if file := self._unloaded.get(trial.suite):
            self._suites.append(await in_thread(lambda: Suite(trial.suite, file)))
            del self._unloaded[trial.suite]
        for suite in self._suites:
            if suite.key_hash == trial.key_hash:
                return suite
        if other := next((suite for suite in self._suites if suite.name == trial.suite), None):
            raise ConfigError(
                f"Its suite {other.name} has the key {other.key_hash}, and the batch has {trial.key_hash}. "
                "Restart it with the same suite files and the same version of clew."
            )
        raise ConfigError(f"It has no suite {trial.suite}. Start every worker with --suite FILE.")

    async def _config_with_model(self) -> load.Settings:
        """Return the worker's settings. If they name no model, choose one once, so the batch can say which ran."""
        if not (self._config.model.name or self._config.model.base_url):
            name, _ = await choose()
            self._config = load.validate(load.merge(load.explicit(self._config), {"model": name}))
        return load.explicit(self._config)


def run_on_workers(batch: Batch, store: str | None, keep: Callable[[Record], None]) -> None:
    """Have the workers do the batch's missing runs. As in a trial, a broken set-up raises ClewError or ModelFault."""
    plan, runs = batch.plan, batch.missing
    # The name and the indexes are the same at every resume, so that it finds the results that a killed process left.
    name = f"{plan.id}@{batch.starts[0].began.timestamp()}"
    items = {index: Trial.of(plan, *run).model_dump(mode="json", exclude={"config"}) for index, run in runs.items()}
    with closing(map_on_workers(store, EVAL, items, name, is_reusable=_is_graded)) as results:
        for done in results:
            keep(_record(done, *runs[done.index]))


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
