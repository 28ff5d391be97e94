"""Answering a send-back without a rewrite: for each absent figure, `FIGURE = EXPRESSION` or `FIGURE = mine`."""

from dataclasses import dataclass, field
from decimal import Decimal

from clew.config.texts.corrections import MINE
from clew.errors import ToolError
from clew.evidence.figures import Figure
from clew.ledger.entries import Verdict
from clew.text.numbers import as_number
from clew.tools.expression import evaluate
from clew.tools.workbench import Workbench


@dataclass
class Accounts:
    own: list[str] = field(default_factory=list)
    computed: list[Figure] = field(default_factory=list)

    def take(self, reply: str, rejection: Verdict, bench: Workbench) -> bool:
        """Whether the reply opens with an account, and so is no new draft. An expression must rest on the record."""
        written = filter(None, (line.strip("`-* ") for line in reply.splitlines()))
        lines = [line.partition("=")[::2] for line in written]
        if not lines or not lines[0][1] or lines[0][0].strip() not in {each.text for each in rejection.problems}:
            return False
        accounts = ((figure.strip(), account.strip()) for figure, account in lines)
        for figure, account in (each for each in accounts if each[0] in rejection.unaccounted):
            if account.lower().strip(".") == MINE:
                self.own.append(figure)
                continue
            try:
                evaluation = evaluate(account, bench.value)
            except ToolError:
                continue
            if (value := as_number(evaluation.value)) is not None and not bench.unfounded(evaluation):
                self.computed.append(Figure(Decimal(value), "computed", account, tuple(sorted(evaluation.results))))
        return True
