"""Creating the model that the settings name, and picking one when they name none."""

import os
import re
from typing import Any

import httpx

from clew.config.settings import ModelConfig
from clew.errors import ConfigError
from clew.models.base import Model
from clew.models.faults import ModelFault
from clew.models.http import fetch
from clew.registry import PROVIDERS
from clew.threads import in_thread

OPENAI_DEFAULT = "gpt-5.4-mini"
EMBEDDED_DEFAULT = "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
EMBEDDED_FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_COMFORTABLE_BILLIONS = 15


def connect(config: ModelConfig) -> Model:
    """Create the configured model. Only its own provider's libraries are imported."""
    model: Model = PROVIDERS[config.provider](config)
    return model


async def choose(download: bool = True) -> tuple[str, str]:
    """Pick a default model, and return its name and the reason for the choice."""
    if found := await _best_in_ollama():
        return f"ollama:{found}", "Ollama is running, and this is the best suited of its models."
    if os.getenv("OPENAI_API_KEY"):
        return f"openai:{OPENAI_DEFAULT}", "no Ollama with a chat model is running, and OPENAI_API_KEY is set."
    from clew.models.embedded.weights import fetch_weights, require_engine

    why = "no Ollama with a chat model is running, and OPENAI_API_KEY is not set."
    try:
        require_engine(EMBEDDED_DEFAULT)
        if download:
            await in_thread(lambda: fetch_weights(EMBEDDED_DEFAULT))
    except ConfigError as error:
        raise ConfigError(f"There is no model to use: {why} {error}") from None
    except ModelFault:
        weak = f"{EMBEDDED_DEFAULT} could not be downloaded. This fallback is weak: expect it to miss often."
        return f"local:{EMBEDDED_FALLBACK}", f"{why} {weak}"
    return f"local:{EMBEDDED_DEFAULT}", why


async def _best_in_ollama() -> str | None:
    """Name Ollama's best local chat model: one that calls tools, and the largest that runs comfortably."""
    from clew.models.providers.ollama import address

    ranked = []
    try:
        url = address()
        for listed in (await fetch(f"{url}/api/tags", timeout=2)).get("models") or []:
            if listed.get("remote_host"):  # a cloud model would send the task off the machine unasked
                continue
            can = (await fetch(f"{url}/api/show", body={"model": listed["name"]})).get("capabilities", [])
            size = _billions(listed)
            if "completion" in can:
                ranked.append(("tools" in can, size if size <= _COMFORTABLE_BILLIONS else 2 + 1 / size, listed["name"]))
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError):
        pass
    return max(ranked)[2] if ranked else None


def _billions(listed: dict[str, Any]) -> float:
    size = re.fullmatch(r"([\d.]+)([MB])", (listed.get("details") or {}).get("parameter_size", ""))
    return float(size[1]) / (1000 if size[2] == "M" else 1) if size else 0.0
