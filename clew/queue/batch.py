"""Jobs other than runs: the workers apply a function from JSON data to JSON data to each item of a batch.

An item is started again if its worker is lost, so the function must be safe to run twice. The first result counts.
"""

import json
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from clew.config.masking import mask
from clew.config.secrets import secrets_of
from clew.config.settings import Config
from clew.errors import StoreError
from clew.ledger.store import open_postgres
from clew.plain import jsonable
from clew.queue.claimed import ClaimedJob, HandedBack, Handler
from clew.queue.client import POLL_SECONDS, OutageTolerance
from clew.threads import call, wait_for
from clew.tools.errors import describe

EVAL = "eval"
"""The kind of job that is one run of an evaluation."""

# A result is only inserted while its job exists, so that a withdrawn batch gets no late one.
_RECORD = "INSERT INTO records SELECT ?, ?, ? FROM procrastinate_jobs WHERE id = ? FOR KEY SHARE ON CONFLICT DO NOTHING"
_FINISHED = "SELECT item, body FROM records WHERE batch = ? AND item = ANY(?) ORDER BY item"
_DROP_RECORDS = "DELETE FROM records WHERE batch = ?"


@dataclass
class ItemResult:
    """What the function returned for one item of a batch, or why it failed."""

    index: int
    """The item's index in the batch."""
    record: Any = None
    error: str | None = None
    """What the function raised, or why the item was given up."""
    given_up: bool = False


def map_on_workers(
    place: str | None,
    kind: str,
    items: Mapping[int, Any],
    batch: str,
    is_reusable: Callable[[ItemResult], bool] = lambda done: done.error is None,
) -> Generator[ItemResult, None, None]:
    """Queue the items, and yield each one's result when it is ready. Closing the iterator withdraws the rest.

    Args:
        items: The items to do, by their indexes in the batch.
        batch: The batch's name, without spaces. A later call with this name takes over what a killed process left.
        is_reusable: Says which of the results that such a process left still count. Other items are queued again.
    """
    session = open_postgres(place).shared
    from clew.queue.jobs import Jobs  # imported late, since it needs the postgres extra

    jobs, prefix = Jobs(session), f"{kind} {batch} "  # no run id has a space
    missing = dict(items)

    def finished() -> list[ItemResult]:
        return [ItemResult(index, **json.loads(body)) for index, body in session.run(_FINISHED, batch, [*missing])]

    try:
        jobs.drop_by_prefix(prefix)
        for done in filter(is_reusable, finished()):
            del missing[done.index]
            yield done
        session.run(_DROP_RECORDS, batch)
        jobs.put(kind, {f"{prefix}{index}": item for index, item in missing.items()})
        tolerance = OutageTolerance()
        while missing:
            found = []
            with tolerance:
                found = finished()
            for done in sorted(found, key=is_reusable, reverse=True):  # the caller may stop at a failure
                del missing[done.index]
                yield done
            time.sleep(0 if found else POLL_SECONDS)
    finally:
        with suppress(StoreError):
            jobs.drop_by_prefix(prefix)
            session.run(_DROP_RECORDS, batch)


def handler_for(config: Config, function: Callable[[Any], Any]) -> Handler:
    """Return a handler that applies `function` to an item. It may block or be async, and must validate the item."""
    session = open_postgres(config.store).shared

    def outcome_of(claimed: ClaimedJob) -> dict[str, Any]:
        if claimed.job.given_up:
            return {"error": claimed.job.given_up, "given_up": True}
        try:
            return {"record": jsonable(wait_for(claimed.supervise(call(function, claimed.job.data))))}
        except (HandedBack, StoreError):
            raise
        except Exception as error:
            return {"error": describe(error)}

    def work(claimed: ClaimedJob) -> str:
        outcome, (_, batch, index) = mask(outcome_of(claimed), secrets_of(config)), claimed.job.key.rsplit(" ", 2)
        session.run(_RECORD, batch, int(index), json.dumps(outcome), claimed.job.id)
        return str(outcome.get("error", "done"))

    return work
