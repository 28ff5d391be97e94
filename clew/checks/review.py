"""All the checks on a draft's text, in order."""

from collections.abc import Collection, Mapping

from clew.checks import claims, references
from clew.checks.accounts import Accounts
from clew.checks.check import Check, Draft
from clew.checks.findings import Findings
from clew.checks.output import OutputType, judgements
from clew.config.texts import problems
from clew.evidence.index import Evidence
from clew.ledger.entries import Verdict
from clew.ledger.lane import Lane
from clew.plain import to_json
from clew.registry import CHECKS
from clew.tools.contract import Tool
from clew.tools.workbench import Workbench


def review(
    draft: str,
    evidence: Evidence,
    lane: Lane,
    tools: Mapping[str, Tool],
    output: OutputType | None = None,
    off: Collection[str] = (),
) -> Verdict:
    bench, accounts = Workbench(evidence), Accounts()
    draft = _standing(draft, lane, accounts, bench)
    findings = Findings(own=accounts.own)
    text, computed = references.fill(draft, bench, findings)
    data = None
    if output:
        data, faults = output.read(text)
        text = text if faults else to_json(data)
        accounts.own += judgements(data, output.schema)
        if faults:
            findings.fails("output", "", problems.output(faults))
    read = Draft(text, claims.read(text, evidence), computed + accounts.computed, evidence, lane, tools)
    checks: list[Check] = [CHECKS[name] for name in CHECKS.names]
    for check in sorted(checks, key=lambda check: check.order):  # also those that are off, for the facts that they find
        check.run(read, findings)
    found = [problem for problem in findings.problems if problem.check not in off]
    verdict = Verdict(by="check", text=text, output=data, facts=findings.facts, problems=found)
    verdict.unverified = [figure for figure in findings.unverified if all(p.text != figure for p in found)]
    verdict.unaccounted = [figure for figure in findings.unaccounted if any(p.text == figure for p in found)]
    return verdict


def _standing(reply: str, lane: Lane, accounts: Accounts, bench: Workbench) -> str:
    """The draft that a reply stands for: itself, or the earlier one whose figures it accounts for."""
    for turn in (turn for turn in reversed(lane.own_turns) if turn.rejection):
        if not turn.rejection or not accounts.take(reply, turn.rejection, bench):
            break
        reply = turn.entry.text
    return reply
