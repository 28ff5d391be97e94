"""This module finds the values in a text, and the words of a key that say what those values are."""

import re
from decimal import Decimal
from typing import NamedTuple

from clew.evals.grading.keys import Part
from clew.evals.grading.statements import plain_text
from clew.evidence.dates import DATE, ISO_DATE, date_readings
from clew.evidence.numbers import SPELLED, spelled_value

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_NO_DENOMINATOR = r"(?<!\d of )(?<!\d of the )(?<![Oo]ut of )"  # "7 of 40" gives 7
# Digits inside a name, a path or a version are not a number.
_NUMBER = re.compile(rf"(?<![\w./#])(?<!\w-){_NO_DENOMINATOR}(-?)[$€£]?({_DIGITS})(?![./-]?\d|-\w+[-.]\w)")
# The key `kind` names no words of its own, so it cannot work without these.
_KINDS = {
    "total": ["total", "totals", "sum", "altogether", "together", "combined"],
    "mean": ["mean", "average", "averaging"],
    "greatest": ["greatest", "largest", "biggest", "longest", "highest", "most", "more", "maximum"],
    "least": ["least", "smallest", "shortest", "lowest", "fewest", "fewer", "cheapest", "minimum"],
}


class Mention(NamedTuple):
    """A mention is a place where a text gives a value, or names a subject, a kind or a unit."""

    role: str
    start: int
    end: int
    text: str
    own: bool
    """This is true if the mention is what the part expects, and false for a rival."""


def any_of(*names: str) -> re.Pattern[str]:
    """Return a pattern that finds the names only whole: `forms` is not in `react-forms`, nor `3.1` in `3.10`."""

    def whole(name: str) -> str:
        body = r"[ :#_$€£-]{1,3}".join(map(re.escape, name.replace("_", " ").split(" ")))
        before = r"(?<![\w@])(?<![^\W\d][-/.])(?<!\d\.)" if name[0].isalnum() else ""
        return before + body + (r"(?!\w|[-/.@]\w)" if name[-1].isalnum() else "")

    longest_first = sorted(filter(None, map(plain_text, names)), key=len, reverse=True)
    return re.compile("|".join(map(whole, longest_first)) or "(?!)", re.I)


def find_mentions(text: str, part: Part) -> list[Mention]:
    """Return all that the text mentions of the part, in order. Where two overlap, the first role below counts."""
    kinds = ["greatest", "least"] if part.kind in ("greatest", "least") else list(_KINDS)  # as in "the highest total"
    found = [
        *_names("value", text, part.text, part.other_texts),
        *_names("subject", text, part.subject, part.other_subjects),
        *(_date(found, part) for found in DATE.finditer(text)),
        *([] if part.text else find_numbers(text, part)),
        *_names("unit", text, part.unit, part.other_units),
        *(_names("kind", text, _KINDS[part.kind], [w for kind in kinds for w in _KINDS[kind]]) if part.kind else []),
    ]
    kept: list[Mention] = []
    for mention in found:
        if all(mention.end <= each.start or each.end <= mention.start for each in kept):
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.start)


def find_numbers(text: str, part: Part) -> list[Mention]:
    """Return the numbers of a text. Beside digits, a word such as "one" counts only if it is the part's number."""
    numbers = [(m.span(2), m[1] + m[2].replace(",", "")) for m in _NUMBER.finditer(text)]
    spelled = [(m.span(), str(spelled_value(m))) for m in SPELLED.finditer(text) if m[0].isascii()]
    numbers += [(span, digits) for span, digits in spelled if not numbers or is_number(digits, part)]
    return [Mention("value", *span, digits, is_number(digits, part)) for span, digits in numbers]


def is_number(digits: str, part: Part) -> bool:
    """Return whether the digits are the part's number, to the precision that the part asks for."""
    if part.number is None:
        return False
    error = abs(Decimal(digits) - Decimal(f"{part.number:.15g}"))
    if part.decimals is None:
        return not error
    # More digits than were asked for are fine, as long as they are the right ones.
    places = max(part.decimals, min(len(digits.partition(".")[2].rstrip("0")), 9))
    return error <= Decimal(5).scaleb(-places - 1)


def _names(role: str, text: str, own: list[str], rivals: list[str]) -> list[Mention]:
    expected, known = any_of(*own), any_of(*own, *rivals)
    return [Mention(role, *m.span(), m[0], bool(expected.fullmatch(m[0]))) for m in known.finditer(text)]


def _date(found: re.Match[str], part: Part) -> Mention:
    readings = {f"{year}-{month:02}-{day or 0:02}" for year, month, day in date_readings(found[0])}
    role = "value" if any(map(ISO_DATE.fullmatch, part.text)) else "date"
    return Mention(role, *found.span(), found[0], len(readings) == 1 and readings <= set(part.text))
