"""What every store does the same way: the SQL over the tables `runs` and `entries`."""

import hashlib
import json
import re
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs
from pydantic import ValidationError

from clew.errors import RunError, StoreError
from clew.ledger import entries as e
from clew.ledger.ledger import Ledger, Save
from clew.ledger.upgrade import FORMAT
from clew.plain import clean
from clew.result import RunSummary

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

Statement = tuple[str, *tuple[object, ...]]
"""SQL, and a value for each of its question marks."""

Writer = Callable[[Sequence[Statement], bool], None]
"""A function that runs statements in one transaction, and flushes them to disk if its second argument is true."""

PATIENCE = 0.3
"""Seconds to wait for a run's lock, which others may hold for an instant."""


LASTING = (
    # The constraint settles the race between a message and the answer: whichever comes second is refused.
    """ALTER TABLE runs ADD COLUMN inbox TEXT NOT NULL DEFAULT ''
        CHECK (inbox = '' OR status NOT IN ('answered', 'flagged'))""",
    "ALTER TABLE runs ADD COLUMN due DOUBLE PRECISION",
    "CREATE TABLE notes (name TEXT, id TEXT, body TEXT NOT NULL, created DOUBLE PRECISION, PRIMARY KEY (name, id))",
)
"""The migration that adds messages, sleep and notes. It is the same in both kinds of store."""

# A follow-up stores only its own entries. They are numbered on from those of the run that it follows.
_ENTRIES = """WITH RECURSIVE chain (id, follows) AS (
    SELECT id, follows FROM runs WHERE id = ?
    UNION SELECT runs.id, runs.follows FROM runs JOIN chain ON runs.id = chain.follows)
    SELECT body FROM entries WHERE run IN (SELECT id FROM chain) ORDER BY seq"""
_HAND_DOWN = (
    "INSERT INTO entries SELECT runs.id, seq, body FROM runs JOIN entries ON run = follows WHERE follows = ?",
    "UPDATE runs SET follows = (SELECT follows FROM runs AS up WHERE up.id = runs.follows) WHERE follows = ?",
)
"""The statements that copy a run's entries to its follow-ups, before the run is deleted."""


