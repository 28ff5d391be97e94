"""Answering a part from prose. Code finds the sentences that could answer it, and the model chooses one."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from clew.calling.guided.answers import Answer
from clew.calling.guided.choices import Asking, pick
from clew.calling.guided.parts import Part, names
from clew.calling.guided.sheets import is_prose
from clew.calling.guided.vocabulary import content, kindred
from clew.config.texts import choices as texts
from clew.config.texts import problems, prompts
from clew.evidence.figures import FREE_TEXT, Name
from clew.evidence.index import Evidence
from clew.plain import shorten
from clew.result import Fact
from clew.text.numbers import SPELLED
from clew.text.sentences import split_sentences
from clew.text.words import roots

FAINT, CLEAR = 0.4, 0.55
"""The share of a part's words that a sentence must hold to be quoted at all, and to be quoted with no doubt."""

_AS_GOOD = 0.9
_MOST_OFFERED = 3
_MOST_UNRANKED = 8
_LONG = 300
_LONGEST_TEXT = 20_000
_HOW_MUCH = re.compile(r"\bhow (?:many|much|long|often|old|far|soon|fast|quickly|big|large|heavy|high|deep)\b", re.I)
_LIMIT = re.compile(r"\b(?:limit|maximum|minimum)\b", re.I)
_MARKS = re.compile(r"[“”\"`*\\]|:\w+:(?=`)")


@dataclass
class Sentence:
    text: str
    source: str
    result: str
    around: frozenset[str]
    """The words of its passage and of the names beside that."""
    about: frozenset[str] = frozenset()
    """What goes without saying in it: its folder, or for a result that is one text, what was asked for."""
    rank: int = 0
    """Its passage's place in the list. A search puts the best first, and knows more than these few words do."""
    held: int = 0
    """How many of the part's words stand in it."""
    coverage: float = 0.0
    merit: float = 0.0
    """Its coverage, less a little for a low rank and for words that are not in the part's order."""


def sentences_for(part: Part, evidence: Evidence) -> list[Sentence]:
    """The sentences of the evidence, by the share of the part's words that they hold. Rare words weigh more."""
    found: dict[str, Sentence] = {}
    for source in evidence.sources.values():
        given = roots(" ".join(str(value) for name, value in source.arguments.items() if name not in FREE_TEXT))
        for sentence in _sentences(source.data, source.id, "", ""):
            sentence.about = given if isinstance(source.data, str) else roots(sentence.source.rpartition("/")[0])
            found.setdefault(sentence.text, sentence)
    asked = content(_HOW_MUCH.sub("", part.in_full))  # a number answers "how long", in whatever words
    if not asked or not found:
        return []
    frequency = Counter(word for text in found for word in roots(text) & asked)
    weights = {word: math.log(1 + len(found) / max(frequency[word], 2)) for word in asked}
    wants_number = _HOW_MUCH.search(part.text) or _LIMIT.search(part.text)
    named = roots(" ".join(names(part.text))) & asked
    pairs = _pairs(part.text)
    for place, sentence in enumerate(found.values()):
        own = roots(sentence.text) | sentence.about
        akin, near = kindred(own), kindred(own) | sentence.around
        held = sum(weight * max(w in own, 0.8 * (w in akin), 0.5 * (w in near)) for w, weight in weights.items())
        faults = (
            (0.5, asked.isdisjoint(roots(sentence.text))),
            (0.3, sentence.text.count(": ") >= 3),  # a table is read whole, and not quoted
            (0.6, wants_number and not (re.search(r"\d", sentence.text) or SPELLED.search(sentence.text))),
            (0.6, named - near),
            (0.8, part.wanted & asked and not part.wanted & near),
            (0.9, len(sentence.text) > _LONG),
        )
        sentence.held = len(asked & own)
        share = held / sum(weights.values()) - place / 100_000
        sentence.coverage = share * math.prod(factor for factor, applies in faults if applies)
        out_of_order = len(pairs - _pairs(sentence.text)) / len(pairs) if pairs and sentence.held > 1 else bool(pairs)
        sentence.merit = sentence.coverage * (1 - 0.02 * min(sentence.rank, 5)) * (1 - 0.15 * out_of_order)
    return sorted(found.values(), key=lambda sentence: -sentence.merit)


