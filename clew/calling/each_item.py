"""The `for_each` that code writes for a list that the model left unread. The model gives at most one question."""

import re
from dataclasses import replace

from clew.calling.prompts import actions
from clew.calling.prompts.fit import Window
from clew.calling.prompts.side_request import side_request
from clew.calling.replies.reader import without_thoughts
from clew.checks.unread import Unread
from clew.config.texts import prompts
from clew.ledger.entries import RawCall, Reply
from clew.ledger.lane import Request
from clew.text.loose_json import parse_reply
from clew.tools.builtin import FOR_EACH
from clew.tools.items import OWN_COLUMNS


def call_for_each(rest: Unread) -> RawCall:
    assert rest.reader
    return RawCall(name=FOR_EACH.name, arguments={"items": rest.result, "tool": rest.reader.name})


def question_request(task: str, window: Window, takes_schema: bool) -> Request:
    """Left to begin as it likes, a small model asks about the whole list again."""
    shapes = [
        actions.record(goal={"const": goal}, question={"type": "string", "pattern": f'^{each.opening} [^"?]+[?]$'})
        for goal, each in prompts.ITEM_QUESTIONS.items()
    ]
    examples = actions.as_turns(
        (prompts.task(each.task), {"goal": goal, "question": each.question})
        for goal, each in prompts.ITEM_QUESTIONS.items()
    )
    request = side_request("propose", window, prompts.SYSTEM_ASK_EACH, lambda _: "", prompts.task(task), examples)
    return replace(request, shape={"anyOf": shapes} if takes_schema else None)


def worker_for_each(rest: Unread, reply: Reply) -> RawCall | None:
    """The answers' field is named after the question, so that the facts derived from it say what they count."""
    data = parse_reply(without_thoughts(reply.text))
    if not isinstance(data, dict) or not (kind := prompts.ITEM_QUESTIONS.get(str(data.get("goal")))):
        return None
    question = str(data.get("question"))
    field = "_".join(re.findall(r"\w+", re.sub(kind.opening, "", question).lower())[:6]) or "answer"
    output = actions.record(**{field: {"type": kind.answer_type}})
    is_wrapped = all(isinstance(item, dict) and item.keys() == {*OWN_COLUMNS, "value"} for item in rest.items)
    task = f"{'{{item.value}}' if is_wrapped else '{{item}}'}\n\n{question}"
    job = {"items": rest.result, "task": task, "output": output, "needs_tools": False}
    return RawCall(name=FOR_EACH.name, arguments=job)
