"""The tools that every run has. Both work on the run's own results."""

import functools
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from clew.config.texts import corrections
from clew.errors import ToolError
from clew.evidence.index import Evidence
from clew.evidence.values import PLAIN_CONSTANTS, as_data, pieces
from clew.plain import jsonable, to_text
from clew.text.numbers import show
from clew.threads import in_thread
from clew.tools.adapt import as_tool
from clew.tools.contract import Tool
from clew.tools.expression import Evaluation, evaluate
from clew.tools.options import tool


@dataclass
class Workbench:
    """What the built-in tools work on: the caller's evidence, and the room for one result."""

    evidence: Evidence
    page_characters: int = 2000

    def value(self, result_id: str) -> Any:
        results = {r.call.id: r.outcome for r in self.evidence.calls if r.outcome and r.status == "ok"}
        if (outcome := results.get(self.evidence.aliases.get(result_id, result_id))) is None:
            known = ", ".join(list(results)[-12:]) or "none yet"
            raise ToolError(f"there is no result {result_id}", f"The latest results are: {known}.")
        return as_data(outcome.value)

    def unfounded(self, evaluation: Evaluation) -> list[str]:
        """The operands and results of an expression that come from the model alone."""
        evidence = self.evidence
        found = [id for id in sorted(evaluation.results) if evidence.aliases.get(id, id) not in evidence.sources]
        if evaluation.results and not found and not self._holds_without_echoes(evaluation):
            found = sorted(evaluation.results)
        missing = [
            (value, scales)
            for value, scales in evaluation.operands
            if not evidence.holds(value if isinstance(value, str) else float(value))
        ]
        rests_on_evidence = evaluation.results or len(missing) < len(evaluation.operands)
        constants = PLAIN_CONSTANTS | {len(evaluation.results), len(evaluation.operands) - 1}
        return found + [str(v) for v, scales in missing if not (rests_on_evidence and scales and v in constants)]

    def _holds_without_echoes(self, evaluation: Evaluation) -> bool:
        evidence = self.evidence
        data = {id: evidence.sources[evidence.aliases.get(id, id)].data for id in evaluation.results}
        if all(value == self.value(id) for id, value in data.items()):
            return True
        try:
            return bool(evaluate(evaluation.source, data.__getitem__).value == evaluation.value)
        except ToolError:
            return False


@dataclass
class Qualified:
    """A built-in tool's value, with how far it counts as evidence."""

    value: Any
    evidence: bool
    hint: str = ""


workbench: ContextVar[Workbench] = ContextVar("workbench")


def settle(value: Any) -> Any:
    """A computed value as JSON data, with an endless fraction cut to a sensible length."""
    if isinstance(value, Decimal):
        return jsonable(Decimal(show(value)) if len(value.as_tuple().digits) > 60 and value % 1 else value)
    if callable(value):
        raise ToolError("a function is not a value")
    return [settle(item) for item in value] if isinstance(value, list) else value


@tool(examples={"add up the prices in result r2": {"expression": "sum(r2.price)"}})
async def calculate(expression: str) -> Qualified:
    """Exact arithmetic in Python syntax, over results by id: r1.total / r2.total, sum(r1.price),
    count(x for x in r1 if x.state == "open"), max(r1, "price"). Also mean, min, sorted, round, days_between."""
    bench = workbench.get()
    evaluation = await in_thread(lambda: evaluate(expression, functools.cache(bench.value)))
    unfounded = bench.unfounded(evaluation)
    return Qualified(settle(evaluation.value), not unfounded, corrections.unfounded(unfounded) if unfounded else "")


@tool
async def recall(result: str = "", search: str = "", page: int = 1) -> Qualified:
    """Read an earlier result (r1, r2, ...) page by page, or search it. With no result, search them all."""
    bench = workbench.get()
    if not result and not search:
        raise ToolError("nothing to recall", "Give a result's id, words to search for, or both.")
    if search:
        ids = [result] if result else list(bench.evidence.sources)
        wanted = search.lower().split()
        lines = (f"{id}: {line}" for id in ids for line in pieces(bench.value(id)))
        text = "\n".join(line for line in lines if all(word in line.lower() for word in wanted))
        if not text:
            raise ToolError("no line holds all of those words", "Search for fewer words.")
    else:
        text = "\n".join(pieces(value)) if isinstance(value := bench.value(result), list) else to_text(value)
    size = bench.page_characters
    pages = -(-len(text) // size) or 1
    if not 1 <= page <= pages:
        raise ToolError(f"there is no page {page}", f"The pages are 1 to {pages}.")
    return Qualified(text[(page - 1) * size : page * size], evidence=False, hint=f"Page {page} of {pages}.")


BUILT_IN = {made.name: made for made in map(as_tool, (calculate, recall))}


def own_tools(tools: Mapping[str, Tool]) -> list[Tool]:
    """Those that are not built in."""
    return [each for each in tools.values() if each not in BUILT_IN.values()]
