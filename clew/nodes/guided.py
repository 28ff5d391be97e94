"""What `compact` does for a guided model: put the next small choice to it, or write the turn that its choices make."""

from typing import Any

from clew.calling.guided.choices import Choice
from clew.calling.guided.turn import GuidedTurn
from clew.calling.prompts.actions import as_turns
from clew.calling.prompts.results import as_data
from clew.calling.prompts.side_request import side_request
from clew.calling.replies.reader import without_thoughts
from clew.graph.run import ModelProfile, Run
from clew.ledger.entries import Prompt, Reply, Turn
from clew.ledger.lane import Lane, Request
from clew.plain import jsonable, to_json
from clew.text.loose_json import parse_reply
from clew.tools.builtin import own_tools

_REPLY_TOKENS = 200


def is_guided(run: Run, lane: Lane, profile: ModelProfile) -> bool:
    """A guided answer is made of facts from tools, so it can have no other type."""
    return profile.guided and run.evidence(lane).shows_facts and bool(own_tools(run.tools)) and not run.output_of(lane)


def next_move(run: Run, lane: Lane, profile: ModelProfile) -> Prompt | Turn:
    """The course is followed from its start with the replies that the ledger holds, so it resumes like any run."""
    off = {*run.config.aids.off, *run.config.checks.off}
    course = GuidedTurn(
        lane, run.ledger.main.task, run.evidence(lane), run.tools, len(run.ledger.calls) + 1, off
    ).next_turn()
    replies, reply = _replies(run, lane), None
    try:
        while _key(request := _request(course.send(reply), profile, "examples" not in off)) in replies:
            reply = replies[_key(request)]
    except StopIteration as end:
        turn: Turn = end.value
        return turn
    return request.after(lane.request)


def _request(choice: Choice, profile: ModelProfile, with_examples: bool) -> Request:
    examples = as_turns((text, to_json(reply)) for text, reply in choice.examples if with_examples)
    request = side_request("choose", profile.window, choice.instruction, lambda _: "", as_data(choice.text), examples)
    request.shape, request.reply_tokens = choice.shape, min(request.reply_tokens, _REPLY_TOKENS)
    return request


def _key(request: Request) -> str:
    return to_json([request.messages[0].text, request.messages[-1].text, request.shape])


def _replies(run: Run, lane: Lane) -> dict[str, Any]:
    replies, request = {}, None
    for entry in (entry for entry in run.ledger.entries if entry.lane == lane.name):
        if isinstance(entry, Prompt):
            request = Request.restore(entry, request)
        elif isinstance(entry, Reply) and entry.purpose == "choose" and request:
            replies[_key(request)] = _value(without_thoughts(entry.text))
    return replies


def _value(text: str) -> Any:
    data = parse_reply(f'{{"value": {text}}}')
    return jsonable(data["value"]) if isinstance(data, dict) and "value" in data else text