def _pairs(text: str) -> set[tuple[frozenset[str], frozenset[str]]]:
    """The words that follow each other, of those that carry meaning."""
    return set(itertools.pairwise(filter(None, map(roots, text.split()))))


def _sentences(data: Any, result: str, source: str, beside: str) -> Iterator[Sentence]:
    if isinstance(data, list):
        for rank, item in enumerate(data[:200]):
            yield from (replace(each, rank=rank) for each in _sentences(item, result, source, beside))
    elif isinstance(data, dict):
        short = {key: value for key, value in data.items() if isinstance(value, str) and not is_prose(value)}
        source = next((value for key, value in short.items() if Name(key, value).is_source), source)
        for key, value in data.items():
            is_text = key in short and re.search(r" .* .*[.!]$", value)
            if key not in short or is_text:
                yield from _sentences(value, result, source, " ".join(short.values()))
    elif isinstance(data, str):
        around = roots(f"{beside} {data[:2000]}")
        # A sentence that ends in a colon goes on in what follows it.
        blocks = re.split(r"(?<!:)\n\s*\n|(?<!:)\n(?=\s*[-*|] |\w+: )", data[:_LONGEST_TEXT])
        for piece in (each for block in blocks for each in split_sentences(block, edited=True)):
            if (text := shorten(_MARKS.sub("", piece).strip("-… \n"), 500)).count(" ") >= 2:
                yield Sentence(text, source, result, around)


def quote(part: Part, ranked: list[Sentence], off: Collection[str]) -> Asking[Answer]:
    """A sentence that has clearly less of the part than the best one is struck out, and the model chooses again."""
    offered = [each for each in ranked if each.merit >= ranked[0].merit / 2][:_MOST_OFFERED]
    if "retrieval" in off:
        offered = sorted(ranked[:_MOST_UNRANKED], key=lambda each: each.text)
    for _ in range(_MOST_OFFERED):
        # A model leans toward what it read last, so the likeliest stands there. It writes only the chosen one's start.
        heads = _heads([each.text for each in offered])
        question = texts.passage(part.text, [each.text for each in reversed(offered)])
        chosen = offered.pop(heads.index((yield from pick(texts.PASSAGE, texts.PASSAGES, question, heads))))
        if chosen.merit >= _AS_GOOD * ranked[0].merit or "coverage" in off:
            break
    doubts = [] if _is_clear(chosen, ranked) else [problems.faint(part.text)]
    fact = Fact(text=chosen.text, value=chosen.text, label=chosen.source or "passage", results=[chosen.result])
    return Answer([fact], doubts, lines=[prompts.quoted(fact.text, chosen.source)])


def _is_clear(chosen: Sentence, ranked: list[Sentence]) -> bool:
    """It must be among the few best, and hold most of the part's words or else stand well clear of the rest."""
    rivals = [each.merit for each in ranked[: _MOST_OFFERED + 2] if each is not chosen]
    if any(chosen.merit < _AS_GOOD * rival for rival in rivals):
        return False
    if chosen.coverage >= CLEAR:
        # Many sentences hold any one or two words, and then the choice among them is chance.
        return chosen.held > 2 or sum(rival >= 0.95 * chosen.merit for rival in rivals) < _MOST_OFFERED
    return chosen.held > 1 and all(chosen.merit > 1.3 * rival for rival in rivals)


def _heads(sentences: list[str]) -> list[str]:
    for length in range(8, 100):
        heads = [" ".join(sentence.split()[:length]) for sentence in sentences]
        if len(set(heads)) == len(heads):
            return heads
    return sentences
