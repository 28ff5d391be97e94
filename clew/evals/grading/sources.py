"""Whether a claim is given with its source."""

import re

from clew.evals.grading.claims import Claim
from clew.evals.grading.keys import Part
from clew.evals.grading.lines import Line
from clew.evals.grading.marks import FILE, any_of, has_figure

_MOST_STRAYS = 2
"""Further sources that may stand beside the right one."""


def is_sourced(claim: Claim, lines: list[Line], part: Part, others: list[Part]) -> bool:
    """The nearest place that names any source must name this part's, and not another part's as well."""
    own = any_of(*part.source)
    elsewhere = any_of(*(name for other in others for name in other.source if not own.fullmatch(name)))

    def sources_in(text: str) -> list[re.Match[str]]:
        found = {each.start(): each for pattern in (FILE, own, elsewhere) for each in pattern.finditer(text)}
        return [found[start] for start in sorted(found)]

    sentence = lines[claim.line].sentences[claim.sentence]
    cited = sources_in(sentence)
    if any(elsewhere.fullmatch(each[0]) for each in cited):
        cited = _beside(claim, cited, sentence)
    cited = cited or next(filter(None, map(sources_in, _surroundings(claim, lines, part))), [])
    names = {each[0] for each in cited}
    is_scattered = sum(not own.fullmatch(name) for name in names) > _MOST_STRAYS
    return any(map(own.fullmatch, names)) and not any(map(elsewhere.fullmatch, names)) and not is_scattered


def _beside(claim: Claim, cited: list[re.Match[str]], sentence: str) -> list[re.Match[str]]:
    """In a sentence of several facts, each source stands before its fact or after it, as the first one does."""
    place = (claim.of("number") or claim.marks)[0].start
    before = [each for each in cited if each.start() < place]
    after = [each for each in cited if each.start() > place]
    is_list = len(after) > 1 and not has_figure(sentence[after[0].end() :])
    if not has_figure(sentence[: cited[0].start()]):
        return before[-1:]
    return after if is_list else after[:1]


def _surroundings(claim: Claim, lines: list[Line], part: Part) -> list[str]:
    """Where else its source may stand, the likeliest first. A line with a figure of its own keeps its source."""
    line = lines[claim.line]
    after, before = line.sentences[claim.sentence + 1 :], line.sentences[: claim.sentence]
    rest = [each.text for each in (*lines[claim.line + 1 :], *reversed(lines[: claim.line]))]
    free = [text for text in rest if not has_figure(text)]
    return [*after, *reversed(before), line.label, *filter(any_of(*part.subject).search, free), *free]
