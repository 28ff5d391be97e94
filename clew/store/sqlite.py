"""Runs and their ledgers in one SQLite file, which many processes can share."""

import hashlib
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import filelock
import platformdirs
from pydantic import ValidationError

from clew.errors import ConfigError, RunError, StoreError
from clew.ledger import entries as e
from clew.ledger.ledger import Ledger
from clew.result import RunSummary

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"clew")
_BUSY_SECONDS = 30
_SCHEMA = (
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY, created REAL NOT NULL, status TEXT NOT NULL DEFAULT 'running',
        task TEXT NOT NULL DEFAULT '', topology TEXT NOT NULL DEFAULT '', model TEXT NOT NULL DEFAULT '',
        tokens INTEGER NOT NULL DEFAULT 0, cost REAL)""",
    "CREATE TABLE entries (run TEXT NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, seq))",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class Store:
    def __init__(self, place: str | None) -> None:
        if place and "://" in place:
            raise ConfigError(f"store: {place.partition(':')[0]} is not supported. Give the path of a SQLite file.")
        self.path = Path(place).resolve() if place else platformdirs.user_data_path("clew") / "runs.db"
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
        """Hold the connection, and name the store in whatever goes wrong with it."""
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
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            with db:
                db.execute("BEGIN IMMEDIATE")
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():  # another process may have come first
                    for statement in _SCHEMA:
                        db.execute(statement)
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. Use another file as the store.")
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise StoreError(f"{self.path} has store format {found}, and this clew reads {FORMAT}. Upgrade clew.")
        with filelock.FileLock(self._lock_file("")):  # SQLite does not wait its turn to change the journal
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")

    def _lock_file(self, run_id: str) -> Path:
        folder = self.path.with_name(self.path.name + ".locks")
        folder.mkdir(exist_ok=True)
        return folder / hashlib.sha256(run_id.encode()).hexdigest()[:24]

    @contextmanager
    def own(self, run_id: str, patience: float = 0.3) -> Iterator[None]:
        """Be the run's one owner. The system frees the lock when its process dies."""
        with self.guarded():
            lock = filelock.FileLock(self._lock_file(run_id), thread_local=False)
            try:
                lock.acquire(timeout=patience)  # `clew runs` takes it for an instant, to see whether it is free
            except filelock.Timeout:
                raise RunError(f"Run {run_id} is being worked on elsewhere. Wait, or stop that process.") from None
        try:
            yield
        finally:
            lock.release()

    def create(self, run_id: str, inherited: list[e.AnyEntry]) -> Ledger:
        """A new run's ledger. It is stored, with what it inherits, along with its first entries."""
        with self.guarded():
            if self.connection.execute("SELECT 1 FROM runs WHERE id = ?", (run_id,)).fetchone():
                raise RunError(f"The run id {run_id} is taken. Resume that run, delete it, or choose another id.")
        unsaved = list(inherited)

        def save(entries: list[e.AnyEntry], texts: list[str]) -> None:
            self._save(run_id, unsaved + entries, [*map(e.dump, unsaved), *texts])
            unsaved.clear()

        return Ledger(run_id, inherited, save)

    def open(self, run_id: str) -> Ledger:
        with self.guarded():
            rows = self.connection.execute("SELECT body FROM entries WHERE run = ? ORDER BY seq", (run_id,)).fetchall()
        if not rows:
            raise RunError(f"There is no run {run_id} in {self.path}. `clew runs` lists them.")
        try:
            entries = [e.ENTRY.validate_json(body) for (body,) in rows]
            if entries[-1].seq != len(entries):
                raise LookupError("some are missing")
            return Ledger(run_id, entries, lambda new, texts: self._save(run_id, new, texts))
        except (ValidationError, LookupError) as error:
            raise StoreError(
                f"Run {run_id} in {self.path} has entries that are damaged, or that a newer clew wrote. "
                "Other runs are not affected."
            ) from error

    def _save(self, run_id: str, entries: list[e.AnyEntry], texts: list[str]) -> None:
        # A write must be on record before it happens, even if the power fails: only then is fsync worth its time.
        flush = any(isinstance(entry, e.Started) and entry.writes for entry in entries)
        db = self.connection
        with self.guarded():
            if flush:
                db.execute("PRAGMA synchronous = FULL")
            try:
                with db:
                    if entries[0].seq == 1:
                        db.execute("INSERT INTO runs (id, created) VALUES (?, ?)", (run_id, time.time()))
                    for entry, text in zip(entries, texts, strict=True):
                        db.execute("INSERT INTO entries VALUES (?, ?, ?)", (run_id, entry.seq, text))
                        if change := _summary_change(entry):
                            db.execute(f"UPDATE runs SET {change[0]} WHERE id = ?", (*change[1:], run_id))
            finally:
                if flush:
                    db.execute("PRAGMA synchronous = NORMAL")

    def find(self, name: str, strict: bool = False) -> str:
        """The id that `name` stands for: itself, its unique beginning, or `last`.

        Args:
            strict: An id that a person chose must be given whole, so that job-1 never acts on job-12.
        """
        with self.guarded():
            query = "SELECT id FROM runs WHERE substr(id, 1, length(?1)) = ?1 ORDER BY length(id) LIMIT 6"
            found = [row[0] for row in self.connection.execute(query, (name,))] if name else []
            found = [id for id in found if not strict or id == name or re.fullmatch(r"[0-9a-f]{8}", id)]
            if name == "last" and name not in found:
                found = [row[0] for row in self.connection.execute("SELECT id FROM runs ORDER BY rowid DESC LIMIT 1")]
        if len(found) > 1 and name not in found:
            raise RunError(f"{name} begins several run ids: {', '.join(found)}. Give more of it.")
        return found[0] if found else name

    def runs(self) -> list[RunSummary]:
        """Every run, newest first."""
        with self.guarded():
            cursor = self.connection.execute("SELECT * FROM runs ORDER BY rowid DESC")
            rows = [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
        for row in rows:
            row["created"] = datetime.fromtimestamp(row["created"], UTC)
            if row["status"] == "running" and not self.is_owned(row["id"]):
                row["status"] = "interrupted"
        return [RunSummary(**row) for row in rows]

    def is_owned(self, run_id: str) -> bool:
        try:
            with self.own(run_id, patience=0):
                return False
        except RunError:
            return True

    def delete(self, run_id: str) -> None:
        db = self.connection
        with self.own(run_id), self.guarded(), db:
            if not db.execute("DELETE FROM runs WHERE id = ?", (run_id,)).rowcount:
                raise RunError(f"There is no run {run_id} in {self.path}. `clew runs` lists them.")
            db.execute("DELETE FROM entries WHERE run = ?", (run_id,))
            tables = "SELECT name FROM sqlite_master WHERE name IN ('checkpoints', 'writes')"
            for (table,) in db.execute(tables).fetchall():
                db.execute(f"DELETE FROM {table} WHERE thread_id = ?", (run_id,))


def _summary_change(entry: e.AnyEntry) -> tuple[object, ...] | None:
    """How an entry changes its run's line in the list: an SQL assignment, and its values."""
    match entry:
        case e.Opened(settings=settings):
            model = settings.get("model", {}).get("name") or "(from code)"
            return "status = 'running', topology = ?, model = ?", settings.get("topology", "loop"), model
        case e.Task(lane=e.MAIN):
            return "task = ?, tokens = 0, cost = NULL", entry.text[:500]
        case e.Reply():
            tokens = entry.input_tokens + entry.output_tokens
            return "tokens = tokens + ?, cost = coalesce(coalesce(cost, 0) + ?, cost)", tokens, entry.cost
        case e.End(lane=e.MAIN):
            return "status = ?", entry.result.status
    return None
