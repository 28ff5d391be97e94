"""The MCP servers that a config names, in its own tables and in an `mcpServers` file."""

import json
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from clew.config import load
from clew.config.files import read_text
from clew.config.packs import McpServer
from clew.config.settings import ToolsConfig
from clew.config.variables import resolve
from clew.errors import ConfigError

# The rest of an entry is for the client that the file was written for.
_SHARED_KEYS = ("command", "args", "env", "cwd", "url", "headers")


def servers_of(tools: ToolsConfig) -> dict[str, McpServer]:
    """Return each MCP server, with its variables filled in. A table adds to the file's entry of the same name."""
    listed = _listed_in(tools.mcp_file) if tools.mcp_file else {}
    tables = {name: load.explicit(server) for name, server in tools.mcp.items()}
    servers = load.validate({"tools": {"mcp": load.merge(listed, tables)}}).tools.mcp
    return {name: _resolved(server, f"tools.mcp.{name}") for name, server in servers.items()}


def _listed_in(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from None
    entries = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise ConfigError(f'{path} must hold {{"mcpServers": {{"NAME": {{...}}}}}}.')
    servers = {
        name: {key: entry[key] for key in _SHARED_KEYS if entry.get(key)}
        for name, entry in entries.items()
        if not entry.get("disabled")
    }
    found: dict[str, Any] = load.anchored({"tools": {"mcp": servers}}, path.parent)["tools"]["mcp"]
    return found


def _resolved(server: McpServer, key: str) -> McpServer:
    if not server.command and not server.url:
        raise ConfigError(f"{key} needs a command or a url.")

    def each(values: dict[str, SecretStr], table: str) -> dict[str, SecretStr]:
        return {name: SecretStr(resolve(v.get_secret_value(), f"{key}.{table}.{name}")) for name, v in values.items()}

    return server.model_copy(
        update={
            "command": server.command and resolve(server.command, f"{key}.command"),
            "args": [resolve(argument, f"{key}.args") for argument in server.args],
            "env": each(server.env, "env"),
            "url": server.url and resolve(server.url, f"{key}.url"),
            "headers": each(server.headers, "headers"),
        }
    )
