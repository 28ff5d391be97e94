"""What has been done so far, as it stands at the end of every prompt."""

from clew.calling.prompts.results import as_data
from clew.calling.prompts.tokens import weigh, within
from clew.config.texts import prompts
from clew.config.texts.problems import call_text
from clew.evidence.derived import notable
from clew.evidence.index import Evidence
from clew.ledger.lane import Lane

_LATEST_CALLS = 4
_MOST_FACTS = 10


def status(lane: Lane, evidence: Evidence, blocks: list[str], tokens: int) -> str:
    """In order of importance while they fit: the given blocks, the calls, and the facts across sibling calls."""
    parts = []

    def add(block: str) -> None:
        nonlocal tokens
        if lines := within(block.split("\n"), tokens):
            parts.append("\n".join(lines))
            tokens -= weigh(parts[-1]) + 2

    for block in blocks:
        add(block)
    given = len(parts)
    if lane.calls:
        latest = (f"{r.call.id} {call_text(r.call, 60)} {r.status}" for r in lane.calls[-_LATEST_CALLS:])
        add(as_data(prompts.progress(len(lane.calls), latest)))
    for tool, derived in reversed(evidence.derived_across().items()) if evidence.shows_facts else ():
        figures = notable(derived.figures, lane.task, _MOST_FACTS)
        lines = within([as_data(str(figure)) for figure in figures], tokens - 30)
        if len(lines) > 1:  # the number of calls alone says nothing new
            add(prompts.facts(lines, tool))
    return "\n\n".join(parts[given:] + parts[:given])  # what matters most stands nearest the task
