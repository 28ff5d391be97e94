"""Finding secrets, so that they are neither stored nor shown."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

from clew.config.packs import McpServer
from clew.config.servers import servers_of
from clew.config.settings import Config
from clew.config.variables import MASK, resolve, withheld

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|ACCESS_KEY|SECRET_KEY|PRIVATE_KEY|TOKEN|SECRET|PASSWORD)$")
_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
# An address with a login or a query, other than one that a variable fills in.
_KEYED_ADDRESS = re.compile(r"://(?:(?![^/@\s]*\$\{\w+\}@)[^/@\s]+@|\S*[?&](?!\w+=\$\{\w+\}(?:&|$)))")
# In a database's URL, the password of the login, or one among the parameters.
_PASSWORD = re.compile(r"(?P<before>://[^:/@]*):(?P<login>[^/@]*)(?=@)|(?<=[?&])(?:ssl)?password=(?P<given>[^&]*)&?")
_SECRET_HINT = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|COOKIE|SESSION", re.I)
_SECRET_ARGUMENT = re.compile(
    r"(?:^--?[\w-]*(?:key|token|secret|password)[= ]|\bBearer )(?!-|\$\{\w+\}(?: |$))(\S+)", re.I
)
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{12}")
# Shorter values are placeholders such as "ollama", and masking them would garble ordinary text.
_SHORTEST = 12


def secrets_of(config: Config) -> list[str]:
    """The keys of the store, models, servers and the registry, and every variable that is named like a secret."""
    values = {value for name, value in os.environ.items() if _SECRET_NAME.search(name.upper())}
    values.update(_secrets_of_store(config.store or ""))
    for model in config.models:
        values.add(model.api_key.get_secret_value() if model.api_key else os.getenv(model.api_key_env or "", ""))
    if config.langsmith.api_key:
        values.add(config.langsmith.api_key.get_secret_value())
    for server in servers_of(config.tools).values():
        values.update(secrets_of_server(server))
    if config.tools.npm and config.tools.npm.token:
        values.add(resolve(config.tools.npm.token.get_secret_value(), "tools.npm.token"))
    return sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)


def without_secrets(environment: Mapping[str, str], config: Config) -> dict[str, str]:
    """For a command: without the variables that hold a secret, or are named like one."""
    secrets, keys = secrets_of(config), {"CLEW_STORE", "PGPASSWORD", *(model.api_key_env for model in config.models)}
    public = {
        name: value for name, value in environment.items() if name not in keys and not _SECRET_NAME.search(name.upper())
    }
    return {name: value for name, value in public.items() if not any(secret in value for secret in secrets)}


def _secrets_of_store(url: str) -> Iterator[str]:
    for found in _PASSWORD.finditer(url):
        password = found["login"] or found["given"] or ""
        yield from (url, password, unquote(password))  # a password too short to mask still is within its URL
    yield os.getenv("PGPASSWORD", "")


def secrets_of_server(server: McpServer) -> Iterator[str]:
    """What a server is given that is named or shaped like a secret. To mask a path or an id would break calls."""
    given = [(name, value.get_secret_value()) for name, value in (*server.env.items(), *server.headers.items())]
    for name, value in (*given, *parse_qsl((server.url or "").partition("?")[2])):
        is_path = os.path.exists(value)  # noqa: PTH110 (Path.exists raises on a long token)
        is_random = _RANDOM.search(value) and not name.upper().endswith(("_ID", "-ID"))
        if value.strip() and not is_path and (_SECRET_HINT.search(name) or is_random):
            yield from (value, value.split()[-1])  # a token also shows without its "Bearer"
    for text in (server.url or "", *server.args, *(value for _, value in given)):
        yield from (login[:-1].rpartition(":")[2] for login in _LOGIN.findall(text) if ":" in login)
    yield from _secrets_among(server.args)


def _secrets_among(arguments: list[str]) -> list[str]:
    """As in `--api-key KEY`, `--token=KEY` and `Authorization: Bearer KEY`."""
    with_the_next = map(" ".join, itertools.pairwise([*arguments, ""]))
    return [secret for pair in with_the_next for secret in _SECRET_ARGUMENT.findall(pair)]


def without_login(url: str) -> str:
    return _LOGIN.sub("", url)


def without_password(url: str) -> str:
    return _PASSWORD.sub(lambda found: found["before"] or "", url).rstrip("?&")


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as a run keeps them: no key, no login in an address, and not the store's own place."""
    kept: dict[str, Any] = {}
    for key, value in settings.items():
        if key == "mcp":
            kept[key] = {name: _storable_service(server) for name, server in value.items()}
        elif key == "npm" and value:
            kept[key] = _storable_service(value)
        elif key == "fallbacks":
            kept[key] = [storable(each) if isinstance(each, Mapping) else each for each in value]
        elif isinstance(value, Mapping) and key != "output":
            kept[key] = storable(value)
        elif key not in ("api_key", "store"):
            kept[key] = without_login(value) if key == "base_url" and value else value
    return kept


def _storable_service(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A secret leaves a mark, so that a resume asks for it and does not go on without."""

    def public(text: str, secrets: Iterable[str] = ()) -> str:
        return MASK if _KEYED_ADDRESS.search(text) or any(secret in text for secret in secrets) else text

    kept: dict[str, Any] = {key: public(value) if isinstance(value, str) else value for key, value in settings.items()}
    if arguments := kept.get("args"):
        kept["args"] = [public(argument, _secrets_among(arguments)) for argument in arguments]
    for table in kept.keys() & {"env", "headers"}:
        kept[table] = {name: withheld(value) for name, value in kept[table].items()}
    if kept.get("token"):
        kept["token"] = withheld(kept["token"])
    return kept
