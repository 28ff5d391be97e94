"""The words of a sentence that matter to one part of a key: values, whose they are, and what they measure."""

import functools
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from clew.evals.grading.keys import Part
from clew.evals.grading.lines import plain_text

Slot = Literal["number", "text", "subject", "unit", "kind"]

FILE = re.compile(r"(?<![\w/.-])[\w/.-]*\w\.(?:md|txt|rst|csv|tsv|html?|pdf|docx|xlsx|jsonl?)\b", re.I)

_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", rf"(?P<month>{_MONTHS})[a-z]*\.?"
_WRITTEN_DATES = [
    re.compile(rf"\b{day_and_month},? (?P<year>\d{{4}})\b", re.I | re.A)
    for day_and_month in (f"{_DAY} (?:of )?{_MONTH}", f"{_MONTH} {_DAY}")
]

_SPELLED = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_IN_A_NAME = r"\d|[./-]\d|(?:st|nd|rd|th)\b|-\w+[-.]\w"
_NUMBER = re.compile(
    rf"(?<![\w./#])(?<!\w-)(?P<sign>-?)[$€£]?(?P<digits>{_DIGITS})(?!{_IN_A_NAME})"
    rf"|(?<!the )(?<!this )(?<!that )(?<!each )(?<!est )(?<!-)\b(?P<word>{_SPELLED})\b(?!-| of th\w+ [a-z]+s\b)",
    re.I | re.A,
)

_AMOUNT = f"[$€£]?{_DIGITS}"
_OPERAND = rf"(?:[\w/.-]+ \({_AMOUNT}\)|\(?{_AMOUNT}(?: [a-z]+)?\)?)"
_ARITHMETIC = rf"(?<![\w./-]){_OPERAND}(?:(?: ?[+×÷/] ?| (?:x|divided by|plus|times) ){_OPERAND})+"
_RANGE = r"\b(?:pages?|rows?|items?|numbered) #?\d+ ?(?:-|–|to|through) ?(?:page )?\d+\b"
_SERIES = r"\b(?:pages|rows|items) \d+(?:(?:,|,? and) \d+\b)+"
_PRECISION = rf"\b(?:\d+|{_SPELLED})[ -](?:decimals?(?: places?)?|d\.?p\b)"
_THEIR = r"(?: (?:all|the|its|his|her|their|these|those|\S+'s))"
_OUT_OF = rf"(?:\bout of|^of|(?<=\d) of|\bamong|\bacross){_THEIR}*|\bof{_THEIR}+"
_WHOLE = rf"(?:{_OUT_OF}) (?:{_DIGITS}|{_SPELLED})\b(?![-./]\w)(?: [a-z]{{3,}}s\b)?"
_LIMIT = r"\b(?:no|not|cannot)(?: \w+)? (?:more than|less than|exceed)\b"  # what follows is the limit itself
_WORKING = re.compile("|".join((_ARITHMETIC, _RANGE, _SERIES, _PRECISION, _WHOLE, _LIMIT)), re.I)
"""Figures that are only on the way to an answer, or that repeat the question."""

_BOUND = rf"(?:\b(?:(?:more|less|fewer|greater) than|over|above|below|exceed\w*) |[<>] ?){_AMOUNT}"
_NO_AMOUNTS = re.compile(rf"{FILE.pattern}|{_DATE.pattern}|{_BOUND}|\b(?:part|step|question|python) {_DIGITS}", re.I)

_GREATEST = (
    "greatest|largest|biggest|longest|highest|(?<!at )most(?! of| recent| likely)|max(?:imum)?|tops?|leads|best"
    "|priciest|costliest|dearest|busiest|heaviest"
)
_LEAST = "(?<!at )least|smallest|shortest|lowest|fewest|min(?:imum)?|cheapest|lightest"
_EXTREME = f"(?:{_GREATEST}|{_LEAST})"
_KINDS = {
    "order": f"{_EXTREME} (?:first|to {_EXTREME})",
    "middling": f"(?:second|third|next|2nd|3rd)[ -]{_EXTREME}|(?:came|comes|was|is) (?:second|next)|runner-up|median",
    "greatest": _GREATEST,
    "least": _LEAST,
    "greater": "more|greater|larger|bigger|longer|higher",
    "less": "less|fewer|smaller|shorter|lower|cheaper",
    "mean": "mean|averag(?:e[sd]?|ing)|avg",
    "total": r"(?:sub)?total\w*|sum(?:s|med)?(?! up[:,])|altogether|in all|overall|combined|together"
    "|add(?:s|ed|ing)? up|comes? to|that makes",
}
_KIND = re.compile("|".join(rf"\b(?P<{kind}>{words})\b" for kind, words in _KINDS.items()), re.I)
# "Across all sections" says where something was counted, not what.
_SCOPE = re.compile(
    r"(?:/|\b(?:across|per|in|over|for|among|from|by|of(?= all| the)))(?: (?:all|the|these|each))* $", re.I
)


