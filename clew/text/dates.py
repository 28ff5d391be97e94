"""Dates and times of day, in the ways that people write them."""

import contextlib
import re
from datetime import date, datetime

MONTHS = ("january february march april may june july august september october november december").split()  # noqa: SIM905

_MONTH = "(?:" + "|".join(f"{m[:3].title()}(?:{m[3:]})?" for m in MONTHS) + r"|Sept)\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?<![\w.-])(?:\d{4}[-/](?:0\d|1[0-2]|\d(?=[-/]))(?:[-/]\d{1,2})?(?![\d-])|\d{1,2}[./-]\d{1,2}[./-](?:19|20)\d\d\b"
    rf"|{_DAY}\.? (?:of )?{_MONTH}(?:,? \d{{4}}\b)?|{_MONTH} {_DAY}\b(?![.,]\d)(?:,? \d{{4}}\b)?"
    rf"|{_MONTH},? (?:of )?\d{{4}}\b)"
)
TIME = re.compile(r"(?:(?<![\w:])|(?<=T))(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?:Z| ?[ap]\.?m\b)?(?![\d:])", re.I)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = r"(?:[ T](?P<time>\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?))?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})([-/.])(?P<a>\d\d?)\2(?P<b>\d\d?){_TIME}")
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}){_TIME}")
_NAMED = re.compile(r"(?:(\d\d?)\.?[ -]([a-z]{3,9})\.?|([a-z]{3,9})\.? (\d\d?)),?[ -](\d{4})", re.I)

Date = tuple[int | None, int, int | None]


def date_readings(text: str) -> list[Date]:
    """Year, month and day, where given. 01/02/2024 has two readings."""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    year = next((number for number in numbers if number > 999), None)
    rest = [number for number in numbers if number != year]
    if name := re.search(_MONTH, text):
        month = next(index for index, full in enumerate(MONTHS, 1) if full.startswith(name[0][:3].lower()))
        return [(year, month, rest[0] if rest else None)]
    if numbers[0] == year or len(rest) < 2:
        return [(year, rest[0], rest[1] if len(rest) > 1 else None)]
    return [(year, month, day) for month, day in (rest, rest[::-1]) if 1 <= month <= 12]


def date_patterns(wanted: Date) -> list[str]:
    """Patterns, in lower case, for the ways that evidence may write a date."""
    year, month, day = wanted
    if not 1 <= month <= 12:
        return []
    name = MONTHS[month - 1]
    y, m, d = str(year or r"\d{4}"), f"0?{month}", f"0?{day}" if day else r"\d{1,2}"
    word, nth = rf"{name[:3]}(?:{name[3:]}|t)?\b\.?", rf"{d}(?:st|nd|rd|th)?"
    then_year = rf",? (?:of )?{year}\b" if year else r"\b"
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


def time_patterns(text: str) -> list[str]:
    hour, minute = map(int, re.findall(r"\d+", text)[:2])
    if half := re.search(r"[ap]", text.lower()):
        hour = hour % 12 + 12 * (half[0] == "p")
    twelve = rf"{hour % 12 or 12}(?::{minute:02}){'?' * (minute == 0)} ?{'ap'[hour >= 12]}\.?m"
    return [rf"(?<![\d:])(?:0?{hour}:{minute:02}|{twelve})"]


def iso_readings(text: str) -> dict[str, str]:
    """A text that is one whole date, in ISO form under each order that makes sense: `day` first, or `month`."""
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
