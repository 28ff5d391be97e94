"""The Worker: it takes jobs from the queue, and those of workers that have died.

Procrastinate's own worker is not used: it sends no heartbeat while it drains, stops when the database restarts, and
never learns that a job was taken from it. This one compares, twice a second, what the database says that it holds with
what it is doing. Jobs run in other threads, so nothing that they wait for makes it look dead.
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
from clew.queue.claimed import ClaimedJob, HandedBack, Handler
from clew.queue.client import RUN
from clew.threads import in_background, wait_for

log = logging.getLogger("clew.worker")

_TICK_SECONDS = 0.5
_RETRY_SECONDS = 2
_CLEANUP_SECONDS = 5
_SHORTEST_SILENCE = 2


class LoopBlocked(ClewError):
    """The event loop that all the runs share is blocked."""


class Worker:
    """A worker that carries out queued runs with an agent's tools, model and keys.

    Args:
        concurrency: How many runs it does at once. Each holds a connection to the database.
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
        from clew.queue.jobs import Jobs  # imported late, since it needs the postgres extra
        from clew.queue.runs import run_job

        self._jobs, self._runner = Jobs(self._store.shared), runner_of(agent)
        self._handlers: dict[str, Handler] = {RUN: functools.partial(run_job, self._jobs, self._runner, outage)}
        self._concurrency, self._grace, self._dead_after = concurrency, grace, dead_after
        self._claimed: dict[int, ClaimedJob] = {}
        self._id: int | None = None
        self._connected_since: float | None = None
        self._store_error = ""
        self._stop_by, self._paused_until = math.inf, 0.0
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()  # unlike an Event, safe in a signal handler

    def stop(self) -> None:
        """Take no more runs, hand each back when its step ends, and let `run` return. Any thread may call it."""
        self._stop_by = min(self._stop_by, time.monotonic() + self._grace + _CLEANUP_SECONDS)
        self._wakeups.put(None)

    def run(self) -> None:
        """Take and carry out jobs until `stop` is called."""
        wait_for(self._runner.validate())  # a worker that is set up wrong would fail every run in the queue
        log.info("Ready for %d at once, from %s", self._concurrency, self._store.place)
        watchdog = Watchdog(self._runner.config.tools.timeout + self._dead_after)
        try:
            while not self._is_stopping:
                self._tick(watchdog)
            for claimed in self._claimed.values():
                claimed.request_stop(self._grace)
            log.info("Stopping, with %d in hand", len(self._claimed))
            while self._claimed and time.monotonic() < self._stop_by:
                self._tick(watchdog)
        finally:
            for claimed in self._claimed.values():
                claimed.request_stop(0)
            if self._id is not None:
                with contextlib.suppress(StoreError):
                    self._jobs.unregister(self._id)

    @property
    def _is_stopping(self) -> bool:
        return self._stop_by < math.inf

    def _tick(self, watchdog: "Watchdog") -> None:
        watchdog.check()
        try:
            with self._store.shared.guarded():
                self._id = self._jobs.heartbeat(self._id)
                self._finish_jobs()
                self._reconcile(self._id)
                self._requeue_stalled()
        except StoreError as error:
            if str(error) != self._store_error:
                log.warning("%s Trying again until it is back.", error)
            self._store_error, self._connected_since = str(error), None
        else:
            if self._store_error:
                log.info("The store is back")
            self._store_error = ""
        with contextlib.suppress(queue.Empty):
            self._wakeups.get(timeout=_TICK_SECONDS)

    def _finish_jobs(self) -> None:
        for claimed in [claimed for claimed in self._claimed.values() if claimed.outcome.done()]:
            job, error = claimed.job, claimed.outcome.exception()
            if error is None:
                self._jobs.finish(job)
                log.info("%s %s", job.key, claimed.outcome.result())
            elif self._jobs.requeue(job, delay := error.delay if isinstance(error, HandedBack) else _RETRY_SECONDS):
                should_pause = isinstance(error, HandedBack) and not error.is_asleep
                self._paused_until = time.monotonic() + delay if should_pause else 0
                log.info("%s is back in the queue. %s", job.key, error)
            else:
                log.info("%s was cancelled, or taken over", job.key)
            del self._claimed[job.id]

    def _reconcile(self, worker: int) -> None:
        held = {job.id: job for job in self._jobs.held_by(worker)}
        for claimed in (claimed for id, claimed in self._claimed.items() if id not in held):
            claimed.revoked = True
            claimed.request_stop(self._grace)
        for job in (job for id, job in held.items() if id not in self._claimed):  # the reply to its fetch was lost
            self._jobs.requeue(job)
        while len(self._claimed) < self._concurrency and not self._is_stopping:
            if time.monotonic() < self._paused_until or not (fetched := self._jobs.fetch(worker, list(self._handlers))):
                break
            self._claimed[fetched.id] = claimed = ClaimedJob(fetched)
            log.info("%s started", fetched.key)
            threading.Thread(target=self._work, args=(claimed,), daemon=True).start()

    def _work(self, claimed: ClaimedJob) -> None:
        try:
            claimed.outcome.set_result(self._handlers[claimed.job.kind](claimed))
        except Exception as error:
            claimed.outcome.set_exception(error)
        self._wakeups.put(None)

    def _requeue_stalled(self) -> None:
        """Requeue the jobs of dead workers. After an outage all look dead, so first allow time for their heartbeats."""
        if self._connected_since is None:
            self._connected_since = time.monotonic()
        elif time.monotonic() - self._connected_since > self._dead_after:
            for job in self._jobs.stalled(self._dead_after):
                if self._jobs.requeue(dataclasses.replace(job, losses=job.losses + 1)):
                    log.warning("%s lost its worker, and is back in the queue", job.key)


class Watchdog:
    """A detector for a blocked event loop. No time limit fires there, so its runs would stay claimed for ever."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._checked, self._blocked = timeout, time.monotonic(), 0.0
        self._beat = in_background(asyncio.sleep(0))

    def check(self) -> None:
        """Raise LoopBlocked if the loop has not responded for longer than the timeout."""
        before, self._checked = self._checked, time.monotonic()
        self._blocked += min(self._checked - before, 2 * _TICK_SECONDS)  # a longer gap means the process paused
        if self._beat.done():
            self._beat, self._blocked = in_background(asyncio.sleep(0)), 0.0
        elif self._blocked > self._timeout:
            raise LoopBlocked(
                f"The runs have been blocked for {self._timeout:g} seconds, so this worker leaves them to others. "
                "Look for an async tool that blocks."
            )


def add_handler(worker: Worker, kind: str, handler: Handler) -> None:
    """Make a worker take jobs of another kind too. This is no method, since a Worker's methods are public API."""
    worker._handlers[kind] = handler  # noqa: SLF001
