"""The words of a sentence that matter to one part of a key: values, whose they are, and what they measure."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from clew.evals.grading.keys import Part

Slot = Literal["number", "text", "subject", "unit", "kind"]

FILE = re.compile(r"(?<![\w/.-])[\w/.-]*\w\.(?:md|txt|rst|csv|tsv|html?|pdf|docx|xlsx|jsonl?)\b", re.I)
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WRITTEN_DATES = [
    re.compile(rf"\b{day_and_month},? (?P<year>\d{{4}})\b", re.I)
    for day_and_month in (f"{_DAY} (?:of )?{_MONTH}", f"{_MONTH} {_DAY}")
]
_SPELLED = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
).split()
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_NUMBER = re.compile(
    rf"(?<![\w./#])(?<!\w-)(?P<sign>-?)[$€£]?(?P<digits>{_DIGITS})(?!\d|[./-]\d|st\b|nd\b|rd\b|th\b|-\w+[-.]\w)"
    rf"|(?<!the )(?<!this )(?<!that )(?<!each )(?<!est )(?<!-)\b(?P<word>{'|'.join(_SPELLED)})\b(?!-| of\b)",
    re.I,
)
_OPERAND = rf"\(?[$€£]?{_DIGITS}(?: [a-z]+)?\)?"
# Figures that are on the way to an answer, or that only repeat the question.
_WORKING = re.compile(
    rf"(?<![\w./-]){_OPERAND}(?:(?: ?[+×÷/] ?| [x-] | divided by | plus | times ){_OPERAND})+(?:\s*(?P<equals>[=≈]))?"
    rf"|\b(?:pages?|rows?|items?|numbered) #?\d+ ?(?:-|–|to|through) ?(?:page )?\d+\b"
    rf"|\b(?:\d+|one|two|three)[ -](?:decimals?(?: places?)?|d\.?p\b)"
    rf"|\b(?:out of|of (?:the|all|its|their|these|those)|among(?: the)?|across(?: all| the)*) (?:{_DIGITS}|"
    rf"{'|'.join(_SPELLED)})\b(?![-./]\w)|(?<=\d) of {_DIGITS}\b"
    rf"|\b(?:more than|less than|fewer than|greater than|above|below|exceeding) [$€£]?{_DIGITS}",
    re.I,
)
_GREATEST = (
    "greatest|largest|biggest|longest|highest|(?<!at )most|max(?:imum)?|top|best|priciest|dearest|leads|heaviest"
)
_LEAST = "least(?<!at least)|smallest|shortest|lowest|fewest|min(?:imum)?|cheapest|lightest"
_KINDS = re.compile(
    rf"\b(?:(?P<order>(?:{_GREATEST}|{_LEAST}) (?:first|to (?:{_GREATEST}|{_LEAST})))"
    rf"|(?P<runner_up>(?:second|third|next|2nd|3rd)[ -](?:{_GREATEST}|{_LEAST})|runner-up|median)"
    rf"|(?P<greatest>{_GREATEST})|(?P<least>{_LEAST})|(?P<mean>mean|averag(?:e[sd]?|ing)|avg)"
    r"|(?P<total>total\w*|sum(?:s|med)?|altogether|in all|overall|combined|together|add(?:s|ed|ing)? up))\b",
    re.I,
)
# "Across all sections" says where something was counted, not what.
_SCOPE = re.compile(r"\b(?:across|per|in|over|for|among|from|by|of (?=all|the))(?: ?(?:all|the|these|each))* $", re.I)
_BLANK = "\0"


@dataclass(frozen=True)
class Mark:
    slot: Slot
    start: int
    end: int
    text: str
    own: bool = False
    """For a name or a unit: whether it is the key's, and not a rival."""

    @property
    def value(self) -> Decimal:
        return Decimal(self.text)


@functools.lru_cache(maxsize=256)
def pattern_of(names: tuple[str, ...]) -> re.Pattern[str]:
    """Any of the names, whole: `forms` is not in `react-forms`, nor `3.1` in `3.10`."""

    def whole(name: str) -> str:
        body = r"[ :#_-]{1,3}".join(map(re.escape, re.split(r"[ _]", name)))
        return r"(?<![\w@])(?<!\w[-/.])" * name[0].isalnum() + body + r"(?!\w|[-/.@]\w)" * name[-1].isalnum()

    return re.compile("|".join(map(whole, sorted(names, key=len, reverse=True))) or "(?!)", re.I)


def with_iso_dates(text: str) -> str:
    def iso(date: re.Match[str]) -> str:
        return f"{date['year']}-{_MONTHS.index(date['month'].lower()) + 1:02}-{int(date['day']):02}"

    return functools.reduce(lambda text, pattern: pattern.sub(iso, text), _WRITTEN_DATES, text)


def find_marks(sentence: str, part: Part) -> tuple[str, list[Mark]]:
    """The marks in order, and the sentence with its names and working blanked out, at the same positions."""
    text = _WORKING.sub(lambda found: " " * len(found[0]), with_iso_dates(sentence))
    marks: list[Mark] = []

    def take(slot: Slot, own: list[str], rivals: Iterable[str]) -> None:
        def mark(found: re.Match[str]) -> str:
            marks.append(Mark(slot, *found.span(), found[0], bool(pattern_of(tuple(own)).fullmatch(found[0]))))
            return _BLANK * len(found[0])

        nonlocal text
        text = pattern_of((*own, *rivals)).sub(mark, text)

    other_dates = _DATE.findall(text) if any(map(_DATE.fullmatch, part.text)) else []
    take("text", part.text, [*part.other_texts, *other_dates])
    take("subject", part.subject, part.other_subjects)
    for pattern in (FILE, _DATE):
        text = pattern.sub(lambda found: " " * len(found[0]), text)
    marks += [
        Mark("kind", *found.span(), str(found.lastgroup)) for found in _KINDS.finditer(text) if not found["order"]
    ]
    marks += [Mark("number", *found.span(), _digits(found)) for found in _NUMBER.finditer(text)]
    text = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d)-(?=[a-z])", " ", text)
    take("unit", part.unit, part.other_units)
    kept = (mark for mark in marks if mark.slot != "unit" or mark.own or not _SCOPE.search(text[: mark.start]))
    return text, sorted(kept, key=lambda mark: mark.start)


def _digits(number: re.Match[str]) -> str:
    if number["word"]:
        return str(_SPELLED.index(number["word"].lower()))
    return number["sign"] + number["digits"].replace(",", "")
