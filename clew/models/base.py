"""The seam: any LangChain chat model, asked one request at a time."""

from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable

from clew.config.settings import Limits, ModelConfig, Prices
from clew.errors import ConfigError
from clew.ledger.entries import Message, RawCall, Reply
from clew.ledger.lane import Request
from clew.models.faults import Garbled, Unsupported, classify
from clew.plain import clean, jsonable

DEFAULT_WINDOW = 8192
FREE = Prices(input=0, output=0)

Bound = Runnable[LanguageModelInput, AIMessage]


@dataclass
class Traits:
    window: int = DEFAULT_WINDOW
    calls_tools: bool = True
    parameters: int | None = None


class Model:
    """A model passed in code. Each provider's subclass adds what its server needs."""

    def __init__(self, config: ModelConfig, chat: BaseChatModel) -> None:
        self.config = config
        self.chat = chat
        self.name = config.name or type(chat).__name__
        self.address = ""
        self._converted: dict[int, tuple[Message, BaseMessage]] = {}

    @property
    def prices(self) -> Prices | None:
        return self.config.prices

    def require_price(self, limits: Limits) -> None:
        if limits.cost and self.prices is None:
            raise ConfigError(
                f"limits.cost is set, but no price is known for {self.name}. "
                "Set model.prices.input and model.prices.output, in US dollars for a million tokens."
            )

    async def reach(self) -> None:
        """Make sure that the server answers and has the model, where `probe` does not."""

    async def probe(self) -> Traits:
        """Ask the server about the model. Raises a ModelFault when it cannot be used."""
        told = getattr(self.chat, "num_ctx", None) or (self.chat.profile or {}).get("max_input_tokens")
        calls_tools = type(self.chat).bind_tools is not BaseChatModel.bind_tools
        return Traits(self.config.context_tokens or told or DEFAULT_WINDOW, calls_tools)

    async def close(self) -> None:
        """Let go of any connections."""

    def bind(self, request: Request) -> Bound:
        """The chat model, set up for the request's tools, schema and reply limit."""
        # LangChain has no common argument for the reply limit, but its models name the field in few ways.
        names = {"max_tokens", "num_predict", "max_output_tokens"} & set(type(self.chat).model_fields)
        limits = {name: min(getattr(self.chat, name) or request.reply_tokens, request.reply_tokens) for name in names}
        chat = self.chat.model_copy(update=limits) if limits else self.chat
        try:
            return chat.bind_tools(request.tools) if request.tools else chat
        except NotImplementedError:
            raise Unsupported("tools") from None

    async def ask(self, request: Request) -> Reply:
        """One try. Whatever goes wrong is raised as a ModelFault."""
        reply = Reply(purpose=request.purpose, model=self.name, reply_tokens=request.reply_tokens)
        try:
            message = await self.bind(request).ainvoke(self._convert(request.messages))
            self.read(message, reply)
        except Exception as error:
            fault = classify(error, request, f"{self.name} at {self.address}" if self.address else self.name)
            if not isinstance(fault, Garbled):
                raise fault from error
            reply.fault = str(fault)
        if not reply.input_tokens:
            written = len(reply.text) + sum(len(str(call.arguments)) for call in reply.calls)
            reply.metered, reply.input_tokens, reply.output_tokens = False, request.tokens, written // 3
        reply.cost = self.cost(reply.input_tokens, reply.output_tokens, reply.cached_tokens)
        return reply

    def _convert(self, messages: list[Message]) -> list[BaseMessage]:
        """Most were in the request before, and are not converted again. Holding one keeps its id from being reused."""
        known = self._converted
        self._converted = {id(each): known.get(id(each)) or (each, _to_langchain(each)) for each in messages}
        return [self._converted[id(each)][1] for each in messages]

    def read(self, message: AIMessage, reply: Reply) -> None:
        meta = message.response_metadata
        reason = meta.get("finish_reason") or meta.get("done_reason") or meta.get("stop_reason") or meta.get("status")
        reply.cut_off = str(reason).lower() in ("length", "max_tokens", "incomplete")
        reply.text = clean(str(message.text))
        reply.calls = [
            RawCall(name=clean(call["name"] or ""), arguments=jsonable(call["args"]))
            for call in (*message.tool_calls, *message.invalid_tool_calls)
        ]
        if usage := message.usage_metadata:
            details: dict[str, Any] = dict(usage.get("input_token_details") or {})
            reply.input_tokens, reply.output_tokens = usage["input_tokens"], usage["output_tokens"]
            reply.cached_tokens = sum(count or 0 for key, count in details.items() if key.endswith("cache_read"))

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
        if (prices := self.prices) is None:
            return None
        cached = prices.input if prices.cached_input is None else prices.cached_input
        fresh = input_tokens - cached_tokens
        return (fresh * prices.input + cached_tokens * cached + output_tokens * prices.output) / 1e6


def _wire_id(call_id: str) -> str:
    return f"call{call_id[1:]:0>5}"  # nine letters and digits: Mistral's servers take no other form


def _to_langchain(message: Message) -> BaseMessage:
    role = message.role
    if role == "assistant":
        calls = [{"name": call.tool, "args": call.arguments, "id": _wire_id(call.id)} for call in message.calls]
        return AIMessage(message.text, tool_calls=calls)
    if role == "tool":
        return ToolMessage(message.text, tool_call_id=_wire_id(message.answers))
    return SystemMessage(message.text) if role == "system" else HumanMessage(message.text)
