"""The rows that a text is about: those with the values that it names, and within the bounds that it sets."""

import calendar
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from clew.evidence.tables import Row
from clew.evidence.values import SPELLED, STOP_WORDS, as_number, identifies, spelled_value, stem
from clew.guide.sheets import Sheet
from clew.guide.vocabulary import MONEY, content, kindred, roots

_MONTHS = [name.lower() for name in calendar.month_name]
_MONTH = "|".join(_MONTHS[1:])
_NUMBER = r"\d[\d,]*(?:\.\d+)?(?<!,)"
_DATE = rf"\d{{4}}-\d\d(?:-\d\d)?|(?:\d\d? )?(?:{_MONTH})(?: \d\d?\b,?)?(?: \d{{4}})?|(?:19|20)\d\d"
_BOUNDS: dict[str, Callable[[Any, Any], Any]] = {
    "at least|no less than|no fewer than|since|on or after": operator.ge,
    "at most|no more than|up to|until|on or before": operator.le,
    r"(?:more|greater|higher|longer|larger|bigger|heavier|later) than|over|above|exceed\w*|after": operator.gt,
    r"(?:less|fewer|lower|shorter|smaller|cheaper|lighter|earlier) than|under|below|before": operator.lt,
}
_BOUND = "|".join(_BOUNDS)
_RANGE = re.compile(r"(?<![\w-])(?:between (\d+) and|(\d+)(?: to| through| ?[-–]|\.\.)) ?(\d+)\b(?!-)")
_NOT = re.compile(r"(?:\bnot|n['’]t|\bnever|\bexcept|\bexcluding|\bother than|\bwithout|\bnon)\b(?:\W+\w+){0,2}\W*$")
_ROUNDING = re.compile(r"\w+ decimal")
_LONGEST_NAME = 10


@dataclass(frozen=True)
class Condition:
    column: str
    text: str
    holds: Callable[[Any], bool]
    said: str
    """The words of the task that it accounts for."""
    values: int = 0
    """How many values it names, if it names any."""


def select(rows: list[Row], conditions: list[Condition]) -> list[Row]:
    return [row for row in rows if all(each.holds(row.get(each.column)) for each in conditions)]


def one_of(column: str, values: list[Any], said: str = "") -> Condition:
    return Condition(column, ", ".join(map(str, values)), values.__contains__, said, len(values))


def tokens(text: str) -> tuple[str, ...]:
    return tuple(map(stem, re.findall(r"[^\W_]+", text)))


def mentioned(values: list[Any], text: str) -> list[Any]:
    """The values that stand in a text as whole words, in any case or number."""
    said = tokens(text)
    phrases = {said[at : at + n] for n in range(1, _LONGEST_NAME + 1) for at in range(len(said))}
    lowered = text.lower()
    likely = (value for value in values if str(value)[:2].lower() in lowered or not str(value)[:2].isalnum())
    found = {value: phrase for value in likely if (phrase := tokens(str(value))) in phrases}
    joined = [f" {' '.join(phrase)} " for phrase in found.values()]
    return [
        value
        for value, own in zip(found, joined, strict=True)
        if (str(value).lower() not in STOP_WORDS or re.search(rf"\w {re.escape(str(value).upper())}\b", text))
        and not any(own in other and own != other for other in joined)
    ]


def numbers_in(text: str) -> set[str]:
    return set(re.findall(rf"(?<![\w./@-]){_NUMBER}(?![\w/@]|-[^\d])", _ROUNDING.sub("", text)))


def range_in(text: str) -> tuple[range, str] | None:
    found = _RANGE.search(_with_digits(text))
    return (range(int(found[1] or found[2]), int(found[3]) + 1), found[0]) if found else None


def conditions_in(text: str, sheet: Sheet) -> list[Condition]:
    found = list(_named(text, sheet))
    rest = _with_digits(_ROUNDING.sub("", text))
    for condition in found:
        for value in condition.said.lower().split("\n"):
            rest = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", " ", rest) if not value.isdecimal() else rest
    for read in (_dates, _bounds, _numbered):
        for condition in list(read(rest, sheet)):
            found.append(condition)
            rest = rest.replace(condition.said, " ")
    unexplained = content(text) - sheet.vocabulary - roots(" ".join(condition.said for condition in found))
    return [*found, *_partly_named(unexplained, sheet, {condition.column for condition in found})]


def _with_digits(text: str) -> str:
    return SPELLED.sub(lambda match: str(spelled_value(match)), text.lower())


def _named(text: str, sheet: Sheet) -> Iterator[Condition]:
    taken: set[Any] = set()
    for column in (*sheet.numeric, *sheet.dated):  # "opened" is then that column, and not the status "open"
        text = re.sub(rf"(?<![\w@./-]){re.escape(column)}(?![\w@/-]|\.\w)", " ", text)
    # A small number, or the end of a range, names a row only as "page 3" does.
    number = re.compile(r"\d+" if range_in(text) else r"\d\d?")
    every = [value for values in sheet.values.values() for value in values if not isinstance(value, bool)]
    found = [value for value in mentioned(every, text) if not number.fullmatch(str(value))]
    for column in sorted(sheet.labels, key=lambda column: not roots(column) & roots(text)):
        values = sheet.values[column]
        if values and all(isinstance(value, bool) for value in values):
            flag = column.removeprefix("is_").replace("_", " ")
            if mentioned([flag], text) and len(sheet.rows) > 1:
                wanted = not _is_negated(flag, text)
                yield Condition(column, flag if wanted else f"not {flag}", [wanted].__contains__, flag)
            continue
        named = [value for value in found if value in values and value not in taken]
        taken.update(named)
        said = "\n".join(map(str, named))
        if named and _is_negated(str(named[0]), text):
            yield Condition(column, f"not {one_of(column, named).text}", (set(values) - set(named)).__contains__, said)
        elif named:
            yield one_of(column, named, said)


