"""Words that are quoted from a source must stand in it."""

import itertools
import re

from clew.checks.builtin.literals import places
from clew.checks.check import Check, Draft
from clew.checks.claims import Claim, Statement
from clew.checks.findings import Findings
from clew.checks.stance import is_supposed
from clew.config.texts import problems
from clew.plain import to_json

_REPORTED = re.compile(r"\b(?:sa(?:ys?|id)|stat(?:es?|ed)|wr(?:ites?|ote)|reads?|notes?|quot\w+|according)\b", re.I)
_OWN_DOING = re.compile(r"\b(?:I|we|search\w*|sent|set|saved?|added)\b", re.I)
_TO_SEND = re.compile(r"\b(?:draft|(?:message|reply|email|note) (?:for|to))\b", re.I)
_RUN = 3
_FAITHFUL = 0.75
"""A quotation with this share of its runs of three words in the record is only trimmed or respelled."""


def check_quotations(draft: Draft, findings: Findings) -> None:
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
                findings.fails("quotations", claim.text, problems.literal("quotation", claim.text, other))


def _pattern(words: list[str]) -> str:
    return r"[\W_]{1,12}".join(words)


def _is_from_a_source(claim: Claim, statement: Statement, draft: Draft) -> bool:
    """And not the model's own wording: a title, a question, a message that it sent or proposes."""
    passed = (claim.text.strip(".,").lower() in to_json(r.call.arguments).lower() for r in draft.evidence.calls)
    if claim.text.endswith("?") or (_OWN_DOING.search(statement.masked + statement.heading) and any(passed)):
        return False
    if _TO_SEND.search(statement.context):
        return False
    if _REPORTED.search(statement.masked) or statement.of_kind("source"):
        return not re.search(r"\b(?:could|would|might|['’]d) (?:say|write|note)", statement.masked)
    has_prose = any(cells.has_prose for cells in draft.evidence.cells)
    return bool(has_prose or statement.mentions) and not is_supposed(statement, claim.end)


def _is_nearly_there(parts: list[list[str]], draft: Draft) -> bool:
    runs = list(itertools.islice((part[i : i + _RUN] for part in parts for i in range(len(part) - _RUN + 1)), 40))
    return sum(any(draft.evidence.matching(_pattern(run))) for run in runs) >= _FAITHFUL * max(len(runs), 4)


CHECK = Check("quotations", check_quotations, order=4)
