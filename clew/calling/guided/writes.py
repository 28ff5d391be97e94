"""The writes of a guided run. Neither code nor a tiny model can be trusted to infer one, so it must be spelled out."""

import re
from collections.abc import Collection, Iterable

from clew.calling.guided.calls import ArgumentChoice, ToolCandidate
from clew.calling.guided.conditions import mentioned, tokens
from clew.calling.guided.parts import LONGEST_TASK, Part, parts_of
from clew.calling.guided.vocabulary import content
from clew.text.words import roots
from clew.tools.contract import Tool

_RESERVATION = re.compile(
    r"\b(?:if|unless|when|once|after|before|until|provided|except|but|only|other|instead|no|not|never|or|whether)\b"
    r"|n['’]t",
    re.I,
)
_GLUE = frozenset(tokens("the a an and to for of in on at as with number id please now thanks"))
"""All that an order may hold besides its values and the tool's own words."""


def verbs(tools: Iterable[Tool]) -> frozenset[str]:
    """The words that order one of these writes: the first of its name, and of its description."""
    return roots(" ".join(word for tool in tools if tool.options.writes for word in _first_words(tool)))


def _first_words(tool: Tool) -> tuple[str, str]:
    return re.split(r"[_-]|(?<=[a-z])(?=[A-Z])", tool.name)[0].lower(), tool.description.partition(" ")[0].lower()


def ordered(part: Part, tools: Iterable[Tool]) -> list[Tool]:
    """The writes whose verb the part begins with."""
    return [tool for tool in tools if part.verb & verbs([tool])]


def is_plain(candidates: list[ToolCandidate], part: Part, task: str, tools: Collection[Tool]) -> bool:
    """Whether the person gave this order, and there is just one way to carry it out, with values that it gives."""
    choices = [(candidate, choice) for candidate in candidates for choice in candidate.choices]
    if len(choices) != 1 or not _is_the_persons(part, task, tools):
        return False
    candidate, choice = choices[0]
    is_imperative = any(
        word in (part.opening, f"{part.opening}s") for word in _first_words(candidate.tool)
    )  # no "Closed"
    return (
        is_imperative
        and not candidate.free
        and _are_given(choice, part)
        and _says_no_more(part, candidate.tool, choice)
    )


def _is_the_persons(part: Part, task: str, tools: Collection[Tool]) -> bool:
    """Whether it is a whole part of the person's own task, in which nothing could qualify, quote or withdraw it."""
    if len(task) > LONGEST_TASK or _RESERVATION.search(task):
        return False
    said = part.text.rstrip(".!")
    own = next((each for each in parts_of(task, verbs=verbs(tools)) if each.text.rstrip(".!") == said), None)
    is_introduced = re.search(r"[:\"“`]", task.partition(said)[0])
    is_question = said.endswith("?") and said.lower().startswith(part.opening)  # as "Can you close it?" is not
    return own is not None and not (content(own.scope) or is_introduced or is_question)


def _are_given(choice: ArgumentChoice, part: Part) -> bool:
    offers = choice.values()
    are_said = all(o.origin == "task" and len(mentioned(list(o.values), part.text)) == len(o.values) for o in offers)
    return are_said and sum(len(offer.values) > 1 for offer in offers) <= 1


def _says_no_more(part: Part, tool: Tool, choice: ArgumentChoice) -> bool:
    """Any other word may change what is meant, as in "the one next to T-1", or order more than would be done."""
    values = " ".join(str(value) for offer in choice.values() for value in offer.values)
    own = tokens(" ".join((tool.name, tool.description, *choice, part.opening, values)))
    counted = roots(" ".join(re.findall(r"(?<!\S)\d+ (\w+)", part.text)))  # "3 tickets" is not ticket 3
    is_a_count = counted & roots(tool.name) and any(roots(name) & roots(f"{tool.name} id number") for name in choice)
    return not is_a_count and _GLUE.union(own).issuperset(tokens(part.order))


def unheeded(task: str, parts: list[Part], tools: Collection[Tool]) -> list[str]:
    """The verbs of writes that stand in no part, as in "T-1 needs closing. Who opened T-2?"."""
    lost = verbs(tools) - roots(" ".join(part.text for part in parts))
    return [word for word in dict.fromkeys(re.findall(r"\w+", task)) if roots(word) & lost]
