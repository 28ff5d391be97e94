"""These texts describe a draft's problems. The model reads them, and so does the person when a result is flagged."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from clew.plain import shorten, to_json, to_text

ONLY_A_PROMISE = "The answer only says what will be done, and no tool was called to do it."
WHY_HELD = {
    "approval": "needs approval",
    "uncertain": "was interrupted, and may or may not have happened",
    "question": "asks a question",
    "time": "sleeps",
}
HELD_BACK_ITEM = "not run, as the same call had been made before"
_MOST_NAMED = 100
UNREADABLE_VERDICT = "The critic's verdict could not be read, so the answer has not been reviewed."
GOAL_UNMET = "The job is not done: `{command}` {ending}.\n<result>\n{output}\n</result>"
CHECK_FAILED = "The check {name} failed."
CHECK_CRASHED = "The check {name} could not be run: {cause}"
UNANSWERED_PART = "This part of the task has no checked answer: {part}"
ONLY_PLANNED = "{tool} was planned ({goal}), and was never called."
NOT_VERIFIED = "Not verified, as no result gives them: "
ARITHMETIC = "The working {} comes to {}, not {}."
REFERENCE = "The reference {} cannot be filled in: {}"
OUTPUT = "The answer does not fit its schema: {}."
MADE_BEFORE = "{} was not run, as it had been made before."
ITEMS_MADE_BEFORE = "{:,} of the items of {} had been done before other writes, and were not done again."
OF_SPECIALIST = "The specialist {} gave no checked answer: {}"


class Written(Protocol):
    """This protocol stands for any call that has a tool's name and arguments."""

    tool: str
    arguments: dict[str, Any]


def call_text(call: Written, length: int = 120) -> str:
    """Write a call as `tool(name=value)`, with its arguments shortened to `length`."""
    return f"{call.tool}({shorten(_arguments(call), length)})"


def exact_call(call: Written) -> str:
    """Write a call in full for a person who is to approve it, with unprintable characters escaped."""
    shown = (sign if sign.isprintable() else ascii(sign)[1:-1] for sign in _arguments(call))
    return f"{call.tool}({''.join(shown)})"


def _arguments(call: Written) -> str:
    return ", ".join(f"{name}={to_json(value)}" for name, value in call.arguments.items())


def _around(text: str, sentence: str) -> str:
    start = max(0, sentence.find(text) - 40)
    return f'"{"…" * bool(start)}{shorten(sentence[start:], 90 + len(text))}"'


def conflict(text: str, sentence: str, other: str, meant: object) -> str:
    """Say that a number is a different figure from the one that its sentence is about."""
    way_out = f"Use the {meant}." if meant else "Use the right one, or drop it."
    return f"{text} in {_around(text, sentence)} is a different figure: {other}. {way_out}"


def absent(text: str, sentence: str, meant: object) -> str:
    """Say that a number is in no result, and cannot be derived from them."""
    given = f" They give the {meant}." if meant else ""
    return f"{text} in {_around(text, sentence)} is in no result, and does not follow from them.{given}"


def literal(kind: str, text: str, other: str = "") -> str:
    """Say that an id, date, source or the like is not in the evidence, or belongs to the `other` subject."""
    fault = f"belongs elsewhere: {other}" if other else "is in neither the task nor the results"
    return f'The {kind} "{shorten(text, 120)}" {fault}.'


def unmade(action: str, sentence: str, tools: Iterable[str]) -> str:
    """Say that the draft reports an action that no call made."""
    way_out = f"Call {names}, or say" if (names := " or ".join(tools)) else "Say"
    return f"{_around(action, sentence)} reports as done what no call did. {way_out} that it was not done."


def not_known(action: str, sentence: str) -> str:
    """Say that the draft reports an action whose call is not confirmed."""
    return f"{_around(action, sentence)} reports as done what may not have happened. Say that it is not known."


def write(call: Written, status: str, error: str) -> str:
    """Say why a write did not happen, or is not known to have happened."""
    ending = {
        "error": f"failed: {error}",
        "held_back": "was held back as a repeat of one that did not succeed, and did not run",
        "twin": "was asked for more than once in one turn, and only the first was made",
        "refused": f"did not run: {error.removesuffix(', so the call did not run')}",
        "denied": "was denied, and did not run",
        "unconfirmed": f"is not confirmed: {error}",
        "uncertain": "was interrupted, and may or may not have happened",
    }[status]
    return f"{call_text(call)} {ending.rstrip('.')}."


def failed_items(job: str, failed: Sequence[tuple[Any, str]], count: int) -> str:
    """Name the items of a `for_each` that failed, grouped by their error."""
    by_error: dict[str, list[str]] = {}
    for item, error in failed[:_MOST_NAMED]:
        by_error.setdefault(shorten(error, 160).rstrip("."), []).append(shorten(to_text(item), 60))
    named = "; ".join(f"{', '.join(items)} ({error})" for error, items in by_error.items())
    more = f"; and {len(failed) - _MOST_NAMED:,} more, which {job} lists" if len(failed) > _MOST_NAMED else ""
    return f"{len(failed):,} of the {count:,} items of {job} failed: {named}{more}."
