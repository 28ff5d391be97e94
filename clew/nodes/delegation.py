"""For verify: the calls that hand work on. A `for_each` has a call or a worker an item, and a specialist one worker."""

import asyncio
from collections.abc import Iterator
from typing import Any

from langgraph.runtime import get_runtime

from clew.calling.replies.reader import make_calls
from clew.checks.output import output_for
from clew.config.texts import corrections
from clew.errors import ConfigError, ToolError
from clew.graph.run import Run
from clew.ledger.entries import AnyEntry, Call, Items, Outcome, RawCall, Started, Task
from clew.ledger.lane import CallRecord, Lane
from clew.nodes.item_rows import ending_of, row
from clew.nodes.open_call import OpenCall
from clew.nodes.screening import screen_item
from clew.plain import to_json, to_text
from clew.threads import together
from clew.tools.arguments import mend_name
from clew.tools.builtin import FOR_EACH, own_tools
from clew.tools.items import filled, items_of, plain_arguments, with_item
from clew.tools.workbench import workbench


def is_delegated(run: Run, record: CallRecord) -> bool:
    return run.tools.get(record.call.tool) is FOR_EACH or record.call.tool in run.specialists


async def delegate(run: Run, record: CallRecord) -> None:
    """Begin such a call, make its calls, and record its outcome once they and its workers have ended."""
    ledger, call = run.ledger, record.call
    if not record.started:
        if run.budget.calls_left(ledger.lanes[record.lane]) <= 0:
            return
        try:
            work = _workers(run, call, [call.arguments["task"]]) if call.tool in run.specialists else _job(run, record)
        except ToolError as error:
            ledger.append(record.lane, Outcome(call=call.id, status="refused", error=error.error, hint=error.hint))
            return
        ledger.append(record.lane, Started(call=call.id), *work)
    await _make_calls(run, record)
    if all(each.outcome for each in record.children) and all(w.result and not w.shared_halt for w in record.workers):
        assert record.started
        outcome = _table(record) if record.items else _report(call, *record.workers)
        outcome.seconds = round(ledger.clock - record.started.clock, 3)
        ledger.append(record.lane, outcome)


def _job(run: Run, record: CallRecord) -> list[AnyEntry]:
    """All of a `for_each` is laid out, and any mistake in it refused, before its first item starts."""
    call, given = record.call, record.call.arguments
    if bool(given.get("tool")) == bool(given.get("task")):
        raise ToolError(*corrections.TOOL_OR_TASK)
    values, is_founded = items_of(given["items"], workbench.get(), run.config.limits.items)
    items = Items(call=call.id, values=values, is_founded=is_founded)
    if given.get("tool"):
        items.calls = _calls(run, call, values)
        return [items]
    if not run.ledger.lanes[record.lane].leads:
        raise ToolError(*corrections.WORKER_OF_A_WORKER)
    try:
        output_for(to_json(given.get("output") or {}))
    except ConfigError as error:
        raise ToolError(str(error).rstrip(".")) from None
    return [items, *_workers(run, call, [to_text(task) for task in filled(with_item(given["task"]), values)])]


def _calls(run: Run, call: Call, values: list[Any]) -> list[Call]:
    tools = {each.name: each for each in own_tools(run.tools) if each.name not in run.specialists}
    if not (name := mend_name(call.arguments["tool"], tools)):
        raise ToolError(*corrections.unknown_tool(call.arguments["tool"], tools))
    template = call.arguments.get("arguments") or plain_arguments(tools[name], values)
    written = [RawCall(name=name, arguments=each) for each in filled(template, values)]
    calls = make_calls(written, tools, 1)
    if calls and all(faults := tools[name].faults(each.arguments) for each in calls[:20]):
        raise ToolError(*corrections.bad_arguments(faults, name, ", ".join(tools[name].properties)))
    for number, each in enumerate(calls, 1):
        each.id = f"{call.id}.{number}"
    return calls


def _workers(run: Run, call: Call, tasks: list[str]) -> list[AnyEntry]:
    numbered = enumerate(tasks, len(run.ledger.lanes))
    return [Task(lane=f"w{number}", text=task.strip() or "…", parent=call.id) for number, task in numbered]


async def _make_calls(run: Run, record: CallRecord) -> None:
    """A few at a time. Items that come to the same call share the first one's."""
    firsts: dict[str, CallRecord] = {}
    for child in record.children:
        firsts.setdefault(child.call.key, child)
    slots = asyncio.Semaphore(run.config.tools.parallel)

    async def serve(due: Iterator[CallRecord]) -> None:
        for child in due:
            if get_runtime().drain_requested:
                return
            if not child.started and not child.held and (outcome := screen_item(run, child)):
                run.ledger.append(child.lane, outcome)
            else:
                await OpenCall(run, child).put(slots)
            await asyncio.sleep(0)  # or a long list of refusals would hold up every other run

    due = (child for child in firsts.values() if child.outcome is None)
    await together(serve(due) for _ in range(run.config.tools.parallel if record.children else 0))
    for child in record.children:
        if child.outcome is None and (first := firsts[child.call.key]).outcome:
            run.ledger.append(child.lane, Outcome(call=child.call.id, status="repeat", same_as=first.call.id))


def _table(record: CallRecord) -> Outcome:
    assert record.items
    ends = map(ending_of, record.children or record.workers)
    rows = [row(item, end) for item, end in zip(record.items.values, ends, strict=True)]
    return Outcome(call=record.call.id, status="ok", value=rows)


def _report(call: Call, worker: Lane) -> Outcome:
    """A specialist's words are no evidence. Its calls are."""
    assert worker.result
    if not worker.final:
        return Outcome(call=call.id, status="error", error=worker.result.answer, hint=corrections.CHECK_ARGUMENTS)
    answer = worker.result.answer if worker.result.output is None else worker.result.output
    return Outcome(call=call.id, status="ok", value=answer, evidence=False)
