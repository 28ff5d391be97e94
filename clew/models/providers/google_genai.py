"""Gemini, through langchain-google-genai. Its prompt cache is automatic, so requests need no cache markers."""

import os
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from langchain_core.messages import BaseMessage

from clew.config.settings import ModelConfig
from clew.errors import require_extra
from clew.ledger.lane import Request
from clew.models.base import THINKING_TOKENS, Bound, Model
from clew.models.http import require_page, required_key
from clew.plain import to_json

_GOOGLE = "https://generativelanguage.googleapis.com"


class GeminiModel(Model):
    """A model of Google's Gemini API."""

    price_list = "google"

    def __init__(self, config: ModelConfig) -> None:
        require_extra("google", "langchain_google_genai", user=f"The model {config.name}")
        from langchain_google_genai import ChatGoogleGenerativeAI

        self._url = (config.base_url or os.getenv("GOOGLE_GEMINI_BASE_URL") or _GOOGLE).rstrip("/")
        self._key = required_key(config, "GOOGLE_API_KEY", "GEMINI_API_KEY")
        options: dict[str, Any] = {"model": config.model_id, "base_url": self._url, "api_key": self._key}
        options |= {"temperature": config.temperature, "max_retries": 1}  # it counts the first try
        super().__init__(config, ChatGoogleGenerativeAI(**options, vertexai=False), self._url)

    async def reach(self) -> None:
        headers = {"x-goog-api-key": self._key.get_secret_value()}
        await require_page(f"{self._url}/v1beta/models/{quote(self.config.model_id)}", headers, self.name)

    def bind(self, request: Request) -> Bound:
        options: dict[str, Any] = {"http_options": {"extra_body": self.config.extra_body or None}}
        if (level := self.reasoning) and level != "off" and self.takes_reasoning_level:
            options["thinking_level"] = level
        elif level:
            options["thinking_budget"] = THINKING_TOKENS[level]
        if request.shape:
            options |= {"response_mime_type": "application/json", "response_json_schema": request.shape}
        functions = (each["function"] | {"name": _legal(each["function"]["name"])} for each in request.tools)
        tools = [{"type": "function", "function": _with_choices_as_words(each)} for each in functions]
        return super().bind(replace(request, tools=tools)).bind(**options)

    def adapted(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        for message in messages:
            message.name = message.name and _legal(message.name)
            for call in getattr(message, "tool_calls", ()):
                call["name"] = _legal(call["name"])
        return messages


def _legal(name: str) -> str:
    """Return a tool's name with a start that Gemini takes. Repairing a call's name restores it."""
    return name if name[0].isalpha() or name[0] == "_" else f"_{name}"


def _with_choices_as_words(schema: Any) -> Any:
    """Move each choice of numbers into the description, since Gemini's enums hold only strings."""
    if not isinstance(schema, dict):
        return list(map(_with_choices_as_words, schema)) if isinstance(schema, list) else schema
    node = {key: _with_choices_as_words(value) for key, value in schema.items()}
    if isinstance(choices := node.get("enum"), list) and not all(isinstance(each, str) for each in choices):
        node["description"] = f"{node.get('description', '')} One of {to_json(node.pop('enum'))}.".strip()
    return node


connect = GeminiModel
