"""This module asks a model within the budget, and records the limits that its server's errors reveal."""

import asyncio
import dataclasses
import re
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from clew.calling.profile import ModelProfile
from clew.calling.prompts.actions import as_turns
from clew.calling.prompts.fit import DoesNotFit
from clew.calling.prompts.side_request import side_request
from clew.calling.prompts.tokens import estimate_messages, estimate_tokens
from clew.calling.replies.reader import without_thoughts
from clew.config.settings import Role
from clew.config.texts import corrections
from clew.evidence.loose_json import parse_reply
from clew.ledger.entries import Learned, Notice, Purpose, Reply
from clew.ledger.lane import Lane, Request
from clew.models.base import Streaming
from clew.models.faults import Down, ModelFault, Outage, Overflow, Unsupported
from clew.models.retry import with_retries
from clew.nodes import compat
from clew.nodes.run import Run
from clew.plain import jsonable, to_json
from clew.tools.schemas import Schema

T = TypeVar("T")


class Unusable(Exception):
    """A typed reply cannot be used. The exception's arguments are its faults."""


async def ask(run: Run, lane: Lane, profile: ModelProfile, request: Request) -> Reply | None:
    """Return the model's reply, to be recorded at once. None means that a `Learned` entry calls for a new request."""
    model, ledger = profile.model, run.ledger
    is_shown = request.purpose == "propose" and not (lane.is_worker or request.shape)  # only the main lane's prose
    streaming: Streaming = ("shown" if is_shown else "hidden") if compat.is_streamed() else None

    def notify(text: str) -> None:
        ledger.append(lane.name, Notice(text=text))

    async def attempt() -> Reply:
        on_token = _skip_thinking(run.on_token) if is_shown and run.on_token else None
        began = time.monotonic()
        try:
            async with asyncio.timeout(model.config.timeout):
                reply = await model.ask(sent, streaming, on_token, run.middleware)
        except TimeoutError:
            raise Outage(f"{model.name} gave no reply in {model.config.timeout:g} s (model.timeout).") from None
        reply.seconds = round(time.monotonic() - began, 3)
        return reply

    async with run.budget.step(lane, model, request) as allowed:
        sent = dataclasses.replace(request, reply_tokens=allowed, pictures=ledger.pictures if profile.sees else {})
        try:
            reply = await with_retries(attempt, model.config, notify)
        except Overflow as overflow:
            named = overflow.window is not None and 0 < overflow.window < request.window
            window = overflow.window if named else min(request.tokens + request.reply_tokens, request.window) * 7 // 10
            notice = Notice(text=f"The prompt was too long for {model.name}. Going on with {window:,} tokens.")
            ledger.append(lane.name, Learned(model=model.name, window=window), notice)
            return None
        except Unsupported as lack:
            notice = Notice(text=f"{model.name} takes no {lack.feature}. Going on without.")
            ledger.append(lane.name, Learned(model=model.name, unsupported=lack.feature), notice)
            return None
        except Down as fault:
            run.fall_back(lane.name, model, fault)
            return None
    if reply.refusal:
        ledger.append(lane.name, reply)
        raise ModelFault(reply.refusal)
    if reply.metered:
        estimate = estimate_messages(request.messages) + estimate_tokens(to_json(request.tools))
        run.scales[model.name] = min(4.0, max(0.5, 1.03 * reply.input_tokens / estimate))
    return reply


def _skip_thinking(on_token: Callable[[str], None]) -> Callable[[str], None]:
    """Wrap a token callback so that it skips the thinking with which some models begin a reply."""
    buffer: str | None = ""

    def on_piece(piece: str) -> None:
        nonlocal buffer
        if buffer is None:
            return on_token(piece)
        buffer += piece
        could_be_a_tag = re.fullmatch(r"\s*(?:[<\[][^\s>\]]*)?", buffer)
        if not could_be_a_tag and (visible := without_thoughts(buffer + "…")[:-1]):
            buffer = None
            on_token(visible)
        return None

    return on_piece


async def ask_outside_conversation(run: Run, lane: Lane, role: Role, build: Callable[[ModelProfile], Request]) -> Reply:
    """Ask outside the conversation, and record both the request and the reply."""
    while True:
        profile = await run.profile(role)
        request = build(profile)
        request.shape = request.shape if profile.takes_schema else None
        run.ledger.append(lane.name, request.after(lane.request))
        assert lane.request
        if reply := await ask(run, lane, profile, lane.request):
            run.ledger.append(lane.name, reply)
            return reply


@dataclasses.dataclass
class Question:
    """A request for typed data."""

    purpose: Purpose
    system: str
    context: Callable[[int], str]
    text: str
    shape: Schema
    examples: Sequence[tuple[str, Any]] = ()
    """Tasks and their replies, for a model that has no tool calling."""


async def ask_for_data(run: Run, lane: Lane, role: Role, question: Question, read: Callable[[Any], T]) -> T:
    """Ask for typed data, and once more if `read` raises Unusable. A second Unusable is raised to the caller."""
    text = question.text

    def build(profile: ModelProfile) -> Request:
        examples = [] if profile.calls_tools else as_turns(question.examples)
        request = side_request(question.purpose, profile.window, question.system, question.context, text, examples)
        return dataclasses.replace(request, shape=question.shape)

    async def attempt() -> T:
        try:
            reply = await ask_outside_conversation(run, lane, role, build)
        except DoesNotFit as fault:
            raise Unusable(*fault.args) from None
        data = None if reply.cut_off else parse_reply(without_thoughts(reply.text))
        if data is None:
            raise Unusable("it was cut off" if reply.cut_off else "it is not JSON")
        return read(jsonable(data))

    try:
        return await attempt()
    except Unusable as unusable:
        text = f"{question.text}\n\n{corrections.UNUSABLE.format(faults='; '.join(unusable.args))}"
        return await attempt()
