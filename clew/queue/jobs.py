"""The jobs, which are stored in Procrastinate's tables and handled through its job manager.

A job is never tried twice. To try again is to replace it with a new one, so a worker that was taken for dead holds
the id of a job that is gone, and cannot finish or fail the work of its successor.
"""

import json
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import procrastinate
from procrastinate.jobs import Job as StoredJob
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from clew.ledger.store.postgres.schema import migrate
from clew.ledger.store.postgres.session import Session

T = TypeVar("T")

TRIES = 3
"""How many workers a job may lose before it is given up."""

_MIGRATIONS = (
    """CREATE UNIQUE INDEX one_job_a_key ON procrastinate_jobs (queueing_lock);
    CREATE TABLE records (batch text, item integer, body text NOT NULL, PRIMARY KEY (batch, item))""",
)


@dataclass(frozen=True)
class Job:
    """One unit of work in the queue."""

    kind: str
    """The type of the job. A worker takes only the kinds for which it has a handler."""
    key: str
    """What the job is for, such as a run's id. A key has one job at most."""
    data: Any = None
    losses: int = 0
    """How many workers died or froze while running it."""
    id: int = 0

    @property
    def given_up(self) -> str | None:
        """The reason why the job is not to be tried again, or None if it may be."""
        why = f"given up after {self.losses} workers died or froze while at work on it"
        return why if self.losses >= TRIES else None


class Jobs:
    """The operations on the tables of jobs and workers. Creating it brings their schema up to date."""

    def __init__(self, session: Session) -> None:
        self.session, self._manager = session, JobManager(_Connector(session))
        files = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
        migrate(session, "procrastinate", [file.read_text("utf-8") for file in files], SchemaManager.get_schema())
        migrate(session, "queue", _MIGRATIONS)

    def put(self, kind: str, data_by_key: Mapping[str, Any]) -> None:
        """Queue one job of this kind for each key."""
        self._manager.batch_defer_jobs([_to_procrastinate(Job(kind, key, data)) for key, data in data_by_key.items()])

    def has(self, key: str) -> bool:
        """Return whether a job with this key is queued or running."""
        return bool(self.session.run("SELECT 1 FROM procrastinate_jobs WHERE queueing_lock = ?", key))

    def exists(self, job: Job) -> bool:
        """Return whether this very job is still there, and was neither withdrawn nor replaced."""
        return bool(self.session.run("SELECT 1 FROM procrastinate_jobs WHERE id = ?", job.id))

    def drop(self, keys: list[str]) -> None:
        """Delete the jobs with these keys, even if a worker is running them."""
        having = "FROM procrastinate_jobs WHERE queueing_lock = ANY(?)"
        while self.session.run(f"SELECT 1 {having} LIMIT 1", keys):  # a worker may be replacing one just now
            self.session.run(f"DELETE {having}", keys)

    def drop_by_prefix(self, prefix: str) -> None:
        """Delete every job whose key starts with `prefix`."""
        query = "SELECT queueing_lock FROM procrastinate_jobs WHERE starts_with(queueing_lock, ?)"
        self.drop([key for (key,) in self.session.run(query, prefix)])

    def heartbeat(self, worker: int | None) -> int:
        """Record that a worker is alive, and return its id. A new worker, or one taken for dead, gets a new id."""
        if worker is None or not self.session.run("SELECT 1 FROM procrastinate_workers WHERE id = ?", worker):
            return _run_sync(self._manager.register_worker())
        _run_sync(self._manager.update_heartbeat(worker))
        return worker

    def unregister(self, worker: int) -> None:
        """Remove a worker from the list of live workers."""
        _run_sync(self._manager.unregister_worker(worker))

    def fetch(self, worker: int, kinds: list[str]) -> Job | None:
        """Claim the next job of one of these kinds for a worker, if there is one."""
        job = _run_sync(self._manager.fetch_job(kinds, worker))
        return _from_procrastinate(job) if job else None

    def held_by(self, worker: int) -> list[Job]:
        """Return the jobs that the database has assigned to a worker."""
        return [_from_procrastinate(job) for job in self._manager.list_jobs(status="doing", worker_id=worker)]

    def stalled(self, dead_after: float) -> list[Job]:
        """Remove the workers that were silent for `dead_after` seconds, and return the jobs left without a worker."""
        _run_sync(self._manager.prune_stalled_workers(dead_after))
        stalled = _run_sync(self._manager.get_stalled_jobs(seconds_since_heartbeat=dead_after))
        return [_from_procrastinate(job) for job in stalled]

    def finish(self, job: Job) -> bool:
        """Delete the job and return True, or return False if another process has deleted it or is about to."""
        claim = "SELECT id FROM procrastinate_jobs WHERE id = ? FOR UPDATE SKIP LOCKED"
        return bool(self.session.run(f"DELETE FROM procrastinate_jobs WHERE id = ({claim}) RETURNING id", job.id))

    def requeue(self, job: Job, delay: float = 0) -> bool:
        """Replace the job with a new one at the head of the queue. Return False if it was already gone."""
        with self.session.transaction():
            if is_there := self.finish(job):
                [(due,)] = self.session.run("SELECT now() + make_interval(secs => ?)", delay)
                self._manager.defer_job(_to_procrastinate(job, due))
        return is_there


def _to_procrastinate(job: Job, due: datetime | None = None) -> StoredJob:
    return StoredJob(
        queue=job.kind,
        task_name=job.kind,
        queueing_lock=job.key,
        # A job that kills its worker also kills the jobs beside it. Last tries run one at a time, to spare those.
        # Each kind has its own lock, or a kind that no worker serves would hold up the others.
        lock=f"last try: {job.kind}" if job.losses == TRIES - 1 else None,
        task_kwargs={"data": json.dumps(job.data), "losses": job.losses},  # as text, since jsonb refuses a NUL
        priority=1 if due else 0,
        scheduled_at=due,
    )


def _from_procrastinate(job: StoredJob) -> Job:
    arguments: dict[str, Any] = job.task_kwargs
    return Job(job.queue, job.queueing_lock or "", json.loads(arguments["data"]), arguments["losses"], job.id or 0)


class _Connector(procrastinate.SyncPsycopgConnector):
    """Runs Procrastinate's queries on the store's session, so that a job and its run are saved in one transaction."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def execute_query_all(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        with self._session.guarded() as connection:
            try:
                return self.execute_query_all_with_connection(connection, query, **arguments)
            except procrastinate.exceptions.ConnectorException as error:
                raise error.__cause__ or error from None  # the session translates psycopg's own error

    async def execute_query_all_async(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return self.execute_query_all(query, **arguments)

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_all(query, **arguments)[0]

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        self.execute_query_all(query, **arguments)


def _run_sync(call: Coroutine[Any, Any, T]) -> T:
    """Return the result of one of the manager's async methods. Over a blocking connector, they never suspend."""
    try:
        call.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("the job manager suspended")
