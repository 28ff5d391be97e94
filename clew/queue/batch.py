"""Work other than runs: a function from JSON data to JSON data, applied to many items by the workers.

An item is begun again if its worker is lost, so the function must be fit to run twice. The first record counts.
"""

import json
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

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

EVAL = "eval"
"""The kind of an evaluation's runs."""

# Only while the job is there, so that a batch that was withdrawn gets no late record.
_RECORD = "INSERT INTO records SELECT ?, ?, ? FROM procrastinate_jobs WHERE id = ? FOR KEY SHARE ON CONFLICT DO NOTHING"
_FINISHED = "SELECT item, body FROM records WHERE batch = ? AND item = ANY(?) ORDER BY item"
_DROP_RECORDS = "DELETE FROM records WHERE batch = ?"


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
    session, batch = open_postgres(place).shared, name or new_id()
    from clew.queue.jobs import Jobs  # only now is the extra known to be installed

    jobs, prefix = Jobs(session), f"{kind} {batch} "  # no run id has a space
    missing = dict(items if isinstance(items, Mapping) else enumerate(items))

    def finished() -> list[Done]:
        return [Done(index, **json.loads(body)) for index, body in session.run(_FINISHED, batch, [*missing])]

    try:
        jobs.drop_by_prefix(prefix)
        for done in filter(is_lasting, finished()):
            del missing[done.index]
            yield done
        session.run(_DROP_RECORDS, batch)
        jobs.put(kind, {f"{prefix}{index}": item for index, item in missing.items()})
        patience = Patience()
        while missing:
            found = []
            with patience:
                found = finished()
            for done in sorted(found, key=is_lasting, reverse=True):  # the caller may stop at a failure
                del missing[done.index]
                yield done
            time.sleep(0 if found else POLL_SECONDS)
    finally:
        with suppress(StoreError):
            jobs.drop_by_prefix(prefix)
            session.run(_DROP_RECORDS, batch)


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
