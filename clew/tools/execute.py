"""Running one call, and turning whatever happens into an outcome."""

import asyncio
import re
import time
from typing import Any

from clew.config.texts import corrections
from clew.errors import ToolError
from clew.ledger.entries import Call, Outcome
from clew.plain import TooLarge, clean, jsonable, shorten
from clew.threads import in_thread
from clew.tools.builtin import Qualified
from clew.tools.contract import Tool
from clew.views.tracing.context import within_call

_BAD_ARGUMENT = re.compile(
    r"not.?found|no.such|unknown(?!.?(?:error|$))|invalid|not.exist|missing|malformed|\bbad.(?!gateway)|\b404|\b422",
    re.I,
)
_SMALL = (str, int, float, bool, type(None))


class TimedOut(Exception):
    """The call may still be running, here or at the other end."""


async def execute(tool: Tool, call: Call, key: str, timeout: float) -> Outcome:
    """Raises TimedOut for a write, and nothing else."""
    outcome = Outcome(call=call.id, status="error", writes=tool.options.writes)
    began, crashed = time.monotonic(), False
    try:
        async with asyncio.timeout(timeout):
            with within_call(call.id):
                value = await tool.invoke(call.arguments, key)
            if isinstance(value, Qualified):
                outcome.evidence, outcome.computed, outcome.hint = value.evidence, value.evidence, value.hint
                value = value.value
            outcome.value, outcome.status = await _as_data(value), "ok"
    except ToolError as error:
        outcome.error, outcome.hint = _short(error.error), _short(error.hint)
        outcome.cause = "argument" if _BAD_ARGUMENT.search(outcome.error) else None
    except TooLarge as error:
        outcome.error, outcome.hint = corrections.too_large(str(error)), corrections.TOO_LARGE_HINT
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():  # the run is ending, and it is not the tool's doing
            raise
        if any("Timeout" in kind.__name__ for kind in type(error).__mro__):
            if tool.options.writes:
                raise TimedOut from error
            outcome.error = corrections.timed_out(round(time.monotonic() - began, 1))
            outcome.hint, outcome.cause = corrections.TIMED_OUT_HINT, "passing"
        else:
            crashed = True
            outcome.error, outcome.hint = describe(error), corrections.CHECK_ARGUMENTS
            if isinstance(error, LookupError | ValueError | FileNotFoundError):
                outcome.cause = "argument"
            elif "Connect" in type(error).__name__:
                outcome.hint, outcome.cause = corrections.TRY_AGAIN, "passing"
    # After a ToolError the tool itself has said that the write failed: an effect that is there is an older one.
    if tool.options.confirm and (outcome.status == "ok" or crashed):
        await _confirm(tool, call, key, timeout, outcome)
    outcome.seconds = round(time.monotonic() - began, 3)
    return outcome


async def _as_data(value: Any) -> Any:
    """Off the event loop, unless it is small: a generator runs the tool's own code."""
    return jsonable(value) if isinstance(value, _SMALL) else await in_thread(lambda: jsonable(value))


async def _confirm(tool: Tool, call: Call, key: str, timeout: float, outcome: Outcome) -> None:
    there = await is_there(tool, call, key, timeout)
    if there is True and outcome.status == "error":
        outcome.status, outcome.error, outcome.hint, outcome.cause = "ok", "", "", None
        outcome.value = corrections.CONFIRMED_AFTER_INTERRUPTION
    elif there is not True and outcome.status == "ok":
        outcome.status = "unconfirmed"
        outcome.error = corrections.not_checked(there) if there else corrections.NOT_CONFIRMED


async def is_there(tool: Tool, call: Call, key: str, timeout: float) -> bool | str:
    """What the tool's `confirm` says of a write's effect, or why it could not say."""
    try:
        async with asyncio.timeout(timeout):
            return await tool.confirmed(call.arguments, key)
    except Exception as error:
        return describe(error)


def describe(error: BaseException) -> str:
    return _short(f"{type(error).__name__}: {error}").removesuffix(":")


def _short(text: object) -> str:
    return shorten(clean(str(text)), 600)
