"""Reading sentences as claims: which figure or name goes with which subject and measure."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from clew.evals.grading.keys import Part
from clew.evals.grading.lines import Line
from clew.evals.grading.marks import Mark, Slot, find_marks

EXTREMES = ("greatest", "least")

_JOINTS = re.compile(
    r"(?P<foil>\b(?:not(?! only)|never|nor|neither|rather than|instead of|unlike|than|followed by|ahead of|versus|vs"
    r"|compared (?:to|with)|excluding|except|ignoring|without|beating)\b|n't\b)"
    r"|(?P<either>\b(?:or|maybe|possibly|perhaps)\b)"
    r"|(?P<new>;|\b(?:and(?! (?:has|is|was|holds|contains|it)\b)|but|while|whereas|so|giving|for an?)\b)"
    r"|(?P<aside>[(\[])|(?P<soft>[,)\]—→]| [–-] |\b(?:with|which|(?=averaging|totall?ing)))",
    re.I,
)
_REFERS_BACK = re.compile(r"(?:it|its|that|this|they|their|she|he|her|his)\b", re.I)
_FIGURE_FIRST = re.compile(r"\W*(?:with|at)\b", re.I)
_FILLER = re.compile(r"\b(?:it|is|be|could|might|about|also|then|the)\b|[\W\d]", re.I)
_PLURAL = re.compile(r" (?!(?:is|was|as|has|its|this|across|plus|thus)\b)[a-z]+s\b")
_FOIL_WORDS = 3


@dataclass
class Claim:
    line: int
    sentence: int
    marks: list[Mark] = field(default_factory=list)
    units: dict[Mark, int] = field(default_factory=dict)
    """For each number: 1 in the key's unit, 0 in none, -1 in one that the key does not know."""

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

    def clashes(self, marks: list[Mark]) -> bool:
        """Whether the marks say again what this claim has said, and so begin another."""
        for mark in marks:
            held = self.of(mark.slot)
            if mark.slot == "number" and held:
                return True
            if mark.slot == "kind" and held and (self.has_value or self.of("subject")):
                return True
            if mark.slot in ("text", "subject") and held and (self.of("number") or held[-1].own != mark.own):
                return True
        return False


@dataclass
class _Phrase:
    joints: set[str]
    """What stands between it and the marks before it."""
    words: str
    marks: list[Mark]
    units: dict[Mark, int]

    @property
    def is_bare(self) -> bool:
        """Whether it only adds one more value to a list."""
        return len({mark.slot for mark in self.marks}) == 1 and not _FILLER.sub("", self.words)


def read_claims(lines: list[Line], part: Part) -> list[Claim]:
    claims: list[Claim] = []
    for row, line in enumerate(lines):
        topic = find_marks(line.topic, part)[1]
        for place, sentence in enumerate(line.sentences):
            found = _claims_in(sentence, part, row, place)
            if found and claims and _REFERS_BACK.match(sentence):
                _inherit(found[0], claims[-1].marks, "subject")
            for claim in found:
                _inherit(claim, topic, "kind")
                _inherit(claim, topic, "subject")
                if units := [mark for mark in topic if mark.slot == "unit" and mark.own]:
                    claim.units = {number: unit or len(units[:1]) for number, unit in claim.units.items()}
            claims += found
    return claims


def _inherit(claim: Claim, marks: list[Mark], slot: Slot) -> None:
    given = [mark for mark in marks if mark.slot == slot]
    if (
        not claim.of(slot)
        and not claim.kind
        and len({mark.text if slot == "kind" else mark.own for mark in given}) == 1
    ):
        claim.marks += given


def _claims_in(sentence: str, part: Part, row: int, place: int) -> list[Claim]:
    claims: list[Claim] = []
    was_bare = False
    for phrase in _phrases(sentence, part):
        last = claims[-1] if claims else None
        if last and _lists_on(last, phrase, was_bare):
            last.marks += phrase.marks
            last.units |= phrase.units
        else:
            if not last or not _goes_on(last, phrase, figure_first=bool(_FIGURE_FIRST.match(sentence))):
                claims.append(Claim(row, place))
            for mark in phrase.marks:
                if claims[-1].clashes([mark]):
                    claims.append(Claim(row, place))
                claims[-1].marks.append(mark)
                claims[-1].units |= {mark: phrase.units[mark]} if mark in phrase.units else {}
        was_bare = phrase.is_bare
    if re.search(r"\brespectively\b", sentence):
        return _paired(claims)
    for before, claim in itertools.pairwise(claims):
        _inherit(claim, before.marks, "subject")
    return claims


