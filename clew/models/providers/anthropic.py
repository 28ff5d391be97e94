"""Anthropic, through langchain-anthropic."""

import functools
import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from langchain_core.messages import BaseMessage, SystemMessage

from clew.config.settings import ModelConfig
from clew.errors import require_extra
from clew.ledger.lane import Request
from clew.models.base import THINKING_TOKENS, Bound, Capabilities, Model
from clew.models.http import require_page, required_key
from clew.plain import merge_data

_ANTHROPIC = "https://api.anthropic.com"
_CACHED = {"type": "ephemeral"}
_LEAST_THINKING = 1024


class AnthropicModel(Model):
    """A model of Anthropic's API, with prompt caching on."""

    price_list = "anthropic"

    def __init__(self, config: ModelConfig) -> None:
        require_extra("anthropic", "langchain_anthropic", user=f"The model {config.name}")
        from langchain_anthropic import ChatAnthropic

        self._url = (config.base_url or os.getenv("ANTHROPIC_BASE_URL") or _ANTHROPIC).rstrip("/").removesuffix("/v1")
        self._key = required_key(config, "ANTHROPIC_API_KEY")
        options: dict[str, Any] = {"model": config.model_id, "base_url": self._url, "api_key": self._key}
        # With no time limit of its own, the SDK refuses to wait for a long reply.
        options |= {"temperature": config.temperature, "max_retries": 0, "timeout": config.timeout + 1}
        super().__init__(config, ChatAnthropic(**options), self._url)

    async def reach(self) -> None:
        headers = {"x-api-key": self._key.get_secret_value(), "anthropic-version": "2023-06-01"}
        await require_page(f"{self._url}/v1/models/{quote(self.config.model_id)}", headers, self.name)

    async def probe(self) -> Capabilities:
        return replace(await super().probe(), reply_tokens=None)

    def adapted(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        # The cache is written only at a mark. With one here, tasks share the tools and the instructions.
        first = {"type": "text", "text": messages[0].text, "cache_control": _CACHED}
        return [SystemMessage([first]), *messages[1:]] if messages[0].type == "system" else messages

    def bind(self, request: Request) -> Bound:
        # A top-level mark moves along with the conversation, so each request reads what the last one cached.
        own, headers = {"cache_control": _CACHED, **self._thinking(request)}, {}
        if self.dialect.drops_stale_thinking:
            own["thinking"] = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
            headers["anthropic-beta"] = "thinking-binding-controls-2026-08-01"
        bound = super().bind(replace(request, tools=list(map(_with_legal_names, request.tools))))
        return bound.bind(extra_body=merge_data(own, self.config.extra_body), extra_headers=headers)

    def _thinking(self, request: Request) -> dict[str, Any]:
        level = self.reasoning
        if level is None:
            return {}
        if level != "off" and (self.takes_reasoning_level or self.config.reasoning == "off"):
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}
        budget = min(THINKING_TOKENS[level], request.reply_tokens // 2)  # it must stay below the reply limit
        is_on = budget >= _LEAST_THINKING
        return {"thinking": {"type": "enabled", "budget_tokens": budget} if is_on else {"type": "disabled"}}


def _with_legal_names(tool: dict[str, Any]) -> dict[str, Any]:
    """Replace the signs that Claude refuses in a parameter's name. Repairing a call's arguments restores them."""
    legal, parameters = functools.partial(re.sub, r"[^\w.-]", "_"), tool["function"]["parameters"]
    parameters = parameters | {"properties": {legal(name): each for name, each in parameters["properties"].items()}}
    parameters |= {"required": list(map(legal, parameters["required"]))} if "required" in parameters else {}
    return tool | {"function": tool["function"] | {"parameters": parameters}}


connect = AnthropicModel
