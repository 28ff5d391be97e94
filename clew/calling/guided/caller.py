"""Guided calling: put the next small choice to the model, or write the turn that its choices make."""

from typing import Any

from clew.calling.caller import Caller
from clew.calling.guided.choices import Choice
from clew.calling.guided.turn import GuidedTurn
from clew.calling.profile import ModelProfile
from clew.calling.prompts.actions import as_turns
from clew.calling.prompts.results import as_data
from clew.calling.prompts.side_request import side_request
from clew.calling.replies.reader import without_thoughts
from clew.ledger.entries import AnyEntry, Prompt, Reply, Turn
from clew.ledger.lane import Lane, Request
from clew.ledger.ledger import Ledger
from clew.plain import jsonable, to_json
from clew.text.loose_json import parse_reply

_REPLY_TOKENS = 200


class GuidedCaller(Caller):
    def next(self, summary: str | None = None) -> list[AnyEntry]:
        """The turn is worked out from its start with the replies that the ledger holds, so it resumes like any."""
        now = self.now
        off = {*now.config.aids.off, *now.config.checks.off}
        asking = GuidedTurn(now.lane, now.ledger.main.task, now.evidence, now.tools, now.next_id, off).next_turn()
        replies, reply = _replies(now.ledger, now.lane), None
        try:
            while _key(request := _request(asking.send(reply), now.profile, "examples" not in off)) in replies:
                reply = replies[_key(request)]
        except StopIteration as end:
            return [end.value]
        return [request.after(now.lane.request)]

    def read(self, reply: Reply) -> Turn | None:
        return None  # only the choices together make a turn


def _request(choice: Choice, profile: ModelProfile, with_examples: bool) -> Request:
    examples = as_turns((text, to_json(reply)) for text, reply in choice.examples if with_examples)
    request = side_request("choose", profile.window, choice.instruction, lambda _: "", as_data(choice.text), examples)
    request.shape, request.reply_tokens = choice.shape, min(request.reply_tokens, _REPLY_TOKENS)
    return request


def _key(request: Request) -> str:
    return to_json([request.messages[0].text, request.messages[-1].text, request.shape])


def _replies(ledger: Ledger, lane: Lane) -> dict[str, Any]:
    replies, request = {}, None
    for entry in (entry for entry in ledger.entries if entry.lane == lane.name):
        if isinstance(entry, Prompt):
            request = Request.restore(entry, request)
        elif isinstance(entry, Reply) and entry.purpose == "choose" and request:
            replies[_key(request)] = _value(without_thoughts(entry.text))
    return replies


def _value(text: str) -> Any:
    data = parse_reply(f'{{"value": {text}}}')
    return jsonable(data["value"]) if isinstance(data, dict) and "value" in data else text
