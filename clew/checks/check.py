"""What a check is, and what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from clew.checks.claims import Statement
from clew.checks.findings import Findings
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.ledger.lane import Lane
from clew.tools.contract import Tool


@dataclass(frozen=True)
class Draft:
    text: str
    """With its references filled in."""
    statements: list[Statement]
    computed: list[Figure]
    """What code worked out for those references."""
    evidence: Evidence
    lane: Lane
    tools: Mapping[str, Tool]


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Draft, Findings], None]
    order: int = 100
    """Those with a lower one run first, and their problems are listed first."""
