"""OpenAI, and the servers that use its protocol."""

import contextlib
import difflib

import httpx

from clew.config.settings import ModelConfig
from clew.errors import ConfigError
from clew.models.base import DEFAULT_WINDOW, Capabilities
from clew.models.dialect import Dialect, LimitField
from clew.models.faults import ModelFault
from clew.models.http import api_key, bearer, fetch, openai_address, require_page
from clew.models.openai_protocol import Chat, OpenAIProtocolModel
from clew.models.prices import Listing, find_listing

_OPENAI = "https://api.openai.com/v1"
_WINDOW_FIELDS = ("max_model_len", "loaded_context_length", "context_length", "context_window")


class OpenAIModel(OpenAIProtocolModel):
    """A model of OpenAI's API, or of a compatible server at `model.base_url`."""

    def __init__(self, config: ModelConfig) -> None:
        url = config.base_url or openai_address() or _OPENAI
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._hosted = self._url == _OPENAI
        self._key = api_key(config, "OPENAI_API_KEY")
        if self._hosted and not self._key:
            variable = config.api_key_env or "OPENAI_API_KEY"
            raise ConfigError(f"{config.name} needs a key. Set {variable}, or model.base_url for your own server.")
        options = {"model": config.model_id, "base_url": self._url, "api_key": self._key or "unused"}
        super().__init__(config, Chat, self._url, **options, use_responses_api=None if self._hosted else False)
        usual: LimitField = "max_completion_tokens" if self._hosted else "max_tokens"
        self.dialect = Dialect(limit_field=config.max_tokens_field or usual)

    @property
    def listing(self) -> Listing:
        return find_listing(self.config.model_id, url=self._url)

    async def reach(self) -> None:
        listed = (await require_page(f"{self._url}/models", bearer(self._key), self.address)).get("data") or []
        names = [str(model.get("id")) for model in listed if isinstance(model, dict)]
        if len(names) > 1 and self.config.model_id not in names:  # a server of one model takes any name
            close = ", ".join(difflib.get_close_matches(self.config.model_id, names, n=5, cutoff=0))
            raise ModelFault(f"{self.address} has no model {self.config.model_id}. The closest are: {close}.")

    async def probe(self) -> Capabilities:
        if self._hosted:
            return await super().probe()
        window = self.config.context_tokens or await self._served_window() or self.listing.window or DEFAULT_WINDOW
        # Told that it must call, a model on llama.cpp may still talk up to its limit first. Under a schema it cannot.
        return Capabilities(window, forces_calls=self.listing.window is not None)

    async def _served_window(self) -> int | None:
        """Get the window. vLLM and OpenRouter give it in /models, LM Studio in its own list, llama.cpp in /props."""
        root = self._url.removesuffix("/v1")
        for url in (f"{self._url}/models", f"{root}/props", f"{root}/api/v0/models"):
            try:
                page = await fetch(url, bearer(self._key), timeout=3)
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


connect = OpenAIModel
