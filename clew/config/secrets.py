"""Finding secrets, so that they are neither stored nor shown."""

import os
import re
from collections.abc import Mapping
from typing import Any, get_args

from clew.config.settings import Config, Role

MASK = "[secret]"
_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|ACCESS_KEY|SECRET_KEY|PRIVATE_KEY|TOKEN|SECRET|PASSWORD)$")
_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
# Shorter values are placeholders such as "ollama", and masking them would garble ordinary text.
_SHORTEST = 12


def secrets_of(config: Config) -> list[str]:
    """The models' keys, and the value of every variable that is named like a secret."""
    values = {value for name, value in os.environ.items() if _SECRET_NAME.search(name.upper())}
    for model in map(config.model_for, get_args(Role)):
        values.add(model.api_key.get_secret_value() if model.api_key else os.getenv(model.api_key_env or "", ""))
    return sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)


def mask(data: Any, secrets: list[str]) -> Any:
    """JSON data with each secret replaced, wherever it stands."""
    if isinstance(data, str):
        for secret in secrets:
            data = data.replace(secret, MASK)
    elif isinstance(data, dict):
        return {mask(key, secrets): mask(value, secrets) for key, value in data.items()}
    elif isinstance(data, list):
        return [mask(value, secrets) for value in data]
    return data


def without_login(url: str) -> str:
    return _LOGIN.sub("", url)


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as a run keeps them: no key, no login in an address, and not the store's own place."""
    kept: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and key != "output":
            kept[key] = storable(value)
        elif key not in ("api_key", "store"):
            kept[key] = without_login(value) if key == "base_url" and value else value
    return kept
