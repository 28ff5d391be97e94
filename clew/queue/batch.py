"""Work other than runs: a function from JSON data to JSON data, applied to many items by the workers.

An item is begun again if its worker is lost, so the function must be fit to run twice. The first record counts.
"""

import json
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clew.config.masking import mask
from clew.config.secrets import secrets_of
from clew.config.settings import Config
from clew.errors import StoreError
from clew.inputs import new_id
from clew.ledger.store import open_postgres
from clew.plain import jsonable
from clew.queue.claimed import ClaimedJob, HandedBack, Work
from clew.queue.polling import POLL_SECONDS, Patience
from clew.threads import call, wait_for
from clew.tools.errors import describe

if TYPE_CHECKING:
    from clew.ledger.store.postgres.session import Session

EVAL = "eval"
"""The kind of an evaluation's runs."""

# Only while the job is there, so that a batch that was withdrawn gets no late record.
_RECORD = "INSERT INTO records SELECT ?, ?, ? FROM procrastinate_jobs WHERE id = ? FOR KEY SHARE ON CONFLICT DO NOTHING"


@dataclass
class Done:
    index: int
    """The item's place in the batch."""
    record: Any = None
    error: str | None = None
    """What the function raised, or why the item was given up."""
    given_up: bool = False


def spread(
    place: str | None,
    kind: str,
    items: Sequence[Any] | Mapping[int, Any],
    name: str | None = None,
    is_lasting: Callable[[Done], bool] = lambda done: done.error is None,
) -> Generator[Done, None, None]:
    """Queue the items, and yield each as it is done. To close the iterator withdraws the rest.

    Args:
        items: All of the batch, or some by their places in it.
        name: One word for the batch. A process that was killed withdrew nothing, and the next with its name takes over.
        is_lasting: Which of the outcomes that such a process left still count. The other items are queued afresh.
    """
    batch = _Batch(open_postgres(place).shared, kind, name or new_id())
    missing = dict(items if isinstance(items, Mapping) else enumerate(items))
    try:
        batch.drop_jobs()
        for done in filter(is_lasting, batch.done(missing)):
            del missing[done.index]
            yield done
        batch.drop_records()
        batch.put(missing)
        patience = Patience()
        while missing:
            found = []
            with patience:
                found = batch.done(missing)
            for done in sorted(found, key=is_lasting, reverse=True):  # the caller may stop at a failure
                del missing[done.index]
                yield done
            time.sleep(0 if found else POLL_SECONDS)
    finally:
        with suppress(StoreError):
            batch.drop_jobs()
            batch.drop_records()


class _Batch:
    """One batch's jobs and records."""

    def __init__(self, session: "Session", kind: str, name: str) -> None:
        from clew.queue.jobs import Jobs  # only now is the extra known to be installed

        self._session, self._jobs, self._kind, self._name = session, Jobs(session), kind, name
        self._prefix = f"{kind} {name} "  # no run id has a space

    def put(self, items: Mapping[int, Any]) -> None:
        self._jobs.put(self._kind, {f"{self._prefix}{index}": item for index, item in items.items()})

    def done(self, among: Iterable[int]) -> list[Done]:
        query = "SELECT item, body FROM records WHERE batch = ? AND item = ANY(?) ORDER BY item"
        return [Done(index, **json.loads(body)) for index, body in self._session.run(query, self._name, [*among])]

    def drop_jobs(self) -> None:
        query = "SELECT queueing_lock FROM procrastinate_jobs WHERE starts_with(queueing_lock, ?)"
        self._jobs.drop([key for (key,) in self._session.run(query, self._prefix)])

    def drop_records(self) -> None:
        self._session.run("DELETE FROM records WHERE batch = ?", self._name)


def work_of(config: Config, function: Callable[[Any], Any]) -> Work:
    """A worker's side of a batch. The function may block or be async, and must distrust its item."""
    session = open_postgres(config.store).shared

    def outcome_of(claimed: ClaimedJob) -> dict[str, Any]:
        if claimed.job.given_up:
            return {"error": claimed.job.given_up, "given_up": True}
        try:
            return {"record": jsonable(wait_for(claimed.attend(call(function, claimed.job.data))))}
        except (HandedBack, StoreError):
            raise
        except Exception as error:
            return {"error": describe(error)}

    def work(claimed: ClaimedJob) -> str:
        outcome, (_, batch, index) = mask(outcome_of(claimed), secrets_of(config)), claimed.job.key.rsplit(" ", 2)
        session.run(_RECORD, batch, int(index), json.dumps(outcome), claimed.job.id)
        return str(outcome.get("error", "done"))

    return work