def _lists_on(last: Claim, phrase: _Phrase, was_bare: bool) -> bool:
    """ "57 or 58", "billing and ops": one claim with several values."""
    slot = phrase.marks[0].slot
    if slot == "kind" or phrase.joints & {"aside", "either"} == {"aside"}:
        return False
    if "either" in phrase.joints and last.of(slot) and all(mark.slot != "kind" for mark in phrase.marks):
        return slot != "number" or len(phrase.words.split()) <= 4 or not last.kind
    follows = last.marks[-1].slot == slot
    return follows and (phrase.is_bare or (was_bare and slot != "number" and len(last.marks) == len(last.of(slot))))


def _goes_on(last: Claim, phrase: _Phrase, figure_first: bool) -> bool:
    if phrase.joints & {"new", "either"} or last.clashes(phrase.marks):
        return False
    if not last.of("number") or figure_first or "aside" in phrase.joints:
        return True
    # A claim that has its figure is whole, but for "billing, with 14 pages, is the largest".
    return all(mark.slot == "kind" and mark.text in EXTREMES for mark in phrase.marks)


def _paired(claims: list[Claim]) -> list[Claim]:
    """ "The total and the mean are 57 and 9.5, respectively"."""
    marks = [mark for claim in claims for mark in claim.marks]
    units = {number: unit for claim in claims for number, unit in claim.units.items()}
    heads = [mark for mark in marks if mark.slot == "kind"] or [mark for mark in marks if mark.slot == "subject"]
    for slots in (("text",), ("number",), ("text", "number"), ("subject", "number")):
        values = [mark for mark in marks if mark.slot in slots and mark not in heads]
        if heads and len(values) == len(heads):
            return [
                Claim(claims[0].line, claims[0].sentence, [*pair], units) for pair in zip(heads, values, strict=True)
            ]
    return claims


def _phrases(sentence: str, part: Part) -> Iterator[_Phrase]:
    """The stretches between joints that hold marks, less what the sentence denies and figures of other measures."""
    text, marks = find_marks(sentence, part)
    start, joints, opened_by = 0, set[str](), ""
    for joint in (*_JOINTS.finditer(text), None):
        end = joint.start() if joint else len(text)
        inside = [mark for mark in marks if start <= mark.start < end]
        units = _units(inside, text)
        kept = [mark for mark in inside if mark in units or mark.slot not in ("unit", "number")]
        if opened_by == "foil" and kept and len(text[start : kept[0].start].split()) <= _FOIL_WORDS:
            # What is denied is still the subject of any figure that follows, and never the key's.
            kept = [Mark("kind", start, end, "foil"), *(mark for mark in kept if mark.slot != "kind")]
            joints |= {"new"} if any(mark.slot != "kind" for mark in kept) else set()
        if kept:
            yield _Phrase(joints, text[start:end], kept, units)
            joints = set()
        elif opened_by == "aside":
            joints.discard("aside")
        if joint:
            start, opened_by = joint.end(), str(joint.lastgroup)
            joints.add(opened_by)


def _units(marks: list[Mark], text: str) -> dict[Mark, int]:
    """Each number's unit is the one that touches it, else the nearest before it. One in a rival unit is left out."""
    units = [mark for mark in marks if mark.slot == "unit"]
    found = {}
    for number in (mark for mark in marks if mark.slot == "number"):
        signs = [unit for unit in units if unit.start == number.start]
        after = [
            unit
            for unit in units
            if unit.start >= number.end and re.fullmatch(r" ?([a-z]+ )?", text[number.end : unit.start])
        ]
        before = [unit for unit in reversed(units) if unit.end <= number.start]
        if not signs + after and _PLURAL.match(text, number.end):
            found[number] = -1
        elif not (nearest := [*signs, *after, *before][:1]) or nearest[0].own:
            found[number] = len(nearest)
    return found
