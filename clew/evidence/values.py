"""Numbers and words as people and tools write them."""

import functools
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from clew.plain import jsonable, to_json, to_text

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
STOP_WORDS = frozenset(
    "a about across ago all also an and any are as at be been but by can could did do does each for from get give "  # noqa: SIM905
    "had has have here how i if in into is it its many me much my no not of on one only or our per so than that "
    "the their them then there these they this those to up us was we were what when where which while who will "
    "with would yes you your".split()
)
UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.I)
# Digits that are part of a name, a path, a date or a version are no figures. It looks behind last, to scan fast.
DIGITS = re.compile(r"[0-9](?<![0-9A-Za-z_.].)(?<![A-Za-z][-/].)[0-9]*+(?:[.,'\u202f\u00a0][0-9]++)*+")
PLAIN_CONSTANTS = frozenset((0.5, 1, 2, 4, 7, 10, 12, 24, 30, 52, 60, 100, 365, 1000, 1024, 3600, 10**6, 10**9))
"""Factors and divisors that need no source: halves, percent, and units of time and size."""

_CELL = re.compile(r"([-−+(]?)\s*[$€£¥]?\s*([-−(]?)(\d[\d,.]{0,40})\)?\s?(?:[%€$£]|[a-zA-Z]{2,12})?\)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?|\d+(?:\.\d+)?")
_EUROPEAN = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]")
_IDENTIFIER = re.compile(
    r"(?:^|[_ .])(?:id|no|nr|index|idx|row|line|page|part|chapter|step|rank|year|zip|code)$|^number$"
)


def readings(digits: str) -> list[Decimal]:
    """The values that digits with separators can stand for, the English reading first."""
    if digits.isdecimal():
        return [Decimal(digits)]
    digits = re.sub(r"[ '\u00a0\u202f\u2009]", "", digits)
    found = [Decimal(digits.replace(",", ""))] if _GROUPED.fullmatch(digits) else []
    if _EUROPEAN.fullmatch(digits):
        found.append(Decimal(digits.replace(".", "").replace(",", ".")))
    return found


def spelled_value(match: re.Match[str]) -> int:
    return sum((NUMBER_WORDS | TENS)[word.lower()] for word in match.groups() if word)


def as_number(value: Any) -> Decimal | int | None:
    """A cell's number, also from text such as "$ 1,452.4", "(12)" or "4 kg". Floats count as they print."""
    kind = type(value)
    if kind is int or kind is Decimal:
        return value  # type: ignore[no-any-return]
    if kind is float:
        return Decimal(repr(value))
    cell = _CELL.fullmatch(value.strip()) if kind is str and len(value) < 60 else None
    if not cell or re.match(r"0\d", cell[3]) or not (found := readings(cell[3])):
        return None
    return -found[0] if (cell[1] + cell[2]).strip("+") else found[0]


def as_data(value: Any) -> Any:
    """A result as data. JSON that came as text counts, also one record a line or inside an envelope."""
    if isinstance(value, dict) and len(value) < 50:
        return {key: as_data(part) if isinstance(part, str) else part for key, part in value.items()}
    if not isinstance(value, str) or value.lstrip()[:1] not in ("{", "["):
        return value
    for text in (value, "[" + ",".join(filter(str.strip, value.splitlines())) + "]"):
        try:
            return jsonable(json.loads(text))
        except (ValueError, RecursionError):
            continue
    return value


def pieces(data: Any) -> Iterator[str]:
    """A result in pieces that each make sense alone: records, and sentences."""
    if isinstance(data, str):
        yield from filter(str.strip, re.split(r"\n|(?<=[.!?]) ", data))
    elif isinstance(data, list):
        for item in data:
            yield from [line] if len(line := to_text(item)) < 1000 else pieces(item)
    elif isinstance(data, dict) and len(to_json(data)) >= 1000:
        yield from (f"{key}: {line}" for key, value in data.items() for line in pieces(value))
    else:
        yield to_json(data)


def show(number: Decimal | int | float) -> str:
    """A number without an exponent or needless zeros, and a long fraction to four places."""
    exact = Decimal(repr(number)) if isinstance(number, float) else Decimal(number)
    places = max(4, 3 - exact.adjusted())
    text = f"{exact:f}"
    if len(text.partition(".")[2]) > places + 4:
        text = f"{exact:.{places}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


@functools.lru_cache(maxsize=4096)
def stem(word: str) -> str:
    word = word.lower()
    for ending, replacement in (("ies", "y"), ("ing", ""), ("ed", ""), ("es", ""), ("ss", "ss"), ("s", ""), ("e", "")):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending) + replacement
    return word


@functools.lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning, also in snake_case and camelCase names."""
    return frozenset(stem(word) for word in _WORD.findall(text) if word.lower() not in STOP_WORDS)


@functools.lru_cache(maxsize=4096)
def identifies(field: str) -> bool:
    """Whether a field's numbers name things, so that their total means nothing."""
    return bool(_IDENTIFIER.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", field).lower()))
