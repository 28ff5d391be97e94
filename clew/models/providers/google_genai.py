"""Gemini, through langchain-google-genai. Its prompt cache is automatic, so requests need no cache markers."""

import os
from typing import Any
from urllib.parse import quote

from clew.config.settings import ModelConfig
from clew.errors import require_extra
from clew.ledger.lane import Request
from clew.models.base import THINKING_TOKENS, Bound, Model
from clew.models.http import require_page, required_key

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
        if (level := self.config.reasoning) and level != "off" and self.takes_reasoning_level:
            options["thinking_level"] = level
        elif level:
            options["thinking_budget"] = THINKING_TOKENS[level]
        if request.shape:
            options |= {"response_mime_type": "application/json", "response_json_schema": request.shape}
        return super().bind(request).bind(**options)


connect = GeminiModel
