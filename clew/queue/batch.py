"""Work other than runs: a function from JSON data to JSON data, applied to many items by the workers.

An item is begun again if its worker is lost, so the function must be fit to run twice. The first record counts.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clew.config.secrets import mask, secrets_of
from clew.errors import StoreError
from clew.intake import new_id
from clew.plain import plain
from clew.queue.polling import POLL_SECONDS, Patience
from clew.queue.take import HandedBack, Take
from clew.store import open_postgres
from clew.threads import call, wait_for
from clew.tools.execute import describe

if TYPE_CHECKING:
    from clew.queue.worker import Worker


@dataclass
class Done:
    index: int
    """The item's place in the batch."""
    record: Any = None
    error: str | None = None
    """What the function raised, or that the item was given up."""


def spread(place: str | None, kind: str, items: Sequence[Any]) -> Iterator[Done]:
    """Queue the items, and yield each as it is done. To close the iterator withdraws the rest."""
    session, batch = open_postgres(place).shared, new_id()
    from clew.queue.jobs import Jobs  # only now is the extra known to be installed

    jobs, keys = Jobs(session), [f"{kind} {batch} {index}" for index in range(len(items))]  # no run id has a space
    jobs.put(kind, dict(zip(keys, items, strict=True)))
    missing, patience = set(range(len(items))), Patience()
    try:
        while missing:
            rows = []
            with patience:
                rows = session.run(
                    "SELECT item, body FROM records WHERE batch = ? AND item = ANY(?)", batch, [*missing]
                )
            for index, body in rows:
                missing.remove(index)
                yield Done(index, **json.loads(body))
            time.sleep(0 if rows else POLL_SECONDS)
    finally:
        with suppress(StoreError):
            jobs.drop(keys)
            session.run("DELETE FROM records WHERE batch = ?", batch)


def serve(worker: "Worker", kind: str, function: Callable[[Any], Any]) -> None:
    """Have the worker take items of this kind too. The function may block or be async, and must distrust its item."""
    config = worker._runner.config
    session = open_postgres(config.store).shared

    def outcome_of(take: Take) -> dict[str, Any]:
        if take.job.given_up:
            return {"error": take.job.given_up}
        try:
            return {"record": plain(wait_for(take.attend(call(function, take.job.data))))}
        except (HandedBack, StoreError):
            raise
        except Exception as error:
            return {"error": describe(error)}

    def work(take: Take) -> str:
        outcome, (_, batch, index) = mask(outcome_of(take), secrets_of(config)), take.job.key.rsplit(" ", 2)
        session.run(
            "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO NOTHING", batch, int(index), json.dumps(outcome)
        )
        return str(outcome.get("error", "done"))

    worker._works[kind] = work
