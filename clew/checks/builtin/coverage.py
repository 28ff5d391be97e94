"""An answer that was given too early, with a read still due."""

import re

from clew.checks.check import Check, Draft
from clew.checks.findings import Findings
from clew.plain import to_json
from clew.text.words import words
from clew.tools.builtin import own_tools
from clew.tools.enumerations import Gap, gaps

_MOST_OWN_WORDS = 15
_DOCUMENT = re.compile(r"\w\.(?:mdx?|rst|txt|html?|pdf|docx)\b")


def check_coverage(draft: Draft, findings: Findings) -> None:
    _check_enumerations(draft, findings)
    if not draft.lane.sent_back("check") and _tells_of_unread_sources(draft):  # only once: it may be meant as it is
        tried = {record.call.tool for record in draft.lane.calls if record.status == "ok"}
        reads = (tool for tool in own_tools(draft.tools) if not tool.options.writes and tool.name not in tried)
        # One that takes an id would have the model guess, from its name, which document it needs.
        if searches := [tool.name for tool in reads if not tool.options.ids][:4]:
            findings.fails("coverage", "", f"Much of this is in no result. Look it up with {' or '.join(searches)}.")


def _tells_of_unread_sources(draft: Draft) -> bool:
    """Whether the run has seen only the names of documents, and yet the draft has much to say."""
    results = draft.evidence.cells
    if any(cells.has_prose for cells in results) or any(r.started and r.started.writes for r in draft.lane.calls):
        return False
    if not any(_DOCUMENT.search(cells.text) for cells in results):
        return False
    known = " ".join((draft.evidence.users_words, *(cells.text[:50_000] for cells in results)))
    return len(words(draft.text) - words(known)) > _MOST_OWN_WORDS


def _check_enumerations(draft: Draft, findings: Findings) -> None:
    """A figure that spans the calls for several values of an enumeration must span those for all."""
    lane = draft.lane
    tried = [record.call for record in lane.calls if record.started]
    asked = " ".join((*(earlier.task for earlier in lane.earlier), lane.task))
    for gap in () if lane.is_worker else gaps(tried, draft.tools, asked):
        spanning = (fact for fact in findings.facts if sum(call.id in fact.results for call in gap.calls) > 1)
        if fact := next(spanning, None):
            findings.fails("coverage", fact.text, _in_part(fact.text, gap))


def _in_part(figure: str, gap: Gap) -> str:
    missing = ", ".join(map(to_json, gap.missing))
    return f"{figure} leaves out the {gap.parameter} {missing}, for which {gap.tool.name} was not called."


CHECK = Check("coverage", check_coverage)
