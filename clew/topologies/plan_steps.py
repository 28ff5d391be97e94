"""This module tracks how far a plan has come, and which of its steps can run without a model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from clew.calling.prompts.results import found_nothing
from clew.evidence.values import as_data
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.parts import Step
from clew.plain import to_text
from clew.tools.arguments import fit_data
from clew.tools.builtin import FOR_EACH, tool_behind
from clew.tools.contract import Tool
from clew.tools.options import Options

LINK = re.compile(r"\{\{\s*step(\d+)((?:\.[^.{}]+?)*)\s*\}\}")
"""A link is an argument that stands for an earlier step's result, or for a field of it."""


@dataclass(eq=False)
class Progress:
    """A step's progress is the call that carries it out, once there is one."""

    step: Step
    arguments: dict[str, Any] | None = None
    """The step's arguments, with their links filled in. None if they are left to the model."""
    call: CallRecord | None = None

    @property
    def state(self) -> str:
        """The step's state: "to do", "done", "found nothing", "denied" or "failed"."""
        if self.call is None:
            return "to do"
        source = self.call.original or self.call
        if source.status == "ok":
            return "found nothing" if found_nothing(source) else "done"
        return "denied" if source.status == "denied" else "failed"


def progress(lane: Lane, tools: Mapping[str, Tool]) -> list[Progress]:
    """Match each step of the lane's latest plan with the call that carried it out. A message ends the plan."""
    if lane.messages or not lane.plans or not (plan := lane.plans[-1]).steps:
        return []
    unclaimed = [record for record in lane.calls if record.turn > plan.seq and record.outcome]
    found = [Progress(step) for step in plan.steps]
    pending = list(found)
    while pending:
        for each in pending:
            each.arguments = _filled(each.step, found, tools)
        # A step with no arguments takes any call of its tool, so it chooses last.
        pending.remove(each := min(pending, key=lambda each: each.arguments is None))
        calls = [r for r in unclaimed if r.call.tool == each.step.tool and each.arguments in (None, r.call.arguments)]
        each.call = next((r for r in calls if r.source.status == "ok"), calls[0] if calls else None)
        if each.call:
            unclaimed.remove(each.call)
        else:  # a new plan cannot make a write again: only the model can, once it has been told of the first
            written = (r for r in reversed(lane.calls) if r.may_have_effects and r.turn > lane.began)
            wanted = each.step.tool, each.arguments
            each.call = next((r for r in written if (r.call.tool, r.call.arguments) == wanted), None)
    return found


def ready_calls(lane: Lane, tools: Mapping[str, Tool]) -> list[tuple[str, dict[str, Any]]]:
    """List the tools and arguments of the steps that need no model. Only a declared read runs out of its order."""
    ready: list[tuple[str, dict[str, Any]]] = []
    has_read = is_behind = False
    for each in progress(lane, tools):
        due = [] if each.call or each.arguments is None else [(each.step.tool, each.arguments)]
        tool = tool_behind(each.step.tool, each.step.arguments or {}, tools)
        options, is_done = tool.options if tool else Options(), each.state in ("done", "found nothing")
        if options.writes and not is_done:  # one that follows a read waits for the model to have seen that read
            return ready if has_read else due
        if not options.reads and not is_done and (is_behind or not due):
            return ready
        ready += due if each.step.tool in tools else []
        has_read |= not options.writes
        is_behind |= not is_done and not due
    return ready


def _filled(step: Step, steps: list[Progress], tools: Mapping[str, Tool]) -> dict[str, Any] | None:
    if not LINK.search(to_text(step.arguments)) or step.arguments is None:
        return step.arguments
    tool = tools.get(step.tool)
    try:
        arguments = {name: _linked(name, value, step, steps) for name, value in step.arguments.items()}
    except LookupError:  # the planner could only guess at the fields, and the model will have seen them
        return None
    if not tool or tool.options.shell or LINK.search(to_text(arguments)):  # code never makes a command of a result
        return None
    arguments = fit_data(arguments, tool.parameters)
    return None if tool.faults(arguments) else arguments


def _linked(parameter: str, value: Any, step: Step, steps: list[Progress]) -> Any:
    if not isinstance(value, str) or not (link := LINK.fullmatch(value)):
        return value
    earlier = dict(enumerate(steps, 1))[int(link[1])]
    if earlier.state != "done" or not earlier.call or not (outcome := earlier.call.source.outcome):
        raise LookupError(value)
    if (step.tool, parameter) == (FOR_EACH.name, "items"):
        return outcome.call + link[2]
    data = as_data(outcome.value)
    for name in link[2].split(".")[1:]:
        data = _field(data, name)
    return _field(data, parameter) if isinstance(data, dict | list) else data


def _field(data: Any, name: str) -> Any:
    """Return a field of a record, or of a list's only record. Choosing among several is left to the model."""
    record = data[0] if isinstance(data, list) and len(data) == 1 else data
    if not isinstance(record, dict):
        raise LookupError(name)
    return record[name]
