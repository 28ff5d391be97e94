"""Planning: get a short, valid plan, and set off the steps whose arguments are known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from clew.calling.prompts import actions
from clew.calling.prompts.fit import DoesNotFit
from clew.calling.prompts.results import digest, found_nothing
from clew.calling.replies.reader import make_calls
from clew.config.texts import corrections, prompts
from clew.graph.asking import Question, Unusable, consult
from clew.graph.run import Run
from clew.graph.topology import Topology
from clew.ledger.entries import Notice, Plan, RawCall, Step, Turn
from clew.ledger.lane import CallRecord, Lane
from clew.plain import shorten
from clew.tools.builtin import own_tools
from clew.tools.contract import Tool
from clew.tools.guards import objection


async def plan(run: Run, lane: Lane) -> None:
    if needs_plan(lane, run.config.planner.replans):
        try:
            run.ledger.append(lane.name, Plan(steps=await _ask_for_steps(run, lane)))
        except (Unusable, DoesNotFit) as fault:
            notice = Notice(text=f"No valid plan ({'; '.join(fault.args)}). Going on as a plain loop.")
            run.ledger.append(lane.name, Plan(), notice)
    if ready := ready_steps(lane, run.tools):
        written = [RawCall(name=step.tool, arguments=step.arguments) for step in ready]
        run.ledger.append(lane.name, Turn(calls=make_calls(written, run.tools, run.ledger.next_id), planned=True))


async def _ask_for_steps(run: Run, lane: Lane) -> list[Step]:
    evidence, tools = run.evidence(lane), own_tools(run.tools)
    if (await run.profile("planner")).needs_guiding:
        if lane.plans:  # it would plan the same again
            return []
        tools = [tool for tool in tools if not tool.options.writes]
    most = min(run.config.planner.max_steps, run.budget.calls_left(lane))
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


@dataclass
class Progress:
    step: Step
    call: CallRecord | None

    @property
    def state(self) -> str:
        if self.call is None:
            return "to do"
        source = self.call.original or self.call
        if source.status == "ok":
            return "found nothing" if found_nothing(source) else "done"
        return "denied" if source.status == "denied" else "failed"


def progress(lane: Lane) -> list[Progress]:
    if not lane.plans or not (plan := lane.plans[-1]).steps:
        return []
    unclaimed = [record for record in lane.calls if record.turn > plan.seq and record.outcome]
    found = [Progress(step, None) for step in plan.steps]
    for each in sorted(found, key=lambda each: each.step.arguments is None):
        step = each.step
        calls = [r for r in unclaimed if r.call.tool == step.tool and step.arguments in (None, r.call.arguments)]
        each.call = next((r for r in calls if r.source.status == "ok"), calls[0] if calls else None)
        if each.call:
            unclaimed.remove(each.call)
        else:  # a new plan cannot make a write again: only the model can, once it has been told of the first
            written = (r for r in reversed(lane.calls) if r.started and r.started.writes and r.turn > lane.began)
            each.call = next(
                (r for r in written if (r.call.tool, r.call.arguments) == (step.tool, step.arguments)), None
            )
    return found


def needs_plan(lane: Lane, replans: int) -> bool:
    """Whether there is no plan yet, or a step went wrong and another plan is allowed."""
    went_wrong = any(each.state in ("failed", "found nothing") for each in progress(lane))
    return not lane.plans or (went_wrong and len(lane.plans) <= replans)


def ready_steps(lane: Lane, tools: Mapping[str, Tool]) -> list[Step]:
    """The steps that can run now, with no model call."""
    ready: list[Step] = []
    has_read = False
    for each in progress(lane):
        step = each.step
        writes = step.tool in tools and tools[step.tool].options.writes
        if writes and each.state != "done":
            # Writes keep their order, and one that follows a read waits for the model to have seen that read.
            return ready if has_read or each.call or step.arguments is None else [step]
        if each.call is None and step.arguments is not None:
            ready.append(step)
        has_read |= not writes
    return ready


def route(run: Run, lane: Lane, usual: str) -> str | None:
    is_due = usual == "compact" and (needs_plan(lane, run.config.planner.replans) or ready_steps(lane, run.tools))
    return "plan" if is_due else None


def notes(run: Run, lane: Lane) -> list[str]:
    lines = [f"{n}. {each.step.goal} ({each.step.tool}): {each.state}" for n, each in enumerate(progress(lane), 1)]
    return [prompts.plan_status(lines)] if lines else []


TOPOLOGY = Topology(
    "plan", {"plan": plan}, {"begin": ["plan"], "plan": ["verify", "compact"], "verify": ["plan"]}, route, notes
)
