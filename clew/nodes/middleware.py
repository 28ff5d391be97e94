"""This module runs the two wrap hooks of LangChain's AgentMiddleware, around each tool call and each model call."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.runtime import get_runtime

from clew.config.texts import corrections
from clew.errors import ConfigError, StoreError, ToolError
from clew.ledger.entries import Outcome
from clew.ledger.lane import Request
from clew.models.base import Model, Send
from clew.nodes.open_call import OpenCall
from clew.nodes.screening import refusal, refused
from clew.plain import clean, jsonable, to_text
from clew.threads import in_thread
from clew.tools.contract import tool_runtime
from clew.tools.errors import describe

Handler = Callable[[Any], Awaitable[Any]]

_OTHER_HOOKS = [f"{a}{when}_{what}" for when in ("before", "after") for what in ("agent", "model") for a in ("", "a")]


class _NotNow(BaseException):
    """The call is not to run now. This is no Exception, so that no middleware takes it for a failure to retry."""


class Middleware:
    """An agent's middleware, the first outermost. Creating it raises ConfigError for a hook that would not run."""

    def __init__(self, given: Sequence[Any]) -> None:
        for each in given:
            if not isinstance(each, AgentMiddleware):
                raise ConfigError(f"{each!r} is no AgentMiddleware.")
            if hooks := [name for name in _OTHER_HOOKS if _has(each, name)]:
                raise ConfigError(f"{each.name} has {hooks[0]}, and clew runs only wrap_model_call and wrap_tool_call.")
        self._given = given

    def _wrapped(self, hook: str, handler: Handler) -> Handler:
        for each in reversed(self._given):
            if _has(each, f"a{hook}"):
                handler = functools.partial(_call_async, getattr(each, f"a{hook}"), handler)
            elif _has(each, hook):
                handler = functools.partial(_call_blocking, getattr(each, hook), handler)
        return handler

    async def around_model(self, model: Model, request: Request, messages: list[BaseMessage], send: Send) -> AIMessage:
        """Send a request through the middleware, which may change its messages, tools, model and settings."""
        tools = {each["function"]["name"]: each for each in request.tools}

        async def handler(changed: ModelRequest) -> ModelResponse:
            offered = [tools.get(getattr(each, "name", "")) or convert_to_openai_tool(each) for each in changed.tools]
            asked = model if changed.model is model.chat else Model(model.config, changed.model)
            every: list[BaseMessage] = [*filter(None, [changed.system_message]), *changed.messages]
            return ModelResponse([await send(asked, replace(request, tools=offered), every, changed.model_settings)])

        own: list[Any] = [each.model_copy() for each in messages]
        system = own.pop(0) if isinstance(own[0], SystemMessage) else None
        shown: list[Any] = [_as_langchain_tool(each) for each in request.tools]
        asked = ModelRequest(
            model=model.chat,
            messages=own,
            system_message=system,
            tools=shown,
            state={"messages": own},
            runtime=get_runtime(),
        )
        response = await self._wrapped("wrap_model_call", handler)(asked)
        response = getattr(response, "model_response", response)
        return next(each for each in getattr(response, "result", [response]) if isinstance(each, AIMessage))

    async def around_call(self, call: OpenCall) -> Outcome | None:
        """Put a call through the middleware, and then approve and run it. Return None if it has to wait."""
        record, tries, one_at_a_time = call.record, list[Outcome](), asyncio.Lock()

        async def handler(changed: ToolCallRequest) -> ToolMessage:
            async with one_at_a_time:
                if not (tries and call.writes):  # a write runs once, however often it is asked for
                    tries.append(await _attempted(call, jsonable(changed.tool_call["args"])))
            if tries[-1].status == "error":
                raised = call.raised[-1] if call.raised else None
                raise raised if isinstance(raised, Exception) else ToolError(tries[-1].error)
            return ToolMessage(to_text(tries[-1].value), tool_call_id=record.call.id, name=record.call.tool)

        assert call.tool
        proposed = record.edited or record.asked or record.call
        asked = tool_call(name=proposed.tool, args=jsonable(proposed.arguments), id=proposed.id)
        request = ToolCallRequest(asked, _as_langchain_tool(call.tool.schema), {"messages": []}, tool_runtime(call.key))
        try:
            message = await self._wrapped("wrap_tool_call", handler)(request)
            text, is_error = clean(str(message.text)), message.status == "error"
        except _NotNow as stop:
            outcome: Outcome | None = stop.args[0]
            return outcome
        except StoreError:
            raise
        except Exception as error:
            if tries and tries[-1].status == "error":
                return tries[-1]
            text, is_error = (corrections.WITHHELD if tries else "{cause}").format(cause=describe(error)), True
        return _as_outcome(call, tries[-1] if tries else None, text, is_error)


async def _attempted(call: OpenCall, arguments: dict[str, Any]) -> Outcome:
    call.amend(arguments)
    outcome = (call.record.asked and refusal(call.run, call.record, typed=())) or await call.attempt()
    if outcome is None or outcome.status not in ("ok", "error"):
        raise _NotNow(outcome)
    return outcome


def _as_outcome(call: OpenCall, own: Outcome | None, text: str, is_error: bool) -> Outcome:
    """Return a call's outcome with what the middleware made of it. Whether a write happened is not its to say."""
    if own is None and (is_error or call.writes):
        return refused(call.run, call.record, text, "")
    if own is None:
        call.start()
        return Outcome(call=call.call.id, status="ok", value=text)
    if own.status == "ok" and not is_error and text == to_text(own.value):
        return own
    has_failed = own.status == "error" if call.writes else is_error
    if has_failed:
        return own.model_copy(update={"status": "error", "error": text, "value": None})
    return own.model_copy(update={"status": "ok", "error": "", "value": text})


def _has(middleware: Any, hook: str) -> bool:
    return getattr(type(middleware), hook) is not getattr(AgentMiddleware, hook)


def _as_langchain_tool(schema: dict[str, Any]) -> StructuredTool:
    about = schema["function"]
    return StructuredTool(name=about["name"], description=about["description"], args_schema=about["parameters"])


async def _call_async(hook: Callable[..., Awaitable[Any]], handler: Handler, request: Any) -> Any:
    return await hook(request, handler)


async def _call_blocking(hook: Callable[..., Any], handler: Handler, request: Any) -> Any:
    """Run a blocking hook in a thread, and its handler on this loop. Once the run has let go of it, nothing starts."""
    loop, tasks = asyncio.get_running_loop(), list[asyncio.Future[Any]]()
    is_over = False

    async def unless_over(changed: Any) -> Any:
        if is_over:
            raise _NotNow(None)
        tasks.append(asyncio.ensure_future(handler(changed)))
        return await tasks[-1]

    try:
        return await in_thread(
            lambda: hook(request, lambda changed: asyncio.run_coroutine_threadsafe(unless_over(changed), loop).result())
        )
    finally:
        is_over = True
        for task in tasks:
            task.cancel()
