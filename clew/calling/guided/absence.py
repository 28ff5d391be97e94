"""Whether "not found" is the answer itself, or only the end of the search."""

from collections.abc import Mapping

from clew.calling.guided.gaps import in_vain
from clew.calling.guided.parts import Part, is_code, names
from clew.calling.guided.ranges import numbers_in
from clew.calling.guided.vocabulary import kindred
from clew.evidence.index import Evidence
from clew.ledger.lane import CallRecord
from clew.plain import to_text
from clew.text.words import roots
from clew.tools.contract import Tool

_MOST_READ = 200_000


def is_absent(part: Part, calls: list[CallRecord], evidence: Evidence, tools: Mapping[str, Tool]) -> bool:
    if not calls or any(map(_went_unheard, calls)):
        return False
    shown = " ".join(to_text(source.data) for source in evidence.sources.values())
    unseen = [name for name in names(part.text) if name not in shown]
    failed = [record for record in calls if in_vain(record)]
    if any(_denies(record, tools[record.call.tool], part, unseen) for record in failed):
        return True
    if len(failed) == len(calls):
        return any(part.in_full in record.call.arguments.values() for record in failed)  # it was searched for
    # The tools gave what they have on it, and nothing there speaks of what is asked.
    spoken = kindred(roots(" ".join((shown[:_MOST_READ], *(f"{t.name} {t.description}" for t in tools.values())))))
    asked = (part.wanted & part.content, part.subject, *map(roots, unseen))
    return any(words and len(words - spoken) * 2 >= len(words) for words in asked)


def _denies(record: CallRecord, tool: Tool, part: Part, unseen: list[str]) -> bool:
    """Whether the right tool was asked about the very thing that the part names."""
    given, own = list(map(str, record.call.arguments.values())), roots(f"{tool.name} {tool.description}")
    unknown = [name for name in (*unseen, *numbers_in(part.text)) if name in given]
    is_its_business = part.content & own or any(map(is_code, unknown))
    return bool(unknown and is_its_business) and len(part.content - own - roots(" ".join(given))) <= 2


def _went_unheard(record: CallRecord) -> bool:
    """Whether a call failed in a way that says nothing of the data: it never ran, or the fault may pass."""
    outcome = record.source.outcome
    return outcome is None or outcome.status not in ("ok", "error") or outcome.cause == "passing"
