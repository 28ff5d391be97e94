"""What `compact` does for a guided model: put the next small choice to it, or write the turn that its choices make."""

from typing import Any

from clew.graph.run import Run, Seat
from clew.guide.choices import Choice
from clew.guide.course import Course
from clew.ledger.entries import Prompt, Reply, Turn
from clew.ledger.lane import Lane, Request
from clew.plain import plain, to_json
from clew.prompts.actions import as_turns
from clew.prompts.aside import aside
from clew.prompts.results import as_data
from clew.replies.loose_json import parse_reply
from clew.replies.reader import without_thoughts
from clew.tools.builtin import own_tools

_REPLY_TOKENS = 200


def is_guided(run: Run, lane: Lane, seat: Seat) -> bool:
    """A guided answer is made of facts from tools, so it can have no other type."""
    return seat.guided and run.evidence(lane).shows_facts and bool(own_tools(run.tools)) and not run.output_of(lane)


def next_move(run: Run, lane: Lane, seat: Seat) -> Prompt | Turn:
    """The course is followed from its start with the replies that the ledger holds, so it resumes like any run."""
    off = {*run.config.aids.off, *run.config.checks.off}
    course = Course(
        lane, run.ledger.main.task, run.evidence(lane), run.tools, len(run.ledger.calls) + 1, off
    ).next_turn()
    replies, reply = _replies(run, lane), None
    try:
        while _key(request := _request(course.send(reply), seat, "examples" not in off)) in replies:
            reply = replies[_key(request)]
    except StopIteration as end:
        turn: Turn = end.value
        return turn
    return request.after(lane.request)


def _request(choice: Choice, seat: Seat, with_examples: bool) -> Request:
    examples = as_turns((text, to_json(reply)) for text, reply in choice.examples if with_examples)
    request = aside("choose", seat.window, choice.instruction, lambda _: "", as_data(choice.text), examples)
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
    return plain(data["value"]) if isinstance(data, dict) and "value" in data else text
