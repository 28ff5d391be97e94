"""A figure that spans the calls for several values of an enumeration must span those for all."""

from clew.checks.check import Check, Draft
from clew.checks.findings import Findings
from clew.plain import to_json
from clew.tools.enumerations import Gap, gaps


def check_coverage(draft: Draft, findings: Findings) -> None:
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
