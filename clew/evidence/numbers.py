"""Reading and formatting numbers as people and tools write them."""

import re
from decimal import Decimal
from typing import Any

NUMBER_WORDS = {
    word: value
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve "  # noqa: SIM905
        "thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
    )
}
TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
SPELLED = re.compile(
    rf"\b(?:({'|'.join(TENS)})(?:[- ]({'|'.join(list(NUMBER_WORDS)[1:10])}))?|({'|'.join(NUMBER_WORDS)}))\b", re.I
)
# Digits that are part of a name, a path, a date or a version are no figures. The lookbehinds come second, for speed.
DIGITS = re.compile(r"[0-9](?<![0-9A-Za-z_.].)(?<![A-Za-z][-/].)[0-9]*+(?:[.,'\u202f\u00a0][0-9]++)*+")
_CELL = re.compile(r"([-−+(]?)\s*[$€£¥]?\s*([-−(]?)(\d[\d,.]{0,40})\)?\s?(?:[%€$£]|[a-zA-Z]{2,12})?\)?")
_WITH_MARK = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
        rf"(?:[{mark}][0-9]+)?"
    )
    for mark, group in (".,", ",.")
}
_SPACES = str.maketrans("\u00a0\u202f\u2009", "   ")


def by_decimal_mark(digits: str) -> dict[str, Decimal]:
    """Return the value of some digits under each decimal mark that is valid for them: 1.234 has two, and 1.5 one."""
    digits = digits.translate(_SPACES)
    marks = (mark for mark, form in _WITH_MARK.items() if digits and form.fullmatch(digits) and digits.count(mark) < 2)
    return {mark: Decimal(re.sub(f"[^0-9{mark}]", "", digits).replace(mark, ".")) for mark in marks}


def readings(digits: str) -> list[Decimal]:
    """List the values that digits with separators can stand for, the English reading first."""
    if digits.isdecimal():
        return [Decimal(digits)]
    return list(dict.fromkeys(by_decimal_mark(re.sub(r"['\s]", "", digits)).values()))


def spelled_value(match: re.Match[str]) -> int:
    """Return the value of a match of `SPELLED`, such as 42 for "forty-two"."""
    return sum((NUMBER_WORDS | TENS)[word.lower()] for word in match.groups() if word)


def as_number(value: Any) -> Decimal | int | None:
    """Return a cell's number, also from text such as "$ 1,452.4", "(12)" or "4 kg". Floats count as they print."""
    kind = type(value)
    if kind is int or kind is Decimal:
        return value  # type: ignore[no-any-return]
    if kind is float:
        return Decimal(repr(value))
    cell = _CELL.fullmatch(value.strip()) if kind is str and len(value) < 60 else None
    if not cell or re.match(r"0\d", cell[3]) or not (found := readings(cell[3])):
        return None
    return -found[0] if (cell[1] + cell[2]).strip("+") else found[0]


def show(number: Decimal | int | float) -> str:
    """Format a number without an exponent or trailing zeros, and a long fraction to four places."""
    exact = Decimal(repr(number)) if isinstance(number, float) else Decimal(number)
    places = max(4, 3 - exact.adjusted())
    text = f"{exact:f}"
    if len(text.partition(".")[2]) > places + 4:
        text = f"{exact:.{places}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
