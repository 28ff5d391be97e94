"""The Queue, which submits runs to the workers and fetches their results from any machine."""

import asyncio
import functools
import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from clew import inputs
from clew.config import load
from clew.config.secrets import secrets_of
from clew.config.settings import Config, ToolsConfig
from clew.errors import ConfigError, Disconnected, RunError, StoreError
from clew.inputs import Ruling, new_id
from clew.ledger.entries import MAIN
from clew.ledger.ledger import Ledger
from clew.ledger.store import open_postgres
from clew.queue.submitted import ROUTES, Submission, allowed_in_queue, fail, queue_opening, queued_settings
from clew.result import Result
from clew.threads import awaitable, blocking, in_thread

Settings = Mapping[str, Any]

RUN = "run"
"""The kind of job that is a run. Its key is the run's id, and all else is in the ledger."""

POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 120
_LOCK_TIMEOUT = 10


class Queue:
    """A client that submits runs for workers to carry out. It needs neither their tools nor their model.

    Args:
        config: As for Agent. Only its `store` is used, which must be PostgreSQL.
    """

    def __init__(self, config: load.Source = None) -> None:
        self._config = settings = load.load(config).model_copy(update={"tools": ToolsConfig()})
        self._store, self._secrets = open_postgres(settings.store), secrets_of(settings)
        from clew.queue.jobs import Jobs  # imported late, since it needs the postgres extra

        self._jobs = Jobs(self._store.shared)

    def submit(self, task: str, *, run_id: str | None = None, settings: Settings | None = None) -> str:
        """Queue a task, and return its run's id.

        Args:
            settings: Harmless settings, such as the topology and limits, which override the worker's own.
        """
        return self._submit([Submission.of({"task": task, "id": run_id}, settings or {})])[0]

    def submit_many(self, tasks: Iterable[str | Settings], *, settings: Settings | None = None) -> list[str]:
        """Queue all tasks or none, and return their ids. Each is text, or a record of `task`, `id` and `settings`."""
        if isinstance(tasks, str | Mapping):
            raise ConfigError("submit_many takes a list of tasks. For one task, use submit.")
        common, submissions = allowed_in_queue(settings or {}), []
        for number, task in enumerate(tasks, 1):
            try:
                submissions.append(Submission.of(task, common))
            except ConfigError as error:
                raise ConfigError(f"Task {number}: {error}") from None
        return self._submit(submissions)

    def _submit(self, submissions: list[Submission]) -> list[str]:
        chosen = Counter(submission.run_id for submission in submissions if submission.run_id)
        if twice := [run_id for run_id, count in chosen.items() if count > 1]:
            raise ConfigError(f"Several tasks have the id {twice[0]}. Give each its own.")
        try:
            with self._store.shared.transaction():
                run_ids = [self._create(submission) for submission in submissions]
                self._jobs.put(RUN, dict.fromkeys(run_ids))
        except Disconnected:
            raise
        except StoreError:
            for run_id in chosen:  # another process may have submitted it at the same moment
                self._store.require_free(run_id)
            raise
        return run_ids

    def _create(self, submission: Submission) -> str:
        ledger = self._store.create(submission.run_id or new_id(self._store.has), [])
        ledger.secrets = self._secrets
        ledger.append(MAIN, queue_opening(ledger, submission.settings), submission.task)
        return ledger.run_id

    async def aresult(self, run_id: str, *, timeout: float | None = None) -> Result:
        """Wait until the run has ended, or waits for a person. After `timeout` seconds, raise TimeoutError."""
        whole_id = functools.cache(lambda: self._store.find(run_id, strict=True))  # `last` must stay the same run
        deadline, tolerance = time.monotonic() + (math.inf if timeout is None else timeout), OutageTolerance()
        while True:
            with tolerance:
                if result := await in_thread(lambda: self._result_by_now(whole_id())):
                    return result
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Run {run_id} has no result after {timeout:g} seconds. It goes on.")
            await asyncio.sleep(POLL_SECONDS)

    def _result_by_now(self, run_id: str) -> Result | None:
        def is_under_way() -> bool:
            return self._jobs.has(run_id) or self._store.is_owned(run_id)

        if is_under_way():
            return None
        result = self._store.open(run_id).main.result
        if not result and not is_under_way():  # it may have been resumed in between
            raise RunError(f"Run {run_id} was interrupted, and is not queued. Resume it.")
        return result

    def resume(
        self, run_id: str, *, limits: Settings | None = None, settings: Settings | None = None, **ruling: Any
    ) -> str:
        """Hand a submitted run back to the workers, and return its id. The arguments are those of Agent.resume."""
        asked = allowed_in_queue(load.with_limits(settings, limits))
        with self._store.own(run_id := self._store.find(run_id, strict=True)):
            ledger = self._submitted(run_id)
            if _changes_routes(ledger, asked):
                raise ConfigError(f"Run {run_id} keeps the topology that it started with. To change it, fork the run.")
            if not ledger.main.final:
                decided = Ruling(**ruling).entries_for(ledger)
                # The job comes first: its worker waits for the lock, and if the entries never follow, finds no work.
                with self._store.shared.transaction():
                    self._jobs.drop([run_id])
                    self._jobs.put(RUN, {run_id: None})
                ledger.append(MAIN, queue_opening(ledger, asked), *decided)
        return run_id

    def send(self, run_id: str, text: str) -> None:
        """Give a run a message, as Agent.send does. It wakes a run that sleeps."""
        inputs.send(self._store, run_id, text, self._config)

    def cancel(self, run_id: str) -> Result:
        """End a run that is queued, running or waiting, as `failed` with the reason `cancelled`."""
        self._submitted(run_id := self._store.find(run_id, strict=True))
        self._jobs.drop([run_id])
        with self._store.own(run_id, _LOCK_TIMEOUT, may_evict=lambda: True):
            ledger = self._submitted(run_id)
            result = ledger.main.result
            return result if result and result.status != "waiting" else fail(ledger, "cancelled")

    result = blocking(aresult)
    asubmit, asubmit_many = awaitable(submit), awaitable(submit_many)
    aresume, asend, acancel = awaitable(resume), awaitable(send), awaitable(cancel)

    def _submitted(self, run_id: str) -> Ledger:
        ledger = self._store.open(run_id)
        if queued_settings(ledger) is None:
            raise RunError(f"Run {run_id} was not submitted to the queue, so the workers have no part in it.")
        ledger.secrets = self._secrets
        return ledger


def _changes_routes(ledger: Ledger, asked: Settings) -> bool:
    """Return whether the settings would change the run's topology. Naming a default that it has is no change."""
    kept = load.merge(Config().model_dump(), ledger.settings)
    return not set(ROUTES).isdisjoint(dict(load.flattened(load.changes(kept, asked))))


class OutageTolerance(AbstractContextManager["OutageTolerance"]):
    """A context manager for each poll. It suppresses `Disconnected` until an outage has lasted two minutes."""

    def __init__(self) -> None:
        self._last_reached = time.monotonic()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None:
            self._last_reached = time.monotonic()
        return isinstance(error, Disconnected) and time.monotonic() - self._last_reached < _OUTAGE_SECONDS
