"""What the checks find: figures that hold, and problems."""

from dataclasses import dataclass, field

from clew.evidence.figures import Figure
from clew.result import Fact, Problem


@dataclass
class Findings:
    facts: list[Fact] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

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
