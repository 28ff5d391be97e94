"""Notes on what has been done so far, for the end of a prompt."""

from clew.calling.prompts.results import as_data
from clew.config.texts import prompts
from clew.config.texts.problems import call_text
from clew.evidence.index import Evidence
from clew.ledger.lane import Lane

_LATEST_CALLS = 4
_MOST_FACTS = 10


def latest_calls(lane: Lane) -> list[str]:
    latest = (f"{r.call.id} {call_text(r.call, 60)} {r.status}" for r in lane.calls[-_LATEST_CALLS:])
    return [as_data(prompts.progress(len(lane.calls), latest))] if lane.calls else []


def facts_across(evidence: Evidence, task: str) -> list[str]:
    """For each tool that was called with several arguments, the latest first, what its results come to together."""
    notes = []
    for tool, derived in reversed(evidence.derived_across().items()) if evidence.shows_facts else ():
        lines = [as_data(line) for line in derived.lines(task, _MOST_FACTS)]
        if len(lines) > 1:  # the number of calls alone says nothing new
            notes.append(prompts.facts(lines, tool))
    return notes
