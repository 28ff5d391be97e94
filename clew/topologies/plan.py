"""The plan topology gets a short, valid plan, and starts the steps whose arguments are known."""

from collections.abc import Iterator
from typing import Any

from clew.calling.prompts import actions
from clew.calling.prompts.results import digest
from clew.calling.replies.reader import make_calls
from clew.config.texts import corrections, problems, prompts
from clew.errors import ToolError
from clew.ledger.entries import Notice, Plan, Turn
from clew.ledger.lane import Lane
from clew.ledger.parts import Call, RawCall, Step
from clew.nodes.answer import Undone
from clew.nodes.asking import Question, Unusable, ask_for_data
from clew.nodes.run import Run
from clew.plain import shorten, to_text
from clew.result import Problem
from clew.tools.builtin import FOR_EACH, own_tools, tool_behind
from clew.tools.contract import Tool
from clew.tools.guards import guessed_id, invented_id, refusal_reason
from clew.tools.items import items_of
from clew.tools.schemas import Schema
from clew.tools.scope import ToolScope
from clew.topologies.plan_steps import LINK, progress, ready_calls
from clew.topology import Topology, View


async def plan(view: View) -> None:
    """Ask for a plan if one is needed, and propose the calls of the steps that are ready."""
    run, lane = view
    if needs_plan(run, lane):
        try:
            view.record(Plan(steps=await _ask_for_steps(run, lane)))
        except Unusable as fault:
            notice = Notice(text=f"No valid plan ({'; '.join(fault.args)}). Going on as a plain loop.")
            view.record(Plan(), notice)
    if ready := ready_calls(lane, run.tools):
        calls = [run.tools[name].call(f"r{n}", given) for n, (name, given) in enumerate(ready, run.ledger.next_id)]
        view.record(Turn(calls=calls, planned=True))


async def _ask_for_steps(run: Run, lane: Lane) -> list[Step]:
    evidence, tools = run.evidence(lane), own_tools(run.tools)
    most = min(run.config.planner.max_steps, run.budget.calls_left(lane))
    if most <= 0 or not tools:
        return []

    if lane.leads and run.tools.get(FOR_EACH.name) is FOR_EACH:
        tools.append(FOR_EACH)

    def step_shape(tool: Tool) -> Schema:
        arguments = {"anyOf": [_linkable_arguments(tool), {"type": "null"}]}
        return actions.record(goal={"type": "string", "maxLength": 100}, tool={"const": tool.name}, arguments=arguments)

    def so_far(tokens: int) -> str:
        if not lane.calls:
            return ""
        lines = digest(lane.calls, evidence, lane.task, tokens - 80)
        return prompts.REPLANNING.format(so_far=prompts.DIGEST.format(lines=lines))

    steps = {"anyOf": [step_shape(tool) for tool in tools]}
    system = prompts.system(prompts.PLANNING.format(most=most, tools=actions.describe(tools)), run.config.instructions)
    shape = actions.record(steps={"type": "array", "items": steps, "maxItems": most})
    examples = [(task, {"steps": [{"goal": task, **call}]}) for task, call in actions.example_calls(tools)]
    question = Question("plan", system, so_far, prompts.TASK.format(text=lane.task), shape, examples)
    return await ask_for_data(run, lane, "planner", question, lambda data: _validated(data, most, run, lane))


def _linkable_arguments(tool: Tool) -> Schema:
    """Return the schema of a tool's arguments, each of which may also be a string, since a link is one."""
    fields = {
        name: schema if schema.get("type") == "string" else {"anyOf": [schema, {"type": "string"}]}
        for name, schema in tool.properties.items()
    }
    return actions.record(**fields) | {"required": tool.parameters.get("required", [])}


def _validated(data: Any, most: int, run: Run, lane: Lane) -> list[Step]:
    given = data.get("steps") if isinstance(data, dict) else data
    if not isinstance(given, list) or not all(isinstance(step, dict) and "tool" in step for step in given):
        raise Unusable(corrections.NO_STEPS)
    if len(given) > most:
        raise Unusable(corrections.TOO_MANY.format(what="steps", given=len(given), most=most))
    written = [RawCall(name=str(step["tool"]), arguments=step.get("arguments")) for step in given]
    calls, steps, faults = make_calls(written, run.tools, 1), {}, []
    id_guards = () if "ids" in run.config.checks.off else (invented_id, guessed_id)
    keeps_numbers = LINK.search(to_text(given))
    for number, (step, call) in enumerate(zip(given, calls, strict=True), 1):
        known = step.get("arguments") is not None
        is_literal = known and not LINK.search(to_text(call.arguments))
        if (is_literal or call.tool not in run.tools) and (refusal := refusal_reason(call, run.tools)):
            faults.append(f"step {number}: {refusal[0]}. {refusal[1].rstrip('.')}")
        elif number == 1 and call.tool == FOR_EACH.name and not lane.calls and not _has_list(call, run, lane):
            faults.append(corrections.NO_LIST_YET)
        elif is_literal and any(guard(call, run.tools, run.evidence(lane)) for guard in id_guards):
            known = False  # it is for the model to fill in, once an earlier step has found it
        goal = shorten(str(step.get("goal", "")), 120)
        key = call.key if known and not keeps_numbers else str(number)
        steps[key] = Step(goal=goal, tool=call.tool, arguments=call.arguments if known else None)
    if faults:
        raise Unusable(*faults[:4])
    return list(steps.values())


def _has_list(job: Call, run: Run, lane: Lane) -> bool:
    try:
        return bool(items_of(job.arguments.get("items", []), ToolScope(run.evidence(lane)), run.config.limits.items))
    except ToolError:
        return False


def needs_plan(run: Run, lane: Lane) -> bool:
    """Whether there is no plan yet, or a step went wrong and another plan is allowed."""
    went_wrong = any(each.state in ("failed", "found nothing") for each in progress(lane, run.tools))
    return not lane.plans or (went_wrong and len(lane.plans) <= run.config.planner.replans)


def route(view: View, usual: str) -> str | None:
    """Send the lane to `plan` when it needs a plan, or a step is ready to run."""
    run, lane = view
    is_due = usual == "compact" and not lane.messages and (needs_plan(run, lane) or ready_calls(lane, run.tools))
    return "plan" if is_due else None


def notes(view: View) -> list[str]:
    """Tell the model the plan's steps and the state of each."""
    steps = enumerate(progress(view.lane, view.run.tools), 1)
    lines = [f"{n}. {each.step.goal} ({each.step.tool}): {each.state}" for n, each in steps]
    return ["\n".join(("Plan:", *lines))] if lines else []


def undone(view: View) -> Iterator[Undone]:
    """Yield the planned writes that were never called. One with no arguments may have been conditional on a result."""
    run, lane = view
    steps = progress(lane, run.tools)
    claimed = {each.call for each in steps}
    spare = [tool_behind(r.call.tool, r.call.arguments, run.tools) for r in lane.own_calls if r not in claimed]
    for step in (each.step for each in steps if each.call is None):
        tool = tool_behind(step.tool, step.arguments or {}, run.tools)
        if tool in spare:  # the model called it with other arguments
            spare.remove(tool)
        elif tool and tool.options.writes:
            problem = Problem(check="writes", message=problems.ONLY_PLANNED.format(tool=tool.name, goal=step.goal))
            yield Undone(problem, was_due=step.arguments is not None)


_EDGES = {"begin": ["plan"], "plan": ["verify", "compact"], "verify": ["plan"]}
TOPOLOGY = Topology({"plan": plan}, route, _EDGES, notes, undone)
