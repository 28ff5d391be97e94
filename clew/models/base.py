"""The seam: any LangChain chat model, asked one request at a time."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable
from langgraph.constants import TAG_NOSTREAM

from clew.config.secrets import without_login
from clew.config.settings import Limits, ModelConfig, Prices
from clew.errors import ConfigError
from clew.ledger.entries import Reply
from clew.ledger.lane import Request
from clew.models.dialect import Dialect
from clew.models.faults import Garbled, Rejected, Unsupported, classify
from clew.models.messages import Converter, input_tokens, read_message
from clew.models.prices import Listing, find_listing
from clew.plain import clean

DEFAULT_WINDOW = 8192
THINKING_TOKENS = {"off": 0, "low": 2048, "medium": 8192, "high": 16_384}
"""For a model that takes a budget in place of a level of reasoning."""

Hear = Callable[[str], None]
Bound = Runnable[LanguageModelInput, AIMessage]

Streaming = Literal["shown", "hidden"] | None
"""Whether a caller of the graph listens for tokens, and if so, whether these are for it."""

# LangChain has no common argument for the reply limit, but its models name the field in few ways.
_LIMIT_FIELDS = ("max_tokens", "num_predict", "max_output_tokens")


@dataclass
class Capabilities:
    window: int = DEFAULT_WINDOW
    calls_tools: bool = True
    forces_calls: bool = True
    """Its server can be told that the reply must be a call."""
    reply_tokens: int | None = None
    """The reply limit that its owner gave it."""
    sees: bool = True
    """It takes pictures, as far as is known. A server that does not will say so."""


class Model:
    """A model passed in code. Each provider's subclass adds what its server needs."""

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
        """What its service has published of it."""
        return find_listing(self.config.model_id, provider=self.price_list)

    @property
    def prices(self) -> Prices | None:
        return self.config.prices or self.listing.prices

    @property
    def takes_reasoning_level(self) -> bool:
        """A model that LangChain does not know is taken for a new one, and those do."""
        return not self.chat.profile or bool(self.chat.profile.get("reasoning_effort_levels"))

    def require_price(self, limits: Limits) -> None:
        if limits.cost and self.prices is None:
            raise ConfigError(
                f"limits.cost is set, but no price is known for {self.name}. "
                "Set model.prices.input and model.prices.output, in US dollars for a million tokens."
            )

    async def reach(self) -> None:
        """Make sure that the server answers and has the model, where `probe` does not."""

    async def probe(self) -> Capabilities:
        """Ask the server about the model. Raises a ModelFault when it cannot be used."""
        told = getattr(self.chat, "num_ctx", None) or (self.chat.profile or {}).get("max_input_tokens")
        window = self.config.context_tokens or told or self.listing.window or DEFAULT_WINDOW
        calls_tools = type(self.chat).bind_tools is not BaseChatModel.bind_tools
        limits = (getattr(self.chat, name, None) or 0 for name in _LIMIT_FIELDS)
        sees = (self.chat.profile or {}).get("image_inputs", True)
        return Capabilities(window, calls_tools, reply_tokens=max(0, *limits) or None, sees=sees)

    async def aclose(self) -> None:
        """Let go of any connections."""

    def bind(self, request: Request) -> Bound:
        """The chat model, set up for the request's tools and reply limit. A provider that can adds its schema."""
        limits = {name: request.reply_tokens for name in _LIMIT_FIELDS if name in type(self.chat).model_fields}
        chat = self.chat.model_copy(update=limits) if limits else self.chat
        if not request.tools:
            return chat
        try:
            return chat.bind_tools(request.tools, **{"tool_choice": "any"} if request.must_call else {})
        except NotImplementedError:
            raise Unsupported("tools") from None

    async def ask(self, request: Request, streaming: Streaming = None, hear: Hear | None = None) -> Reply:
        """One try, whose words go to `hear` as they come. Whatever goes wrong is raised as a ModelFault."""
        reply, written_to_cache = Reply(purpose=request.purpose, model=self.name), 0
        try:
            message = await self._invoke(request, streaming, hear)
            reply.message_id = (message.id or "") if streaming == "shown" else ""
            self.read(message, reply)
            written_to_cache = input_tokens(message, "cache_creation", "ephemeral")
        except Exception as error:
            if not isinstance(fault := classify(error, request, self.place), Garbled):
                raise fault from error
            reply.fault = str(fault)
        if not reply.input_tokens:
            written = len(reply.text) + sum(len(str(call.arguments)) for call in reply.calls)
            reply.metered, reply.input_tokens, reply.output_tokens = False, request.tokens, written // 3
        reply.reply_tokens = self.dialect.reply_limit(request.reply_tokens)
        reply.cost = self.cost(reply.input_tokens, reply.output_tokens, reply.cached_tokens, written_to_cache)
        return reply

    async def _invoke(self, request: Request, streaming: Streaming, hear: Hear | None) -> AIMessage:
        """Send the request, and again at once for as long as the server's refusal asks for another dialect."""
        messages, tried = self._converter.convert(request, self.name), set()
        while True:
            tried.add(dialect := self.dialect)
            limit = dialect.reply_limit(request.reply_tokens)
            must_call = request.must_call and dialect.takes_tool_choice
            try:
                chat = self.bind(replace(request, reply_tokens=limit, must_call=must_call))
                return await (
                    _streamed(chat, messages, streaming, hear) if streaming or hear else chat.ainvoke(messages)
                )
            except Exception as error:
                other = dialect.after(str(error), limit)
                if other in tried or not isinstance(classify(error, request, self.place), Rejected):
                    raise
                self.dialect = other

    @property
    def place(self) -> str:
        """Its name and address: a fallback may be the same model elsewhere."""
        return f"{self.name} at {self.address}" if self.address else self.name

    def read(self, message: AIMessage, reply: Reply) -> None:
        read_message(message, reply)

    def cost(self, input_tokens: int, output_tokens: int, cached: int = 0, written_to_cache: int = 0) -> float | None:
        if (prices := self.prices) is None:
            return None
        cache = ((cached, prices.cached_input), (written_to_cache, prices.cache_write))
        surcharge = sum(tokens * (price - prices.input) for tokens, price in cache if price is not None)
        return (input_tokens * prices.input + surcharge + output_tokens * prices.output) / 1e6


async def _streamed(chat: Bound, messages: list[BaseMessage], streaming: Streaming, hear: Hear | None) -> AIMessage:
    """The chunks added up. Unlike `ainvoke`, that keeps each call's arguments as they were written."""
    chunks = []
    async for chunk in chat.astream(messages, {"tags": [TAG_NOSTREAM]} if streaming == "hidden" else None):
        chunks.append(chunk)
        if hear and chunk.text:
            hear(clean(str(chunk.text)))
    whole: AIMessage = functools.reduce(operator.add, chunks)
    return whole
