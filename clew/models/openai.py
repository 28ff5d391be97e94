"""OpenAI, and the servers that speak its protocol."""

import contextlib
import difflib
import functools
import json
import os
from typing import Any

import httpx
import openai
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from clew.config.secrets import without_login
from clew.config.settings import ModelConfig, Prices
from clew.errors import ConfigError
from clew.ledger.lane import Request
from clew.models.base import DEFAULT_WINDOW, Bound, Model, Traits
from clew.models.faults import ModelFault, classify
from clew.models.http import api_key, fetch, ssl_context

_OPENAI = "https://api.openai.com/v1"
_WINDOW_FIELDS = ("max_model_len", "loaded_context_length", "context_length", "context_window")


class _Chat(ChatOpenAI):
    def _get_request_payload(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Pass the messages as extra body. The SDK would match each against its types, and change nothing."""
        payload = super()._get_request_payload(*args, **kwargs)
        if "messages" not in payload:  # the Responses API
            return payload
        return payload | {"messages": [], "extra_body": payload["extra_body"] | {"messages": payload["messages"]}}

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        """Keep arguments that are no JSON object as an invalid call: LangChain would raise on them."""
        if isinstance(response, openai.BaseModel):
            for choice in getattr(response, "choices", None) or []:
                for call in choice.message.tool_calls or []:
                    given = call.function.arguments
                    given = given if isinstance(given, str) else json.dumps(given or {})
                    # A trailing comma makes it invalid JSON, which is passed on as written.
                    call.function.arguments = given if given.lstrip()[:1] in ("", "{") else given + ","
        return super()._create_chat_result(response, generation_info)


class OpenAIModel(Model):
    def __init__(self, config: ModelConfig) -> None:
        url = config.base_url or os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_BASE") or _OPENAI
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._hosted = self._url == _OPENAI
        self._key = api_key(config, "OPENAI_API_KEY")
        if self._hosted and not self._key:
            variable = config.api_key_env or "OPENAI_API_KEY"
            raise ConfigError(f"{config.name} needs a key. Set {variable}, or model.base_url for your own server.")
        self._client = openai.DefaultAsyncHttpxClient(verify=ssl_context())
        chat = _Chat(
            model=config.model_id,
            base_url=self._url,
            api_key=SecretStr(self._key or "unused"),
            temperature=config.temperature,
            max_retries=0,
            disable_streaming=True,  # streaming would "repair" arguments that were cut off
            use_responses_api=None if self._hosted else False,
            http_async_client=self._client,
        )
        super().__init__(config, chat)
        self.address = without_login(self._url)

    @property
    def prices(self) -> Prices | None:
        return self.config.prices or (_list_prices(self.config.model_id) if self._hosted else None)

    async def reach(self) -> None:
        try:
            listed = (await fetch(f"{self._url}/models", self._key)).get("data") or []
        except (httpx.HTTPError, ValueError) as error:
            raise classify(error, None, self.address) from None
        names = [str(model.get("id")) for model in listed if isinstance(model, dict)]
        if len(names) > 1 and self.config.model_id not in names:  # a server of one model takes any name
            close = ", ".join(difflib.get_close_matches(self.config.model_id, names, n=5, cutoff=0))
            raise ModelFault(f"{self.address} has no model {self.config.model_id}. The closest are: {close}.")

    async def probe(self) -> Traits:
        if self._hosted or self.config.context_tokens:
            return await super().probe()
        return Traits(await self._served_window() or DEFAULT_WINDOW)

    async def _served_window(self) -> int | None:
        """vLLM and OpenRouter tell it in the model list, LM Studio in its own, and llama.cpp in /props."""
        root = self._url.removesuffix("/v1")
        for url in (f"{self._url}/models", f"{root}/props", f"{root}/api/v0/models"):
            try:
                page = await fetch(url, self._key, timeout=3)
            except httpx.TransportError:
                break
            except (httpx.HTTPError, ValueError):
                continue
            with contextlib.suppress(AttributeError, TypeError):  # a page of some other shape
                listed = (model for model in page.get("data", []) if model.get("id") == self.config.model_id)
                told = [model.get(field) for model in listed for field in _WINDOW_FIELDS]
                told.append(page.get("default_generation_settings", {}).get("n_ctx"))
                if window := next((size for size in told if isinstance(size, int) and size > 0), None):
                    return window
        return None

    def bind(self, request: Request) -> Bound:
        options: dict[str, Any] = {"tools": request.tools} if request.tools else {}
        body: dict[str, Any] = {}
        if self.config.max_tokens_field == "max_tokens" or not (self._hosted or self.config.max_tokens_field):
            body["max_tokens"] = request.reply_tokens
        else:
            options["max_completion_tokens"] = request.reply_tokens
        if request.shape:  # as an argument, it would switch to a parser that raises on a bad reply
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.shape}}
        return self.chat.bind(**options, extra_body=body)

    async def close(self) -> None:
        await self._client.aclose()


@functools.cache
def _list_prices(model_id: str) -> Prices | None:
    from genai_prices import Usage, calc_price

    def per_million(**tokens: int) -> float:
        return float(calc_price(Usage(**tokens), model_id, provider_id="openai").total_price * 1000)

    try:
        return Prices(
            input=per_million(input_tokens=1000),
            cached_input=per_million(input_tokens=1000, cache_read_tokens=1000),
            output=per_million(output_tokens=1000),
        )
    except LookupError:
        return None
