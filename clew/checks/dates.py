"""Dates and times of day, in the ways that people write them."""

import re

MONTHS = ("january february march april may june july august september october november december").split()  # noqa: SIM905

_MONTH = "(?:" + "|".join(f"{m[:3].title()}(?:{m[3:]})?" for m in MONTHS) + r"|Sept)\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?<![\w.-])(?:\d{4}[-/](?:0\d|1[0-2]|\d(?=[-/]))(?:[-/]\d{1,2})?(?![\d-])|\d{1,2}[./-]\d{1,2}[./-](?:19|20)\d\d\b"
    rf"|{_DAY}\.? (?:of )?{_MONTH}(?:,? \d{{4}}\b)?|{_MONTH} {_DAY}\b(?![.,]\d)(?:,? \d{{4}}\b)?"
    rf"|{_MONTH},? (?:of )?\d{{4}}\b)"
)
TIME = re.compile(r"(?:(?<![\w:])|(?<=T))(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?:Z| ?[ap]\.?m\b)?(?![\d:])", re.I)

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


def date_patterns(date: Date) -> list[str]:
    """Patterns, in lower case, for the ways that evidence may write a date."""
    year, month, day = date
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
