"""This module fills in a draft's references: the model writes {{r1.total}}, and code puts the value there."""

import re
from decimal import Decimal

from clew.config.texts import problems
from clew.errors import ToolError
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.evidence.numbers import as_number, show
from clew.plain import jsonable, to_text
from clew.result import Problem
from clew.tools.expression import evaluate
from clew.tools.scope import ToolScope, settle

_REFERENCE = re.compile(r"\{\{([^{}]{1,400})\}\}")
_MAX_REFERENCES = 500
_MAX_LENGTH = 4000


def fill(draft: str, scope: ToolScope) -> tuple[str, list[Figure], list[Problem]]:
    """Return the draft with its references filled in, the figures that were computed, and what went wrong."""
    computed, faults = [], {}

    def value_of(reference: re.Match[str]) -> str:
        if not re.search(r"\br\d+\b", reference[1]) or _is_quoted(reference[1], scope.evidence):
            return reference[0]
        try:
            evaluation = evaluate(reference[1], scope.value)
            value = settle(evaluation.value)
        except ToolError as error:
            faults[reference[0]] = f"{error.error}. {error.hint}"
            return reference[0]
        if not evaluation.copies and not scope.unsupported(evaluation) and (number := as_number(value)) is not None:
            results = tuple(sorted(evaluation.results))
            computed.append(Figure(Decimal(number), "computed", reference[1].strip(), results))
        items = value if isinstance(value, list) else [value]
        text = ", ".join(show(item) if type(item) is float else to_text(jsonable(item)) for item in items[:_MAX_LENGTH])
        if len(text) > _MAX_LENGTH:
            faults[reference[0]] = "its value is too long."
            return reference[0]
        return text

    filled = _REFERENCE.sub(value_of, draft, _MAX_REFERENCES)
    messages = {written: problems.REFERENCE.format(written, cause.strip()) for written, cause in faults.items()}
    found = [Problem(check="references", message=message, text=written) for written, message in messages.items()]
    return filled, computed, found


def _is_quoted(inside: str, evidence: Evidence) -> bool:
    """Whether the braces stand in the task, a result or a call, and so are a template of the user's."""
    pattern = rf"\{{\{{\s*{re.escape(inside.strip().lower())}\s*\}}\}}"
    passed = (to_text(record.call.arguments).lower() for record in evidence.calls if record.may_have_effects)
    return any(evidence.matching(pattern)) or any(re.search(pattern, each) for each in passed)