@dataclass(frozen=True)
class Mark:
    slot: Slot
    start: int
    end: int
    text: str
    """A name as it is written, a number's plain digits, or the name of a kind."""
    own: bool = False
    """For a name or a unit: whether it is the key's, and not a rival."""
    unit: Literal["", "own", "rival", "unknown"] = ""
    """What a number counts, as far as its phrase says."""

    @property
    def value(self) -> Decimal:
        return Decimal(self.text)


@functools.lru_cache(maxsize=256)
def any_of(*names: str) -> re.Pattern[str]:
    """Finds the names only whole: `forms` is not in `react-forms`, nor `3.1` in `3.10`."""

    def whole(name: str) -> str:
        body = r"[ :#_$€£-]{1,3}".join(map(re.escape, re.split(r"[ _]", name)))
        before = r"(?<![\w@])(?<!\w[-/.])" if name[0].isalnum() else ""
        return before + body + (r"(?!\w|[-/.@]\w)" if name[-1].isalnum() else "")

    longest_first = sorted(filter(None, map(plain_text, names)), key=len, reverse=True)
    return re.compile("|".join(map(whole, longest_first)) or "(?!)", re.I)


def find_marks(sentence: str, part: Part) -> tuple[str, list[Mark]]:
    """The sentence with its names and its working blanked out, and the marks by their place in it."""
    text = _blanked(_WORKING, _with_iso_dates(sentence))
    marks: list[Mark] = []

    def take(slot: Slot, own: list[str], rivals: list[str]) -> str:
        names = any_of(*own, *rivals)
        marks.extend(Mark(slot, *m.span(), m[0], bool(any_of(*own).fullmatch(m[0]))) for m in names.finditer(text))
        return _blanked(names, text, "\0")

    dates = _DATE.findall(text) if any(map(_DATE.fullmatch, part.text)) else []
    text = take("text", part.text, [*part.other_texts, *dates])
    text = take("subject", part.subject, part.other_subjects)
    marks = _without_groups(marks, text)
    text = _blanked(_NO_AMOUNTS, text)
    marks += (Mark("number", *found.span(), _digits(found)) for found in _NUMBER.finditer(text))
    # The comma of 1,240 joins no phrases, and the hyphen of "30-day" hides no unit.
    text = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d)-(?=[a-z])", " ", text)
    text = take("unit", part.unit, part.other_units)
    unheeded = ("order",) if part.text and part.kind else ("order", "greater", "less")
    marks += (Mark("kind", *m.span(), str(m.lastgroup)) for m in _KIND.finditer(text) if m.lastgroup not in unheeded)
    kept = (mark for mark in marks if mark.slot != "unit" or mark.own or not _SCOPE.search(text[: mark.start]))
    return text, sorted(kept, key=lambda mark: mark.start)


def has_figure(text: str) -> bool:
    return any(found["digits"] for found in _NUMBER.finditer(_blanked(_NO_AMOUNTS, text)))


def _without_groups(marks: list[Mark], text: str) -> list[Mark]:
    """What is said of "A, B and C" together is not said of C."""
    for group in re.finditer(r"\0+(?:, \0+)*,? (?:and|to) \0+", text):
        members = [mark for mark in marks if mark.start in range(*group.span())]
        if all(mark.slot == "subject" and not mark.own for mark in members):
            marks = [mark for mark in marks if mark not in members]
    return marks


def _blanked(pattern: re.Pattern[str], text: str, blank: str = " ") -> str:
    return pattern.sub(lambda found: blank * len(found[0]), text)


def _with_iso_dates(text: str) -> str:
    def iso(date: re.Match[str]) -> str:
        return f"{date['year']}-{_MONTHS.split('|').index(date['month'].lower()) + 1:02}-{int(date['day']):02}"

    for written in _WRITTEN_DATES:
        text = written.sub(iso, text)
    return text


def _digits(number: re.Match[str]) -> str:
    if number["word"]:
        return str(_SPELLED.split("|").index(number["word"].lower()))
    return number["sign"] + number["digits"].replace(",", "")
