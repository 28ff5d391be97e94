"""Reading what earlier releases stored. An upgrade happens in memory, and no stored row is ever rewritten.

Format 1 has settings that are now retired, replies that stand for an earlier draft, and no record of which calls were
declared reads.
"""

from collections.abc import Mapping
from typing import Any

from clew.ledger.entries import AnyEntry, Opened, Started, Turn
from clew.ledger.lane import Lane

FORMAT = 2
"""The format of the entries that this release writes. Each `Opened` gives that of the entries after it."""

_RETIRED_NAMES = {"aids": {"retrieval"}, "checks": {"coverage", "flags", "rankings"}}


def upgraded(entry: AnyEntry, stored_format: int, lane: Lane) -> AnyEntry:
    """Return the next entry of a lane as this release would have written it."""
    if stored_format == FORMAT:
        return entry
    match entry:
        case Opened():
            tables = {name: getattr(entry, name) for name in ("settings", "agent_settings", "queued")}
            return entry.model_copy(update={name: upgraded_settings(each) for name, each in tables.items() if each})
        case Started(volatile=True, writes=False):
            return entry.model_copy(update={"reads": True})
        case Turn(calls=[]) if lane.last_turn and (rejection := lane.last_turn.rejection):
            # A reply such as "6,914 = mine" accounted for a figure, and stood for the draft before it.
            figure, equals, _ = entry.text.strip("`-* \n").partition("=")
            if equals and figure.strip() in rejection.unaccounted:
                return entry.model_copy(update={"text": lane.last_turn.entry.text})
    return entry


def upgraded_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored settings of a run or a batch, with each retired value dropped or replaced."""
    current = _with_models_upgraded(settings)
    for table, retired in _RETIRED_NAMES.items():
        if off := current.get(table, {}).get("off"):
            current[table] = current[table] | {"off": [name for name in off if name not in retired]}
    for role in current.keys() & {"planner", "critic", "workers"}:
        current[role] = _with_models_upgraded(current[role])
    return current


def _with_models_upgraded(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _model(value) if key == "model" else value for key, value in table.items()}


def _model(model: Any) -> Any:
    if not isinstance(model, dict):
        return model
    calling = {"calling": "constrained"} if model.get("calling") == "guided" else {}
    fallbacks = {"fallbacks": [_model(each) for each in model["fallbacks"]]} if "fallbacks" in model else {}
    return model | calling | fallbacks
