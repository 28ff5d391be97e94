"""The PostgreSQL store. A run's owner holds an advisory lock, and writes on the connection that holds it.

So ownership and the power to append end together: whoever loses that connection cannot record the start of a write,
and therefore does not make it.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import psycopg

from clew.errors import StoreError
from clew.ledger import entries as e
from clew.ledger.store.base import PATIENCE, Store, Writer, owned_elsewhere
from clew.ledger.store.postgres import schema
from clew.ledger.store.postgres.session import Session

if TYPE_CHECKING:
    from clew.ledger.store.postgres.checkpoints import Checkpoints

_LOCKS = """SELECT classid::bigint << 32 | objid::bigint AS key, pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND objsubid = 1
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
_EVICTION_SECONDS = 5
_JOBS = "procrastinate_jobs"
_RUN_COLUMNS = {
    **dict.fromkeys(("checkpoints", "checkpoint_blobs", "checkpoint_writes"), "thread_id"),
    _JOBS: "queueing_lock",
}


class PostgresStore(Store):
    """A store in a PostgreSQL database, with one shared connection and one more for each run that it owns."""

    def __init__(self, url: str) -> None:
        self._url, self.shared = url, Session(url)
        self.place = self.shared.place
        self._owned: dict[str, Session] = {}
        schema.migrate(self.shared, "store", schema.STORE)

    @contextmanager
    def own(
        self, run_id: str, patience: float = PATIENCE, may_evict: Callable[[], bool] = lambda: False
    ) -> Iterator[None]:
        """Hold a run's lock, on a connection of its own.

        Args:
            may_evict: Called when `patience` runs out, to ask whether to end the owner's connection.
        """
        with closing(Session(self._url, of_run=True)) as session:
            # Even if its connection is lost, an owner in this process is still working on the run.
            if self._owned.setdefault(run_id, session) is not session:
                raise owned_elsewhere(run_id)
            try:
                if not (_lock(session, run_id, patience) or (may_evict() and _take_by_force(session, run_id))):
                    raise owned_elsewhere(run_id)
                try:
                    yield
                finally:
                    with suppress(StoreError):  # closing frees it too, but not at once
                        session.run("SELECT pg_advisory_unlock_all()")
            finally:
                del self._owned[run_id]

    def queued(self) -> set[str]:
        if _JOBS not in schema.tables(self.shared):
            return set()
        return {key for (key,) in self.select(f"SELECT queueing_lock FROM {_JOBS}")}

    def send(self, run_id: str, text: str) -> None:
        super().send(run_id, text)
        if _JOBS in schema.tables(self.shared):  # a queued run may be asleep
            self.execute(f"UPDATE {_JOBS} SET scheduled_at = now() WHERE queueing_lock = ? AND status = 'todo'", run_id)

    def checkpoints(self) -> "Checkpoints":
        from clew.ledger.store.postgres.checkpoints import Checkpoints

        return Checkpoints(self.shared, self.session_of)

    def session_of(self, run_id: str) -> Session:
        """Return the session that holds a run's lock, or the shared one if this store does not own the run."""
        return self._owned.get(run_id, self.shared)

    def _owned_among(self, run_ids: Iterable[str]) -> set[str]:
        held = {key for key, _ in self.select(_LOCKS)}
        return {run_id for run_id in run_ids if _key(run_id) in held}

    def select(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        return self.shared.run(query, *values)

    def _writer(self, run_id: str) -> Writer:
        return self.session_of(run_id).write

    def _other_tables(self) -> dict[str, str]:
        return {table: _RUN_COLUMNS[table] for table in schema.tables(self.shared) & _RUN_COLUMNS.keys()}

    def _needs_flush(self, entry: e.AnyEntry) -> bool:
        """A job is added at a run's opening and removed at its end, so a crash must undo neither of those alone."""
        return super()._needs_flush(entry) or (isinstance(entry, e.Opened | e.End) and entry.lane == e.MAIN)


def _key(run_id: str) -> int:
    return int.from_bytes(hashlib.sha256(run_id.encode()).digest()[:8], signed=True)


def _lock(session: Session, run_id: str, patience: float) -> bool:
    """Try to take a run's lock. It waits in short spells, since a long silence is taken for a lost server."""
    spell = min(patience, 0.5)
    with session.guarded() as connection:
        for _ in range(round(patience / spell)):
            with suppress(psycopg.errors.LockNotAvailable):
                connection.execute(f"SET LOCAL lock_timeout = '{spell}s'; SELECT pg_advisory_lock({_key(run_id)})")
                return True
    return False


def _take_by_force(session: Session, run_id: str) -> bool:
    session.run(f"SELECT pg_terminate_backend(pid) FROM ({_LOCKS}) AS locks WHERE key = ?", _key(run_id))
    return _lock(session, run_id, _EVICTION_SECONDS)
