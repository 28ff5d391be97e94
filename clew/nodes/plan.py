"""plan: get a short, valid plan, and set off the steps whose arguments are known."""

from typing import Any

from clew.calling.prompts import actions
from clew.calling.prompts.fit import DoesNotFit
from clew.calling.prompts.results import digest
from clew.calling.replies.reader import make_calls
from clew.config.texts import corrections, prompts
from clew.graph import plans
from clew.graph.asking import Question, Unusable, consult
from clew.graph.run import Run
from clew.ledger.entries import Notice, Plan, RawCall, Step, Turn
from clew.ledger.lane import Lane
from clew.plain import shorten
from clew.tools.builtin import own_tools
from clew.tools.guards import objection


async def plan(run: Run, lane: Lane) -> None:
    if plans.needs_plan(lane, run.config.planner.replans):
        try:
            run.ledger.append(lane.name, Plan(steps=await _ask_for_steps(run, lane)))
        except (Unusable, DoesNotFit) as fault:
            notice = Notice(text=f"No valid plan ({'; '.join(fault.args)}). Going on as a plain loop.")
            run.ledger.append(lane.name, Plan(), notice)
    if ready := plans.ready_steps(lane, run.tools):
        written = [RawCall(name=step.tool, arguments=step.arguments) for step in ready]
        run.ledger.append(
            lane.name, Turn(calls=make_calls(written, run.tools, len(run.ledger.calls) + 1), planned=True)
        )


async def _ask_for_steps(run: Run, lane: Lane) -> list[Step]:
    evidence, tools = run.evidence(lane), own_tools(run.tools)
    if (await run.profile("planner")).needs_guiding:
        if lane.plans:  # it would plan the same again
            return []
        tools = [tool for tool in tools if not tool.options.writes]
    most = min(run.config.planner.max_steps, run.budget.calls_left)
    if most <= 0 or not tools:
        return []

    def step_shape(name: str, known: Any) -> dict[str, Any]:
        arguments = {"anyOf": [known, {"type": "null"}]} if known else {"type": "null"}
        return actions.record(goal={"type": "string", "maxLength": 100}, tool={"const": name}, arguments=arguments)

    def so_far(tokens: int) -> str:
        return (
            prompts.replanning(prompts.digest(digest(lane.calls, evidence, lane.task, tokens - 80)))
            if lane.calls
            else ""
        )

    steps = {"anyOf": [step_shape(tool.name, actions.arguments_shape(tool, evidence)) for tool in tools]}
    system = prompts.system(prompts.planning(most, actions.describe(tools)), run.config.instructions)
    shape = actions.record(steps={"type": "array", "items": steps, "maxItems": most})
    examples = [(task, {"steps": [{"goal": task, **call}]}) for task, call in actions.worked(tools)]
    question = Question("plan", system, so_far, prompts.task(lane.task), shape, examples)
    return await consult(run, lane, "planner", question, lambda data: _validated(data, most, run, lane))


def _validated(data: Any, most: int, run: Run, lane: Lane) -> list[Step]:
    given = data.get("steps") if isinstance(data, dict) else data
    if not isinstance(given, list) or not all(isinstance(step, dict) and "tool" in step for step in given):
        raise Unusable(corrections.NO_STEPS)
    if len(given) > most:
        raise Unusable(corrections.too_many("steps", len(given), most))
    calls = make_calls(
        [RawCall(name=str(step["tool"]), arguments=step.get("arguments")) for step in given], run.tools, 1
    )
    steps, faults = {}, []
    for number, (step, call) in enumerate(zip(given, calls, strict=True), 1):
        known = step.get("arguments") is not None
        if (known or call.tool not in run.tools) and (refusal := objection(call, run.tools, None)):
            faults.append(corrections.bad_step(number, *refusal))
        # An id that nothing has given yet is for the model to fill in, once an earlier step has found it.
        known = known and ("ids" in run.config.checks.off or not objection(call, run.tools, run.evidence(lane)))
        goal = shorten(str(step.get("goal", "")), 120)
        steps[call.key if known else str(number)] = Step(
            goal=goal, tool=call.tool, arguments=call.arguments if known else None
        )
    if faults:
        raise Unusable(*faults[:4])
    return list(steps.values())
