"""The search index of one folder: a SQLite file in the user's cache, kept in sync with the files."""

import functools
import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
import time
import weakref
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from clew.errors import ToolError
from clew.tools.docs import formats, search
from clew.tools.docs.folder import File, scan
from clew.tools.docs.passages import GAP
from clew.tools.text import Unreadable
from clew.version import __version__

T = TypeVar("T")

_SAVE_SECONDS = 5


class Stored(NamedTuple):
    """A page as the index stores it."""

    title: str
    words: int
    text: str
    records: str
    """The records as JSON text, which is `null` for prose."""


class Index:
    """The search index of one folder. Every query first updates it for the files that have changed."""

    def __init__(self, root: Path, notify: Callable[[str], None]) -> None:
        self._root = root
        self._notify_once = functools.cache(notify)
        # The files, and the index's own time, when the two last agreed. Another process may change either.
        self._last_synced: tuple[dict[str, File], int] | None = None
        self._path = self._cache_folder() / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:24]}.db"

    def discard(self) -> None:
        """Delete the index's files from the cache."""
        for file in self._path.parent.glob(f"{self._path.stem}.*"):
            file.unlink()

    def sources(self) -> dict[str, str]:
        """Map each document's source to the reason why it is unreadable, or to an empty string."""
        return self._use(lambda db: dict(db.execute("SELECT source, problem FROM pages")))

    def page(self, source: str) -> Stored | None:
        """Return a readable page by its source, or None. Its reader's warnings are shown to the user once."""
        query = """SELECT notes, pages.title, words, body, records
            FROM pages JOIN wholes ON wholes.rowid = id WHERE source = ?"""
        row = self._use(lambda db: db.execute(query, [source]).fetchone())
        if not row:
            return None
        notes, title, words, body, records = row
        for note in json.loads(notes):
            self._notify_once(f"{source}: {note}.")
        return Stored(title, words, body.replace(GAP, ""), records)

    def search(self, query: str) -> list[dict[str, Any]]:
        """Return the best passages for a query, each with its source, title and part number."""
        expression = search.match_expression(query)
        return self._use(lambda db: search.best(db, expression)) if expression else []

    def _cache_folder(self) -> Path:
        home = user_cache_path("clew") / "docs"
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the documents' text
            tempfile.TemporaryFile(dir=home).close()
        except OSError as error:
            self._notify_once(f"Cannot write to {home}: {error.strerror}. The documents are indexed anew for each run.")
            home = Path(tempfile.mkdtemp(prefix="clew-"))
            weakref.finalize(self, shutil.rmtree, home, ignore_errors=True)
        return home

    def _use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # a cache can be cleared at any time
            # One thread or process at a time, so that nobody is using a damaged file when it is replaced.
            with FileLock(self._path.with_suffix(".lock")):
                try:
                    return self._refreshed(work)
                except sqlite3.DatabaseError:
                    self._path.unlink(missing_ok=True)
                    return self._refreshed(work)
        except (OSError, sqlite3.DatabaseError) as error:
            raise ToolError("index_failed", hint=f"Cannot keep the search index at {self._path}: {error}.") from error

    def _refreshed(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self._path)) as db:
            if db.execute("PRAGMA user_version").fetchone() != (_code_version(),):
                # Over an index from other code this fails, as the tables exist, and so it is replaced.
                db.executescript(f"BEGIN; {search.SCHEMA} PRAGMA user_version = {_code_version()}; COMMIT;")
                self._last_synced = None
            files = scan(self._root)
            if self._last_synced != (files, self._path.stat().st_mtime_ns):
                self._update(db, files)
                self._last_synced = files, self._path.stat().st_mtime_ns
            for source, problem in db.execute("SELECT source, problem FROM pages WHERE problem != ''").fetchall():
                self._notify_once(f"Cannot read {source}: {problem}.")
            return work(db)

    def _update(self, db: sqlite3.Connection, files: dict[str, File]) -> None:
        known = dict(db.execute("SELECT source, stamp FROM pages"))
        for source in known.keys() - files.keys():
            search.remove(db, source)
        changed = sorted(source for source, file in files.items() if known.get(source) != file.stamp)
        saved = time.monotonic()
        for source in changed:
            search.remove(db, source)
            _add(db, source, files[source])
            if time.monotonic() - saved > _SAVE_SECONDS:  # so that Ctrl-C loses little
                db.commit()
                saved = time.monotonic()
                self._notify_once(f"Indexing {len(changed)} new or changed files in {self._root}.")
        db.commit()


@functools.cache
def _code_version() -> int:
    """Return a checksum of the code that reads and splits the files, since the index holds that code's output."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return zlib.crc32(__version__.encode() + code) >> 1


def _add(db: sqlite3.Connection, source: str, file: File) -> None:
    try:
        if file.problem:
            raise Unreadable(file.problem)
        search.add(db, source, file.stamp, formats.read(Path(file.path)))
    except Unreadable as error:
        db.execute("INSERT INTO pages (source, stamp, problem) VALUES (?, ?, ?)", [source, file.stamp, str(error)])
