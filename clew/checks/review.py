"""This module runs all the built-in checks on a draft."""

from collections.abc import Mapping

from clew.checks import claims
from clew.checks.check import Draft, Findings
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.registry import CHECKS
from clew.tools.contract import Tool


def review(text: str, computed: list[Figure], evidence: Evidence, tools: Mapping[str, Tool]) -> Findings:
    """Return what the checks find in a draft's text."""
    draft, findings = Draft(text, claims.read(text, evidence), computed, evidence, tools), Findings()
    for name in CHECKS.names:
        CHECKS[name].run(draft, findings)
    return findings
