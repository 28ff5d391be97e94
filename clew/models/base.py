"""The model interface: any LangChain chat model, sent one request at a time."""

import functools
import operator
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable
from langgraph.constants import TAG_NOSTREAM

from clew.config.secrets import without_login
from clew.config.settings import Limits, ModelConfig
from clew.errors import ConfigError
from clew.ledger.entries import Reply
from clew.ledger.lane import Request
from clew.models.dialect import Dialect
from clew.models.faults import MalformedReply, Rejected, Unsupported, classify
from clew.models.messages import Converter, input_tokens, read_message
from clew.models.prices import Listing, Tokens, find_listing
from clew.plain import clean

DEFAULT_WINDOW = 8192
THINKING_TOKENS = {"off": 0, "minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384}
"""The thinking budget of each reasoning level, for models that take a budget and no level."""

OnText = Callable[[str], None]
Bound = Runnable[LanguageModelInput, AIMessage]

Send = Callable[["Model", Request, list[BaseMessage], dict[str, Any]], Awaitable[AIMessage]]
"""A function that sends messages to a model, with a request's tools and limits and with further settings."""
Streaming = Literal["shown", "hidden"] | None
"""None unless a caller of the graph streams tokens; then whether this request's tokens are shown to that caller."""

# LangChain has no common argument for the reply limit, but its models name the field in few ways.
_LIMIT_FIELDS = ("max_tokens", "num_predict", "max_output_tokens")


@dataclass
class Capabilities:
    """A model's context window, and the features that it supports."""

    window: int = DEFAULT_WINDOW
    calls_tools: bool = True
    forces_calls: bool = True
    """Whether the server can be told that the reply must be a tool call."""
    reply_tokens: int | None = None
    """The reply limit that the user set on the LangChain model."""
    sees: bool = True
    """Whether the model accepts pictures, as far as is known. A server that does not will say so."""


class Model:
    """A wrapper around a LangChain chat model. Each provider's subclass adds what its server needs."""

    price_list: str | None = None
    """The id of the model's provider in the genai-prices package."""

    def __init__(self, config: ModelConfig, chat: BaseChatModel, url: str = "") -> None:
        self.config = config
        self.chat = chat
        self.name = config.name or type(chat).__name__
        self.address = without_login(url)
        self.dialect = Dialect()
        self._converter = Converter()

    @property
    def listing(self) -> Listing:
        """The prices and the context window that the model's provider has published."""
        return find_listing(self.config.model_id, provider=self.price_list)

    @property
    def reasoning(self) -> str | None:
        """The level of reasoning to ask for. A model that cannot have none gets the least that it takes."""
        return self.dialect.least_reasoning if self.config.reasoning == "off" else self.config.reasoning

    @property
    def takes_reasoning_level(self) -> bool:
        """Whether the model accepts a reasoning level. One that LangChain does not know is assumed new, and so does."""
        return not self.chat.profile or bool(self.chat.profile.get("reasoning_effort_levels"))

    def require_price(self, limits: Limits) -> None:
        """Raise ConfigError if a cost limit is set but the model's prices are unknown."""
        if limits.cost and self.cost(1, 1) is None:
            raise ConfigError(
                f"limits.cost is set, but no price is known for {self.name}. "
                "Set model.prices.input and model.prices.output, in US dollars for a million tokens."
            )

    async def reach(self) -> None:
        """Check that the server answers and has the model, for providers whose `probe` does not check it."""

    async def probe(self) -> Capabilities:
        """Ask the server for the model's capabilities. Raise ModelFault if the model cannot be used."""
        told = getattr(self.chat, "num_ctx", None) or (self.chat.profile or {}).get("max_input_tokens")
        window = self.config.context_tokens or told or self.listing.window or DEFAULT_WINDOW
        calls_tools = type(self.chat).bind_tools is not BaseChatModel.bind_tools
        limits = (getattr(self.chat, name, None) or 0 for name in _LIMIT_FIELDS)
        sees = (self.chat.profile or {}).get("image_inputs", True)
        return Capabilities(window, calls_tools, reply_tokens=max(0, *limits) or None, sees=sees)

    async def aclose(self) -> None:
        """Close the model's connections."""

    def bind(self, request: Request) -> Bound:
        """Return the chat model with the request's tools and reply limit. A provider may add the reply's schema."""
        limits = {name: request.reply_tokens for name in _LIMIT_FIELDS if name in type(self.chat).model_fields}
        chat = self.chat.model_copy(update=limits) if limits else self.chat
        if not request.tools:
            return chat
        try:
            return chat.bind_tools(request.tools, **{"tool_choice": "any"} if request.must_call else {})
        except NotImplementedError:
            raise Unsupported("tools") from None

    def adapted(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """Return a request's messages in the form that the service needs."""
        return messages

    async def ask(
        self, request: Request, streaming: Streaming = None, on_text: OnText | None = None, middleware: Any = None
    ) -> Reply:
        """Send the request once, passing streamed text to `on_text`. Any failure is raised as a ModelFault."""
        reply, written_to_cache = Reply(purpose=request.purpose, model=self.name), 0
        try:
            messages = self._converter.convert(request, self.name)
            send = functools.partial(Model._invoke, streaming=streaming, on_text=on_text)
            if middleware:
                message = await middleware.around_model(self, request, messages, send)
            else:
                message = await send(self, request, messages, {})
            reply.message_id = (message.id or "") if streaming == "shown" else ""
            self.read(message, reply)
            written_to_cache = input_tokens(message, "cache_creation", "ephemeral")
        except Exception as error:
            if not isinstance(fault := classify(error, request, self.place), MalformedReply):
                raise fault from error
            reply.fault = str(fault)
        if not reply.input_tokens:
            written = len(reply.text) + sum(len(str(call.arguments)) for call in reply.calls)
            reply.metered, reply.input_tokens, reply.output_tokens = False, request.tokens, written // 3
        reply.reply_tokens = self.dialect.reply_limit(request.reply_tokens)
        reply.cost = self.cost(reply.input_tokens, reply.output_tokens, reply.cached_tokens, written_to_cache)
        return reply

    async def _invoke(
        self,
        request: Request,
        messages: list[BaseMessage],
        settings: dict[str, Any],
        streaming: Streaming,
        on_text: OnText | None,
    ) -> AIMessage:
        """Send the request, and resend it at once whenever the server's error asks for an untried dialect."""
        messages, tried = self.adapted(messages), set()
        while True:
            tried.add(dialect := self.dialect)
            limit = dialect.reply_limit(request.reply_tokens)
            must_call = request.must_call and dialect.takes_tool_choice
            try:
                chat = self.bind(replace(request, reply_tokens=limit, must_call=must_call))
                chat = chat.bind(**settings) if settings else chat
                streams = streaming or on_text
                return await (_streamed(chat, messages, streaming, on_text) if streams else chat.ainvoke(messages))
            except Exception as error:
                other = dialect.after(str(error), limit)
                if other in tried or not isinstance(classify(error, request, self.place), Rejected):
                    raise
                self.dialect = other

    @property
    def place(self) -> str:
        """The model's name with its address, since a fallback may be the same model on another server."""
        return f"{self.name} at {self.address}" if self.address else self.name

    def read(self, message: AIMessage, reply: Reply) -> None:
        """Fill in the reply from LangChain's message."""
        read_message(message, reply)

    def cost(self, input_tokens: int, output_tokens: int, cached: int = 0, written_to_cache: int = 0) -> float | None:
        """Return the cost of these tokens in US dollars, or None if the prices are unknown."""
        if (prices := self.config.prices) is None:
            listed = self.listing.cost
            return listed(Tokens(input_tokens, output_tokens, cached, written_to_cache)) if listed else None
        cache = ((cached, prices.cached_input), (written_to_cache, prices.cache_write))
        surcharge = sum(tokens * (price - prices.input) for tokens, price in cache if price is not None)
        return (input_tokens * prices.input + surcharge + output_tokens * prices.output) / 1e6


async def _streamed(
    chat: Bound, messages: list[BaseMessage], streaming: Streaming, on_text: OnText | None
) -> AIMessage:
    """Stream the reply and join its chunks. Unlike `ainvoke`, this keeps each call's arguments as written."""
    chunks = []
    async for chunk in chat.astream(messages, {"tags": [TAG_NOSTREAM]} if streaming == "hidden" else None):
        chunks.append(chunk)
        if on_text and chunk.text:
            on_text(clean(str(chunk.text)))
    whole: AIMessage = functools.reduce(operator.add, chunks)
    return whole
