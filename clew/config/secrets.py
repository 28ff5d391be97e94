"""Finding secrets, so that they are neither stored nor shown."""

import contextlib
import io
import itertools
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

import dotenv

from clew.config.files import read_text
from clew.config.packs import McpServer
from clew.config.servers import servers_of
from clew.config.settings import Config
from clew.config.variables import MASK, resolve, withheld
from clew.errors import ConfigError

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:API_?KEY|ACCESS_KEY|SECRET_KEY|PRIVATE_KEY|TOKEN|SECRET|PASS|PASSPHRASE)$|PASSW(?:OR)?D$|_PWD$"
)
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
_OPAQUE = re.compile(r"\w[\w=-]{19,}")

_SHORTEST, _SHORTEST_NUMBER, _SHORTEST_WORD = 6, 8, 12
_ENV_FILE = re.compile(r".*\.env|\.envrc|\.env\.(?!example$|sample$|template$).+")
_NOT_SEARCHED = {".git", ".venv", "venv", "node_modules", "__pycache__"}
_MOST_FOLDERS = 2000


def secrets_of(config: Config) -> list[str]:
    """List all that is masked: the keys in the settings, and the secrets of the environment, the longest first."""
    found = {*_keys_of(config), *_secrets_in(os.environ, _is_key)}
    return sorted(filter(_is_distinctive, found), key=len, reverse=True)


def secrets_in_env_files(folder: Path) -> Iterator[str]:
    """Yield the secrets of the `.env` files in and below a folder, the nearest first."""
    folders = [folder]
    for each in itertools.islice(folders, _MOST_FOLDERS):
        with contextlib.suppress(OSError, ConfigError):  # no tool can read it either
            entries = list(os.scandir(each))
            folders += (Path(e) for e in entries if e.is_dir(follow_symlinks=False) and e.name not in _NOT_SEARCHED)
            for file in (e for e in entries if _ENV_FILE.fullmatch(e.name) and e.is_file()):
                variables = dotenv.dotenv_values(stream=io.StringIO(read_text(Path(file))), interpolate=False)
                yield from filter(_is_distinctive, _secrets_in(variables, _may_be_secret))


def _keys_of(config: Config) -> Iterator[str]:
    yield from _secrets_of_store(config.store or "")
    for model in config.models:
        yield model.api_key.get_secret_value() if model.api_key else os.getenv(model.api_key_env or "", "")
    if config.langsmith.api_key:
        yield config.langsmith.api_key.get_secret_value()
    for server in servers_of(config.tools).values():
        yield from secrets_of_server(server)
    if config.tools.npm and config.tools.npm.token:
        yield resolve(config.tools.npm.token.get_secret_value(), "tools.npm.token")


def _secrets_in(variables: Mapping[str, str | None], is_secret: Callable[[str, str], bool]) -> Iterator[str]:
    """Yield the secret values, and the secrets within URLs. A plain word comes with its `NAME=` or its login."""
    for name, value in ((name, value) for name, value in variables.items() if value and not value.startswith("$")):
        if "://" not in value or _SECRET_NAME.search(name.upper()):
            plain = (f"{name}={quote}{value}{quote}" for quote in ("", "'", '"'))
            yield from () if not is_secret(name, value) else [value] if _is_distinctive(value) else plain
        for login in (login for login in _LOGIN.findall(value) if ":" in login or _RANDOM.search(login)):
            password = login[:-1].rpartition(":")[2]
            yield from (password, unquote(password)) if _is_distinctive(password) else [login]
        if "://" in value:
            yield from (part for key, part in parse_qsl(value.partition("?")[2]) if _SECRET_HINT.search(key))


def _is_key(name: str, value: str) -> bool:
    """Whether an environment variable is a secret. The test is strict, as many name only sessions and sockets."""
    return bool(_SECRET_NAME.search(name.upper()) or (name.upper().endswith("_KEY") and _RANDOM.search(value)))


def _may_be_secret(name: str, value: str) -> bool:
    """Whether a setting is named or shaped like a secret. To mask a path or an id would break calls."""
    is_random = _RANDOM.search(value) and not name.upper().endswith(("_ID", "-ID"))
    is_path = os.path.exists(value)  # noqa: PTH110 (Path.exists raises on a long token)
    return bool(value.strip() and not is_path and (_SECRET_HINT.search(name) or is_random))


