"""The next calls for a part. The model chooses a tool and a value, and code makes one call for each value meant."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from clew.calling.guided.choices import Asking, Choice, pick
from clew.calling.guided.offers import MOST_CALLS, Offer, Slot
from clew.calling.guided.parts import Part
from clew.calling.guided.readings import Known, Reading
from clew.calling.guided.vocabulary import FILLER, content, kindred
from clew.config.texts import choices as texts
from clew.evidence.figures import FREE_TEXT
from clew.text.words import roots
from clew.tools.arguments import mend_arguments
from clew.tools.contract import Tool
from clew.tools.options import Arguments

_MOST_TOOLS = 3
_MOST_OFFERS = 8
_MOST_WAYS = 200

ArgumentChoice = dict[str, Offer]
"""An offer for each parameter that is given."""


@dataclass
class ToolCandidate:
    """A tool, with the ways of calling it that have not been tried."""

    tool: Tool
    choices: list[ArgumentChoice]
    free: list[str]
    """The required parameters that the model fills in by itself."""

    @property
    def vocabulary(self) -> frozenset[str]:
        return roots(" ".join((self.tool.name, self.tool.description, *self.tool.properties))) - FILLER

    @property
    def named(self) -> frozenset[str]:
        """The names of the task that it would be called with."""
        offers = (offer for choice in self.choices for name, offer in choice.items() if name not in FREE_TEXT)
        values = [str(value) for offer in offers if offer.origin == "task" for value in offer.values]
        return roots(" ".join(values)).union(values)

    @property
    def searches(self) -> bool:
        return not FREE_TEXT.isdisjoint(self.tool.properties)

    @property
    def origins(self) -> set[str]:
        return {offer.origin for choice in self.choices for name, offer in choice.items() if name not in FREE_TEXT}

    @property
    def follows_up(self) -> bool:
        return "result" in self.origins or self._takes_this_kind

    @property
    def is_guess(self) -> bool:
        return all(map(_is_guess, self.choices))

    @property
    def _takes_this_kind(self) -> bool:
        """Whether it would be given a file of a kind that the tool says that it reads."""
        values = (str(value) for choice in self.choices for offer in choice.values() for value in offer.values)
        kinds = " ".join(value.rpartition(".")[2] for value in values if "." in value and " " not in value)
        return bool(roots(kinds) & roots(self.tool.description))

    def relevance(self, asked: frozenset[str]) -> float:
        """A search is fairly relevant to anything."""
        akin = kindred(asked) - asked
        shared = len(asked & self.vocabulary) + 0.75 * min(2, len(akin & self.vocabulary)) + bool(asked & self.named)
        return max(shared + 3 * self._takes_this_kind, 2 * self.searches)


def candidate_for(tool: Tool, part: Part, known: Known, made: Collection[str], off: Collection[str]) -> ToolCandidate:
    """`made` has the keys of the calls so far. A lead has no ways if a required parameter cannot be filled."""
    free, offered = [], {}
    for slot in (Slot(tool, name, part, known) for name in tool.properties):
        if slot.is_free or "narrowing" in off:
            free += [slot.name] * slot.is_required
        elif (offers := slot.offers()[:_MOST_OFFERS]) or slot.is_required:
            single = [Offer((value,), offer.origin) for offer in offers for value in offer.values]
            offered[slot.name] = single if "expansion" in off else offers
    every = itertools.islice(itertools.product(*offered.values()), _MOST_WAYS)
    choices = [
        dict(zip(offered, offers, strict=True)) for offers in every if len({o.values for o in offers}) == len(offers)
    ]
    choices = [choice for choice in choices if _is_open(tool, choice, made)]
    sure = [choice for choice in choices if all(offer.origin in ("task", "result") for offer in choice.values())]
    return ToolCandidate(tool, sure or [choice for choice in choices if not _is_guess(choice)] or choices, free)


def _is_guess(choice: ArgumentChoice) -> bool:
    return any(offer.origin == "guess" for offer in choice.values())


def _calls(choice: ArgumentChoice) -> list[Arguments]:
    every = itertools.product(*(offer.values for offer in choice.values()))
    return [dict(zip(choice, values, strict=True)) for values in itertools.islice(every, MOST_CALLS + 1)]


def _is_open(tool: Tool, choice: ArgumentChoice, made: Collection[str]) -> bool:
    calls = _calls(choice)
    return len(calls) <= MOST_CALLS and any(_is_new(tool, arguments, made) for arguments in calls)


def _is_new(tool: Tool, arguments: Arguments, made: Collection[str]) -> bool:
    return tool.key(mend_arguments(arguments, tool.parameters)) not in made


def likeliest(candidates: list[ToolCandidate], part: Part, reading: Reading | None) -> list[ToolCandidate]:
    """The few that share most words with what the part lacks, the best first."""
    asked = (reading.missing if reading else content(part.in_full)).union(*(cue.measures for cue in part.cues))
    is_about_many = part.span or part.is_for_each or any(c.counts for c in part.cues)

    def worth(candidate: ToolCandidate) -> float:
        is_loose = candidate.is_guess or (
            is_about_many and (candidate.searches or candidate.origins == {"passage"}) and not candidate.follows_up
        )
        is_given = "task" in candidate.origins or "result" in candidate.origins
        return (candidate.relevance(asked) + 0.1 + is_given) * (0.4 if is_loose else 1)

    merit = {candidate.tool: worth(candidate) for candidate in candidates}
    ranked = sorted(candidates, key=lambda candidate: -merit[candidate.tool])[:_MOST_TOOLS]
    return [candidate for candidate in ranked if merit[candidate.tool] >= merit[ranked[0].tool] / 2]


def choose_calls(
    part: Part, candidates: list[ToolCandidate], made: Collection[str]
) -> Asking[tuple[Tool, list[Arguments]]]:
    tools = {candidate.tool.name: candidate for candidate in candidates}
    candidate = tools[
        (yield from pick(texts.tool((e.tool.name, e.tool.description) for e in candidates), (), part.text, list(tools)))
    ]
    tool, choices = candidate.tool, candidate.choices
    request = f"{part.scope} {part.text}".strip() if part.text not in part.scope else part.scope
    for name in choices[0]:
        offers: dict[Any, Offer] = {}
        for choice in choices:
            offers.setdefault(choice[name].values[0], choice[name])
        first = yield from pick(texts.VALUE, _examples(tool, name), texts.value(request, name), list(offers))
        choices = [choice for choice in choices if choice[name] == offers[first]]
    own = {}
    for name in candidate.free:
        shape = tool.properties[name] | ({"maxLength": 200} if tool.properties[name].get("type") == "string" else {})
        own[name] = yield Choice(texts.VALUE, _examples(tool, name), texts.value(request, name), shape)
    return tool, [arguments | own for arguments in _calls(choices[0]) if _is_new(tool, arguments, made)]


def _examples(tool: Tool, name: str) -> list[tuple[str, Any]]:
    own = [(texts.value(request, name), given[name]) for request, given in tool.options.examples if name in given]
    return [*texts.VALUES, *own]
