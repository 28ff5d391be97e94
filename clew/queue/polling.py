"""Polling the database, also while it restarts."""

import time
from contextlib import AbstractContextManager

from clew.errors import Disconnected

POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 120


class OutageTolerance(AbstractContextManager["OutageTolerance"]):
    """A context manager for each poll. It suppresses `Disconnected` until an outage has lasted two minutes."""

    def __init__(self) -> None:
        self._last_reached = time.monotonic()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None:
            self._last_reached = time.monotonic()
        return isinstance(error, Disconnected) and time.monotonic() - self._last_reached < _OUTAGE_SECONDS
