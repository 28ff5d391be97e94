"""The Worker: it takes jobs from the queue, and those of workers that have died.

Procrastinate's own worker is not used: it falls silent while it drains, stops when the database restarts, and never
learns that a job was taken from it. This one compares, twice a second, what the database says that it holds with what
it is doing. The jobs run elsewhere, so nothing that they wait for makes it look dead.
"""

import asyncio
import contextlib
import dataclasses
import functools
import logging
import math
import queue
import threading
import time

from clew.agent import Agent, runner_of
from clew.errors import ClewError, ConfigError, StoreError
from clew.ledger.store import open_postgres
from clew.queue.claimed import ClaimedJob, HandedBack, Work
from clew.queue.client import RUN
from clew.threads import in_background, wait_for

log = logging.getLogger("clew.worker")

_TICK_SECONDS = 0.5
_RETRY_SECONDS = 2
_CLEANUP_SECONDS = 5
_SHORTEST_SILENCE = 2


class Stuck(ClewError):
    """The event loop that all the runs share is blocked."""


class Worker:
    """Carries out queued runs with an agent's tools, model and keys.

    Args:
        concurrency: Runs at once. Each holds a connection to the database.
        grace: Seconds that a step gets to finish after `stop`.
        dead_after: Seconds of silence after which another worker's runs are taken over.
        outage: Seconds for which a run whose model is down stays in the queue, before it fails.
    """

    def __init__(
        self, agent: Agent, *, concurrency: int = 4, grace: float = 20, dead_after: float = 30, outage: float = 900
    ) -> None:
        if not outage >= 0:
            raise ConfigError("A worker needs an outage from 0 seconds.")
        if not (concurrency >= 1 and 0 <= grace < math.inf and _SHORTEST_SILENCE <= dead_after <= 86400):
            raise ConfigError("A worker needs a concurrency from 1, a grace from 0, and dead_after from 2 to 86400.")
        self._store = open_postgres(agent.config.store)  # with a connection that no run shares
        from clew.queue.jobs import Jobs  # only now is the extra known to be installed
        from clew.queue.runs import run_job

        self._jobs, self._runner = Jobs(self._store.shared), runner_of(agent)
        self._works: dict[str, Work] = {RUN: functools.partial(run_job, self._jobs, self._runner, outage)}
        self._concurrency, self._grace, self._dead_after = concurrency, grace, dead_after
        self._claimed: dict[int, ClaimedJob] = {}
        self._id: int | None = None
        self._in_touch_since: float | None = None
        self._trouble = ""
        self._stop_by, self._rests_until = math.inf, 0.0
        self._alarms: queue.SimpleQueue[None] = queue.SimpleQueue()  # unlike an Event, safe in a signal handler

    def stop(self) -> None:
        """Take no more runs, hand each back when its step ends, and let `run` return. Any thread may call it."""
        self._stop_by = min(self._stop_by, time.monotonic() + self._grace + _CLEANUP_SECONDS)
        self._alarms.put(None)

    def run(self) -> None:
        """Work until `stop`."""
        wait_for(self._runner.validate())  # a worker that is set up wrong would fail every run in the queue
        log.info("Ready for %d at once, from %s", self._concurrency, self._store.place)
        watchdog = Watchdog(self._runner.config.tools.timeout + self._dead_after)
        try:
            while not self._is_stopping:
                self._tick(watchdog)
            for claimed in self._claimed.values():
                claimed.wind_down(self._grace)
            log.info("Stopping, with %d in hand", len(self._claimed))
            while self._claimed and time.monotonic() < self._stop_by:
                self._tick(watchdog)
        finally:
            for claimed in self._claimed.values():
                claimed.wind_down(0)
            if self._id is not None:
                with contextlib.suppress(StoreError):
                    self._jobs.check_out(self._id)

    @property
    def _is_stopping(self) -> bool:
        return self._stop_by < math.inf

    def _tick(self, watchdog: "Watchdog") -> None:
        watchdog.check()
        try:
            with self._store.shared.guarded():
                self._id = self._jobs.check_in(self._id)
                self._report()
                self._reconcile(self._id)
                self._rescue()
        except StoreError as error:
            if str(error) != self._trouble:
                log.warning("%s Trying again until it is back.", error)
            self._trouble, self._in_touch_since = str(error), None
        else:
            if self._trouble:
                log.info("The store is back")
            self._trouble = ""
        with contextlib.suppress(queue.Empty):
            self._alarms.get(timeout=_TICK_SECONDS)

    def _report(self) -> None:
        for claimed in [claimed for claimed in self._claimed.values() if claimed.outcome.done()]:
            job, error = claimed.job, claimed.outcome.exception()
            if error is None:
                self._jobs.finish(job)
                log.info("%s %s", job.key, claimed.outcome.result())
            elif self._jobs.again(job, rest := error.rest if isinstance(error, HandedBack) else _RETRY_SECONDS):
                self._rests_until = time.monotonic() + rest if isinstance(error, HandedBack) else 0
                log.info("%s is back in the queue. %s", job.key, error)
            else:
                log.info("%s was cancelled, or taken over", job.key)
            del self._claimed[job.id]

    def _reconcile(self, worker: int) -> None:
        held = {job.id: job for job in self._jobs.held_by(worker)}
        for claimed in (claimed for id, claimed in self._claimed.items() if id not in held):
            claimed.revoked = True
            claimed.wind_down(self._grace)
        for job in (job for id, job in held.items() if id not in self._claimed):  # the reply to its fetch was lost
            self._jobs.again(job)
        while (
            len(self._claimed) < self._concurrency and not self._is_stopping and time.monotonic() >= self._rests_until
        ):
            if not (fetched := self._jobs.fetch(worker, list(self._works))):
                break
            self._claimed[fetched.id] = claimed = ClaimedJob(fetched)
            log.info("%s started", fetched.key)
            threading.Thread(target=self._work, args=(claimed,), daemon=True).start()

    def _work(self, claimed: ClaimedJob) -> None:
        try:
            claimed.outcome.set_result(self._works[claimed.job.kind](claimed))
        except Exception as error:
            claimed.outcome.set_exception(error)
        self._alarms.put(None)

    def _rescue(self) -> None:
        """After an outage every worker looks dead, so the others first get the time to show that they are not."""
        if self._in_touch_since is None:
            self._in_touch_since = time.monotonic()
        elif time.monotonic() - self._in_touch_since > self._dead_after:
            for job in self._jobs.orphans(self._dead_after):
                if self._jobs.again(dataclasses.replace(job, losses=job.losses + 1)):
                    log.warning("%s lost its worker, and is back in the queue", job.key)


class Watchdog:
    """Notices a blocked event loop. No time limit fires there, so the runs would stay with a live worker for ever."""

    def __init__(self, patience: float) -> None:
        self._patience, self._checked, self._blocked = patience, time.monotonic(), 0.0
        self._beat = in_background(asyncio.sleep(0))

    def check(self) -> None:
        before, self._checked = self._checked, time.monotonic()
        self._blocked += min(self._checked - before, 2 * _TICK_SECONDS)  # more is a pause of the whole process
        if self._beat.done():
            self._beat, self._blocked = in_background(asyncio.sleep(0)), 0.0
        elif self._blocked > self._patience:
            raise Stuck(
                f"The runs have been blocked for {self._patience:g} seconds, so this worker leaves them to others. "
                "Look for an async tool that blocks."
            )


def add_work(worker: Worker, kind: str, work: Work) -> None:
    """Have a worker take jobs of another kind too. It is no method, since those of a Worker are public for good."""
    worker._works[kind] = work  # noqa: SLF001
