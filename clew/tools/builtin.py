"""The tools that every run has. They work on the run's own results."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from clew.config.texts import corrections
from clew.errors import ToolError
from clew.evidence.values import pieces
from clew.plain import to_text
from clew.threads import in_thread
from clew.tools.adapt import as_tool
from clew.tools.arguments import repair_name
from clew.tools.contract import Tool
from clew.tools.expression import evaluate
from clew.tools.options import Options, tool
from clew.tools.scope import Detailed, current_scope, settle


@tool(reads=True, examples={"add up the prices in result r2": {"expression": "sum(r2.price)"}})
async def calculate(expression: str) -> Detailed:
    """Exact arithmetic in Python syntax, over results by id: r1.total / r2.total, sum(r1.price),
    count(x for x in r1 if x.state == "open"), max(r1, "price"). Also mean, min, sorted, round, days_between."""
    scope = current_scope.get()
    evaluation = await in_thread(lambda: evaluate(expression, functools.cache(scope.value)))
    unsupported = scope.unsupported(evaluation)
    hint = corrections.unsupported(unsupported) if unsupported else ""
    return Detailed(settle(evaluation.value), evidence=not unsupported, computed=not unsupported, hint=hint)


@tool(reads=True)
async def recall(result: str = "", search: str = "", page: int = 1) -> Detailed:
    """Read an earlier result (r1, r2, ...) page by page, or search it. With no result, search them all."""
    scope = current_scope.get()
    if not result and not search:
        raise ToolError("nothing to recall", "Give a result's id, words to search for, or both.")
    if search:
        ids = [result] if result else list(scope.evidence.sources)
        wanted = search.lower().split()
        lines = (f"{id}: {line}" for id in ids for line in pieces(scope.value(id)))
        text = "\n".join(line for line in lines if all(word in line.lower() for word in wanted))
        if not text:
            raise ToolError("no line holds all of those words", "Search for fewer words.")
    else:
        text = "\n".join(pieces(value)) if isinstance(value := scope.value(result), list) else to_text(value)
    size = scope.page_characters
    pages = -(-len(text) // size) or 1
    if not 1 <= page <= pages:
        raise ToolError(f"there is no page {page}", f"The pages are 1 to {pages}.")
    return Detailed(text[(page - 1) * size : page * size], evidence=False, hint=f"Page {page} of {pages}.")


@tool(reads=True)
async def sql(query: str) -> Detailed:
    """One DuckDB SELECT. Results are tables by id, as in: select team, count(*) from r1 group by team."""
    from clew.tools.sql.query import run_query  # late, since DuckDB is slow to import

    return await run_query(query, current_scope.get())


def for_each(
    items: str | list[Any],
    tool: str = "",
    arguments: dict[str, Any] | None = None,
    task: str = "",
    output: dict[str, Any] | None = None,
    needs_tools: bool = True,
) -> None:
    """Do the same for every item of a list, in one call. Gives a table with a row for each.
    To call a tool for each: items="r1", tool="get_x", arguments={"id": "{{item.id}}"}.
    To have each one read and judged: items="r1", task="... {{item}} ...", output=a JSON Schema for each answer."""
    raise AssertionError("`verify` lays out its items, and never calls it")


def ask_user(question: str) -> Any:
    """Ask the user for something that only they know, and get their reply."""
    from langgraph.types import interrupt

    return interrupt(question)


def run_code(code: str) -> None:
    """Run a short Python program that calls your other tools, for work of many calls: loops, cursors, filters, joins.
    Each tool is already a function that takes its arguments by name, returns data, and raises an Exception on failure.
    Each earlier result is a variable (r1, r2, ...). You get the last expression's value, and what was printed."""
    raise AssertionError("`verify` runs it in a sandbox, and never calls it")


def sleep(seconds: Annotated[float, Field(ge=0, le=366 * 86400)]) -> None:
    """Wait, for seconds or for days, and get the time afterwards."""
    raise AssertionError("`verify` waits, and never calls it")


RUN_CODE, SLEEP = as_tool(run_code), replace(as_tool(sleep), options=Options(volatile=True, waits=True))
SQL, FOR_EACH = as_tool(sql), as_tool(for_each)
BUILT_IN = {made.name: made for made in (as_tool(calculate), as_tool(recall), SQL, FOR_EACH)}


def own_tools(tools: Mapping[str, Tool]) -> list[Tool]:
    """Return the agent's tools without the built-in ones."""
    return [each for each in tools.values() if each not in BUILT_IN.values()]


def tool_behind(name: str, arguments: Mapping[str, Any], tools: Mapping[str, Tool]) -> Tool | None:
    """Return the tool that does a call's work: its own, or for a `for_each` the one that it calls for each item."""
    if (own := tools.get(name)) is FOR_EACH:
        return tools.get(repair_name(str(arguments.get("tool")), tools) or "")
    return own