class Store(ABC):
    """The base class of the databases that hold runs."""

    place: str
    """The store's path or URL, without any password."""
    is_local = False
    """Only this machine can reach it."""

    @abstractmethod
    def own(self, run_id: str, patience: float = PATIENCE) -> AbstractContextManager[None]:
        """Hold a run's lock, so that nobody else works on it. The lock is freed when its process dies."""

    @abstractmethod
    def checkpoints(self) -> "BaseCheckpointSaver[Any]":
        """Return a LangGraph checkpoint saver that writes to this store."""

    @abstractmethod
    def _owned_among(self, run_ids: Iterable[str]) -> set[str]: ...

    @abstractmethod
    def select(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a query, and return its rows."""

    @abstractmethod
    def _writer(self, run_id: str) -> Writer: ...

    @abstractmethod
    def _other_tables(self) -> dict[str, str]:
        """Return the libraries' tables that exist by now, each with its column of run ids."""

    def changes_of(self, run_id: str) -> Path:
        """Return the folder for a run's changes to files: beside a SQLite store, or else in the user's data folder."""
        above = Path(f"{self.place}.changes") if self.is_local else platformdirs.user_data_path("clew") / "changes"
        return above / hashlib.sha256(f"{self.place * (not self.is_local)} {run_id}".encode()).hexdigest()[:24]

    def queued(self) -> set[str]:
        """Return the ids of the runs in the queue that no worker has finished yet."""
        return set()

    def create(self, run_id: str, copied: list[e.AnyEntry], follows: Ledger | None = None) -> Ledger:
        """Return a new run's ledger, which is stored along with its first entries.

        Args:
            copied: The entries that it begins with.
            follows: The ledger of a finished run, which the new run takes over. Its entries are not stored again.
        """
        self.require_free(run_id)
        earlier = follows.run_id if follows else None
        row = "INSERT INTO runs (id, created, follows) VALUES (?, ?, ?)", run_id, time.time(), earlier
        save = self._saver(run_id, [row, *self._insertions(run_id, copied, map(e.dump, copied))])
        return follows.hand_over(run_id, save) if follows else Ledger(run_id, copied, save)

    def ends_as(self, ledger: Ledger) -> bool:
        """Whether the store has a ledger's last entry. Its run may have been deleted, and the id used again."""
        last, query = ledger.entries[-1], "SELECT body FROM entries WHERE run = ? AND seq = ?"
        return self.select(query, ledger.run_id, last.seq) == [(e.dump(last),)]

    def open(self, run_id: str) -> Ledger:
        """Load a run's ledger. Entries that are appended to it are stored."""
        rows = self.select(_ENTRIES, clean(run_id))
        if not rows:
            raise self._unknown(run_id)
        try:
            entries = [e.ENTRY.validate_json(body) for (body,) in rows]
            if entries[-1].seq != len(entries):
                raise LookupError("some are missing")
            if any(isinstance(entry, e.Opened) and entry.format > FORMAT for entry in entries):
                raise LookupError("their format is unknown")
            return Ledger(run_id, entries, self._saver(run_id, []))
        except (ValidationError, LookupError) as error:
            raise StoreError(
                f"Run {run_id} in {self.place} has entries that are damaged, or that a newer clew wrote. "
                "Other runs are not affected."
            ) from error

    def _saver(self, run_id: str, unsaved: list[Statement]) -> Save:
        """Return the function that stores a run's entries. `unsaved` is run along with the first of them."""
        write = self._writer(run_id)

        def save(entries: list[e.AnyEntry], texts: list[str]) -> None:
            write([*unsaved, *self._insertions(run_id, entries, texts)], any(map(self._needs_flush, entries)))
            unsaved.clear()

        return save

    def _insertions(self, run_id: str, entries: list[e.AnyEntry], texts: Iterable[str]) -> Iterator[Statement]:
        for entry, text in zip(entries, texts, strict=True):
            yield "INSERT INTO entries VALUES (?, ?, ?)", run_id, entry.seq, text
            for change in self._summary_changes(entry):
                yield f"UPDATE runs SET {change[0]} WHERE id = ?", *change[1:], run_id

    def _needs_flush(self, entry: e.AnyEntry) -> bool:
        """Whether an entry is worth an fsync. A call's start must survive a power cut if the call may have effects."""
        return isinstance(entry, e.Started) and not entry.reads

    def _summary_changes(self, entry: e.AnyEntry) -> Iterator[Statement]:
        """Yield the SQL assignments with which an entry changes its run's row in `runs`."""
        match entry:
            case e.Opened(settings=settings):
                model = settings.get("model", {}).get("name") or ("(from code)" if entry.queued is None else "")
                topology = Path(settings.get("topology", "loop")).name
                yield "status = 'running', due = NULL, topology = ?, model = ?", topology, model
            case e.Task(lane=e.MAIN):
                yield "task = ?, tokens = 0, cost = NULL", entry.text[:500]
            case e.Reply():
                tokens = entry.input_tokens + entry.output_tokens
                yield "tokens = tokens + ?, cost = coalesce(coalesce(cost, 0) + ?, cost)", tokens, entry.cost
            case e.End(lane=e.MAIN):
                yield "status = ?, due = ?", entry.result.status, entry.result.due and entry.result.due.timestamp()
            case e.Steered():
                yield "inbox = substr(inbox, ?)", entry.taken + 1

    def send(self, run_id: str, text: str) -> None:
        """Leave a message for a run. Only its owner may append, so it waits in the run's row, and ends any sleep."""
        query = "UPDATE runs SET inbox = inbox || ?, due = CASE WHEN due IS NOT NULL THEN ? END WHERE id = ?"
        try:
            self.execute(query, json.dumps(text) + "\n", time.time(), run_id)
        except StoreError:
            if self.open(run_id).main.final:
                why = f"Run {run_id} has finished, and takes no message. Ask a follow-up with --continue."
                raise RunError(why) from None
            raise

    def unread(self, run_id: str) -> list[e.Steered]:
        """Return the messages that wait for a run, as entries. Appending one takes it out of the inbox."""
        rows = self.select("SELECT inbox FROM runs WHERE id = ?", run_id)
        lines = (line for (inbox,) in rows for line in inbox.splitlines(keepends=True))
        return [e.Steered(text=json.loads(line), taken=len(line)) for line in lines]

    def execute(self, query: str, *values: object) -> None:
        """Run one statement that belongs to no run's owner, and wait until it is on disk."""
        self._writer("")([(query, *values)], True)

    def find(self, name: str, strict: bool = False) -> str:
        """Return the run id that `name` stands for. It may be a whole id, the unique beginning of one, or `last`.

        Args:
            strict: An id that a person chose must be given whole, so that job-1 never acts on job-12.
        """
        if self.has(name := clean(name)):
            return name
        query = "SELECT id FROM runs WHERE substr(id, 1, ?) = ? ORDER BY length(id) LIMIT 6"
        found: list[str] = [id for (id,) in self.select(query, len(name), name)] if name else []
        found = [id for id in found if not strict or re.fullmatch(r"[0-9a-f]{8}", id)]
        if name == "last":
            found = [id for (id,) in self.select("SELECT id FROM runs ORDER BY rowid DESC LIMIT 1")]
        if len(found) > 1:
            raise RunError(f"{name} begins several run ids: {', '.join(found)}. Give more of it.")
        return found[0] if found else name

    def require(self, name: str, strict: bool = False) -> str:
        """Return the id that `find` gives, and raise RunError if there is no such run."""
        if not self.has(run_id := self.find(name, strict)):
            raise self._unknown(run_id)
        return run_id

    def runs(self) -> list[RunSummary]:
        """List every run, newest first."""
        columns = list(RunSummary.model_fields)
        rows = self.select(f"SELECT {', '.join(columns)} FROM runs ORDER BY rowid DESC")
        runs = [RunSummary(**dict(zip(columns, row, strict=True))) for row in rows]
        owned, queued = self._owned_among(run.id for run in runs if run.status == "running"), self.queued()
        for run in runs:
            if run.status == "running" and run.id not in owned:
                run.status = "queued" if run.id in queued else "interrupted"
        return runs

    def unanswered_follow_ups(self, run_id: str) -> list[str]:
        """Return the runs that follow a run up and have no answer, oldest first."""
        query = "SELECT id FROM runs WHERE follows = ? AND status NOT IN ('answered', 'flagged') ORDER BY rowid"
        return [id for (id,) in self.select(query, run_id)]

    def is_owned(self, run_id: str) -> bool:
        """Whether some process holds a run's lock."""
        return bool(self._owned_among([run_id]))

    def delete(self, run_id: str) -> None:
        """Delete a run with its checkpoints. Its follow-ups keep a copy of its entries."""
        if not self.has(run_id):
            raise self._unknown(run_id)
        with self.own(run_id):
            tables = {"entries": "run", "runs": "id", **self._other_tables()}
            deletions = [(f"DELETE FROM {table} WHERE {column} = ?", run_id) for table, column in tables.items()]
            self._writer(run_id)([*((query, run_id) for query in _HAND_DOWN), *deletions], False)
            shutil.rmtree(self.changes_of(run_id), ignore_errors=True)

    def has(self, run_id: str) -> bool:
        """Whether a run with exactly this id exists."""
        return bool(self.select("SELECT 1 FROM runs WHERE id = ?", clean(run_id)))

    def require_free(self, run_id: str) -> None:
        """Raise RunError if a run id is taken."""
        if self.has(run_id):
            raise RunError(f"The run id {run_id} is taken. Resume that run, `clew delete` it, or choose another id.")

    def _unknown(self, run_id: str) -> RunError:
        return RunError(f"There is no run {run_id} in {self.place}. `clew runs` lists them.")


def owned_elsewhere(run_id: str) -> RunError:
    """Return the error for a run whose lock someone else holds."""
    return RunError(f"Run {run_id} is being worked on elsewhere. Wait, or stop that process.")
