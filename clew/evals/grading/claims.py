"""Reading sentences as claims: which figure or name goes with which subject and kind."""

import itertools
import re
from dataclasses import dataclass, field, replace

from clew.evals.grading.keys import Part
from clew.evals.grading.lines import Line
from clew.evals.grading.marks import Mark, Slot, find_marks
from clew.evals.grading.phrases import Phrase, read_phrases

EXTREMES = ("greatest", "least")

_REFERS_BACK = re.compile(r"(?:it|its|they|their|she|he|her|his|(?:that|this)(?!'s| is| gives))\b", re.I)
_FIGURE_FIRST = re.compile(r"\W*(?:with|at)\b", re.I)
_REMARK = re.compile(
    r"\b(?:if|would|note|(?:ex|in)clud(?:ing|ed)|without|left out|for (?:comparison|reference))\b", re.I
)
_HEDGE_WORDS = 4


@dataclass
class Claim:
    line: int
    sentence: int
    marks: list[Mark] = field(default_factory=list)
    is_remark: bool = False
    """It is about other terms than the task's: "if refunds are left out, the total is 80"."""

    def of(self, slot: Slot) -> list[Mark]:
        return [mark for mark in self.marks if mark.slot == slot]

    @property
    def kind(self) -> str | None:
        """In "the highest total", the extreme is what counts."""
        kinds = [mark.text for mark in self.of("kind")]
        return next((kind for kind in kinds if kind not in ("total", "mean")), kinds[0] if kinds else None)

    @property
    def has_value(self) -> bool:
        return bool(self.of("number") or self.of("text"))

    def is_ended_by(self, mark: Mark) -> bool:
        """Whether the mark says again what this claim has said, and so begins another."""
        if not (held := self.of(mark.slot)):
            return False
        if mark.slot == "kind":
            return self.has_value or bool(self.of("subject"))
        return bool(self.of("number")) or held[-1].own != mark.own  # a page's title may follow its path

    def inherit(self, slot: Slot, marks: list[Mark]) -> None:
        """Take a kind or a subject from the context, if this claim names neither and the context only one."""
        given = [mark for mark in marks if mark.slot == slot]
        if not self.of(slot) and not self.kind and len({m.text if slot == "kind" else m.own for m in given}) == 1:
            self.marks += given


def read_claims(lines: list[Line], part: Part) -> list[Claim]:
    claims: list[Claim] = []
    for row, line in enumerate(lines):
        topic = find_marks(line.topic, part)[1]
        for place, sentence in enumerate(line.sentences):
            found = [Claim(row, place, marks, bool(_REMARK.search(sentence))) for marks in _grouped(sentence, part)]
            if found and claims and _REFERS_BACK.match(sentence):
                found[0].inherit("subject", claims[-1].marks)
                if not part.text and claims[-1].kind in EXTREMES:  # "X is the dearest. It costs 90."
                    found[0].inherit("kind", claims[-1].marks)
            for before, claim in itertools.pairwise(found):
                claim.inherit("subject", before.marks)
            for claim in found:
                _put_under(topic, claim)
            claims += found
    return claims


def _put_under(topic: list[Mark], claim: Claim) -> None:
    if any(mark.slot == "number" for mark in topic):  # "7 are open:" is a claim, and what follows is its detail
        return
    claim.inherit("kind", topic)
    claim.inherit("subject", topic)
    if any(mark.slot == "unit" and mark.own for mark in topic):
        claim.marks = [replace(mark, unit=mark.unit or "own") for mark in claim.marks]


def _grouped(sentence: str, part: Part) -> list[list[Mark]]:
    """A claim takes in the marks that follow it, until one begins the next."""
    claims: list[Claim] = []
    for phrase in read_phrases(sentence, part):
        if claims and _adds_a_value(phrase, claims[-1]):
            claims[-1].marks += phrase.marks
            continue
        if not claims or not _completes(phrase, claims[-1], sentence):
            claims.append(Claim(0, 0))
        for mark in phrase.marks:
            if claims[-1].is_ended_by(mark):
                claims.append(Claim(0, 0))
            claims[-1].marks.append(mark)
    groups = [claim.marks for claim in claims]
    return (_paired([*itertools.chain(*groups)]) if "respectively" in sentence else []) or groups


def _adds_a_value(phrase: Phrase, claim: Claim) -> bool:
    """As in "the total is 57 or 58", and in "billing and ops are the largest"."""
    slot = phrase.marks[0].slot
    if slot == "kind" or not claim.of(slot):
        return False
    if "either" in phrase.joints and phrase.marks[0].start - claim.marks[-1].end == len(" or "):
        return True
    if "either" in phrase.joints and all(mark.slot != "kind" for mark in phrase.marks):
        return slot != "number" or len(phrase.words.split()) <= _HEDGE_WORDS
    if "aside" in phrase.joints or claim.marks[-1].slot != slot:
        return False
    return phrase.is_bare or (slot != "number" and claim.marks == claim.of(slot))


def _completes(phrase: Phrase, claim: Claim, sentence: str) -> bool:
    if phrase.joints & {"new", "either"} or claim.kind == "denied" or any(map(claim.is_ended_by, phrase.marks)):
        return False
    if not claim.of("number") or _FIGURE_FIRST.match(sentence):
        return True
    if "aside" in phrase.joints:
        return phrase.is_bare or not claim.kind
    # A claim that has its figure is whole, unless the figure only came between an extreme and its name.
    if claim.kind in EXTREMES:
        return not claim.of("text") and all(mark.slot == "text" for mark in phrase.marks)
    return all(mark.slot == "kind" and mark.text in EXTREMES for mark in phrase.marks)


def _paired(marks: list[Mark]) -> list[list[Mark]]:
    """As in "the total and the mean are 57 and 9.5, respectively"."""
    heads = [mark for mark in marks if mark.slot == "kind"] or [mark for mark in marks if mark.slot == "subject"]
    for slots in (("text",), ("number",), ("text", "number"), ("subject", "number")):
        values = [mark for mark in marks if mark.slot in slots and mark not in heads]
        if len(values) == len(heads):
            return [[*pair] for pair in zip(heads, values, strict=True)]
    return []
