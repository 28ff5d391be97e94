"""A total or a difference gives away a wrong figure in the lines above it: it adds up only with the record's own."""

import itertools
import re
from collections.abc import Iterator

from clew.checks.check import Draft
from clew.checks.claims import Claim, Statement
from clew.checks.findings import Findings
from clew.checks.usage import TOTAL
from clew.config.texts import problems

_DIFFERENCE = re.compile(r"\bdifference\b", re.I)
_MOST_LINES = 12
_TELLING_DIGITS = 4


def check_totals(draft: Draft, findings: Findings) -> None:
    stated = {claim.values[0] for each in draft.statements for claim in each.of_kind("number")}
    for place, statement in enumerate(draft.statements):
        label, amounts = statement.text.partition(": ")[0], _amounts(statement)
        is_total = bool(TOTAL.search(label))
        if not amounts or not (is_total or _DIFFERENCE.search(label)):
            continue
        lines = list(_list_above(statement, draft.statements[max(0, place - _MOST_LINES) : place]))
        parts = [(claim, line) for line in lines for claim in _amounts(line)][: None if is_total else 2]
        for claim, line in parts if len(parts) > 1 else ():
            rest, result = sum(other.values[0] for other, _ in parts if other is not claim), amounts[0].values[0]
            fitting = [result - rest] if is_total else [rest + result, rest - result]
            for size in fitting if claim.values[0] not in fitting else ():
                is_telling = size not in stated and len(size.normalize().as_tuple().digits) >= _TELLING_DIGITS
                found = (each for each in draft.evidence.between(size, size) if each.how == "value")
                if is_telling and (meant := next(found, None)):
                    findings.fails("numbers", claim.text, problems.conflict(claim.text, line.text, None, meant))


def _amounts(statement: Statement) -> list[Claim]:
    return [claim for claim in statement.of_kind("number") if claim.money]


def _list_above(statement: Statement, earlier: list[Statement]) -> Iterator[Statement]:
    """The lines with amounts that run up from a line, nearest first."""
    for below, line in itertools.pairwise([statement, *reversed(earlier)]):
        if below.line - line.line != 1 or line.heading != statement.heading or not _amounts(line):
            return
        yield line
