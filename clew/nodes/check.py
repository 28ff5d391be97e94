"""The check node checks the draft against the evidence."""

import asyncio
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from clew import threads
from clew.calling.output import judgements
from clew.calling.prompts.tokens import both_ends
from clew.calling.replies.reader import promises
from clew.checks.check import review
from clew.config.masking import mask
from clew.config.texts import problems
from clew.config.texts.escaping import escaped
from clew.evidence.figures import Figure
from clew.ledger.entries import Verdict
from clew.ledger.lane import GOAL, Lane
from clew.nodes.completing import complete_list
from clew.nodes.references import fill
from clew.nodes.run import Run
from clew.plain import clean, to_json
from clew.result import Appendix, Problem, ToolResult
from clew.tools.errors import describe
from clew.tools.files.shell import run_in_folder
from clew.tools.scope import ToolScope


async def check(run: Run, lane: Lane) -> None:
    """Run the built-in checks and the user's on the latest draft, and record whether it is sent back."""
    assert lane.last_turn
    settings = run.config.checks
    verdict = _reviewed(lane.last_turn.entry.text, run, lane)
    if verdict.output is None and promises(verdict.text, run.tools):  # it was sent back, and came again
        verdict.problems.append(Problem(check="reply", message=problems.ONLY_A_PROMISE))
    if await complete_list(run, lane, verdict):
        return  # the draft is dropped unseen, and the model answers again once the items are read
    is_readable = not any(problem.check == "output" for problem in verdict.problems)
    found: list[Problem | Appendix] = []
    for own_check in run.checks if is_readable and lane.leads else ():
        found += await _run_own(own_check, verdict.text, run, lane)
    verdict.problems += [each for each in found if isinstance(each, Problem)]
    unmet = await _unmet_goal(run, lane) if settings.command and not lane.is_worker else []
    verdict.problems[:0] = unmet
    may_retry = bool(unmet) or lane.sent_back("check") < settings.retries
    verdict.send_back = bool(verdict.problems) and may_retry and settings.mode == "repair"
    if not verdict.send_back:
        verdict.text += "".join(f"\n\n{clean(str(each.text))}" for each in found if isinstance(each, Appendix))
    run.ledger.append(lane.name, verdict)


async def _unmet_goal(run: Run, lane: Lane) -> list[Problem]:
    """Run `checks.command`, and return a problem with its output unless it exits with 0."""
    command = run.config.checks.command
    code, output = await run_in_folder(command, run.config)
    if code == 0:
        return []
    ending = f"exits with {code}" if code else "takes longer than tools.timeout"
    tokens = run.prompt_builder(lane).result_tokens * 2 // 3
    shown = escaped(both_ends(mask(output.strip(), run.ledger.secrets), tokens))
    return [Problem(check=GOAL, message=problems.GOAL_UNMET.format(command=command, ending=ending, output=shown))]


def _reviewed(draft: str, run: Run, lane: Lane) -> Verdict:
    """Fill in a draft's references, read it as typed output if it is to be, and run the built-in checks."""
    evidence, output, data = run.evidence(lane), run.output_of(lane), None
    text, computed, found = fill(draft, ToolScope(evidence))
    if output:
        data, faults = output.read(text)
        text = text if faults else to_json(data)
        computed += (Figure(Decimal(str(each)), "given") for each in judgements(data, output.schema))
        found += [Problem(check="output", message=problems.OUTPUT.format("; ".join(faults)))] if faults else []
    findings = review(text, computed, evidence, run.tools)
    found += (problem for problem in findings.problems if problem.check not in run.config.checks.off)
    facts, unverified = findings.facts, findings.unverified
    return Verdict(by="check", text=text, output=data, facts=facts, problems=found, unverified=unverified)


async def _run_own(own_check: Callable[..., Any], draft: str, run: Run, lane: Lane) -> list[Problem | Appendix]:
    """Run a user's check, which returns nothing or True to pass, and else what is wrong. A crash is a failure."""
    name = name_of(own_check)
    evidence = [
        ToolResult(id=r.call.id, tool=r.call.tool, arguments=r.call.arguments, value=end.value, error=end.error or None)
        for r in run.evidence(lane).calls
        if (end := r.outcome) and not end.same_as  # a repeat has no result of its own
    ]
    try:
        async with asyncio.timeout(run.config.tools.timeout):
            found = await threads.call(own_check, draft, evidence)
        if found is False:
            found = problems.CHECK_FAILED.format(name=name)
        items = [] if found is True or not found else [found] if isinstance(found, str | Appendix) else list(found)
    except Exception as error:
        items = [problems.CHECK_CRASHED.format(name=name, cause=describe(error))]
    return [item if isinstance(item, Appendix) else Problem(check=name, message=clean(str(item))) for item in items]


def name_of(check: Callable[..., Any]) -> str:
    """Return the name of a user's check, which is a function or a callable object."""
    return getattr(check, "__name__", type(check).__name__)
