"""A source must be one that the run met, and a quotation must stand in it word for word."""

import re

from clew.checks.claims import Statement
from clew.checks.findings import Findings
from clew.checks.literals import ground, was_tried
from clew.config.texts import problems
from clew.evidence.figures import name_key
from clew.evidence.index import Evidence
from clew.plain import to_json

_REPORTED = re.compile(r"\b(?:sa(?:ys?|id)|stat(?:es?|ed)|wr(?:ites?|ote)|reads?|notes?|quot\w+|according)\b", re.I)
_OWN_DOING = re.compile(r"\b(?:I|we|search\w*|sent|set|saved?|added)\b", re.I)


def check_sources(statements: list[Statement], evidence: Evidence, findings: Findings) -> None:
    for statement in statements:
        for claim in statement.of_kind("source"):
            place = re.sub(r"^(?:https?://)?(?:www\.)?|#.*", "", claim.text.lower()).strip("/").removeprefix("./")
            known = re.escape(place)
            # It may drop the folders before it, or an ending such as .txt, but no part of a name.
            met = any(evidence.matching(rf"{known}(?<![\w-]{known})(?![\w-])")) or evidence.kinds(name_key(claim.text))
            if not met and not was_tried(claim, statement, evidence):
                findings.fails("sources", claim.text, problems.literal("source", claim.text, None))


def check_quotations(statements: list[Statement], evidence: Evidence, findings: Findings) -> None:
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
