"""MCP servers, built with the SDK, for the tests to start: `python mcp_server.py shop|odd [http|sse]`."""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from starlette.responses import PlainTextResponse

READS = types.ToolAnnotations(read_only_hint=True)
shop = MCPServer("shop", log_level="CRITICAL")


@shop.tool(annotations=READS)
def list_stock() -> list[dict[str, str | int]]:
    """List the stock."""
    return [{"sku": "A-1", "units": 1240}, {"sku": "B-2", "units": 317}]


@shop.tool(annotations=READS, structured_output=False)
def as_text():
    return json.dumps({"units": 5})


@shop.tool(annotations=READS)
def wrapped() -> dict[str, str]:
    return {"content": "[1, 2]"}


@shop.tool(annotations=READS, structured_output=False)
def photo():
    return ["A kettle.", Image(data=b"PNG", format="png")]


@shop.tool(annotations=READS)
def setting(name: str) -> str:
    return os.getenv(name, "unset")


@shop.tool()
def restock(sku: str) -> str:
    if sku != "A-1":
        raise ToolError(f"No such item: {sku}")
    with Path("restocked").open("a") as log:
        log.write(sku)
    return "Restocked."


@shop.tool()
def process() -> int:
    return os.getpid()


@shop.tool()
async def hang() -> str:
    await anyio.sleep_forever()


@shop.tool()
def die() -> str:
    os._exit(1)


ODD_NAMES = ["calculate", "process", "files.read", "files_read", "long" * 20]
# As JavaScript libraries write them: Python cannot compile this pattern, and `items` is of an older draft.
ODD_FIELDS = {"word": {"type": "string", "pattern": r"^\p{L}+$"}, "pair": {"type": "array", "items": [{}, {}]}}


async def one_tool_a_page(context, params):
    page = int(params.cursor) if params and params.cursor else 0
    tool = types.Tool(name=ODD_NAMES[page], input_schema={"type": "object", "properties": ODD_FIELDS})
    # The last page leads back to an earlier one.
    return types.ListToolsResult(tools=[tool], next_cursor=str((page + 1) % len(ODD_NAMES)))


async def say_name(context, params):
    return types.CallToolResult(content=[types.TextContent(text=params.name)])


async def serve_odd():
    odd = Server("odd", on_list_tools=one_tool_a_page, on_call_tool=say_name)
    print("A banner where only the protocol belongs.", flush=True)
    async with stdio_server() as streams:
        await odd.run(*streams, odd.create_initialization_options())


def serve_http(app):
    async def guarded(scope, receive, send):
        is_known = scope["type"] != "http" or (b"authorization", os.environb[b"LOGIN"]) in scope["headers"]
        if (b"mcp-name", b"restock") in scope.get("headers", ()) and Path("gateway").exists():
            await app(scope, receive, lambda message: anyio.sleep(0))  # the write is made, and its reply is lost
            return await PlainTextResponse("Gateway Timeout", 504)(scope, receive, send)
        return await (app if is_known else PlainTextResponse("Who?", 401))(scope, receive, send)

    listening = socket.create_server(("127.0.0.1", 0))
    print(listening.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listening])


match sys.argv[1:]:
    case ["odd"]:
        anyio.run(serve_odd)
    case ["shop", "http"]:
        serve_http(shop.streamable_http_app())
    case ["shop", "sse"]:
        serve_http(shop.sse_app())
    case ["shop", *_]:
        shop.run()
