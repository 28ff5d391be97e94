"""What a run reports while it goes on. Later releases may add kinds of event, and fields."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from clew.ledger import entries
from clew.ledger.lane import STEERED
from clew.ledger.ledger import Ledger
from clew.result import Problem, Result, Usage

__all__ = [
    "CallFinished",
    "CallStarted",
    "Checked",
    "Event",
    "Finished",
    "ItemFinished",
    "ModelReplied",
    "Notice",
    "Started",
    "Steered",
    "Token",
]


class Event(BaseModel):
    """The base class of all events."""

    run_id: str
    worker: str | None = None
    usage: Usage
    """What the run has spent so far."""


class Started(Event):
    """The run began, or was resumed."""


class Notice(Event):
    """The run has a message for a person, which the model is not shown."""

    text: str


class Steered(Event):
    """A person's message has reached the run."""

    text: str


class Token(Event):
    """A piece of what the model is saying. It is an unchecked draft until the run is `Finished`."""

    text: str


class ModelReplied(Event):
    """A model call got its reply."""

    purpose: str
    text: str
    seconds: float


class CallStarted(Event):
    """A tool call began to run."""

    id: str
    tool: str
    arguments: dict[str, Any]


class CallFinished(Event):
    """A tool call ended, or was turned down without running. `status` says which."""

    id: str
    tool: str
    arguments: dict[str, Any]
    status: str
    value: Any
    error: str
    seconds: float


class ItemFinished(Event):
    """One item of the `for_each` with this id has ended."""

    id: str
    failed: bool
    done: int
    total: int


class Checked(Event):
    """The checks or the critic judged a draft."""

    by: str
    problems: list[Problem]
    sent_back: bool


class Finished(Event):
    """The run ended, stopped or began to wait for a person. This is the last event of a stream."""

    result: Result


def events_for(entry: entries.AnyEntry, ledger: Ledger) -> Iterator[Event]:
    """Yield the events that a new entry of the ledger gives rise to."""
    base: dict[str, Any] = {"run_id": ledger.run_id, "worker": entry.lane or None, "usage": ledger.usage.model_copy()}
    match entry:
        case entries.Opened():
            yield Started(**base)
        case entries.Notice():
            yield Notice(**base, text=entry.text)
        case entries.Steered():
            yield Steered(**base, text=entry.text)
        case entries.Reply():
            yield ModelReplied(**base, purpose=entry.purpose, text=entry.text, seconds=entry.seconds)
        case entries.Started() | entries.Outcome():
            call = base | ledger.calls[entry.call].call.model_dump(include={"id", "tool", "arguments"})
            if isinstance(entry, entries.Started):
                yield CallStarted(**call)
            else:
                call |= {"status": entry.status, "value": entry.value, "error": entry.error, "seconds": entry.seconds}
                yield CallFinished(**call)
        case entries.Verdict():
            yield Checked(**base, by=entry.by, problems=entry.problems, sent_back=entry.send_back)
        case entries.End(lane=entries.MAIN):
            yield Finished(**base, result=entry.result)

    lane = ledger.lanes[entry.lane]
    if isinstance(entry, entries.Outcome):
        job, failed = ledger.calls[entry.call].parent, entry.status not in ("ok", "repeat", "skipped")
    elif isinstance(entry, entries.End) and lane.is_item and not lane.shared_halt:
        job, failed = lane.parent, entry.result.status != "answered" and entry.result.reason != STEERED
    else:
        return
    if job and job.items:
        base |= {"worker": job.lane or None, "usage": ledger.usage.model_copy()}
        yield ItemFinished(**base, id=job.call.id, failed=failed, done=len(job.ended), total=len(job.items.values))
