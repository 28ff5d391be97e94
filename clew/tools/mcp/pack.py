"""Converting the tools that MCP servers list to clew's tools."""

import asyncio
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from fnmatch import fnmatchcase
from typing import Any

from mcp import MCPError, types

from clew.config.packs import McpServer
from clew.errors import ConfigError, ToolError
from clew.plain import jsonable, shorten
from clew.tools.contract import Tool
from clew.tools.mcp.connection import Connection
from clew.tools.mcp.results import value_of
from clew.tools.options import Arguments, Options
from clew.tools.schemas import Schema, Validator, simplify

_LONGEST_NAME = 64
_is_valid = Validator(Validator.META_SCHEMA, format_checker=Validator.FORMAT_CHECKER).is_valid


async def mcp_tools(
    servers: Mapping[str, McpServer], taken: Iterable[str], stack: AsyncExitStack, notify: Callable[[str], None]
) -> list[Tool]:
    """Connect to the servers and return their tools. A name that is taken or shared gets its server's as a prefix."""
    connections = [Connection(name, server) for name, server in servers.items()]
    stack.push_async_callback(lambda: asyncio.gather(*(each.close() for each in connections)))
    sessions = await asyncio.gather(*(each.open() for each in connections))
    offers: list[tuple[Connection, types.Tool]] = []
    for each, session in zip(connections, sessions, strict=True):
        if session.client is None:
            raise ConfigError(f"The MCP server {each.name} is not available: {session.failure}")
        _require_matches(each.name, each.server, [tool.name for tool in session.tools])
        if not session.tools:
            notify(f"The MCP server {each.name} has no tools.")
        offers += ((each, tool) for tool in session.tools if _matches(tool.name, each.server.tools))
    names = _names([(each.name, tool.name) for each, tool in offers], list(taken))
    return [_tool(name, *offer) for name, offer in zip(names, offers, strict=True)]


def _tool(name: str, connection: Connection, listed: types.Tool) -> Tool:
    async def invoke(arguments: Arguments, key: str) -> Any:
        try:
            return value_of(await connection.call(listed.name, arguments))
        except MCPError as error:
            raise ToolError(error.message) from None

    description, server = jsonable(listed.description or listed.title or ""), connection.server
    return Tool(name, description, _parameters(listed), _options(listed, server), invoke, is_async=True, origin=server)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _require_matches(name: str, server: McpServer, listed: list[str]) -> None:
    for key in ("tools", "read_only", "volatile"):
        for pattern in getattr(server, key):
            if pattern != "*" and not any(fnmatchcase(tool, pattern) for tool in listed):
                known = shorten(", ".join(listed), 1000) or "none"
                raise ConfigError(f"tools.mcp.{name}.{key}: no tool matches {pattern}. The server has: {known}.")


def _options(tool: types.Tool, server: McpServer) -> Options:
    reads = bool(tool.annotations and tool.annotations.read_only_hint) or _matches(tool.name, server.read_only)
    volatile = _matches(tool.name, server.volatile)
    return Options(reads=reads, writes=not reads, approve=server.approve and not reads, volatile=volatile)


def _names(offers: list[tuple[str, str]], taken: list[str]) -> list[str]:
    """Give each (server, tool) a unique name that depends on no order, so that a resumed run finds it again."""

    def unless_shared(names: list[str], others: Iterable[str]) -> list[str]:
        uses = Counter([*taken, *names])
        fits = [uses[name] == 1 and 0 < len(name) <= _LONGEST_NAME for name in names]
        return [name if fit else other for name, fit, other in zip(names, fits, others, strict=True)]

    def legal(name: str) -> str:
        return re.sub(r"[^A-Za-z0-9_-]", "_", name)

    def hashed(server: str, tool: str) -> str:
        digest = hashlib.sha256(ascii((server, tool)).encode()).hexdigest()
        return f"{legal(tool)[: _LONGEST_NAME - 7]}_{digest[:6]}"

    own = [legal(tool) for _, tool in offers]
    prefixed = unless_shared(own, (legal(f"{server}_{tool}") for server, tool in offers))
    return unless_shared(prefixed, (hashed(*offer) for offer in offers))


def _parameters(tool: types.Tool) -> Schema:
    """Return a tool's schema without what Python cannot validate, such as a JavaScript regex. The server checks it."""
    schema = simplify(jsonable(tool.input_schema))
    fields = schema["properties"] if isinstance(schema["properties"], dict) else {}
    schema["properties"] = {name: _usable(field) if isinstance(field, dict) else {} for name, field in fields.items()}
    return _usable(schema)


def _usable(schema: Schema) -> Schema:
    return schema if _is_valid(schema) else {key: value for key, value in schema.items() if _is_valid({key: value})}
