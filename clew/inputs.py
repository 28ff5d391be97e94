"""Validating what a person gives a run: its task, its id, and decisions on the calls that wait."""

import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from clew.config.masking import mask
from clew.config.secrets import secrets_of
from clew.config.settings import Config
from clew.errors import ConfigError, RunError
from clew.ledger import entries as e
from clew.ledger.ledger import Ledger
from clew.ledger.store import Store
from clew.plain import clean, jsonable, shorten

_RUN_ID = re.compile(r"\w[\w.:@/-]{0,199}")


def new_id(is_taken: Callable[[str], bool] = lambda _: False) -> str:
    """Draw a run id that is not taken. Ids are short enough to type, so among tens of thousands some collide."""
    while is_taken(drawn := secrets.token_hex(4)):
        pass
    return drawn


def valid_id(run_id: str | None) -> str | None:
    """Return the run id that a person chose, if any. Raise ConfigError if it is not allowed."""
    if run_id is not None and not _RUN_ID.fullmatch(run_id):
        raise ConfigError(f"{run_id!r} cannot be a run id. Use up to 200 letters, digits and the signs _ . : @ / -")
    return run_id


def task_entry(task: str, pictures: Iterable[e.Picture] = ()) -> e.Task:
    """Return the ledger entry for a task. Raise ConfigError if the task is empty."""
    if not isinstance(task, str) or not task.strip():
        raise ConfigError("The task is empty. Say in words what the agent is to do.")
    return e.Task(text=clean(task), pictures=[each.digest for each in pictures])


def send(store: Store, name: str, text: str, config: Config) -> str:
    """Leave a message, with its secrets masked, for the run that a name stands for. Return the run's id."""
    if not isinstance(text, str) or not text.strip():
        raise ConfigError("The message is empty.")
    store.send(run_id := store.require(name, strict=True), mask(clean(text), secrets_of(config)))
    return run_id


class Ruling(NamedTuple):
    """What a person says on resuming a run. `Agent.aresume` describes the fields."""

    approve: bool | None = None
    call: str | None = None
    note: str = ""
    reply: Any = None
    arguments: Mapping[str, Any] | None = None
    happened: bool = False

    def entries_for(self, ledger: Ledger) -> list[e.Decision]:
        """Turn an approval, a denial or a reply into an entry for each call that it applies to."""
        approve, call, note, reply, arguments, happened = self
        waiting = {pending.id: pending for pending in ledger.pending if pending.why != "time"}
        if happened:
            return self._confirmations(ledger)
        if arguments is not None and not (approve and isinstance(arguments, Mapping)):
            raise ConfigError("Arguments go with an approval, as one object that holds all of them.")
        if approve is None and reply is None:
            if call or note:
                raise ConfigError("A call or a note goes with an approval, a denial or a reply.")
            return []
        is_denial = approve is False and reply is None
        open_to_it = _deniable(ledger) if is_denial and (call or not _asked_last(ledger)) else waiting
        chosen = [id for id in open_to_it if call in (None, id)]
        if call is not None and not chosen:
            raise RunError(f"Call {call} is not waiting. The waiting calls are: {', '.join(waiting) or 'none'}.")
        if is_denial and not chosen:  # to go on would do the very work that the person means to stop
            raise RunError(f"Run {ledger.run_id} has no call to deny. To go on, resume it with no decision.")
        questions = [id for id in chosen if id in waiting and waiting[id].why == "question"]
        if reply is not None:
            if len(questions) != 1 or approve is not None:
                asking = ", ".join(questions) or "none"
                raise ConfigError(f"A reply goes alone, and to one question. These ask one: {asking}.")
            return _decisions(ledger, questions, approved=True, reply=jsonable(reply))
        # A question can be refused, but not approved.
        settled = [id for id in chosen if not (approve and id in questions)]
        if arguments is not None and [waiting[id].why for id in settled] != ["approval"]:
            editable = ", ".join(id for id, each in waiting.items() if each.why == "approval")
            raise ConfigError(f"Arguments go to one call that needs approval, of: {shorten(editable, 200) or 'none'}.")
        return _decisions(ledger, settled, approved=bool(approve), note=clean(note), arguments=jsonable(arguments))

    def _confirmations(self, ledger: Ledger) -> list[e.Decision]:
        if self.approve is not None or self.reply is not None or self.arguments is not None:
            raise ConfigError("To say that a write happened goes with no approval, denial, reply or arguments.")
        cut_short = (id for id, record in ledger.in_doubt.items() if not (record.outcome or record.held))
        doubted = [*cut_short, *(each.id for each in ledger.pending if each.why == "uncertain")]
        if not (chosen := [id for id in doubted if self.call in (None, id)]):
            raise RunError(f"No such write is in doubt. These are: {', '.join(doubted) or 'none'}.")
        return _decisions(ledger, chosen, approved=False, happened=True, note=clean(self.note))


def _decisions(ledger: Ledger, calls: list[str], **fields: Any) -> list[e.Decision]:
    return [e.Decision(lane=ledger.calls[id].lane, call=id, **fields) for id in calls]


def _asked_last(ledger: Ledger) -> bool:
    """Whether the run ended by asking about its waiting calls. A denial then answers that, and withdraws nothing."""
    return bool(ledger.pending and ledger.main.halt and ledger.main.halt.status == "waiting")


def _deniable(ledger: Ledger) -> list[str]:
    """Return the calls that wait, those whose approval is not used up yet, and the writes that were cut short."""
    unfinished = {id: record.held for id, record in ledger.calls.items() if record.outcome is None}
    return [id for id, held in unfinished.items() if (held and not held.until) or id in ledger.in_doubt]
