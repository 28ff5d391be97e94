"""What a check is, and what it is given."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from clew.checks.claims import Claim, Statement
from clew.checks.findings import Findings
from clew.checks.operands import Operands
from clew.checks.partial import Part, parts
from clew.checks.stance import is_english
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.ledger.lane import Lane
from clew.tools.contract import Tool

_BRIEF = 200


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
    figures: dict[Claim, Figure] = field(default_factory=dict)
    """What `numbers` and `literals` found each claim to rest on."""

    @property
    def is_brief(self) -> bool:
        """Then it is little more than its figures, which are what was asked for, and it is cheap to send back."""
        return len(self.text) <= _BRIEF

    @functools.cached_property
    def is_english(self) -> bool:
        """Only then can its words say that a figure is a finding."""
        return is_english(self.text)

    @functools.cached_property
    def parts(self) -> list[Part]:
        return parts(self.evidence)

    @functools.cached_property
    def operands(self) -> Operands:
        return Operands(self.statements, self.evidence, self.figures)


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Draft, Findings], None]
    order: int = 100
    """Those with a lower one run first, and their problems are listed first."""
