"""The run's results as the built-in tools see them, and the values that those tools compute."""

from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from clew.errors import ToolError
from clew.evidence.index import Evidence
from clew.evidence.numbers import show
from clew.evidence.values import PLAIN_CONSTANTS, as_data
from clew.plain import jsonable
from clew.tools.expression import Evaluation, evaluate


@dataclass
class ToolScope:
    """What the built-in tools can use: the lane's evidence, the page size of a result, and the `tools.files` folder."""

    evidence: Evidence
    page_characters: int = 2000
    folder: Path | None = None
    changes: Path | None = None
    """Where the run keeps what its file tools change."""
    notes: Any = None
    """The run's `Notes`, if `memory.notes` names any."""

    def value(self, result_id: str) -> Any:
        """Return the data of the successful result with this id. Raise ToolError if there is none."""
        results = {r.call.id: r.outcome for r in self.evidence.calls if r.outcome and r.status == "ok" and not r.parent}
        if (outcome := results.get(self.evidence.aliases.get(result_id, result_id))) is None:
            known = ", ".join(list(results)[-12:]) or "none yet"
            raise ToolError(f"there is no result {result_id}", f"The latest results are: {known}.")
        return as_data(outcome.value)

    def holds(self, constant: Decimal | str) -> bool:
        """Return whether the evidence holds a constant that the model typed."""
        return self.evidence.holds(constant if isinstance(constant, str) else float(constant))

    def unsupported(self, evaluation: Evaluation) -> list[str]:
        """List the operands and result ids of an expression that the evidence does not support."""
        evidence = self.evidence
        found = [id for id in sorted(evaluation.results) if evidence.aliases.get(id, id) not in evidence.sources]
        if evaluation.results and not found and not self._holds_without_echoes(evaluation):
            found = sorted(evaluation.results)
        missing = [(value, scales) for value, scales in evaluation.operands if not self.holds(value)]
        rests_on_evidence = evaluation.results or len(missing) < len(evaluation.operands)
        constants = PLAIN_CONSTANTS | {len(evaluation.results), len(evaluation.operands) - 1}
        return found + [str(v) for v, scales in missing if not (rests_on_evidence and scales and v in constants)]

    def _holds_without_echoes(self, evaluation: Evaluation) -> bool:
        """Return whether the value stays the same without the invented arguments that tools repeated in results."""
        evidence = self.evidence
        data = {id: evidence.sources[evidence.aliases.get(id, id)].data for id in evaluation.results}
        if all(value == self.value(id) for id, value in data.items()):
            return True
        try:
            return bool(evaluate(evaluation.source, data.__getitem__).value == evaluation.value)
        except ToolError:
            return False


class Detailed:
    """A built-in tool's result, with further fields for its `Outcome`, such as a hint or whether it is evidence."""

    def __init__(self, value: Any, **fields: Any) -> None:
        self.value, self.fields = value, fields


current_scope: ContextVar[ToolScope] = ContextVar("current_scope")


def settle(value: Any) -> Any:
    """Prepare a computed value for JSON, and round a fraction that never ends."""
    if isinstance(value, Decimal):
        return jsonable(Decimal(show(value)) if len(value.as_tuple().digits) > 60 and value % 1 else value)
    if callable(value):
        raise ToolError("a function is not a value")
    return [settle(item) for item in value] if isinstance(value, list) else value
