"""Constrained decoding: the legal next actions as a JSON Schema, narrowed by what is known."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from clew.calling.prompts.results import as_data
from clew.calling.replies.selection import OWN_WORDS
from clew.config.texts import prompts
from clew.evidence.derived import is_relevant, notable
from clew.evidence.figures import Figure, Name
from clew.evidence.index import Evidence
from clew.evidence.sentences import split_sentences
from clew.evidence.values import identifies
from clew.evidence.words import words
from clew.ledger.entries import Message
from clew.plain import shorten, to_text
from clew.tools.contract import Tool
from clew.tools.schemas import Schema, outline, variants

_MOST_IDS = 60
_MOST_CHOICES = 8
_MOST_SELECTED = 4
_HEAD = 70
_MOST_CELLS = 3000
_MARKS = re.compile(r"[“”\"`*\\]")
_ID_IN_TEXT = re.compile(r"[\w@][\w@./:-]*[\d_/@.][\w@./:-]*\w|\d+")


def describe(tools: Iterable[Tool]) -> str:
    """The tools as text."""
    lines = (prompts.tool_line(t.name, outline(t.parameters), " ".join(t.description.split())) for t in tools)
    return prompts.tool_list(lines)


def worked(tools: Iterable[Tool]) -> list[tuple[str, dict[str, Any]]]:
    """The tools' examples, each a request and its call. A model leans toward the last, so the first tools' end it."""
    latest_first = reversed(list(tools))
    return [(task, {"tool": t.name, "arguments": given}) for t in latest_first for task, given in t.options.examples]


def as_turns(examples: Iterable[tuple[str, Any]]) -> list[Message]:
    """Requests and replies as turns, which a small model follows far better than a list in the system prompt."""
    turns = (
        (Message(role="user", text=task), Message(role="assistant", text=to_text(reply))) for task, reply in examples
    )
    return [message for turn in turns for message in turn]


def examples(tools: Iterable[Tool], selects: bool) -> list[Message]:
    answers = [(prompts.EXAMPLE_FACTS, prompts.EXAMPLE_ANSWER)] if selects else []
    return as_turns([*answers, *((prompts.task(task), action) for task, action in worked(tools))])


def record(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def arguments_shape(tool: Tool, evidence: Evidence | None) -> Schema | None:
    """A tool's arguments, with each id narrowed to those that are known. None if it needs one and there is none."""
    fields = dict(tool.properties)
    for name in tool.parameters.get("required", []):
        if fields.get(name, {}).get("type") == "string" and "enum" not in fields[name]:
            fields[name] = {"minLength": 1} | fields[name]
    for name in tool.options.ids:
        if not evidence or [variant.get("type") for variant in variants(fields[name])] != ["string"]:
            continue
        if known := _known_ids(name, evidence):
            fields[name] = {"enum": known}
        elif name in tool.parameters.get("required", []):
            return None
    return record(**fields) | {"required": tool.parameters.get("required", [])}


def _known_ids(parameter: str, evidence: Evidence) -> list[str]:
    asked = words(evidence.users_words)
    texts = [figure for figure in _cells(evidence) if isinstance(figure.value, str)]
    own = [figure.shown for figure in texts if words(figure.measure) & words(parameter)]
    others = [figure.shown for figure in texts if _ID_IN_TEXT.fullmatch(figure.shown)]
    in_prose = [found for figure in texts[:50] for found in _ID_IN_TEXT.findall(figure.shown[:2000]) if len(found) > 3]
    known = [*_ID_IN_TEXT.findall(evidence.users_words), *own, *others, *(in_prose if not own + others else ())]
    unique = [value for value in dict.fromkeys(known) if len(value) <= 300]
    return sorted(unique, key=lambda value: -len(words(value) & asked))[:_MOST_IDS]


def action_shape(tools: Iterable[Tool], evidence: Evidence | None, answer: Schema | None) -> Schema:
    shapes = ((tool, arguments_shape(tool, evidence)) for tool in tools)
    calls = [record(tool={"const": tool.name}, arguments=shape) for tool, shape in shapes if shape]
    return {"anyOf": [*calls, *([answer] if answer else [])] or [record(answer={"type": "string"})]}


def answer_shape(choices: list[str], own_words: bool) -> Schema:
    """The model selects facts, which code writes out, and may add words of its own."""
    if not choices:
        return record(answer={"type": "string"})
    facts = {
        "type": "array",
        "items": {"enum": [*(_head(choice, choices) for choice in choices), prompts.NOT_FOUND]},
        "minItems": 1,
        "maxItems": min(len(choices), _MOST_SELECTED),
    }
    return record(facts=facts, answer={"type": "string", "maxLength": OWN_WORDS}) if own_words else record(facts=facts)


def _head(choice: str, choices: list[str]) -> str:
    """Enough of a choice's start to tell it from the others. Writing it all would take the model long."""
    shared = max((len(os.path.commonprefix([choice, other])) for other in choices if other != choice), default=0)  # noqa: RUF071
    end = choice.find(" ", max(_HEAD, shared + 1))
    return choice[:end] if end > 0 and choice.startswith("“") else choice


def choices(evidence: Evidence, task: str) -> list[str]:
    """True statements that bear on the task: derived facts, values, and passages with their sources."""
    asked = words(task)
    scored: dict[object, tuple[float, str]] = {}
    offered = [figure for figure in evidence.derived.figures if is_relevant(figure, asked) and not figure.counts_calls]
    derived = notable(offered, task, 60)
    # Beside passages, a short text such as a title says little, unless the task asks for it.
    passages = {cells.source.id for cells in evidence.cells if cells.has_prose}
    values = (
        f for f in _cells(evidence) if f.results[0] not in passages or not _is_label(f) or words(f.measure) & asked
    )
    for place, figure in enumerate((*derived, *values)):
        for statement in _statements(figure):
            relevance = len(words(statement) & asked) + 0.5 * (figure.how in ("count", "total")) - place / 10_000
            # One figure may be reached in several ways, and is offered once.
            same = statement if isinstance(figure.value, str) else (figure.value, figure.measure, figure.owners[:1])
            scored[same] = max(scored.get(same, (-1, "")), (relevance, as_data(statement)))
    ranked = sorted(scored.values(), reverse=True)[:_MOST_CHOICES]
    return [statement for relevance, statement in ranked if relevance >= min(ranked[0][0] * 0.6, ranked[0][0] - 0.9)]


def _is_label(figure: Figure) -> bool:
    return isinstance(figure.value, str) and figure.value.count(" ") < 7


def _cells(evidence: Evidence) -> Iterator[Figure]:
    latest = (cells for cells in reversed(evidence.cells) if cells.how != "text")
    return itertools.islice((figure for cells in latest for figure in cells.figures()), _MOST_CELLS)


def _statements(figure: Figure) -> Iterator[str]:
    value: Any = figure.value
    if not isinstance(value, str):
        if not identifies(figure.measure):
            yield str(figure)
    elif Name(figure.measure, "-").is_source:  # it is given with the passage or the figure that it is the source of
        return
    elif _is_label(figure):
        figure.owners = tuple(name for name in figure.owners if name.text != value)
        yield shorten(str(figure), 300)
    else:
        source = next((f" ({name.text})" for name in figure.owners if name.is_source), "")
        for sentence in (each for block in value[:6000].split("\n\n") for each in split_sentences(block)):
            if sentence.count(" ") >= 4 and len(sentence) <= 420:
                yield f"“{' '.join(_MARKS.sub('', sentence).split())}”{source}"
