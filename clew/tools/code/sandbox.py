"""Running a program in pydantic-monty, which gives it no files, network or environment. All methods block."""

from collections.abc import Mapping
from contextlib import ExitStack
from datetime import datetime
from typing import Any, NamedTuple

import pydantic_monty as monty  # its async interface aborts Python at exit

from clew.errors import ToolError
from clew.plain import TooLarge, jsonable
from clew.tools.code.source import Source

MAX_SECONDS, MAX_MEMORY = 20, 256 * 2**20


class Asked(NamedTuple):
    """A call at which the program has stopped."""

    name: str
    positional: list[Any]
    named: dict[str, Any]


class Ended(NamedTuple):
    """The program's last value, or its traceback."""

    value: Any = None
    error: str = ""


class Sandbox:
    """One pass through a program. With the same time, seed and results, each pass makes the same calls."""

    def __init__(self, began: float, seed: int, seconds: float) -> None:
        self._stack, self.printed = ExitStack(), monty.CollectString()
        seconds = min(seconds, MAX_SECONDS)
        self._limits: Any = {"max_feed_duration_secs": seconds, "max_memory": MAX_MEMORY, "max_suspensions": 10**9}
        self._policy: Any = {"datetime": datetime.fromtimestamp(began), "random_start": {"seed": seed}, "sleep": "zero"}
        self._stopped_at: Any = None

    def start(self, source: Source, results: Mapping[str, Any], unknown: list[str]) -> Asked | Ended:
        """Run the program to its first call. Its imports, and the `unknown` names, are tried before anything else."""
        pool = self._stack.enter_context(monty.Monty(max_processes=1))
        session = self._stack.enter_context(pool.checkout(limits=self._limits, os_policy=self._policy))
        # Monty takes a comprehension's `id` for the built-in, unless the name is a global already.
        made_global = (f"try: {name} = {name}\nexcept NameError: pass" for name in source.shadowed)
        tried = self._go(lambda: session.feed_start("\n".join([*source.imports, *unknown, *made_global, "None"])))
        if isinstance(tried, Ended) and tried.error:
            return Ended(error=tried.error.splitlines()[-1])
        return self._go(lambda: session.feed_start(source.text, inputs=dict(results), print_callback=self.printed))

    def resume(self, result: Any) -> Asked | Ended:
        """Go on from a call, which returns `result`, or raises it if it is a ToolError."""
        answer = {"exception": Exception(str(result))} if isinstance(result, ToolError) else {"return_value": result}
        return self._go(lambda: self._stopped_at.resume(answer))

    def close(self) -> None:
        """End the sandbox's process."""
        self._stack.close()

    def _go(self, step: Any) -> Asked | Ended:
        try:
            at = step()
            while not isinstance(at, monty.MontyComplete):
                if isinstance(at, monty.FunctionSnapshot) and not at.is_os_function:
                    self._stopped_at = at
                    return Asked(str(at.function_name), jsonable(at.args), jsonable(at.kwargs))
                at = at.resume_not_handled() if isinstance(at, monty.FunctionSnapshot) else at.resume()
            return Ended(jsonable(at.output))
        except (monty.MontyError, TooLarge) as error:
            has_traceback = (monty.MontyRuntimeError, monty.MontySyntaxError)
            shown = error.display() if isinstance(error, has_traceback) else str(error)
            return Ended(error="\n".join(shown.splitlines()[-8:]))
