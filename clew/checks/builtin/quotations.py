"""This check requires that words quoted from a source occur in that source."""

import itertools
import re

from clew.checks.builtin.literals import places
from clew.checks.check import Draft, Findings
from clew.checks.claims import Claim, Statement
from clew.config.texts import problems
from clew.plain import to_json

_RUN = 3
_FAITHFUL = 0.75
"""If this share of a quotation's three-word runs is in the evidence, it counts as only trimmed or respelled."""


def check(draft: Draft, findings: Findings) -> None:
    """Look up each quotation of four words or more, in the source that is given for it."""
    for statement in draft.statements:
        for claim in statement.of_kind("quotation"):
            parts = [re.findall(r"[^\W_]+", part) for part in re.split(r"\.\.\.|…|\[[^\]]*\]", claim.text.lower())]
            if not any(parts) or not _is_from_a_source(claim, statement, draft):
                continue
            whole = r"[^\0]{0,600}?".join(_pattern(part) for part in parts if part)
            own, other = places(claim, [whole], statement, draft.evidence)
            if own:
                findings.holds(claim.text, own)
            elif other or not _is_nearly_there(parts, draft):
                message = problems.literal("quotation", claim.text, other.label if other else "")
                findings.fails("quotations", claim.text, message)


def _pattern(words: list[str]) -> str:
    return r"[\W_]{1,12}".join(words)


def _is_from_a_source(claim: Claim, statement: Statement, draft: Draft) -> bool:
    """Whether it is not the model's own wording, such as a question, a proposal or a message that it sent."""
    passed = (claim.text.strip(".,").lower() in to_json(each.call.arguments).lower() for each in draft.evidence.calls)
    if claim.text.endswith("?") or statement.is_supposed or any(passed):
        return False
    has_prose = any(cells.has_prose for cells in draft.evidence.cells)
    return has_prose or bool(statement.mentions or statement.of_kind("source"))


def _is_nearly_there(parts: list[list[str]], draft: Draft) -> bool:
    runs = list(itertools.islice((part[i : i + _RUN] for part in parts for i in range(len(part) - _RUN + 1)), 40))
    return sum(any(draft.evidence.matching(_pattern(run))) for run in runs) >= _FAITHFUL * max(len(runs), 4)
