"""Ollama, through its native API."""

import json
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any, cast
from unittest.mock import patch
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel

from clew.config.settings import ModelConfig
from clew.ledger.entries import Reply
from clew.ledger.lane import Request
from clew.models.base import DEFAULT_WINDOW, Bound, Capabilities, Model
from clew.models.faults import Down, MalformedReply, ModelFault, Outage, classify, retry_after
from clew.models.http import api_key, bearer, fetch, route_to, ssl_context
from clew.models.prices import FREE
from clew.plain import merge_data

# On import, Ollama's package builds a client of its own, which raises at an IPv6 range in NO_PROXY.
with patch.dict(os.environ, no_proxy="*") if "::" in getproxies().get("no", "") else nullcontext():
    from langchain_ollama import ChatOllama

_PORT = 11434
_overrides: ContextVar[dict[str, Any]] = ContextVar("overrides")


def address(base_url: str | None = None) -> str:
    """Return the server's URL from `base_url` or OLLAMA_HOST, which is parsed as Ollama's own command parses it."""
    given = (base_url or os.getenv("OLLAMA_HOST") or "127.0.0.1").strip()
    parts = urlsplit(given if "://" in given else f"http://{given}")
    host = parts.netloc if parts.hostname else f"127.0.0.1{parts.netloc}"
    if "://" not in given and not re.search(r":\d+$", host):
        host += f":{_PORT}"
    host = re.sub(r"^0\.0\.0\.0\b", "127.0.0.1", host)
    return f"{parts.scheme}://{host}{parts.path.rstrip('/').removesuffix('/v1')}"


class _Chat(ChatOllama):
    def _convert_messages_to_ollama_messages(self, messages: list[BaseMessage]) -> Sequence[Any]:
        """Add the tool's name to each result, since some chat templates identify a result only by that."""
        pairs = zip(super()._convert_messages_to_ollama_messages(messages), messages, strict=True)
        return [{**dict(sent), "tool_name": each.name} if each.type == "tool" else sent for sent, each in pairs]

    async def _acreate_chat_stream(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        """Pass arguments on as JSON text. In an object, ChatOllama would parse each string that looks like a list."""
        async for part in super()._acreate_chat_stream(*args, **kwargs):
            page = cast(BaseModel, part).model_dump()
            for call in page["message"]["tool_calls"] or ():
                call["function"]["arguments"] = json.dumps(call["function"]["arguments"])
            yield page


class _Transport(httpx.AsyncHTTPTransport):
    """An HTTP transport that adds the fields that ChatOllama cannot send, such as the tools' full schemas."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        body = json.loads(request.content)
        del body["think"]
        body = merge_data(body, _overrides.get())
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        changed = httpx.Request("POST", request.url, headers=headers, json=body, extensions=request.extensions)
        response = await super().handle_async_request(changed)
        if response.status_code in (429, 503) and (wait := retry_after(response.headers.get("retry-after"))):
            await response.aclose()  # the client's own error would drop the header
            raise Outage(f"Ollama is busy: it answered {response.status_code}.", wait)
        return response


class OllamaModel(Model):
    """A model on an Ollama server."""

    listing = FREE

    def __init__(self, config: ModelConfig) -> None:
        self._url = address(config.base_url)
        self._key = api_key(config, "OLLAMA_API_KEY")
        self._transport = _Transport(**route_to(self._url))
        self._window, self._can_think = config.context_tokens or DEFAULT_WINDOW, False
        chat = _Chat(
            model=config.model_id,
            base_url=self._url,
            reasoning=True,  # or the thinking is dropped. Whether the model thinks is for `bind` to say.
            client_kwargs={"headers": bearer(self._key), "verify": ssl_context(), "trust_env": False},
            async_client_kwargs={"transport": self._transport},
        )
        super().__init__(config, chat, self._url)

    async def probe(self) -> Capabilities:
        model_id, server = self.config.model_id, f"Ollama at {self.address}"
        try:
            shown = await fetch(f"{self._url}/api/show", bearer(self._key), {"model": model_id})
        except httpx.ConnectError:
            raise Down(f"Cannot reach {server}. Start it with `ollama serve`, or set model.base_url.") from None
        except (httpx.HTTPError, ValueError) as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 404:
                raise ModelFault(f"{server} has no {model_id}. Run `ollama pull {model_id}`.") from None
            raise classify(error, None, server) from None
        info = shown.get("model_info") or {}
        trained = info.get(f"{info.get('general.architecture')}.context_length")
        preset = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.M)
        wanted = self.config.context_tokens or (int(preset[1]) if preset else DEFAULT_WINDOW)
        self._window = min(wanted, trained or wanted)
        can = shown.get("capabilities", ["tools"])
        self._can_think = "thinking" in can
        return Capabilities(self._window, "tools" in can, forces_calls=False, sees="vision" in can)

    def bind(self, request: Request) -> Bound:
        # num_ctx stays the same for every request, since a change reloads the model.
        options: dict[str, Any] = {"num_ctx": self._window, "num_predict": request.reply_tokens}
        if self.config.temperature is not None or request.shape:
            options["temperature"] = self.config.temperature or 0
        # By default it would drop the oldest messages of a long prompt, in silence.
        overrides: dict[str, Any] = {"tools": request.tools, "truncate": False, "shift": False}
        if self.config.reasoning and self._can_think:
            overrides["think"] = self.config.reasoning != "off" and self.config.reasoning
        _overrides.set(merge_data(overrides, self.config.extra_body))
        return self.chat.bind(options=options, format=request.shape)

    def read(self, message: AIMessage, reply: Reply) -> None:
        super().read(message, reply)
        if reply.echo:
            reply.echo.ids = []  # ChatOllama makes them up
        if not message.response_metadata.get("done_reason"):
            raise MalformedReply("the reply ended before it was complete")

    async def aclose(self) -> None:
        await self._transport.aclose()


connect = OllamaModel
