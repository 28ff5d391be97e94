"""check: hold the draft against the evidence."""

import asyncio
from collections.abc import Callable
from typing import Any

from clew import threads
from clew.checks.review import review
from clew.checks.writes import unadmitted_refusals
from clew.config.texts import problems
from clew.graph.run import Run
from clew.ledger.lane import Lane
from clew.plain import clean
from clew.result import Problem, ToolResult
from clew.tools.execute import describe


async def check(run: Run, lane: Lane) -> None:
    assert lane.last_turn
    settings = run.config.checks
    verdict = review(lane.last_turn.entry.text, run.evidence(lane), run.output_of(lane), settings.off)
    if "writes" not in settings.off:
        verdict.problems += unadmitted_refusals(lane.own_calls, verdict.text)
    is_readable = not any(problem.check == "output" for problem in verdict.problems)
    for own_check in run.checks if is_readable and not lane.is_worker else ():
        verdict.problems += await _run_own(own_check, verdict.text, run, lane)
    verdict.send_back = bool(verdict.problems) and lane.sent_back("check") < settings.retries
    run.ledger.append(lane.name, verdict)


async def _run_own(own_check: Callable[..., Any], draft: str, run: Run, lane: Lane) -> list[Problem]:
    """A user's check returns nothing or True to pass, and else what is wrong. One that crashes has not passed."""
    name = getattr(own_check, "__name__", type(own_check).__name__)
    evidence = [
        ToolResult(
            id=r.call.id,
            tool=r.call.tool,
            arguments=r.call.arguments,
            value=r.outcome.value,
            error=r.outcome.error or None,
        )
        for r in run.evidence(lane).calls
        if r.outcome
    ]
    try:
        async with asyncio.timeout(run.config.tools.timeout):
            found = await threads.call(own_check, draft, evidence)
        if found is False:
            found = problems.check_failed(name)
        messages = [] if found is True or not found else [found] if isinstance(found, str) else list(found)
    except Exception as error:
        messages = [problems.check_crashed(name, describe(error))]
    return [Problem(check=name, message=clean(str(message))) for message in messages]
