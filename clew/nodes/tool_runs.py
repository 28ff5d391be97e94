"""This module presents a call to LangChain as a tool run, with its own callbacks and replies to `interrupt()`."""

from collections.abc import Awaitable, Callable

from langchain_core.runnables.config import (
    get_async_callback_manager_for_config,
    patch_config,
    var_child_runnable_config,
)
from langgraph.config import get_config

from clew.errors import ToolError
from clew.ledger.entries import Outcome
from clew.ledger.lane import CallRecord
from clew.nodes import compat
from clew.plain import to_json
from clew.tools.contract import Tool
from clew.views.tracing.context import setting


async def as_tool_run(tool: Tool, record: CallRecord, execute: Callable[[], Awaitable[Outcome]]) -> Outcome:
    """Await `execute`, and report its start and end to the callbacks of the graph's caller."""
    config = compat.replying(get_config(), record.replies)
    if tool.reports_itself or not compat.handlers():
        with setting(var_child_runnable_config, config):
            return await execute()
    about, arguments = {"name": tool.name, "description": tool.description}, record.call.arguments
    callbacks = get_async_callback_manager_for_config(config)
    run = await callbacks.on_tool_start(about, to_json(arguments), name=tool.name, inputs=arguments)
    try:
        with setting(var_child_runnable_config, patch_config(config, callbacks=run.get_child())):
            outcome = await execute()
    except BaseException as error:
        await run.on_tool_error(error)
        raise
    await (run.on_tool_end(outcome.value) if outcome.status == "ok" else run.on_tool_error(ToolError(outcome.error)))
    return outcome
