"""Conversion of the ledger's messages to LangChain's, and of LangChain's reply to the ledger's."""

import re
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from clew.config.texts import prompts
from clew.ledger.entries import Reply
from clew.ledger.lane import Request
from clew.ledger.parts import Echo, Message, RawCall
from clew.models.faults import MalformedReply, Outage
from clew.plain import clean, jsonable

# How a reply ended. Services have many words for each way, and any other means that the server broke it off.
_DECLINED = re.compile(r"filter|safety|refus|sensitive|recitation|prohibited|block|guardrail|moderat|spii")
_CUT_OFF = re.compile(r"length|max.*tokens|token.limit|context|incomplete")
_WHOLE = re.compile(r"$|stop|eos|end|complete|tool.?(?:call|use)|function.?call|done|finish|normal|success|null|none")
_NOT_ECHOED = ("tool_calls", "function_call", "refusal", "parsed")


class Converter:
    """A converter of one model's requests. It caches the messages, since most were in the previous request."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Message, BaseMessage]] = {}

    def convert(self, request: Request, model: str) -> list[BaseMessage]:
        """Return the request's messages as LangChain messages for the named model."""
        known, self._known, calling = self._known, {}, Message(role="assistant")
        converted: list[BaseMessage] = []
        for message in request.messages:
            calling = message if message.calls else calling
            # Holding a message keeps its id from being reused.
            self._known[id(message)] = known.get(id(message)) or (message, _to_langchain(message, calling, model))
            plain = self._known[id(message)][1]
            converted += _with_pictures(plain, message.pictures, request) if message.pictures else [plain]
        return converted


def _with_pictures(message: BaseMessage, digests: list[str], request: Request) -> list[BaseMessage]:
    if not request.pictures:
        return [message.model_copy(update={"content": f"{message.text}\n\n{prompts.CANNOT_SEE}"})]
    pictures = map(request.pictures.__getitem__, digests)
    blocks = [{"type": "image", "base64": each.base64, "mime_type": each.media_type} for each in pictures]
    if message.type == "tool":  # most services take pictures only from the user
        return [message, HumanMessage([{"type": "text", "text": prompts.PICTURES_OF_RESULTS}, *blocks])]
    return [HumanMessage([*blocks, {"type": "text", "text": message.text}])]


def _to_langchain(message: Message, calling: Message, model: str) -> BaseMessage:
    if message.role in ("system", "user"):
        return (SystemMessage if message.role == "system" else HumanMessage)(message.text)
    if message.role == "assistant" and not message.calls:
        return AIMessage(message.text)
    echo = calling.echo if calling.echo and calling.echo.model == model else Echo(model="")
    # Calls that code made or read from text have no id yet. Mistral takes only nine letters and digits.
    ids = echo.ids + [f"call{call.id[1:]:0>5}" for call in calling.calls[len(echo.ids) :]]
    calls = dict(zip(ids, calling.calls, strict=True))
    if message.role == "tool":
        id = next(id for id, call in calls.items() if call.id == message.answers)
        return ToolMessage(message.text, tool_call_id=id, name=calls[id].tool)
    written = [{"name": call.tool, "args": call.arguments, "id": id} for id, call in calls.items()]
    return AIMessage(echo.blocks or message.text, tool_calls=written, additional_kwargs=dict(echo.fields))


def read_message(message: AIMessage, reply: Reply) -> None:
    """Fill in a reply from LangChain's message. Raise ModelFault if the server broke the reply off."""
    # LangChain closes the open JSON of a streamed call, and half an argument must not be acted on.
    calls: list[Any] = getattr(message, "tool_call_chunks", None) or [*message.tool_calls, *message.invalid_tool_calls]
    reply.text = clean(str(message.text))
    reply.calls = [RawCall(name=clean(call["name"] or ""), arguments=jsonable(call["args"])) for call in calls]
    reply.echo = _echo(message, [call["id"] or "" for call in calls], reply.model)
    if usage := message.usage_metadata:
        reply.input_tokens, reply.cached_tokens = usage["input_tokens"], input_tokens(message, "cache_read")
        # Some services leave the thinking out of the output, but none out of the total.
        reply.output_tokens = max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])
    ending = _ending(message)
    # A gateway may end the body in good order while the model is in mid-sentence, and LangChain raises nothing.
    names_endings = message.response_metadata.get("model_provider") in ("openai", "anthropic", "google_genai")
    if isinstance(message, AIMessageChunk) and names_endings and not ending:
        raise Outage(f"The reply of {reply.model} broke off.")
    if refusal := _refusal(message):
        reply.refusal = f"{reply.model} declined: {clean(refusal)}"
    elif _DECLINED.search(ending):
        reply.refusal = f"{reply.model} gave no whole reply: its service ended it with {ending}."
    elif _CUT_OFF.search(ending):
        reply.cut_off = True
    elif "malformed" in ending:
        raise MalformedReply("the call is malformed")
    elif not _WHOLE.match(ending):
        raise Outage(f"The server of {reply.model} broke its reply off with {ending}.")


def input_tokens(message: AIMessage, *kinds: str) -> int:
    """Count the input tokens of some kinds, by part of the name, since a service tier or cache lifetime extends it."""
    details: dict[str, Any] = dict((message.usage_metadata and message.usage_metadata.get("input_token_details")) or {})
    return sum(count or 0 for name, count in details.items() if any(kind in name for kind in kinds))


def _ending(message: AIMessage) -> str:
    meta = message.response_metadata
    meta = meta | (meta.get("incomplete_details") or {}) | (meta.get("prompt_feedback") or {})
    names = ("reason", "block_reason", "finish_reason", "done_reason", "stop_reason", "status")
    return str(next(filter(None, map(meta.get, names)), "")).lower()


def _refusal(message: AIMessage) -> str:
    parts = [message.additional_kwargs, *(message.content if isinstance(message.content, list) else ())]
    return "".join(str(part.get("refusal") or "") for part in parts if isinstance(part, dict))


def _echo(message: AIMessage, ids: list[str], model: str) -> Echo | None:
    fields = {name: value for name, value in message.additional_kwargs.items() if name not in _NOT_ECHOED}
    echo = Echo(model=model, fields=jsonable(fields))
    if ids and all(ids) and len(set(ids)) == len(ids):  # blocks name the calls by their ids
        echo.ids, echo.blocks = ids, jsonable(message.content) if isinstance(message.content, list) else []
    return echo if echo.ids or echo.fields else None
