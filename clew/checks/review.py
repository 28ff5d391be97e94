"""All the checks on a draft's text, in order."""

from collections.abc import Collection

from clew.checks import claims, references
from clew.checks.findings import Findings
from clew.checks.literals import check_literals
from clew.checks.numbers import check_numbers
from clew.checks.output import OutputType
from clew.checks.rankings import check_rankings
from clew.checks.sources import check_quotations, check_sources
from clew.config.texts import problems
from clew.evidence.index import Evidence
from clew.ledger.entries import Verdict
from clew.plain import to_json
from clew.tools.builtin import Workbench


def review(draft: str, evidence: Evidence, output: OutputType | None = None, off: Collection[str] = ()) -> Verdict:
    findings = Findings()
    text, computed = references.fill(draft, Workbench(evidence), findings)
    data = None
    if output:
        data, faults = output.read(text)
        text = text if faults else to_json(data)
        if faults:
            findings.fails("output", "", problems.output(faults))
    statements = claims.read(text, evidence)
    check_numbers(statements, evidence, findings, computed)
    for check in (check_literals, check_sources, check_quotations, check_rankings):
        check(statements, evidence, findings)
    found = [problem for problem in findings.problems if problem.check not in off]
    return Verdict(by="check", text=text, output=data, facts=findings.facts, problems=found)
