"""The user's npm configuration, resolved as npm resolves it: which registry serves a name, and with what login."""

import base64
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from clew.config.files import read_text
from clew.config.packs import NpmConfig
from clew.config.variables import resolve
from clew.errors import ConfigError

_PREFIX = "npm_config_"
_LINE = re.compile(r"""^[ \t]*"?([^;#=\s"]+)"?[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|([^;#\n]*))""", re.M)
_VARIABLE = re.compile(r"\$\{([^${}?]+)(\?)?\}")


@dataclass(frozen=True)
class Service:
    """The URL of a registry or a downloads service, with its Authorization header."""

    url: str
    """The URL has no login, and no slash at its end."""
    authorization: str = field(default="", repr=False)


@dataclass(frozen=True)
class Services:
    """The default registry, the registries of scopes, and the service for download counts."""

    registry: Service
    scopes: dict[str, Service]
    downloads: Service | None

    def registry_for(self, name: str) -> Service:
        """Return the registry that serves a package name."""
        return self.scopes.get(name.partition("/")[0], self.registry)

    def downloads_for(self, name: str) -> Service | None:
        """Return the downloads service, or None if a name may be private: scoped, with its own registry or a login."""
        registry = self.registry_for(name)
        may_be_private = name.startswith("@") and (registry != self.registry or registry.authorization)
        return None if may_be_private else self.downloads


def services(config: NpmConfig) -> Services:
    """Resolve the services from clew's settings and npm's own configuration."""
    npmrc = _npmrc()
    given = config.registry and resolve(config.registry, "tools.npm.registry")
    address = given or npmrc.get("registry") or _ask_npm("registry")
    if not address:
        raise ConfigError("No npm registry is configured, and npm did not name one. Set tools.npm.registry.")
    token = resolve(config.token.get_secret_value(), "tools.npm.token").strip() if config.token else ""
    registry = _service(address, "tools.npm.registry" if given else "npm's registry", npmrc, token)
    scoped = {key.removesuffix(":registry"): key for key in npmrc if re.fullmatch(r"@.+:registry", key)}
    scopes = {scope: _service(npmrc[key], f"npm's {key}", npmrc) for scope, key in scoped.items()}
    downloads = config.downloads and resolve(config.downloads, "tools.npm.downloads")
    return Services(registry, scopes, _service(downloads, "tools.npm.downloads", {}) if downloads else None)


def _service(address: str, key: str, npmrc: dict[str, str], token: str = "") -> Service:
    try:
        url = httpx.URL(address.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigError(f"{key} must be an address that starts with http:// or https://.")
    bare = str(url.copy_with(userinfo=b"")).rstrip("/")
    in_address = _basic(url.username, url.password.encode()) if url.userinfo else ""
    authorization = f"Bearer {token}" if token else _login(bare, npmrc) or in_address
    if not re.fullmatch(r"[ -~]*", authorization):  # the HTTP client's own error would quote it
        raise ConfigError(f"The token for {key} holds a character that no token can.")
    return Service(bare, authorization)


def _login(url: str, npmrc: dict[str, str]) -> str:
    """Return a registry's Authorization header. npm keeps it under `//host/path/:`, and the longest path wins."""
    place = url.partition(":")[2]
    while place != "/":
        for prefix in (f"{place}/:", f"{place}:"):
            if token := npmrc.get(f"{prefix}_authToken"):
                return f"Bearer {token}"
            if encoded := npmrc.get(f"{prefix}_auth"):
                return f"Basic {encoded}"
            if (user := npmrc.get(f"{prefix}username")) and (password := npmrc.get(f"{prefix}_password")):
                try:
                    return _basic(user, base64.b64decode(password + "=="))
                except ValueError:
                    raise ConfigError(f"npm's {prefix}_password is not base64.") from None
        place = place.rpartition("/")[0]
    return ""


def _basic(user: str, password: bytes) -> str:
    return f"Basic {base64.b64encode(user.encode() + b':' + password).decode()}"


def _npmrc() -> dict[str, str]:
    """Merge npm's settings. The environment wins, then the project's file, the user's and the global one."""
    variables = {name[len(_PREFIX) :]: text for name, text in os.environ.items() if name.lower().startswith(_PREFIX)}
    found = {name if name.startswith("//") else name.lower(): text for name, text in variables.items() if text}
    here = Path.cwd()
    projects = (f for f in (here, *here.parents) if (f / "package.json").exists() or (f / "node_modules").is_dir())
    found = _read(next(projects, here) / ".npmrc") | found
    found = _read(Path(found.get("userconfig", "~/.npmrc"))) | found
    # Only npm knows where it was installed, and so where its global file is.
    global_file = found.get("globalconfig") or _ask_npm("globalconfig")
    return (_read(Path(global_file)) if global_file else {}) | found


def _read(path: Path) -> dict[str, str]:
    def expand(text: str) -> str:
        return _VARIABLE.sub(lambda variable: os.getenv(variable[1], "" if variable[2] else variable[0]), text)

    lines = _LINE.findall(read_text(path.expanduser())) if path.expanduser().is_file() else []
    found = {expand(key): expand("".join(values).strip()) for key, *values in lines}
    return {key: value for key, value in found.items() if value}


def _ask_npm(key: str) -> str:
    """Return `npm config get KEY`, or "" if that fails. npm never prints a token, so the files are read too."""
    if not (npm := shutil.which("npm")):
        return ""
    command = [npm, "config", "get", key, "--no-update-notifier", "--no-workspaces", "--logs-max=0"]
    try:
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True, timeout=30
        ).strip()
    except (OSError, subprocess.SubprocessError):
        return ""
