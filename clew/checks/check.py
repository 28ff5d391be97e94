"""This module defines the draft that a check is given and its findings, and runs all the built-in checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from clew.checks import claims
from clew.checks.claims import Statement
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.registry import CHECKS
from clew.result import Fact, Problem
from clew.tools.contract import Tool

SHORT = 200
"""The most characters that a short answer has."""
_RECENT = 200


@dataclass(frozen=True)
class Draft:
    """A draft is an answer to be checked, together with the evidence that may support it."""

    text: str
    statements: list[Statement]
    computed: list[Figure]
    """The values that code worked out for the draft's references, or that its schema leaves to the model."""
    evidence: Evidence
    tools: Mapping[str, Tool]

    @property
    def is_short(self) -> bool:
        """Whether the draft is short enough for code to tell whose each figure is, and how it was reached."""
        return len(self.text) <= SHORT


@dataclass
class Findings:
    """The findings of the checks are the supported figures, the figures that cannot be verified, and the problems."""

    facts: list[Fact] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)

    def holds(self, text: str, figure: Figure) -> None:
        """Record the figure of the evidence that supports some words. The task's own figures are not listed."""
        fact = Fact(text=text, value=figure.shown, label=figure.label, results=list(figure.results), field=figure.path)
        if figure.how != "given" and fact not in self.facts[-_RECENT:]:
            self.facts.append(fact)

    def fails(self, check: str, text: str, message: str) -> None:
        """Record a problem with some words of the draft."""
        problem = Problem(check=check, message=message, text=text)
        if problem not in self.problems[-_RECENT:]:
            self.problems.append(problem)

    def cannot_verify(self, text: str) -> None:
        """Record a figure that the evidence neither gives nor contradicts."""
        if text not in self.unverified[-_RECENT:]:
            self.unverified.append(text)


def review(text: str, computed: list[Figure], evidence: Evidence, tools: Mapping[str, Tool]) -> Findings:
    """Return what the checks find in a draft's text."""
    draft, findings = Draft(text, claims.read(text, evidence), computed, evidence, tools), Findings()
    for name in CHECKS.names:
        CHECKS[name](draft, findings)
    return findings
