"""This module tells a new run of the effects that another run had, so that it does not repeat them unknowingly."""

from collections.abc import Iterable

from clew.config.texts import corrections
from clew.ledger.entries import AnyEntry, Inherited
from clew.ledger.lane import CallRecord
from clew.ledger.ledger import Ledger
from clew.ledger.parts import Effect
from clew.plain import shorten, to_text

_KEPT_CHARACTERS = 300


def inherited_by(ledger: Ledger, others: Iterable[Ledger]) -> list[AnyEntry]:
    """Return the entries that tell a ledger of the effects which other runs had after they diverged from it."""
    shared = len(ledger.entries)
    effects: dict[str, Effect] = {}
    endings: list[AnyEntry] = []
    for other in others:
        for record in (each for each in other.calls.values() if each.may_have_effects):
            own = ledger.calls.get(record.call.id) if record.turn <= shared else None
            if own is None:
                effect = _effect(record, other.run_id)
                effects[effect.call.id] = effect
            elif own.outcome is None:  # a fork has the very same call, still open
                endings += (entry.model_copy() for entry in (record.started, record.outcome) if entry)
    new = [effect for id, effect in effects.items() if id not in ledger.calls]
    return [*endings, *([Inherited(effects=new)] if new else [])]


def _effect(record: CallRecord, run_id: str) -> Effect:
    assert record.started
    id, outcome = record.call.id, record.outcome
    call = record.call.model_copy(update={"id": id if ":" in id else f"{run_id}:{id}"})
    effect = Effect(call=call, writes=record.started.writes, status="unconfirmed", text=corrections.NOT_KNOWN)
    if outcome and outcome.status in ("ok", "error"):
        effect.status, effect.text = outcome.status, shorten(outcome.error or to_text(outcome.value), _KEPT_CHARACTERS)
    return effect