def _is_distinctive(value: str) -> bool:
    """Whether masking a value leaves ordinary text alone, as masking "postgres" or "3600" would not."""
    is_word = value.isalpha() and (value[1:].islower() or value.isupper())
    return len(value) >= (_SHORTEST_WORD if is_word else _SHORTEST_NUMBER if value.isdecimal() else _SHORTEST)


def without_secrets(environment: Mapping[str, str], config: Config) -> dict[str, str]:
    """Return the environment for a command, without the variables that hold a secret or are named like one."""
    named = (value for name, value in environment.items() if _is_key(name, value))
    secrets = list(filter(_is_distinctive, (*_keys_of(config), *named)))
    keys = {"CLEW_STORE", *(model.api_key_env for model in config.models)}
    public = (name for name in environment if name not in keys and not _SECRET_NAME.search(name.upper()))
    return {name: environment[name] for name in public if not any(secret in environment[name] for secret in secrets)}


def _secrets_of_store(url: str) -> Iterator[str]:
    for found in _PASSWORD.finditer(url):
        password = found["login"] or found["given"] or ""
        yield from (url, password, unquote(password))  # a password too short to mask still is within its URL


def secrets_of_server(server: McpServer) -> Iterator[str]:
    """Yield the secrets among what an MCP server is given."""
    given = [(name, value.get_secret_value()) for name, value in (*server.env.items(), *server.headers.items())]
    for name, value in (*given, *parse_qsl((server.url or "").partition("?")[2])):
        if _may_be_secret(name, value):
            yield from (value, value.split()[-1])  # a token also shows without its "Bearer"
    for text in (server.url or "", *server.args, *(value for _, value in given)):
        yield from (login[:-1].rpartition(":")[2] for login in _LOGIN.findall(text) if ":" in login)
    yield from _secrets_among([server.url or "", *server.args])


def _secrets_among(arguments: list[str]) -> list[str]:
    """List the secrets in arguments such as `--token=KEY` and `Bearer KEY`, and the random ones, also within a URL."""
    with_the_next = map(" ".join, itertools.pairwise([*arguments, ""]))
    parts = (part for each in arguments for part in (re.split(r"[/?]", each) if "://" in each else [each]))
    bare = [part for part in parts if _OPAQUE.fullmatch(part) and _RANDOM.search(part)]
    return bare + [secret for pair in with_the_next for secret in _SECRET_ARGUMENT.findall(pair)]


def without_login(url: str) -> str:
    """Return a URL without its user name and password."""
    return _LOGIN.sub("", url)


def without_password(url: str) -> str:
    """Return a database's URL without its password."""
    return _PASSWORD.sub(lambda found: found["before"] or "", url).rstrip("?&")


def storable(settings: Mapping[str, Any], left_out: Container[str] = ("api_key", "store")) -> dict[str, Any]:
    """Return settings as a run stores them: with no API key, no login in a URL, and no `store`."""
    kept: dict[str, Any] = {}
    for key, value in settings.items():
        if key == "mcp":
            kept[key] = {name: _storable_service(server) for name, server in value.items()}
        elif key == "npm" and value:
            kept[key] = _storable_service(value)
        elif key == "fallbacks":
            kept[key] = [storable(each) if isinstance(each, Mapping) else each for each in value]
        elif isinstance(value, Mapping) and key != "output":
            kept[key] = storable(value, ["api_key"])  # in `extra_body`, "store" is the service's own switch
        elif key not in left_out:
            kept[key] = without_login(value) if key == "base_url" and value else value
    return kept


def _storable_service(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Replace a service's secrets with the mask, so that a resume asks for them instead of going on without."""

    def public(text: str, secrets: Iterable[str] = ()) -> str:
        return MASK if _KEYED_ADDRESS.search(text) or any(secret in text for secret in secrets) else text

    kept: dict[str, Any] = {key: public(value) if isinstance(value, str) else value for key, value in settings.items()}
    if url := kept.get("url"):
        kept["url"] = public(url, _secrets_among([url]))
    if arguments := kept.get("args"):
        kept["args"] = [public(argument, _secrets_among(arguments)) for argument in arguments]
    for table in kept.keys() & {"env", "headers"}:
        kept[table] = {name: withheld(value) for name, value in kept[table].items()}
    if kept.get("token"):
        kept["token"] = withheld(kept["token"])
    return kept
