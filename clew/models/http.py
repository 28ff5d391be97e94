"""API keys and HTTP requests, shared by the providers that have a server."""

import contextlib
import functools
import os
import ssl
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
from pydantic import SecretStr

from clew.config.settings import ModelConfig
from clew.errors import ConfigError
from clew.models.faults import classify

PROBE_SECONDS = 10


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """Return the SSL context that all clients share, since loading the certificates costs more than a whole step."""
    return httpx.create_ssl_context()


def route_to(url: str) -> dict[str, Any]:
    """Return the options of an HTTP client for a URL, so that all take one route. Loopback never goes by a proxy."""
    parts, proxies = urlsplit(url), getproxies()
    is_direct = parts.hostname in (None, "localhost") or proxy_bypass(parts.netloc.rpartition("@")[2])
    for listed in ("127.0.0.0/8", "::1", *proxies.get("no", "").split(",")):
        with contextlib.suppress(ValueError):  # one of the two is a name
            is_direct = is_direct or ip_address(parts.hostname or "") in ip_network(listed.strip(), strict=False)
    proxy = None if is_direct else proxies.get(parts.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    return {"proxy": proxy, "trust_env": False, "verify": ssl_context()}


def api_key(config: ModelConfig, variable: str) -> str:
    """Return the API key from the settings or else the environment variable, or an empty string."""
    key = config.api_key.get_secret_value() if config.api_key else os.getenv(config.api_key_env or variable, "")
    return key.strip()


def required_key(config: ModelConfig, *variables: str) -> SecretStr:
    """Return the API key from the settings or else the first variable that is set. Raise ConfigError without one."""
    if key := next(filter(None, (api_key(config, variable) for variable in variables)), ""):
        return SecretStr(key)
    raise ConfigError(f"{config.name} needs a key. Set {config.api_key_env or variables[0]}.")


def bearer(key: str) -> dict[str, str]:
    """Return the Authorization header for a key, or no headers if the key is empty."""
    return {"Authorization": f"Bearer {key}"} if key else {}


async def fetch(
    url: str, headers: dict[str, str] | None = None, body: Any = None, timeout: float = PROBE_SECONDS
) -> dict[str, Any]:
    """Fetch a JSON object with a GET, or with a POST of `body`. Raise httpx's errors, or ValueError."""
    async with httpx.AsyncClient(**route_to(url), timeout=timeout, headers=headers) as client:
        response = await (client.get(url) if body is None else client.post(url, json=body))
    found = response.raise_for_status().json()
    if not isinstance(found, dict):
        raise ValueError("the reply is no JSON object")
    return found


async def require_page(url: str, headers: dict[str, str], model: str) -> dict[str, Any]:
    """Fetch a JSON object with a GET, and raise any failure as a ModelFault."""
    try:
        return await fetch(url, headers)
    except (httpx.HTTPError, ValueError) as error:
        raise classify(error, None, model) from None


def openai_address() -> str | None:
    """Return the address that the environment gives for `openai:` models, if any."""
    return os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_BASE")
