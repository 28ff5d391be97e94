"""The connection to one MCP server."""

import asyncio
import contextlib
import logging
import os
import re
import tempfile
from typing import IO, Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from clew.config.masking import mask
from clew.config.packs import McpServer
from clew.config.secrets import secrets_of_server
from clew.plain import shorten
from clew.tools.errors import innermost
from clew.version import __version__

# Or else Python prints the SDK's tracebacks, which quote whatever a server wrote.
logging.getLogger("mcp").addHandler(logging.NullHandler())

_HEADER_VALUE = re.compile(r"[\t -~]*")
_LOG_TAIL = 20_000
_AGAIN = "The next call connects again."


class Connection:
    """A server's connection. It opens a session on demand, so a server that died is restarted for the next call."""

    def __init__(self, name: str, server: McpServer) -> None:
        self.name, self.server = name, server
        self._session: _Session | None = None
        self._opening = asyncio.Lock()

    async def open(self) -> "_Session":
        """Return the session. If the server did not start, its `failure` says why, and holds no secret."""
        async with self._opening:
            if self._session is None or self._session.has_ended:
                await self.close()
                self._session = _Session(self.name, self.server)
            await self._session.settled.wait()
            return self._session

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Call one of the server's tools. If the server has forgotten the session, open a new one and call again."""
        try:
            return await (await self.open()).call(name, arguments)
        except SessionNotFoundError:  # the server rejected the call without running it
            return await (await self.open()).call(name, arguments)

    async def close(self) -> None:
        """End the session, and wait until it has shut down."""
        if self._session:
            self._session.end()
            await asyncio.wait([self._session.task])


class _Session:
    """One session, in a task of its own, since the SDK's contexts must be exited by the task that entered them."""

    def __init__(self, name: str, server: McpServer) -> None:
        self.client: Client | None = None
        self.tools: list[types.Tool] = []
        self._who, self._server = f"The server {name}", server
        self.failure = ""
        self._refusal = ""
        self._server_errors = 0
        self.settled = asyncio.Event()
        # Unlike Task.cancel, a scope lets the SDK finish stopping the server's process.
        self._scope = anyio.CancelScope()
        log = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115 (`_run` closes it)
        self.task = asyncio.create_task(self._run(log))

    @property
    def has_ended(self) -> bool:
        # The SDK has no public way to say that the server has exited, and a call would then pass for one in doubt.
        has_exited = self.client and getattr(getattr(self.client.session, "_dispatcher", None), "_closed", False)
        return self._scope.cancel_called or self.task.done() or bool(has_exited)

    def end(self) -> None:
        self._scope.cancel()

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Call a tool. After a ConnectionError, unlike a ToolError, the same read may be tried again."""
        if self.client is None:
            raise ConnectionRefusedError(f"{self._who} is not available: {self.failure}")
        before = self._server_errors
        try:
            return await self.client.call_tool(name, arguments)
        except SessionNotFoundError:
            self.end()
            raise
        except ConnectionClosedError:
            self.end()
            raise ConnectionError(f"{self._who} went away during the call. {_AGAIN}") from None
        except MCPError:
            if self._server_errors > before:  # perhaps from a gateway, behind which the call went on
                raise ConnectionError(f"{self._who} gave no answer to the call, but an HTTP error. {_AGAIN}") from None
            raise

    async def _run(self, log: IO[str]) -> None:
        with log:
            cause = f"it did not answer within start_timeout = {self._server.start_timeout:g} s"
            try:
                with self._scope, anyio.move_on_after(self._server.start_timeout) as starting:
                    async with contextlib.AsyncExitStack() as stack:
                        client = await self._connect(stack, log)
                        self.tools, self.client = await _all_tools(client), client
                        starting.deadline = float("inf")
                        self.settled.set()
                        await anyio.sleep_forever()
            except Exception as error:
                cause = self._refusal or _cause(error)
            finally:
                log.seek(max(0, os.fstat(log.fileno()).st_size - _LOG_TAIL))
                self.failure = self._failure_message(cause, log.read())
                self.settled.set()

    def _failure_message(self, cause: str, log: str) -> str:
        secrets = sorted(secrets_of_server(self._server), key=len, reverse=True)
        log_tail = " ".join(mask(log, secrets).split())[-600:]
        return shorten(mask(cause, secrets), 300).rstrip(".") + (f". It wrote: {log_tail}" if log_tail else ".")

    async def _connect(self, stack: contextlib.AsyncExitStack, log: Any) -> Client:
        server = self._server
        if server.command:
            env = {name: value.get_secret_value() for name, value in server.env.items()}
            process = StdioServerParameters(command=server.command, args=server.args, env=env, cwd=server.cwd)
            transport = stdio_client(process, log)
        elif not (url := server.url or "").startswith(("http://", "https://")):
            raise ValueError("its url must start with http:// or https://")
        elif urlsplit(url).path.rstrip("/").endswith("/sse"):
            transport = sse_client(url, _headers(server))
        else:
            # A call's own time limit ends a slow read.
            timeout = httpx2.Timeout(server.start_timeout, read=None)
            hooks = {"response": [self._note_refusal]}
            http = httpx2.AsyncClient(headers=_headers(server), timeout=timeout, event_hooks=hooks)
            await stack.enter_async_context(http)
            transport = streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
        about = types.Implementation(name="clew", version=__version__)
        # A write that happened must not be reported as failed because its result misses the server's own schema.
        return await stack.enter_async_context(Client(transport, client_info=about, validate_tool_results=False))

    async def _note_refusal(self, response: httpx2.Response) -> None:
        """Record the HTTP status. The SDK's error omits it, though it tells a wrong key from a wrong address."""
        if response.request.method != "POST":  # a server need not offer a stream, nor the end of a session
            return
        self._server_errors += response.is_server_error
        advice = "headers" if response.status_code in (401, 403) else "url"
        status = f"it answered {response.status_code} {response.reason_phrase}. Check its {advice}"
        self._refusal = status if response.is_error else ""


def _headers(server: McpServer) -> dict[str, str]:
    headers = {name: value.get_secret_value().strip() for name, value in server.headers.items()}
    for name, value in headers.items():
        if not _HEADER_VALUE.fullmatch(value):  # the HTTP client's own error would quote it
            raise ValueError(f"its header {name} holds a character that no header can")
    return headers


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    seen: set[str | None] = set()
    cursor = None
    # The last page has no cursor, as the first had none. A repeated cursor ends the loop as well.
    while client.server_capabilities.tools is not None and cursor not in seen:
        seen.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        cursor = page.next_cursor
    return list(tools.values())


def _cause(error: BaseException) -> str:
    error = innermost(error)
    if isinstance(error, ValidationError):
        return f"a tool's schema is malformed, at {'.'.join(map(str, error.errors()[0]['loc']))}"
    if isinstance(error, ConnectionClosedError):
        return _cause(error.__cause__) if error.__cause__ else "it closed the connection"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
