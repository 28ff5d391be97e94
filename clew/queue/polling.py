"""Asking the database again and again, also across its restart."""

import time

from clew.errors import Disconnected

POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 120


class Patience:
    """Around each of many tries, it swallows a lost connection until the outage has lasted too long."""

    def __init__(self) -> None:
        self._last_reached = time.monotonic()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None:
            self._last_reached = time.monotonic()
        return isinstance(error, Disconnected) and time.monotonic() - self._last_reached < _OUTAGE_SECONDS
