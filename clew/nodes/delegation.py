"""This module runs calls that delegate. A `for_each` has a call or a worker per item, and a specialist one worker."""

from typing import Any

from clew.calling.output import output_for
from clew.config.texts import corrections
from clew.errors import ConfigError, ToolError
from clew.ledger.entries import AnyEntry, Items, Outcome, Started, Task
from clew.ledger.lane import STEERED, CallRecord, Lane
from clew.ledger.parts import Call
from clew.nodes.item_rows import ending_of, row
from clew.nodes.made_before import finished_items, finished_workers
from clew.nodes.run import Run
from clew.nodes.screening import refused
from clew.plain import to_json, to_text
from clew.tools.builtin import FOR_EACH, RUN_CODE, own_tools, tool_behind
from clew.tools.contract import Tool
from clew.tools.items import filled, item_arguments, items_of, with_item
from clew.tools.scope import current_scope

_MOST_HINTS = 2


def is_delegated(run: Run, record: CallRecord) -> bool:
    """Whether a call is to `for_each` or to a specialist."""
    return run.tools.get(record.call.tool) is FOR_EACH or record.call.tool in run.specialists


def begin(run: Run, record: CallRecord) -> None:
    """Record the items or the worker of a delegating call, or its refusal. At the limit on calls, do nothing."""
    ledger, call = run.ledger, record.call
    if not run.budget.allows(record):
        return
    try:
        work = _workers(run, call, [call.arguments["task"]]) if call.tool in run.specialists else _job(run, record)
    except ToolError as error:
        ledger.append(record.lane, refused(run, record, error.error, error.hint))
    else:
        ledger.append(record.lane, Started(call=call.id), *work)


def finish(run: Run, record: CallRecord) -> None:
    """Record the outcome of a delegating call, if all its calls and workers have ended."""
    assert record.started
    if all(each.outcome for each in record.children) and all(w.result and not w.shared_halt for w in record.workers):
        outcome = _table(record) if record.items else _report(record.call, *record.workers)
        outcome.seconds = round(run.ledger.clock - record.started.clock, 3)
        run.ledger.append(record.lane, outcome)


def _job(run: Run, record: CallRecord) -> list[AnyEntry]:
    """Build the entries for all the items of a `for_each`, so that any mistake is refused before the first starts."""
    call, given = record.call, record.call.arguments
    if bool(given.get("tool")) == bool(given.get("task")):
        raise ToolError(*corrections.TOOL_OR_TASK)
    values, is_founded = items_of(given["items"], current_scope.get(), run.config.limits.items)
    items = Items(call=call.id, values=values, is_founded=is_founded)
    if given.get("tool"):
        tool = tool_behind(call.tool, given, run.tools)
        usable = [each for each in own_tools(run.tools) if each.name not in run.specialists and each is not RUN_CODE]
        if not tool or tool not in usable:
            raise ToolError(*corrections.unknown_tool(given["tool"], (each.name for each in usable)))
        items.calls = _calls(tool, call, values)
        is_made_once = tool.options.writes and not tool.options.repeatable
        return [items, *(finished_items(record, items, run.ledger) if is_made_once else ())]
    if not run.ledger.lanes[record.lane].leads:
        raise ToolError(*corrections.WORKER_OF_A_WORKER)
    try:
        output_for(to_json(given.get("output") or {}))
    except ConfigError as error:
        raise ToolError(str(error).rstrip(".")) from None
    tasks = _workers(run, call, [to_text(task) for task in filled(with_item(given["task"]), values)])
    return [items, *tasks, *finished_workers(tasks, run.ledger)]


def _calls(tool: Tool, job: Call, values: list[Any]) -> list[Call]:
    is_own_list = isinstance(job.arguments["items"], list)
    arguments = item_arguments(tool, job.arguments.get("arguments"), values, is_own_list)
    if arguments and all(faults := tool.faults(each) for each in arguments[:20]):
        raise ToolError(*corrections.bad_arguments(faults, tool.name, ", ".join(tool.properties)))
    return [tool.call(f"{job.id}.{number}", each) for number, each in enumerate(arguments, 1)]


def _workers(run: Run, call: Call, tasks: list[str]) -> list[Task]:
    numbered = enumerate(tasks, len(run.ledger.lanes))
    return [Task(lane=f"w{number}", text=task.strip() or "…", parent=call.id) for number, task in numbered]


def _table(record: CallRecord) -> Outcome:
    assert record.items
    ends = map(ending_of, record.children or record.workers)
    rows = [row(item, end) for item, end in zip(record.items.values, ends, strict=True)]
    return Outcome(call=record.call.id, status="ok", value=rows, hint=hints_for(record))


def hints_for(job: CallRecord) -> str:
    """Gather what the model would have been told beside the result of each call, had it made them one by one."""
    hints = [*dict.fromkeys(corrections.PERSON_SAYS.format(note=each.note) for each in job.below() if each.note)]
    edited = (each.call.arguments for each in job.children if each.edited)
    hints += (corrections.EDITED_HINT.format(arguments=to_json(arguments)) for arguments in edited)
    failed = (each.outcome for each in job.children if each.status not in ("ok", "skipped") and not each.note)
    hints += list(dict.fromkeys(outcome.hint for outcome in failed if outcome and outcome.hint))[:_MOST_HINTS]
    repeats = sum(each.status == "repeat" for each in job.children)
    if done := repeats + sum(not each.request and each.final for each in job.workers):
        hints.append(corrections.DONE_BEFORE.format(count=done))
    if job.items and (left := sum(ending_of(each).is_skipped for each in job.children or job.workers)):
        hints.append(corrections.ITEMS_NOT_STARTED.format(count=left))
    return " ".join(hints)


def _report(call: Call, worker: Lane) -> Outcome:
    """Return a specialist's answer as an outcome. The answer is no evidence, but the specialist's calls are."""
    assert worker.result
    if worker.result.reason == STEERED:
        return Outcome(call=call.id, status="skipped", hint=f"{corrections.NOT_STARTED}\n{worker.result.answer}")
    if not worker.final:
        return Outcome(call=call.id, status="error", error=worker.result.answer, hint=corrections.CHECK_ARGUMENTS)
    answer = worker.result.answer if worker.result.output is None else worker.result.output
    return Outcome(call=call.id, status="ok", value=answer, evidence=False)
