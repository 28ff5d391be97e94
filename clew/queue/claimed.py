"""A job that a worker has claimed, and how the worker stops it."""

import asyncio
import concurrent.futures
import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from clew.queue.jobs import Job

T = TypeVar("T")

_POLL_SECONDS = 0.1


class HandedBack(Exception):
    """The job is unfinished, and goes back to the queue for any worker to continue."""

    def __init__(self, why: str = "", delay: float = 0, is_asleep: bool = False) -> None:
        super().__init__(why)
        self.delay = delay
        """The seconds to wait before the next try."""
        self.is_asleep = is_asleep
        """The delay is this job's own, and no reason for the worker to take no others meanwhile."""


@dataclass
class ClaimedJob:
    """A job that this worker is running, with its outcome and any request to stop it."""

    job: "Job"
    outcome: concurrent.futures.Future[str] = field(default_factory=concurrent.futures.Future)
    deadline: float = math.inf
    """When the job is cancelled, on the monotonic clock. Once it is set, the job should stop at a safe point."""
    revoked: bool = False
    """Whether the job was cancelled, or went to another worker."""
    _ask_to_stop: Callable[[], None] = lambda: None

    def request_stop(self, grace: float) -> None:
        """Ask the job to stop at its next safe point, and have it cancelled after `grace` seconds."""
        self.deadline = min(self.deadline, time.monotonic() + grace)
        self._ask_to_stop()

    async def supervise(
        self,
        work: Coroutine[Any, Any, T],
        ask_to_stop: Callable[[], None] = lambda: None,
        is_writing: Callable[[], object] = lambda: False,
    ) -> T:
        """Await `work`, or raise HandedBack at the deadline. A revoked job is cancelled once it is not writing."""
        task, self._ask_to_stop = asyncio.create_task(work), ask_to_stop
        if self.deadline < math.inf:
            ask_to_stop()
        while not task.done() and time.monotonic() < self.deadline and (not self.revoked or is_writing()):
            await asyncio.wait([task], timeout=_POLL_SECONDS)
        task.cancel()
        await asyncio.wait([task])
        if task.cancelled():
            raise HandedBack
        return task.result()


Handler = Callable[[ClaimedJob], str]
"""A function that runs a job in its own thread, and returns how it ended. If it raises, the job is requeued."""
