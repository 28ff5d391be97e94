"""A quotation must stand in a result word for word."""

import re

from clew.checks.builtin.literals import ground
from clew.checks.check import Check, Draft
from clew.checks.findings import Findings
from clew.plain import to_json

_REPORTED = re.compile(r"\b(?:sa(?:ys?|id)|stat(?:es?|ed)|wr(?:ites?|ote)|reads?|notes?|quot\w+|according)\b", re.I)
_OWN_DOING = re.compile(r"\b(?:I|we|search\w*|sent|set|saved?|added)\b", re.I)


def check_quotations(draft: Draft, findings: Findings) -> None:
    statements, evidence = draft.statements, draft.evidence
    has_prose = any(cells.has_prose for cells in evidence.cells)
    for statement in statements:
        attributed = _REPORTED.search(statement.masked) or statement.of_kind("source") or statement.mentions
        for claim in statement.of_kind("quotation") if has_prose or attributed else ():
            own_words = (claim.text.strip(".,").lower() in to_json(r.call.arguments).lower() for r in evidence.calls)
            if _OWN_DOING.search(statement.masked) and any(own_words):
                continue
            parts = (re.findall(r"[^\W_]+", part) for part in re.split(r"\.\.\.|…|\[[^\]]*\]", claim.text.lower()))
            pattern = r"[^\0]{0,600}?".join(r"[\W_]{1,12}".join(part) for part in parts if part)
            if pattern:
                ground("quotations", claim, [pattern], statement, evidence, findings)


CHECK = Check("quotations", check_quotations, order=4)
