"""Runs and their ledgers in one SQLite file, which many processes can share."""

import hashlib
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock
import platformdirs

from clew.errors import RunError, StoreError
from clew.ledger.store.base import LASTING, PATIENCE, Statement, Store, Writer, owned_elsewhere

if TYPE_CHECKING:
    from clew.ledger.store.checkpoints import Checkpoints

_APPLICATION_ID = int.from_bytes(b"clew")
_BUSY_SECONDS = 30
_MIGRATIONS = (
    (
        """CREATE TABLE runs (
        id TEXT PRIMARY KEY, created REAL NOT NULL, status TEXT NOT NULL DEFAULT 'running',
        task TEXT NOT NULL DEFAULT '', topology TEXT NOT NULL DEFAULT '', model TEXT NOT NULL DEFAULT '',
        tokens INTEGER NOT NULL DEFAULT 0, cost REAL)""",
        "CREATE TABLE entries (run TEXT NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, seq))",
        f"PRAGMA application_id = {_APPLICATION_ID}",
    ),
    ("ALTER TABLE runs ADD COLUMN follows TEXT REFERENCES runs (id)", "CREATE INDEX runs_follows ON runs (follows)"),
    LASTING,
)
"""The statements that lead from each format of the file to the next. Add to them, and change none."""
FORMAT = len(_MIGRATIONS)


class SqliteStore(Store):
    """A store in a SQLite file. A run's lock is a file in a folder beside it."""

    is_local = True

    def __init__(self, place: str | None) -> None:
        self.path = Path(place).resolve() if place else platformdirs.user_data_path("clew") / "runs.db"
        self.place = str(self.path)
        self.lock = threading.RLock()
        with self.guarded():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
            self.connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, check_same_thread=False)
            weakref.finalize(self, self.connection.close).atexit = False
            self._prepare()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Lock the connection, and turn any error on it into a StoreError that names the store."""
        with self.lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
                fix = "Restore it from a copy, or use another file." if damaged else "Check its disk and permissions."
                raise StoreError(f"The store {self.path} cannot be used: {error}. {fix}") from error

    def _prepare(self) -> None:
        db = self.connection
        if self._stored_format() < FORMAT:
            with db:
                db.execute("BEGIN IMMEDIATE")
                for statements in _MIGRATIONS[self._stored_format() :]:  # another process may have come first
                    for statement in statements:
                        db.execute(statement)
                db.execute(f"PRAGMA user_version = {FORMAT}")
        with filelock.FileLock(self._lock_file("")):  # SQLite does not wait its turn to change the journal
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync does not reach the disk
        db.execute("PRAGMA foreign_keys = ON")

    def _stored_format(self) -> int:
        """Return the file's format, which is 0 for an empty file."""
        query = "SELECT (SELECT count(*) FROM sqlite_master), * FROM pragma_application_id, pragma_user_version"
        tables, application, found = self.connection.execute(query).fetchone()
        if tables and application != _APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. Use another file as the store.")
        if found > FORMAT:
            raise StoreError(f"{self.path} has store format {found}, and this clew reads {FORMAT}. Upgrade clew.")
        return int(found) if tables else 0

    def _lock_file(self, run_id: str) -> Path:
        folder = self.path.with_name(self.path.name + ".locks")
        folder.mkdir(exist_ok=True)
        return folder / hashlib.sha256(run_id.encode()).hexdigest()[:24]

    @contextmanager
    def own(self, run_id: str, patience: float = PATIENCE) -> Iterator[None]:
        with self.guarded():
            lock = filelock.FileLock(self._lock_file(run_id), thread_local=False)
            try:
                lock.acquire(timeout=patience)  # `clew runs` takes it for an instant, to see whether it is free
            except filelock.Timeout:
                raise owned_elsewhere(run_id) from None
        try:
            yield
        finally:
            # Delete the file before releasing it: whoever has opened it meanwhile sees that, and makes a new one.
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    def checkpoints(self) -> "Checkpoints":
        from clew.ledger.store.checkpoints import Checkpoints

        return Checkpoints(self.connection, self.guarded)

    def _owned_among(self, run_ids: Iterable[str]) -> set[str]:
        owned = set()
        for run_id in run_ids:
            try:
                with self.own(run_id, patience=0):
                    pass
            except RunError:
                owned.add(run_id)
        return owned

    def select(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self.guarded():
            return self.connection.execute(query, values).fetchall()

    def _writer(self, run_id: str) -> Writer:
        return self._write

    def _write(self, statements: Sequence[Statement], flush: bool) -> None:
        db = self.connection
        with self.guarded():
            if flush:
                db.execute("PRAGMA synchronous = FULL")
            try:
                with db:
                    for query, *values in statements:
                        db.execute(query, values)
            finally:
                if flush:
                    db.execute("PRAGMA synchronous = NORMAL")

    def _other_tables(self) -> dict[str, str]:
        found = self.select("SELECT name FROM sqlite_master WHERE name IN ('checkpoints', 'writes')")
        return {table: "thread_id" for (table,) in found}
