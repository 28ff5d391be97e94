"""The rows that a text is about: those with the values that it names, and within the bounds that it sets."""

import calendar
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from clew.calling.guided.ranges import lists_in, number_of, range_in, with_digits
from clew.calling.guided.sheets import POSITION, Sheet
from clew.calling.guided.vocabulary import MONEY, content, kindred
from clew.evidence.tables import Row
from clew.evidence.values import identifies
from clew.text.numbers import NUMBER, as_number, english_value
from clew.text.words import STOP_WORDS, roots, stem

_MONTHS = [name.lower() for name in calendar.month_name]
_MONTH = "|".join(_MONTHS[1:])
_CYCLIC = {*_MONTHS[1:], *(name.lower() for name in calendar.day_name)}
_DATE = rf"\d{{4}}-\d\d(?:-\d\d)?|(?:\d\d? )?(?:{_MONTH})(?: \d\d?\b,?)?(?: \d{{4}})?|(?:19|20)\d\d"
_BOUNDS: dict[str, Callable[[Any, Any], Any]] = {
    "at least|no less than|no fewer than|since|on or after": operator.ge,
    "at most|no more than|up to|until|on or before": operator.le,
    r"(?:more|greater|higher|longer|larger|bigger|heavier|later) than|over|above|exceed\w*|after": operator.gt,
    r"(?:less|fewer|lower|shorter|smaller|cheaper|lighter|earlier) than|under|below|before": operator.lt,
}
_BOUND = "|".join(_BOUNDS)
_AMOUNT = rf"[$€£]?(?:(?<!\w)-)?{NUMBER}"
_BOUNDED = re.compile(
    rf"\b(?P<bound>{_BOUND}) {_AMOUNT}|{_AMOUNT}(?: \w+)? or (?P<side>more|less|fewer)"
    rf"|(?P<span>(?<!numbered )between {_AMOUNT} and {_AMOUNT})"
)
_NOT = re.compile(
    r"(?:n['’]t|\b(?:not|never|non|without|except|excluding|other than|apart from|besides|leaving|skip|ignor\w+))\b"
    r"(?:\W+\w+){0,2}\W*$"
)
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
    is_numbered: bool = False

    @property
    def is_of_names(self) -> bool:
        """Whether it keeps or leaves out named values. Only these heed a "not"."""
        return self.text.startswith("not ") or (self.values > 0 and not self.is_numbered)


def select(rows: list[Row], conditions: list[Condition]) -> list[Row]:
    return [row for row in rows if all(each.holds(row.get(each.column)) for each in conditions)]


def one_of(column: str, values: list[Any], said: str = "") -> Condition:
    return Condition(column, ", ".join(map(str, values)), set(values).__contains__, said, len(values))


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


def spanned(named: list[Any], values: list[Any], text: str) -> list[Any]:
    """The named values, and with "March to June" all that stand between them."""
    for ends in (named, named[::-1]) if len(named) == 2 else ():
        if re.search(r"(?: to | through |[-–])".join(re.escape(str(end)) for end in ends), text, re.I):
            first, last = map(values.index, ends)
            if first <= last:
                return values[first : last + 1]
            if str(ends[0]).lower() in _CYCLIC:  # "November to February"
                return values[first:] + values[: last + 1]
    return named


def conditions_in(text: str, sheet: Sheet) -> list[Condition]:
    found = list(_named(text, sheet))
    rest = with_digits(text)
    for condition in found:
        for value in condition.said.lower().split("\n"):
            rest = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", " ", rest) if not value.isdecimal() else rest
    for read in (_dates, _bounds, _numbered):
        for condition in list(read(rest, sheet)):
            found.append(condition)
            rest = rest.replace(condition.said, " ")
    unexplained = content(text) - sheet.vocabulary - kindred(roots(" ".join((sheet.noun, *sheet.columns))))
    unexplained -= roots(" ".join(condition.said for condition in found))
    return [*found, *_partly_named(unexplained, sheet, {condition.column for condition in found})]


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
                wanted = not is_negated(flag, text)
                yield Condition(column, flag if wanted else f"not {flag}", [wanted].__contains__, flag)
            continue
        named = spanned([value for value in found if value in values and value not in taken], values, text)
        taken.update(named)
        said = "\n".join(map(str, named))
        if named and is_negated(min(map(str, named), key=lambda value: text.lower().find(value.lower())), text):
            yield Condition(column, f"not {one_of(column, named).text}", (set(values) - set(named)).__contains__, said)
        elif named:  # in "vans but not trucks", the trucks are accounted for too
            yield one_of(column, [value for value in named if not is_negated(str(value), text)], said)


