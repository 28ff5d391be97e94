"""A GGUF file, served by llama.cpp in this process. Its server has the tool calling of each model's own template."""

import functools
import secrets
import threading
from pathlib import Path
from typing import Any

from clew.config.settings import ModelConfig
from clew.models.base import DEFAULT_WINDOW, Capabilities
from clew.models.embedded.weights import fetch_weights
from clew.models.faults import ModelFault
from clew.models.http import bearer, require_page
from clew.models.openai_protocol import Chat, OpenAIProtocolModel
from clew.models.prices import FREE
from clew.threads import in_thread

_KEY = secrets.token_hex(16)
"""The server needs a key because it listens on loopback, where the machine's other users could reach it."""
_loading = threading.Lock()


@functools.cache
def _server(file: Path, window: int, thinks: bool) -> Any:
    import xllamacpp  # type: ignore[import-untyped]

    settings = xllamacpp.CommonParams()
    settings.model.path, settings.n_ctx, settings.n_parallel = str(file), window, 1
    settings.hostnames, settings.port, settings.api_keys, settings.ui = ["127.0.0.1"], 0, [_KEY], False
    settings.cache_ram_mib = 512  # by default it keeps up to 8 GiB of old prompts
    settings.enable_reasoning, settings.verbosity, settings.warmup = int(thinks), 0, False
    settings.default_template_kwargs = {"enable_thinking": "true" if thinks else "false"}
    try:
        return xllamacpp.Server(settings)
    except RuntimeError as error:
        raise ModelFault(f"llama.cpp cannot load {file}. Is it a whole GGUF file of a chat model?") from error


class GgufModel(OpenAIProtocolModel):
    """A GGUF model that llama.cpp serves on a loopback port of this process."""

    listing = FREE

    def __init__(self, config: ModelConfig) -> None:
        self._options: dict[str, Any] = {"model": config.model_id, "api_key": _KEY, "use_responses_api": False}
        # Its port is known only once `probe` has loaded the model.
        super().__init__(config, Chat, **self._options, base_url="http://127.0.0.1:0")

    async def probe(self) -> Capabilities:
        url = await in_thread(self._load)
        self.chat = self.new_chat(Chat, **self._options, base_url=f"{url}/v1")
        about = await require_page(f"{url}/props", bearer(_KEY), self.name)
        size = (await require_page(f"{url}/v1/models", bearer(_KEY), self.name))["data"][0]["meta"]
        window = min(about["default_generation_settings"]["n_ctx"], size["n_ctx_train"])
        return Capabilities(window, "tools" in about["chat_template"], forces_calls=False)

    def _load(self) -> str:
        thinks = self.config.reasoning not in (None, "off")  # on a CPU, thinking takes minutes
        with _loading:
            file = fetch_weights(self.config.model_id)
            return str(_server(file, self.config.context_tokens or DEFAULT_WINDOW, thinks).listening_address)
