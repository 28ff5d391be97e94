"""This module writes the notes that tell the model what has been done so far."""

from clew.config.texts import prompts
from clew.config.texts.escaping import escaped
from clew.config.texts.problems import call_text
from clew.evidence.index import Evidence
from clew.ledger.lane import Lane

_LATEST_CALLS = 4
_MOST_FACTS = 10


def latest_calls(lane: Lane) -> list[str]:
    """Return a note with the number of calls and the status of the latest ones, or no note before the first call."""
    latest = (f"{r.call.id} {call_text(r.call, 60)} {r.status}" for r in lane.calls[-_LATEST_CALLS:])
    return [escaped(prompts.PROGRESS.format(count=len(lane.calls), latest="; ".join(latest)))] if lane.calls else []


def facts_across(evidence: Evidence, task: str) -> list[str]:
    """Return notes of the facts derived across each tool's several results, such as totals, the latest tool first."""
    notes = []
    for tool, derived in reversed(evidence.derived_across().items()) if evidence.shows_facts else ():
        lines = [escaped(line) for line in derived.lines(task, _MOST_FACTS)]
        if len(lines) > 1:  # the number of calls alone says nothing new
            notes.append(prompts.facts(lines, tool))
    return notes
