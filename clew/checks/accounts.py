"""Answering a send-back without a rewrite: for each absent figure, `FIGURE = EXPRESSION` or `FIGURE = mine`."""

import re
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
        """Whether the reply is nothing but accounts. An expression counts only if it rests on the record."""
        written = filter(None, (line.strip("`-* ") for line in reply.splitlines()))
        lines = [re.split(r"\s*=\s*", line, maxsplit=1) for line in written]
        objected_to = {problem.text for problem in rejection.problems}
        if not lines or not all(len(line) == 2 and line[0] in objected_to for line in lines):
            return False
        for figure, account in (line for line in lines if line[0] in rejection.unaccounted):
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
