"""The folders that generators write. They stay in the user's cache, so an interrupted run finds its files again."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from clew.errors import ConfigError
from clew.tools.docs.index import Index

_KEPT_SECONDS = 24 * 3600


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder for a generator. It is removed afterwards, unless `keep` has renamed it."""
    home = user_cache_path("clew") / "suites"
    try:
        home.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix="new-", dir=home, ignore_cleanup_errors=True)
    except OSError as error:
        raise ConfigError(f"Cannot write a suite's files to {home}: {error.strerror}.") from None
    with folder:
        yield Path(folder.name)


def keep(new: Path, name: str) -> Path:
    """Rename a scratch folder to `name`, and delete stale folders. An existing one wins, as runs may be reading it."""
    folder = new.with_name(name)
    with FileLock(new.with_name(".lock")):
        if not folder.exists():
            new.rename(folder)
        os.utime(folder)
        for other in list(folder.parent.glob("*-*")):
            with contextlib.suppress(OSError):  # another case's scratch folder may go at any moment
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    _discard(other)
    return folder


def _discard(folder: Path) -> None:
    for inside, _, _ in os.walk(folder.resolve()):
        Index(Path(inside), lambda message: None).discard()
    shutil.rmtree(folder)
