"""A disk cache in which identical look-ups, from any run or process, wait for the first."""

import contextlib
import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock
from platformdirs import user_cache_path

from clew.version import __version__

_KEPT_SECONDS = 30 * 24 * 3600


class Cache:
    """Where the folder cannot be written, every look-up is simply made."""

    def __init__(self, hours: float) -> None:
        self._folder = user_cache_path("clew") / "npm"
        self._seconds = hours * 3600
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in self._folder.iterdir():
                if path.stat().st_mtime < time.time() - max(self._seconds, _KEPT_SECONDS):
                    path.unlink()

    async def get(self, key: tuple[str, ...], fetch: Callable[[], Awaitable[Any]]) -> Any:
        path, oldest = self._path(key), time.time() - self._seconds
        async with contextlib.AsyncExitStack() as stack:
            with contextlib.suppress(OSError):
                await stack.enter_async_context(AsyncFileLock(path.with_suffix(".lock"), run_in_executor=False))
            with contextlib.suppress(OSError, ValueError, TypeError):  # missing, or cut short by a kill
                fetched, value = json.loads(path.read_bytes())
                if oldest <= fetched <= time.time():
                    return value
            value = await fetch()
            self.put(key, value)
            return value

    def put(self, key: tuple[str, ...], value: Any) -> None:
        with contextlib.suppress(OSError):
            self._path(key).write_text(json.dumps([time.time(), value]))

    def _path(self, key: tuple[str, ...]) -> Path:
        # Another version may keep another shape.
        return self._folder / f"{hashlib.sha256(json.dumps([__version__, *key]).encode()).hexdigest()}.json"