def _is_negated(value: str, text: str) -> bool:
    return bool(_NOT.search(text.lower().partition(value.lower())[0]))


def _partly_named(unexplained: frozenset[str], sheet: Sheet, taken: set[str]) -> Iterator[Condition]:
    """A first name stands for the whole name, and "lamps" for every kind of lamp."""
    for column in (column for column in sheet.labels if unexplained and column not in taken):
        values = [value for value in sheet.values[column] if isinstance(value, str) and "/" not in value]
        shared = {value: roots(value) & unexplained for value in values if len(tokens(value)) <= 4}
        if most := max(map(len, shared.values()), default=0):
            named = [value for value in shared if len(shared[value]) == most]
            unexplained -= shared[named[0]]
            yield Condition(column, ", ".join(named), named.__contains__, " ".join(named))


def _dates(text: str, sheet: Sheet) -> Iterator[Condition]:
    if not sheet.dated:
        return
    column = max(sheet.dated, key=lambda column: len(roots(column) & roots(text)))
    if span := re.search(rf"\b(?:between|from) ({_DATE}) (?:and|to) ({_DATE})\b", text):
        yield _date_bound(column, operator.ge, span[1], span[0])
        yield _date_bound(column, operator.le, span[2], span[0])
        return
    for found in re.finditer(rf"\b(?:({_BOUND})|in|on|during|for|of) ({_DATE})\b", text):
        yield _date_bound(column, _comparison(found[1]), found[2], found[0])


def _date_bound(column: str, compare: Callable[[Any, Any], Any], date: str, said: str) -> Condition:
    """A date may lack its year or its day, and then only what it has is compared."""
    if month := re.search(_MONTH, date):
        year, day = (re.search(pattern, date) for pattern in (r"\d{4}", r"\b\d\d?\b"))
        date = f"{year[0] if year else ''}-{_MONTHS.index(month[0]):02}" + (f"-{int(day[0]):02}" if day else "")
    start = 4 * date.startswith("-")
    return Condition(column, said, lambda cell: bool(cell) and compare(str(cell)[start:][: len(date)], date), said)


def _comparison(bound: str | None) -> Callable[[Any, Any], Any]:
    return next((compare for said, compare in _BOUNDS.items() if re.fullmatch(said, bound or "")), operator.eq)


def _bounds(text: str, sheet: Sheet) -> Iterator[Condition]:
    for found in re.finditer(
        rf"\b({_BOUND}) ([$€£]?)({_NUMBER})|([$€£]?)({_NUMBER})(?: \w+)? or (more|less|fewer)", text
    ):
        compare = _comparison(found[1] or ("at least" if found[6] == "more" else "at most"))
        near = [*text[found.start() :].split()[:5], *reversed(text[: found.start()].split()[-5:])]
        hints = [MONEY] * bool(found[2] or found[4]) + [roots(word) for word in near]
        named = (c for hint in (*hints, *map(kindred, hints)) for c in sheet.numeric if roots(c) & hint)
        if column := next(named, sheet.numeric[0] if len(sheet.numeric) == 1 else None):
            test = _number_test(compare, Decimal((found[3] or found[5]).replace(",", "")))
            yield Condition(column, f"{column} {found[0]}", test, found[0])


def _number_test(compare: Callable[[Any, Any], Any], limit: Decimal) -> Callable[[Any], bool]:
    return lambda cell: (number := as_number(cell)) is not None and compare(number, limit)


def _numbered(text: str, sheet: Sheet) -> Iterator[Condition]:
    """Rows by the number in their name: "pages 1 to 6", "rooms 2 and 5"."""
    found = re.search(rf"([a-z]+) (?:numbered |from |#)?({_RANGE.pattern}|\d+(?:(?:,| and|, and) \d+)*\b)", text)
    if not found or not (roots(found[1]) & sheet.vocabulary or range_in(found[2])):
        return
    span = range_in(found[2])
    wanted = span[0] if span else [int(digits) for digits in re.findall(r"\d+", found[2])]
    for column in sorted(
        sheet.labels, key=lambda column: (not roots(column) & roots(found[1]), not identifies(column))
    ):
        if any(_number_of(value) in wanted for value in sheet.values[column]):
            text = f"{found[1]} {found[2]}"
            yield Condition(column, text, lambda cell: _number_of(cell) in wanted, found[0], len(wanted))
            return


def _number_of(cell: Any) -> int:
    found = re.search(r"\d{1,9}", str(cell).rpartition("/")[2])
    return int(found[0]) if found else -1
