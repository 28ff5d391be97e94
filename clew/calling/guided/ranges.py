"""Numbers in a text that pick things out: "pages 1 to 6", "rooms 2 and 5", "the first five"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clew.text.numbers import NUMBER, SPELLED, spelled_value

_ROUNDING = re.compile(r"\b\w+ decimal", re.I)
_NOUN = r"(?:\b([a-z]+) (?:numbered |from |#|\()?)?(?<![\w./-])"
_RANGE = re.compile(
    rf"{_NOUN}(?:between (\d{{1,9}}) and|(\d{{1,9}})(?: (?:to|through)(?: \1)?| ?[-–]|\.\.)) ?(\d{{1,9}})\b(?!-)"
)
_FIRST = re.compile(r"\bfirst (\d{1,9})\b ?([a-z]*)")
_LIST = re.compile(rf"{_NOUN}(\d{{1,9}}(?:(?:,| and|, and) \d{{1,9}})*)\b(?![.,-]\d)")


@dataclass(frozen=True)
class Numbered:
    numbers: Sequence[int]
    noun: str
    said: str
    by_position: bool = False

    def __str__(self) -> str:
        ends = f"{self.numbers[0]} to {self.numbers[-1]}"
        listed = ends if isinstance(self.numbers, range) else ", ".join(map(str, self.numbers))
        return self.said if self.by_position else f"{self.noun} {listed}".strip()


def with_digits(text: str) -> str:
    """In lower case, with numbers as digits, and without those that only say how to round."""
    return SPELLED.sub(lambda match: str(spelled_value(match)), _ROUNDING.sub("", text).lower())


def numbers_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(rf"(?<![\w./@-]){NUMBER}(?![\w/@]|-[^\d])", _ROUNDING.sub("", text))))


def range_in(text: str) -> Numbered | None:
    text = with_digits(text)
    if (found := _RANGE.search(text)) and (numbers := range(int(found[2] or found[3]), int(found[4]) + 1)):
        return Numbered(numbers, found[1] or "", found[0])
    if (found := _FIRST.search(text)) and int(found[1]):
        return Numbered(range(1, int(found[1]) + 1), found[2], found[0], by_position=True)
    return None


def lists_in(text: str) -> list[Numbered]:
    """Each number, or list of numbers, with the word before it."""
    matches = _LIST.finditer(with_digits(text))
    return [Numbered(list(map(int, re.findall(r"\d+", found[2]))), found[1] or "", found[0]) for found in matches]


def number_of(name: object) -> int | None:
    """The number in a name such as 3, "room 3" or "guide/03-setup.md"."""
    found = re.search(r"(?<![\d])\d{1,9}(?!\d)", str(name).rpartition("/")[2])
    return int(found[0]) if found else None
