"""A figure for the whole must rest on every part of it."""

from collections.abc import Mapping

from clew.config.texts import problems
from clew.ledger.lane import Lane
from clew.result import Fact, Problem
from clew.tools.contract import Tool
from clew.tools.enumerations import gaps


def partial_totals(lane: Lane, tools: Mapping[str, Tool], facts: list[Fact]) -> list[Problem]:
    """The figures that span calls for several values of an enumeration, though not for all."""
    tried = [record.call for record in lane.calls if record.started]
    return [
        Problem(
            check="coverage",
            text=fact.text,
            message=problems.in_part(fact.text, gap.tool.name, gap.parameter, gap.missing),
        )
        for gap in gaps(tried, tools, " ".join((*(earlier.task for earlier in lane.earlier), lane.task)))
        for fact in [fact for fact in facts if sum(call.id in fact.results for call in gap.calls) > 1][:1]
    ]
