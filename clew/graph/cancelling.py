"""This module stops a run from outside, also from another process.

The process that cancels holds a lock, which the run's owner polls. So a request ends when that process does.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from clew.errors import RunError, StoreError
from clew.ledger.store import Store
from clew.threads import in_thread

_POLL_SECONDS = 0.3
_TIMEOUT_SECONDS = 30

_running: dict[tuple[str, str], Callable[[], object]] = {}
"""How to stop each run of this process, by its store's place and its id."""


@contextlib.contextmanager
def cancellable(store: Store, run_id: str, stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` if anyone asks to cancel the run while this block is running."""
    loop = asyncio.get_running_loop()

    async def watch() -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with contextlib.suppress(StoreError):  # the run will get the same error
                if await in_thread(lambda: store.is_owned(_request(run_id))):
                    return stop()

    watching = asyncio.create_task(watch())
    _running[store.place, run_id] = lambda: loop.call_soon_threadsafe(stop)
    try:
        yield
    finally:
        _running.pop((store.place, run_id), None)
        watching.cancel()


def cancel(store: Store, run_id: str, may_wait: bool) -> None:
    """Stop a run, and return once it has stopped. A run that no process is working on is left as it is.

    Args:
        may_wait: Pass False on an event loop, since a run of this process may need that loop in order to stop.
    """
    if stop := _running.get((store.place, run_id)):
        stop()
        if not may_wait:
            return
    else:
        store.require(run_id, strict=True)
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with store.own(_request(run_id), _TIMEOUT_SECONDS):
        while store.is_owned(run_id):
            if time.monotonic() > deadline:
                raise RunError(f"Run {run_id} has not stopped after {_TIMEOUT_SECONDS} seconds. Stop its process.")
            time.sleep(0.05)
    if run_id in store.queued():
        raise RunError(f"Run {run_id} is queued for the workers. Cancel it with Queue.cancel, or `clew cancel`.")


def _request(run_id: str) -> str:
    return f"cancel {run_id}"  # no run's id has a space
