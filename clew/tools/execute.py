"""Running one call, and turning whatever happens into an outcome."""

import asyncio
import concurrent.futures
import functools
import inspect
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.errors import GraphInterrupt

from clew.config.texts import corrections
from clew.errors import ToolError
from clew.ledger.entries import Outcome
from clew.ledger.parts import Call
from clew.plain import MAX_CHARACTERS, TooLarge, is_cursor, jsonable, to_text
from clew.threads import in_thread
from clew.tools.contract import Tool
from clew.tools.errors import describe, innermost, is_of_kind, leaves_doubt, short
from clew.tools.options import Arguments
from clew.tools.scope import Detailed

_BAD_ARGUMENT = re.compile(
    r"not.?found|no.such|unknown(?!.?(?:error|$))|invalid|not.exist|missing|malformed|\bbad.(?!gateway)|\b404|\b422",
    re.I,
)
_SMALL = (str, int, float, bool, type(None))


class InDoubt(Exception):
    """A write may have happened, or may still happen, in this process or on a remote server."""


class _NotKept(Exception):
    """The tool finished, but what it returned cannot be stored."""


async def execute(tool: Tool, call: Call, key: str, timeout: float, raised: list[BaseException]) -> Outcome:
    """Run a call and return its outcome, which holds any error. The exception itself is added to `raised`.

    Raise InDoubt if a write may or may not have happened, and GraphInterrupt if the tool asks the user a question.
    """
    outcome, began = Outcome(call=call.id, status="ok", writes=tool.options.writes), time.monotonic()
    # In a task of its own, so that nothing that the tool does to its task is taken for the end of the run.
    task = asyncio.create_task(_caught(tool, call.arguments, key))
    try:
        done, _ = await asyncio.wait([task], timeout=timeout)
    finally:
        task.cancel()
    result = task.result() if done else TimeoutError()
    if isinstance(result, GraphInterrupt):
        raise result
    if isinstance(result, Detailed):
        outcome = outcome.model_copy(update={"value": result.value, **result.fields})
    elif not isinstance(result, BaseException):
        outcome.value = result
    elif outcome.writes and isinstance(result, _NotKept):
        outcome.value = corrections.RESULT_NOT_KEPT.format(cause=str(result))
    elif outcome.writes and (isinstance(result, TooLarge) or leaves_doubt(result)):
        raise InDoubt from result
    else:
        raised.append(result)
        _fail(outcome, innermost(result), time.monotonic() - began)
        outcome.hint = outcome.hint if done or tool.options.reads else corrections.MAY_GO_ON_HINT
    # After a ToolError the tool itself has said that the write failed: an effect that is there is an older one.
    if tool.options.confirm and not isinstance(result, ToolError):
        await _confirm(tool, call, key, timeout, outcome)
    outcome.seconds = round(time.monotonic() - began, 3)
    return outcome


async def _caught(tool: Tool, arguments: Arguments, key: str) -> Any:
    try:
        return await result_of(tool, arguments, key)
    except BaseException as error:
        return error


async def result_of(tool: Tool, arguments: Arguments, key: str) -> Any:
    """Invoke the tool and return its result as JSON data. A returned future is awaited, and a generator consumed."""
    if tool.is_async:
        value = _finished(tool.invoke(arguments, key))
    else:  # in the tool's own thread, since a cursor can be read in no other
        value = await in_thread(lambda: _finished(tool.invoke(arguments, key)))
    while _is_pending(value):
        if isinstance(value, concurrent.futures.Future):
            value = asyncio.wrap_future(value)
        value = await (value if inspect.isawaitable(value) else _collected(value))
        needs_no_thread = isinstance(value, _SMALL) or _is_pending(value) or is_cursor(value)
        value = _finished(value) if needs_no_thread else await in_thread(functools.partial(_finished, value))
    return value


def _is_pending(value: Any) -> bool:
    return inspect.isawaitable(value) or isinstance(value, concurrent.futures.Future | AsyncIterator)


def _finished(value: Any) -> Any:
    """Convert a value to JSON data, unless it must still be awaited. An exception that was returned is raised."""
    if _is_pending(value):
        return value
    if isinstance(value, BaseException):
        raise value
    if isinstance(value, ToolMessage):
        if value.status == "error":
            raise ToolError(value.text)
        value = value.text
    if isinstance(value, Iterator):  # the tool's own code is still to run, and its errors are the call's
        return jsonable(value)
    try:
        return Detailed(jsonable(value.value), **value.fields) if isinstance(value, Detailed) else jsonable(value)
    except Exception as error:
        raise _NotKept(str(error) if isinstance(error, TooLarge) else describe(error)) from None


async def _collected(items: AsyncIterator[Any]) -> list[Any]:
    collected, size = [], 0
    async for item in items:
        collected.append(data := jsonable(item))
        if (size := size + len(to_text(data)) + 50) > MAX_CHARACTERS:
            raise TooLarge(f"it is larger than {MAX_CHARACTERS // 10**6} MB")
    return collected


def _fail(outcome: Outcome, error: BaseException, seconds: float) -> None:
    outcome.status = "error"
    if isinstance(error, ToolError):
        outcome.error, outcome.hint = short(error.error), short(error.hint)
        outcome.cause = "argument" if _BAD_ARGUMENT.search(outcome.error) else None
    elif isinstance(error, TooLarge | _NotKept):
        outcome.error, outcome.hint = corrections.TOO_LARGE.format(cause=str(error)), corrections.TOO_LARGE_HINT
    elif is_of_kind(error, "Timeout"):
        outcome.error = corrections.TIMED_OUT.format(seconds=round(seconds, 1))
        outcome.hint, outcome.cause = corrections.TIMED_OUT_HINT, "passing"
    elif is_of_kind(error, "Connect"):
        outcome.error, outcome.hint, outcome.cause = describe(error), corrections.TRY_AGAIN, "passing"
    else:
        outcome.error, outcome.hint = describe(error), corrections.CHECK_ARGUMENTS
        outcome.cause = "argument" if isinstance(error, LookupError | ValueError | FileNotFoundError) else None


async def _confirm(tool: Tool, call: Call, key: str, timeout: float, outcome: Outcome) -> None:
    there = await is_there(tool, call, key, timeout)
    if there is True and outcome.status == "error":
        outcome.status, outcome.error, outcome.hint, outcome.cause = "ok", "", "", None
        outcome.value = corrections.CONFIRMED_AFTER_INTERRUPTION
    elif there is not True and outcome.status == "ok":
        outcome.status = "unconfirmed"
        outcome.error = corrections.NOT_CHECKED.format(cause=there) if there else corrections.NOT_CONFIRMED


async def is_there(tool: Tool, call: Call, key: str, timeout: float) -> bool | str:
    """Return whether the tool's `confirm` finds a write's effect, or the error's text if `confirm` fails."""
    assert tool.options.confirm
    return await _consulted(tool, tool.options.confirm, call, key, timeout)


async def needs_approval(tool: Tool, call: Call, key: str, timeout: float) -> bool:
    """Return whether a person must approve the call. If the tool's `approve` function fails, they must."""
    approve = tool.options.approve
    return await _consulted(tool, approve, call, key, timeout) is not False if callable(approve) else bool(approve)


async def _consulted(tool: Tool, option: Callable[..., Any], call: Call, key: str, timeout: float) -> bool | str:
    try:
        async with asyncio.timeout(timeout):
            return await tool.consult(option, call.arguments, key)
    except (Exception, SystemExit) as error:
        return describe(error)
