"""The writes of a guided run. Neither code nor a tiny model can be trusted to infer one, so it must be spelled out."""

import re
from collections.abc import Iterable

from clew.guide.calls import Lead
from clew.guide.conditions import mentioned
from clew.guide.parts import Part
from clew.guide.vocabulary import roots
from clew.tools.contract import Tool

_RESERVATION = re.compile(
    r"\b(?:if|unless|when|once|after|before|until|provided|except|but|only|other|instead|not|never|or)\b|n['’]t", re.I
)


def verbs(tools: Iterable[Tool]) -> frozenset[str]:
    """The words that order one of these writes: the first of its name, and of its description."""
    firsts = (f"{t.name.partition('_')[0]} {t.description.partition(' ')[0]}" for t in tools if t.options.writes)
    return roots(" ".join(firsts))


def ordered(part: Part, tools: Iterable[Tool]) -> list[Tool]:
    """The writes whose verb the part begins with."""
    return [tool for tool in tools if part.verb & verbs([tool])]


def is_plain(leads: list[Lead], part: Part, task: str) -> bool:
    """Whether there is just one way to carry an order out, with values that it gives, and no reservation."""
    ways = [way for lead in leads for way in lead.ways]
    if len(ways) != 1 or part.text.rstrip(".") not in task or _RESERVATION.search(task):
        return False
    offers = ways[0].values()
    are_given = all(o.origin == "task" and len(mentioned(list(o.values), part.text)) == len(o.values) for o in offers)
    return are_given and sum(len(offer.values) > 1 for offer in offers) <= 1
