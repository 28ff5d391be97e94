"""Each harness, set up as its own manual would have it. One is only imported by the process that measures it."""

import functools
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

Tool = Callable[[int], Any]
Solve = Callable[[str], Awaitable[str]]
Harness = Callable[[str, Tool, Path], AbstractAsyncContextManager[Solve]]
"""Takes the model's address, the tool and a file for the store. Gives a function from a task to its answer."""

_NO_LIMIT = 10**9


@asynccontextmanager
async def bare_httpx(url: str, tool: Tool, store: Path) -> AsyncIterator[Solve]:
    import httpx

    parameters = {"type": "object", "properties": {"page": {"type": "integer"}}, "required": ["page"]}
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}

    async def solve(task: str) -> str:
        messages = [{"role": "user", "content": task}]
        body = {"model": "m", "tools": [{"type": "function", "function": function}], "messages": messages}
        while True:
            message = (await client.post("/chat/completions", json=body)).json()["choices"][0]["message"]
            if not message.get("tool_calls"):
                return str(message["content"])
            messages.append(message)
            for call in message["tool_calls"]:
                result = tool(json.loads(call["function"]["arguments"])["page"])
                text = result if isinstance(result, str) else json.dumps(result)
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})

    async with httpx.AsyncClient(base_url=url, timeout=None) as client:
        yield solve


@asynccontextmanager
async def create_agent(url: str, tool: Tool, store: Path) -> AsyncIterator[Solve]:
    from langchain import agents
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async def solve(task: str) -> str:
        thread = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": _NO_LIMIT}
        state = await agent.ainvoke({"messages": [("user", task)]}, thread, durability="sync")
        return str(state["messages"][-1].text)

    async with AsyncSqliteSaver.from_conn_string(str(store)) as saver:
        agent = agents.create_agent(ChatOpenAI(model="m", base_url=url, api_key="none"), [tool], checkpointer=saver)
        yield solve


@asynccontextmanager
async def pydantic_ai(url: str, tool: Tool, store: Path) -> AsyncIterator[Solve]:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def solve(task: str) -> str:
        return str((await agent.run(task, usage_limits=UsageLimits(request_limit=None))).output)

    async with Agent(OpenAIChatModel("m", provider=OpenAIProvider(url, "none")), tools=[tool]) as agent:
        yield solve


@asynccontextmanager
async def clew(window: int, url: str, tool: Tool, store: Path) -> AsyncIterator[Solve]:
    from clew import Agent
    from clew import tool as mark

    async def solve(task: str) -> str:
        return (await agent.arun(task)).answer  # any problem would be listed in it

    model = {"name": "openai:m", "base_url": url, "api_key": "none", "context_tokens": window}
    limits = dict.fromkeys(("steps", "tool_calls", "tokens"), _NO_LIMIT)
    agent = Agent({"model": model, "limits": limits, "store": store}, tools=[mark(reads=True)(tool)])
    yield solve


BASELINE, CLEW_8K, CLEW_WHOLE = "create_agent + SQLite", "clew, 8k window", "clew, no compaction"
HARNESSES: dict[str, Harness] = {
    "bare httpx": bare_httpx,
    "pydantic-ai": pydantic_ai,
    BASELINE: create_agent,
    CLEW_WHOLE: functools.partial(clew, 1_000_000),
    CLEW_8K: functools.partial(clew, 8192),
}
