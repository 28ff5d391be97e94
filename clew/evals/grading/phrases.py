"""Cutting a sentence at its commas, brackets and conjunctions, and giving each figure its unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from clew.evals.grading.keys import Part
from clew.evals.grading.marks import Mark, find_marks

_JOINTS = {
    "denial": r"\b(?:not(?! only)|never|nor|neither|instead of|unlike|than|followed by|ahead of|versus|vs"
    r"|compared (?:to|with)|beating)\b|n't\b",
    "proviso": r"\b(?:including|excluding|except|ignoring|without|leaving out)\b",
    "either": r"\b(?:or|maybe|possibly|perhaps)\b|(?<=\d) to (?=\d)",
    "new": r";|\b(?:and(?! (?:has|is|was|holds|contains|it)\b)|but|while|whereas|so|giving)\b"
    r"|\bfor an? (?=total|mean|average)",
    "aside": r"[(\[]",
    "pause": r"[,)\]—→]| [–-] |\b(?:with|which|(?=averaging|totall?ing))",
}
_JOINT = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _JOINTS.items()), re.I)
_FILLER = re.compile(r"\b(?:it|is|be|could|might|about|also|then|the)\b|[\W\d]", re.I)
_PLURAL = re.compile(r" (?!(?:is|was|as|has|its|this|across|plus|thus)\b)[a-z]+s\b|\s?%")
_ADJECTIVE = re.compile(r" ?(?:(?!(?:of|in|for|per|on|at|to)\b)[a-z\0]+ )?")
_PREPOSITION = re.compile(r"\b(?:of|for|across|per|in)(?: (?:all|the|these|those|\S+'s))* $")
_AMOUNTS_TO = re.compile(r"[a-z ]* (?:total|mean|average|sum|add up|come to)[a-z ]*")
"""In "the orders total 90", the orders are no unit."""
_DENIAL_REACH = 3


@dataclass(frozen=True)
class Phrase:
    joints: frozenset[str]
    """What stands between it and the marks before it."""
    words: str
    marks: list[Mark]

    @property
    def is_bare(self) -> bool:
        """Whether it is no more than an item of a list."""
        return len({mark.slot for mark in self.marks}) == 1 and not _FILLER.sub("", self.words)


def read_phrases(sentence: str, part: Part) -> Iterator[Phrase]:
    """Those that hold marks. Units are folded into the values that they measure."""
    text, marks = find_marks(sentence, part)
    text = _without_label_brackets(text, marks)
    start, joints, opened_by = 0, set[str](), ""
    for joint in (*_JOINT.finditer(text), None):
        end = joint.start() if joint else len(text)
        inside = _measured([mark for mark in marks if start <= mark.start < end], text)
        if inside and (opened_by != "proviso" or any(mark.slot == "number" for mark in inside)):
            if opened_by == "denial" and len(text[start : inside[0].start].split()) <= _DENIAL_REACH:
                denied = [mark for mark in inside if mark.slot != "kind"]
                inside = [Mark("kind", start, end, "denied"), *denied]
                joints |= {"new"} if denied else set()
            yield Phrase(frozenset(joints), text[start:end], inside)
            joints = set()
        joints -= {"aside"}
        if joint:
            start, opened_by = joint.end(), str(joint.lastgroup)
            joints.add(opened_by)


def _without_label_brackets(text: str, marks: list[Mark]) -> str:
    """In "total hours (open, north): 7" the brackets are part of the label, and no aside."""

    def opened(brackets: re.Match[str]) -> str:
        has_figure = any(mark.slot == "number" and mark.start in range(*brackets.span()) for mark in marks)
        return brackets[0] if has_figure else re.sub(r"[(),]", " ", brackets[0])

    return re.sub(r"\([^()]*\)(?=:)", opened, text)


def _measured(marks: list[Mark], text: str) -> list[Mark]:
    """The marks but for the units, and but for what is measured in a rival unit."""
    units = [mark for mark in marks if mark.slot == "unit"]
    is_foreign = units and not any(unit.own for unit in units)
    kept = []
    for mark in marks:
        if mark.slot == "number":
            mark = _in_its_unit(mark, units, text)
            kept += [mark] if mark.unit != "rival" else []
        elif mark.slot == "kind" and is_foreign and mark.text not in ("total", "mean"):
            kept.append(replace(mark, text="elsewise"))  # "the most drivers", where vans are asked about
        elif mark.slot != "unit":
            kept.append(mark)
    return kept


def _in_its_unit(number: Mark, units: list[Mark], text: str) -> Mark:
    """The unit that touches it, else the nearest before it; but "the cost of these jobs" is a cost."""
    touching = [
        unit
        for unit in units
        if unit.start == number.start
        or (unit.start >= number.end and _ADJECTIVE.fullmatch(text[number.end : unit.start]))
    ]
    if not touching and _PLURAL.match(text, number.end):
        return replace(number, unit="unknown")
    before = [unit for unit in reversed(units) if unit.end <= number.start]
    before = [unit for unit in before if unit.own or not _AMOUNTS_TO.fullmatch(text[unit.end : number.start])]
    nearest = [*touching, *sorted(before, key=lambda unit: bool(_PREPOSITION.search(text[: unit.start])))]
    return replace(number, unit="own" if nearest[0].own else "rival") if nearest else number
