"""This module completes a read that the model left unfinished. It runs only declared reads, which cost only time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clew.calling.profile import ModelProfile
from clew.calling.prompts import actions
from clew.calling.prompts.side_request import side_request
from clew.calling.prompts.tokens import estimate_tokens
from clew.calling.replies.reader import without_thoughts
from clew.checks.mentions import mentions
from clew.config.texts import prompts
from clew.config.texts.escaping import escaped
from clew.evidence.index import whole
from clew.evidence.loose_json import parse_reply
from clew.evidence.tables import Source
from clew.evidence.values import rows_of
from clew.evidence.words import words
from clew.ledger.entries import Turn, Verdict
from clew.ledger.lane import Lane, Request
from clew.nodes.asking import ask_outside_conversation
from clew.nodes.run import Run, role_of
from clew.plain import shorten, to_json, to_text
from clew.tools.arguments import fit_data
from clew.tools.builtin import BUILT_IN, FOR_EACH, RUN_CODE, own_tools
from clew.tools.contract import Tool
from clew.tools.items import LONG_LIST, OWN_COLUMNS, sole_parameter
from clew.tools.options import Arguments
from clew.tools.schemas import Schema

_MOST_VALUES = 12
_MOST_FIELDS = 3
_PROSE = 200
"""A text with more characters than this counts as prose, which a model must read."""
_STEPS_NEEDED = 3


def complete_enumerations(run: Run, lane: Lane, turn: Turn) -> None:
    """Where a new turn reads one value of a small enumeration that nobody named, add reads of the others to it."""
    for call in list(turn.calls) if "expansion" not in run.config.aids.off else ():
        tool = run.tools.get(call.tool)
        if not tool or not tool.options.may_run_unasked:
            continue
        for name in tool.parameters.get("required", ()):
            values, read = tool.properties.get(name, {}).get("enum", ()), call.arguments.get(name)
            if read not in values or len(values) > _MOST_VALUES or _is_given(values, run, lane):
                continue
            others = [call.arguments | {name: value} for value in values if value != read]
            made = {each.key for each in (*turn.calls, *(record.call for record in lane.own_calls))}
            has_room = len(turn.calls) + len(others) < run.budget.calls_left(lane)
            if has_room and made.isdisjoint(map(tool.key, others)):
                numbered = enumerate(others, run.ledger.next_id + len(turn.calls))
                turn.calls += [tool.call(f"r{number}", arguments) for number, arguments in numbered]


def _is_given(values: list[Any], run: Run, lane: Lane) -> bool:
    """Whether the task names one of the values, or the results name some and not all. Then the model had a reason."""
    texts = [str(value) for value in values]
    task = lane.whole_task
    if "all" in texts or any(words(text) & words(task) or re.search(whole(text), task.lower()) for text in texts):
        return True
    return 0 < sum(map(run.evidence(lane).holds, texts)) < len(texts)


def _rests_on_evidence(verdict: Verdict, run: Run, lane: Lane, has_unseen_texts: bool) -> bool:
    """Whether a draft passed its checks with a value from the results, and shows no sign of unfinished reading.

    Such signs are the name of a tool, a figure that spans several calls though the task picks no items out, and items
    picked from texts of which the model saw only the first.
    """
    evidence = run.evidence(lane)
    if verdict.problems or any(tool.name in verdict.text for tool in own_tools(run.tools)):
        return False
    if any(len(fact.results) > 1 for fact in verdict.facts):
        return bool(evidence.names_given())
    names = mentions(verdict.text[:2000], evidence)
    return bool(verdict.facts and not names and not verdict.unverified if has_unseen_texts else verdict.facts or names)


async def complete_list(run: Run, lane: Lane, verdict: Verdict | None = None) -> bool:
    """If a long list's items are unread, ask the model what to do for each. Return whether a `for_each` was begun.

    Args:
        verdict: The verdict on the model's draft. It is None if the reply was cut off or only promised a call.
    """
    if not (source := _unread_list(run, lane)):
        return False
    items = rows_of(source.data) or []
    is_cut_short = estimate_tokens(to_text(items[:500])) > run.prompt_builder(lane).result_tokens
    has_unseen_texts = is_cut_short and _is_prose(items)
    if verdict and _rests_on_evidence(verdict, run, lane, has_unseen_texts):
        return False
    job = await (_question_for_each(run, lane, items) if has_unseen_texts else _read_for_each(run, lane, source, items))
    if job:
        call = FOR_EACH.call(f"r{run.ledger.next_id}", {"items": source.id, **job})
        run.ledger.append(lane.name, Turn(calls=[call], planned=True))
    return bool(job)


def _unread_list(run: Run, lane: Lane) -> Source | None:
    """Find the latest long list, unless it was worked on or asked about. A task that writes may need only its ids."""
    evidence, limits = run.evidence(lane), run.config.limits
    if evidence.longest_list < LONG_LIST or not lane.leads or lane.messages or "expansion" in run.config.aids.off:
        return None
    has_room = run.budget.calls_left(lane) > 0 and run.ledger.steps[lane.account] + _STEPS_NEEDED <= limits.steps + 1
    has_written = any(record.started and record.started.writes for record in evidence.calls)
    if not has_room or run.tools.get(FOR_EACH.name) is not FOR_EACH or has_written:
        return None
    worked_on = ""
    for record in reversed(lane.own_calls):
        source = evidence.sources.get(record.call.id)
        if source and LONG_LIST <= len(rows_of(source.data) or ()) <= limits.items:
            is_open = not record.workers and lane.chose_at < record.turn and not re.search(whole(source.id), worked_on)
            return source if is_open else None
        if record.status == "ok" and record.call.tool in (*BUILT_IN, RUN_CODE.name):
            worked_on += to_json(record.call.arguments)
    return None


def _is_prose(items: list[Any]) -> bool:
    values = (each for item in items[:LONG_LIST] for each in (item.values() if isinstance(item, dict) else [item]))
    return sum(isinstance(each, str) and len(each) > _PROSE for each in values) > LONG_LIST / 2


async def _read_for_each(run: Run, lane: Lane, source: Source, items: list[Any]) -> Arguments | None:
    """Have the model choose among the declared reads that can take each item, or none."""
    tools = [tool for tool in own_tools(run.tools) if tool.options.may_run_unasked and tool.name != source.tool]
    made = {record.call.key for record in run.evidence(lane).calls}
    jobs: dict[str, Arguments] = {}
    for tool in tools:
        for name, field, arguments in _ways_to_pass(items, tool):
            if made.issuperset(map(tool.key, arguments)):
                return None
            label = f"{tool.name}({name}=item{field})"
            jobs[label] = {"tool": tool.name, "arguments": {name: f"{{{{item{field}}}}}"}}
    if not jobs:
        return None
    offered = actions.describe(tool for tool in tools if any(job["tool"] == tool.name for job in jobs.values()))
    start = shorten(to_json(items[:2]), 300)
    listing = escaped(prompts.LIST_OF.format(tool=source.tool, count=len(items), start=start))
    question = prompts.which_read(lane.task, listing, offered, [*jobs, prompts.NO_READ])
    shape = actions.record(call={"enum": [*jobs, prompts.NO_READ]})
    return jobs.get(str((await _choose(run, lane, prompts.SYSTEM_CHOOSE, question, shape, [])).get("call")))


def _ways_to_pass(items: list[Any], tool: Tool) -> Iterator[tuple[str, str, list[Arguments]]]:
    """Yield a tool's one parameter, each field that tells the items apart and fits it, and the calls' arguments."""
    if not (name := sole_parameter(tool)):
        return
    columns = {"": items}
    if all(isinstance(item, dict) for item in items):
        fields = [name] if name in items[0] else [key for key in items[0] if "." not in key][:_MOST_FIELDS]
        columns = {f".{field}": [item.get(field) for item in items] for field in fields}
    for field, values in columns.items():
        if all(type(value) in (str, int) for value in values) and len(set(values)) == len(values):
            arguments = [fit_data({name: value}, tool.parameters) for value in values]
            if not any(map(tool.faults, arguments[:LONG_LIST])):
                yield name, field, arguments


async def _question_for_each(run: Run, lane: Lane, items: list[Any]) -> Arguments | None:
    """Have the model put the task as a question about one item, which a worker then answers for each."""
    kinds = prompts.ITEM_QUESTIONS
    # Left to begin as it likes, a small model asks about the whole list again.
    shapes = [
        actions.record(goal={"const": goal}, question={"type": "string", "pattern": f'^{each.opening} [^"?]+[?]$'})
        for goal, each in kinds.items()
    ]
    examples = [(q.task, {"goal": goal, "question": q.question}) for goal, q in kinds.items()]
    shape = {"anyOf": [*shapes, actions.record(goal={"const": prompts.NO_READ})]}
    chosen = await _choose(run, lane, prompts.SYSTEM_ASK_EACH, prompts.TASK.format(text=lane.task), shape, examples)
    if not (kind := kinds.get(str(chosen.get("goal")))):
        return None
    # The field is named after the question, so that the facts derived from the answers say what they count.
    question = str(chosen.get("question"))
    field = "_".join(re.findall(r"\w+", re.sub(kind.opening, "", question).lower())[:6]) or "answer"
    is_wrapped = all(isinstance(item, dict) and item.keys() == {*OWN_COLUMNS, "value"} for item in items)
    task = f"{'{{item.value}}' if is_wrapped else '{{item}}'}\n\n{question}"
    return {"task": task, "output": actions.record(**{field: {"type": kind.answer_type}}), "needs_tools": False}


async def _choose(
    run: Run, lane: Lane, system: str, question: str, shape: Schema, examples: list[tuple[str, Any]]
) -> dict[str, Any]:
    """Ask a closed question once. A reply that cannot be read chooses nothing."""

    def build(profile: ModelProfile) -> Request:
        request = side_request("choose", profile.window, system, lambda _: "", question, actions.as_turns(examples))
        return replace(request, shape=shape)

    data = parse_reply(without_thoughts((await ask_outside_conversation(run, lane, role_of(lane), build)).text))
    return data if isinstance(data, dict) else {}
