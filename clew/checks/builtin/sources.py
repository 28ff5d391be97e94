"""This check requires that each source which a draft names occurs in the evidence."""

import re

from clew.checks.builtin.literals import was_tried
from clew.checks.check import Draft, Findings
from clew.config.texts import problems
from clew.evidence.figures import name_key


def check(draft: Draft, findings: Findings) -> None:
    """Look up each URL, path and file name of the draft."""
    statements, evidence = draft.statements, draft.evidence
    for statement in statements:
        for claim in statement.of_kind("source"):
            place = re.sub(r"^(?:https?://)?(?:www\.)?|#.*", "", claim.text.lower()).strip("/").removeprefix("./")
            known = re.escape(place)
            # It may drop the folders before it, or an ending such as .txt, but no part of a name.
            met = any(evidence.matching(rf"{known}(?<![\w-]{known})(?![\w-])")) or evidence.kinds(name_key(claim.text))
            if not met and not was_tried(claim, statement, evidence):
                findings.fails("sources", claim.text, problems.literal("source", claim.text))
