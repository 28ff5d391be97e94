"""A job in a worker's hands."""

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

_GLANCE_SECONDS = 0.1


class HandedBack(Exception):
    """The work is not done, and is fit for any worker to go on with."""

    def __init__(self, why: str = "", rest: float = 0) -> None:
        super().__init__(why)
        self.rest = rest
        """Seconds before it is worth another try."""


@dataclass
class ClaimedJob:
    job: "Job"
    outcome: concurrent.futures.Future[str] = field(default_factory=concurrent.futures.Future)
    deadline: float = math.inf
    """Once it is set, the work is to stop at a good moment, and by then at any."""
    revoked: bool = False
    """The job was cancelled, or went to another worker."""
    _ask_to_stop: Callable[[], None] = lambda: None

    def wind_down(self, grace: float) -> None:
        self.deadline = min(self.deadline, time.monotonic() + grace)
        self._ask_to_stop()

    async def attend(
        self,
        work: Coroutine[Any, Any, T],
        ask_to_stop: Callable[[], None] = lambda: None,
        is_writing: Callable[[], object] = lambda: False,
    ) -> T:
        """See the work through, or raise HandedBack. Work that is revoked goes on only to finish a write."""
        task, self._ask_to_stop = asyncio.create_task(work), ask_to_stop
        if self.deadline < math.inf:
            ask_to_stop()
        while not task.done() and time.monotonic() < self.deadline and (not self.revoked or is_writing()):
            await asyncio.wait([task], timeout=_GLANCE_SECONDS)
        task.cancel()
        await asyncio.wait([task])
        if task.cancelled():
            raise HandedBack
        return task.result()


Work = Callable[[ClaimedJob], str]
"""Carries a job out, in a thread of its own, and says how it ended. If it raises, the job goes back to the queue."""