def is_negated(value: str, text: str) -> bool:
    lowered = text.lower()
    start = lowered.find(value.lower())
    return start > 0 and bool(_NOT.search(lowered[:start]))


def _partly_named(unexplained: frozenset[str], sheet: Sheet, taken: set[str]) -> Iterator[Condition]:
    """A first name stands for the whole name, and "lamps" for every kind of lamp."""
    for column in (column for column in sheet.labels if unexplained and column not in taken):
        short = {value: _short_name(value) for value in sheet.values[column] if isinstance(value, str)}
        shared = {value: name & unexplained for value, name in short.items() if len(name) <= 4}
        most = max(map(len, shared.values()), default=0)
        if named := [value for value, own in shared.items() if own and (len(own) == most or own == short[value])]:
            unexplained -= roots(" ".join(named))
            several = len({shared[value] for value in named})
            yield Condition(
                column, ", ".join(named), set(named).__contains__, " ".join(named), several if several > 1 else 0
            )


def _short_name(value: str) -> frozenset[str]:
    """The words of a name, and of a path only those of its file."""
    return roots(value.rpartition("/")[2].partition(".")[0] if "/" in value else value)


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
    for found in _BOUNDED.finditer(text):
        near = [*text[found.start() :].split()[:5], *reversed(text[: found.start()].split()[-5:])]
        hints = [MONEY] * bool(re.search("[$€£]", found[0])) + [roots(word) for word in near]
        named = (c for hint in (*hints, *map(kindred, hints)) for c in sheet.numeric if roots(c) & hint)
        limits = [english_value(digits) for digits in re.findall(f"-?{NUMBER}", found[0])]
        if found["span"]:  # with no column named, it may be a range of names
            column, tests = next(named, None), [operator.ge, operator.le]
        else:
            column = next(named, sheet.numeric[0] if len(sheet.numeric) == 1 else None)
            tests = [_comparison(found["bound"] or ("at least" if found["side"] == "more" else "at most"))]
        if column:
            yield Condition(column, f"{column} {found[0]}", _number_test(tests, limits), found[0])


def _number_test(tests: list[Callable[[Any, Any], Any]], limits: list[Decimal]) -> Callable[[Any], bool]:
    pairs = list(zip(tests, limits, strict=False))
    return lambda cell: (number := as_number(cell)) is not None and all(test(number, limit) for test, limit in pairs)


def _numbered(text: str, sheet: Sheet) -> Iterator[Condition]:
    """Rows by the number in their name, or where they have none, by their place in the list."""
    known = kindred(sheet.vocabulary)
    picked = range_in(text) or next((each for each in lists_in(text) if roots(each.noun) & known), None)
    if not picked or len(picked.numbers) > len(sheet.rows):
        return
    nouns = kindred(roots(picked.noun))
    by_name = sorted(sheet.labels, key=lambda column: (not roots(column) & nouns, not identifies(column)))
    is_numbered = any({1, 2} <= set(map(number_of, values)) for values in sheet.values.values())
    by_place = [POSITION] * (picked.by_position or (len(picked.numbers) > 1 and not is_numbered))
    numbers, columns = picked.numbers, (*by_place, *by_name) if picked.by_position else (*by_name, *by_place)
    whole = (column for column in columns if {number_of(row.get(column)) for row in sheet.rows}.issuperset(numbers))
    if column := next(whole, None):
        yield Condition(column, str(picked), lambda cell: number_of(cell) in numbers, picked.said, len(numbers), True)
