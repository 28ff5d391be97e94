"""Dates and times of day, in the ways that people write them."""

import contextlib
import re
from collections.abc import Iterator
from datetime import date, datetime

MONTHS = ("january february march april may june july august september october november december").split()  # noqa: SIM905

_OTHER_LANGUAGES = (
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
_NUMBER_OF = {name: n for names in _OTHER_LANGUAGES for n, name in enumerate(names.split(), 1)} | {
    name.title()[:length]: n for n, name in enumerate(MONTHS, 1) for length in (3, 4 if n == 9 else 3, None)
}
_MONTH = rf"(?:{'|'.join(_NUMBER_OF)})\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?<![\w.-])(?:\d{4}[-/](?:0\d|1[0-2]|\d(?=[-/]))(?:[-/]\d{1,2})?(?![\d-])|\d{1,2}[./-]\d{1,2}[./-](?:19|20)\d\d\b"
    rf"|(?:{_DAY}(?:[-–]| and | to ))?{_DAY}\.? (?:of |de )?{_MONTH}(?:(?:,| de)? \d{{4}}\b)?"
    rf"|{_MONTH} {_DAY}\b(?![.,]\d)(?:[-–]{_DAY}\b)?(?:,? \d{{4}}\b)?"
    rf"|{_MONTH},? (?:of )?\d{{4}}\b)"
)
TIME = re.compile(
    r"(?:(?<![\w:])|(?<=T))(?:(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?:Z| ?[ap]\.?m\b)?(?![\d:])"
    r"|(?<!\.)1?\d ?[ap]\.?m\b)",
    re.I,
)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = r"(?:[ T](?P<time>\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?))?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})([-/.])(?P<a>\d\d?)\2(?P<b>\d\d?){_TIME}")
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}){_TIME}")
_NAMED = re.compile(r"(?:(\d\d?)\.?[ -]([a-z]{3,9})\.?|([a-z]{3,9})\.? (\d\d?)),?[ -](\d{4})", re.I)

Date = tuple[int | None, int, int | None]


def date_readings(text: str) -> list[Date]:
    """List the (year, month, day) that a text can mean; a missing part is None. 01/02/2024 and 3-5 May have two."""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    year = next((number for number in numbers if number > 999), None)
    rest = [number for number in numbers if number != year]
    if name := re.search(_MONTH, text):
        return [(year, _NUMBER_OF[name[0].rstrip(".")], day) for day in (*rest, None)[: len(rest) or 1]]
    if numbers[0] == year or len(rest) < 2:
        return [(year, rest[0], rest[1] if len(rest) > 1 else None)]
    return [(year, month, day) for month, day in (rest, rest[::-1]) if 1 <= month <= 12]


def date_patterns(wanted: Date) -> list[str]:
    """Return lower-case regular expressions for the ways that the evidence may write a date."""
    year, month, day = wanted
    if not 1 <= month <= 12:
        return []
    name = MONTHS[month - 1]
    y, m, d = str(year or r"\d{4}"), f"0?{month}", f"0?{day}" if day else r"\d{1,2}"
    word, nth = rf"{name[:3]}(?:{name[3:]}|t)?\b\.?", rf"{d}(?:st|nd|rd|th)?"
    then_year = rf"(?:,? (?:of )?{year}\b|\b(?!,? \d{{4}}))" if year else r"\b"
    if day is None:
        return [
            rf"{y}[-/]{m}(?!\d)(?:[-/]\d\d?)?",
            rf"{word}(?: {nth})?{then_year}",
            rf"\b{d}[./-]{m}[./-]{y}",
            rf"\b{m}/{d}/{y}",
        ]
    return [
        rf"{y}[-/]{m}[-/]{d}(?!\d)",
        rf"{word} {nth}{then_year}",
        rf"\b{nth}\.?[ -](?:of )?{word}{then_year}",
        rf"\b(?:{d}[./-]{m}|{m}[/-]{d})[./-]{y}",
    ]


def moments_in(text: str) -> Iterator[float]:
    """Yield a text's dates as day numbers, and its times as fractions of a day. The year defaults to this year."""
    for found in DATE.finditer(text):
        for year, month, day in date_readings(found[0]):
            with contextlib.suppress(ValueError):
                yield date(year or date.today().year, month, day or 0).toordinal()
    yield from ((hour * 60 + minute) / 1440 for hour, minute in map(_hour_and_minute, TIME.findall(text)))


def _hour_and_minute(text: str) -> tuple[int, int]:
    hour, minute, *_ = *map(int, re.findall(r"\d+", text)), 0
    half = re.search(r"[ap]", text.lower())
    return hour % 12 + 12 * (half[0] == "p") if half else hour, minute


def time_patterns(text: str) -> list[str]:
    """Return lower-case regular expressions for a time of day, on the 24-hour and the 12-hour clock."""
    hour, minute = _hour_and_minute(text)
    twelve = rf"{hour % 12 or 12}(?::{minute:02}){'?' * (minute == 0)} ?{'ap'[hour >= 12]}\.?m"
    return [rf"(?<![\d:])(?:0?{hour}[:.h](?:{minute:02}|{minute}(?!\d))|{twelve})"]


def iso_readings(text: str) -> dict[str, str]:
    """Convert a text that is one whole date to ISO form, for each order that is valid: `day` first or `month` first."""
    if named := _NAMED.fullmatch(text):
        months = [n for n, name in enumerate(MONTHS, 1) if name.startswith((named[2] or named[3]).lower())]
        parts = dict.fromkeys(["day", "month"], (int(named[5]), sum(months), int(named[1] or named[4])))
        clock = None
    elif found := _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text):
        year, a, b, clock = int(found["year"]), int(found["a"]), int(found["b"]), found["time"]
        parts = {"day": (year, a, b) if found.re is _YEAR_FIRST else (year, b, a), "month": (year, a, b)}
        if found.re is _YEAR_LAST and found["mark"] == ".":  # with dots, the day comes first
            del parts["month"]
    else:
        return {}
    readings = {}
    for order, numbers in parts.items():
        with contextlib.suppress(ValueError):
            readings[order] = date(*numbers).isoformat() + (f" {_clock(clock)}" if clock else "")
    return readings


def _clock(text: str) -> str:
    form = ("%I" if text.endswith("M") else "%H") + ":%M" + ":%S" * (text.count(":") - 1) + "%p" * text.endswith("M")
    return datetime.strptime(text.replace(" ", ""), form).time().isoformat()
