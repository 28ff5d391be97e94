"""The jobs, in Procrastinate's tables and through its job manager.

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
from procrastinate import jobs as theirs
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from clew.ledger.store.postgres.schema import migrate
from clew.ledger.store.postgres.session import Session

T = TypeVar("T")

TRIES = 3
"""How many workers a job may lose before it is given up."""

_STEPS = (
    """CREATE UNIQUE INDEX one_job_a_key ON procrastinate_jobs (queueing_lock);
    CREATE TABLE records (batch text, item integer, body text NOT NULL, PRIMARY KEY (batch, item))""",
)


@dataclass(frozen=True)
class Job:
    kind: str
    """Which work it is. A worker takes only the kinds that it knows."""
    key: str
    """Whose it is, such as a run's id. A key has one job at most."""
    data: Any = None
    losses: int = 0
    """Workers that died or froze with it in hand."""
    id: int = 0

    @property
    def given_up(self) -> str | None:
        """Why it is not to be tried again."""
        return (
            f"given up after {self.losses} workers died or froze while at work on it" if self.losses >= TRIES else None
        )


class Jobs:
    def __init__(self, session: Session) -> None:
        self.session, self._manager = session, JobManager(_Connector(session))
        files = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
        migrate(session, "procrastinate", [file.read_text("utf-8") for file in files], SchemaManager.get_schema())
        migrate(session, "queue", _STEPS)

    def put(self, kind: str, data_by_key: Mapping[str, Any]) -> None:
        self._manager.batch_defer_jobs([_theirs(Job(kind, key, data)) for key, data in data_by_key.items()])

    def has(self, key: str) -> bool:
        return bool(self.session.run("SELECT 1 FROM procrastinate_jobs WHERE queueing_lock = ?", key))

    def stands(self, job: Job) -> bool:
        """Whether it has been neither withdrawn nor replaced."""
        return bool(self.session.run("SELECT 1 FROM procrastinate_jobs WHERE id = ?", job.id))

    def drop(self, keys: list[str]) -> None:
        """Take the keys' jobs out of the queue, and out of the hands of any worker."""
        having = "FROM procrastinate_jobs WHERE queueing_lock = ANY(?)"
        while self.session.run(f"SELECT 1 {having} LIMIT 1", keys):  # a worker may be replacing one just now
            self.session.run(f"DELETE {having}", keys)

    def drop_by_prefix(self, prefix: str) -> None:
        query = "SELECT queueing_lock FROM procrastinate_jobs WHERE starts_with(queueing_lock, ?)"
        self.drop([key for (key,) in self.session.run(query, prefix)])

    def check_in(self, worker: int | None) -> int:
        """Give a sign of life, and return the worker's id. A worker that was struck off gets a new one."""
        if worker is None or not self.session.run("SELECT 1 FROM procrastinate_workers WHERE id = ?", worker):
            return _now(self._manager.register_worker())
        _now(self._manager.update_heartbeat(worker))
        return worker

    def check_out(self, worker: int) -> None:
        _now(self._manager.unregister_worker(worker))

    def fetch(self, worker: int, kinds: list[str]) -> Job | None:
        job = _now(self._manager.fetch_job(kinds, worker))
        return _ours(job) if job else None

    def held_by(self, worker: int) -> list[Job]:
        return [_ours(job) for job in self._manager.list_jobs(status="doing", worker_id=worker)]

    def orphans(self, dead_after: float) -> list[Job]:
        """Strike off the workers that have been silent for so long, and return the jobs that no worker has."""
        _now(self._manager.prune_stalled_workers(dead_after))
        return [_ours(job) for job in _now(self._manager.get_stalled_jobs(seconds_since_heartbeat=dead_after))]

    def finish(self, job: Job) -> bool:
        """Remove the job, unless another process has or is about to."""
        claim = "SELECT 1 FROM procrastinate_jobs WHERE id = ? FOR UPDATE SKIP LOCKED"
        with self.session.transaction():
            if is_there := self.session.run(claim, job.id):
                _now(self._manager.finish_job_by_id_async(job.id, theirs.Status.SUCCEEDED, delete_job=True))
        return bool(is_there)

    def again(self, job: Job, delay: float = 0) -> bool:
        """Replace the job with one at the head of the queue."""
        with self.session.transaction():
            if is_there := self.finish(job):
                [(due,)] = self.session.run("SELECT now() + make_interval(secs => ?)", delay)
                self._manager.defer_job(_theirs(job, due))
        return is_there


def _theirs(job: Job, due: datetime | None = None) -> theirs.Job:
    return theirs.Job(
        queue=job.kind,
        task_name=job.kind,
        queueing_lock=job.key,
        # A job that kills its worker takes its neighbours along. Last tries take turns, so only it is given up.
        # Each kind has its own line, or one that no worker serves would hold up the others.
        lock=f"last try: {job.kind}" if job.losses == TRIES - 1 else None,
        task_kwargs={"data": json.dumps(job.data), "losses": job.losses},  # as text, since jsonb refuses a NUL
        priority=1 if due else 0,
        scheduled_at=due,
    )


def _ours(job: theirs.Job) -> Job:
    arguments: dict[str, Any] = job.task_kwargs
    return Job(job.queue, job.queueing_lock or "", json.loads(arguments["data"]), arguments["losses"], job.id or 0)


class _Connector(procrastinate.SyncPsycopgConnector):
    """Procrastinate on the store's own session, so that a job and its run are saved in one transaction."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def execute_query_all(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        with self._session.guarded() as connection:
            try:
                return self.execute_query_all_with_connection(connection, query, **arguments)
            except procrastinate.exceptions.ConnectorException as error:
                raise error.__cause__ or error from None  # the session puts psycopg's own error into words

    async def execute_query_all_async(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return self.execute_query_all(query, **arguments)

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_all(query, **arguments)[0]

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        self.execute_query_all(query, **arguments)


def _now(call: Coroutine[Any, Any, T]) -> T:
    """The result of one of the manager's async methods. Over a blocking connector, they never suspend."""
    try:
        call.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("the job manager suspended")
