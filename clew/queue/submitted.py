"""The task and settings that a submitted run may carry, and the entries that the queue adds to its ledger."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from clew.config import load
from clew.errors import ConfigError
from clew.evidence.index import Evidence
from clew.inputs import task_entry, valid_id
from clew.ledger.entries import MAIN, End, Opened, Task
from clew.ledger.ledger import Ledger
from clew.ledger.upgrade import FORMAT
from clew.nodes.open_writes import open_writes
from clew.plain import clean, jsonable
from clew.result import Result
from clew.version import __version__

ROUTES = ("topology", "planner.enabled", "critic.enabled", "workers.topology")
HARMLESS = (
    *ROUTES,
    "instructions",
    "limits",
    "memory",
    "model.temperature",
    "checks.mode",
    "checks.retries",
    "planner.max_steps",
    "planner.replans",
    "critic.rounds",
    "workers.max_parts",
    "workers.parallel",
    "workers.retries",
)
"""The settings that a run may carry. Any that names code, a file, a host or a key comes from the worker alone."""
_KEYS = ("task", "id", "settings")


@dataclass
class Submission:
    """A validated task that is ready to be queued."""

    run_id: str | None
    task: Task
    settings: load.Settings

    @classmethod
    def of(cls, given: object, common: Mapping[str, Any]) -> "Submission":
        """Validate a task, given as a text or as a record of `task` and optionally `id` and `settings`."""
        record = {"task": given} if isinstance(given, str) else given
        if not isinstance(record, Mapping) or not isinstance(record.get("task"), str):
            raise ConfigError('A task must be text, or a record such as {"task": "Count the orders."}.')
        if unknown := [key for key in record if key not in _KEYS]:
            raise ConfigError(f"A task has no {unknown[0]!r}. Its keys are: {', '.join(_KEYS)}.")
        run_id, settings = record.get("id"), record.get("settings") or {}
        if type(run_id) not in (str, int, type(None)) or not isinstance(settings, Mapping):
            raise ConfigError("A task's id must be text, and its settings a record.")
        chosen = None if run_id is None else str(run_id)
        return cls(valid_id(chosen), task_entry(record["task"]), allowed_in_queue(load.merge(common, settings)))


def allowed_in_queue(settings: Mapping[str, Any], also: Collection[str] = ()) -> load.Settings:
    """Validate settings that are to go through the queue, and return them. `also` names more keys to allow."""
    given, allowed = load.merge(jsonable(settings)), {*HARMLESS, *also}
    for key, value in load.flattened(given):
        if (key not in allowed and key.partition(".")[0] not in allowed) or str(value).endswith(".py"):
            raise ConfigError(
                f"{key} cannot be sent through the queue. Workers take models, tools and keys from their own config. "
                f"A run may carry: {', '.join(sorted(allowed))}."
            )
    return load.explicit(load.validate(given))


def queued_settings(ledger: Ledger) -> load.Settings | None:
    """Return the settings that a submitted run carries. Return None for other runs, forks and follow-ups too."""
    for opening in reversed(ledger.openings):
        if opening.queued is not None or opening.fork_of or opening.seq < ledger.main.began:
            return opening.queued
    return None


def queue_opening(ledger: Ledger, settings: load.Settings) -> Opened:
    """Return the `Opened` entry that marks a run as queued with these settings."""
    opening = ledger.openings[-1] if ledger.openings else Opened(version=__version__, settings={})
    return Opened(
        version=__version__,
        format=FORMAT,
        settings=load.merge(opening.settings, settings),
        from_code=opening.from_code,
        queued=load.merge(queued_settings(ledger) or {}, settings),
    )


def fail(ledger: Ledger, reason: str) -> Result:
    """End a run that no worker will finish as failed, and list its open writes. It can still be resumed."""
    calls = [record for record in ledger.calls.values() if record.turn > ledger.main.began]
    evidence = Evidence(ledger.main.task)
    evidence.update(calls)
    problems, reason = open_writes(calls, ledger, evidence, lambda record: None), clean(reason)
    answer = "\n- ".join((f"The run did not finish: {reason.rstrip('.')}.", *map(str, problems)))
    result = Result(
        run_id=ledger.run_id,
        status="failed",
        reason=reason,
        answer=answer,
        problems=problems,
        pending=ledger.pending,
        usage=ledger.usage.model_copy(),
    )
    ledger.append(MAIN, End(result=result))
    assert ledger.main.result
    return ledger.main.result
