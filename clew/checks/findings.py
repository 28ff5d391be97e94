"""What the checks find: figures that hold, figures that cannot be verified, and problems."""

from collections.abc import Collection
from dataclasses import dataclass, field

from clew.evidence.figures import Figure
from clew.result import Fact, Problem


@dataclass
class Findings:
    facts: list[Fact] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    """Figures that the record neither gives nor contradicts, and that are not stated as findings."""
    unaccounted: list[str] = field(default_factory=list)
    """The figures among the problems that are only absent, so that the model may account for them."""
    own: Collection[str] = ()
    """The figures that the model has said are its own."""

    def holds(self, text: str, figure: Figure) -> None:
        if figure.how == "given":  # the task's own figures need no table
            return
        fact = Fact(text=text, value=figure.shown, label=figure.label, results=list(figure.results), field=figure.path)
        if fact not in self.facts[-200:]:
            self.facts.append(fact)

    def fails(self, check: str, text: str, message: str) -> None:
        problem = Problem(check=check, message=message, text=text)
        if problem not in self.problems[-200:]:
            self.problems.append(problem)

    def lacks(self, check: str, text: str, message: str, is_finding: bool) -> None:
        """Absence alone counts only against a finding."""
        is_problem = is_finding and text not in self.own
        if is_problem:
            self.fails(check, text, message)
        listed = self.unaccounted if is_problem else self.unverified
        listed += [text] * (text not in listed[-200:])
