"""What one cell's text can mean: an amount, a date, or nothing."""

import contextlib
import re
from datetime import date, datetime
from typing import Any, NamedTuple

_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|kr\.?)"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_UNIT})? ?(?P<inner>-?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)"
    rf"(?P<exponent>[eE][-+]?[0-9]{{1,2}})?(?P<last>-?) ?(?P<after>{_UNIT})?"
)
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,11})(\.[0-9]{1,2})?")
_BRACKETED = re.compile(rf"({_UNIT}?) ?\((.+)\)")  # an accountant's minus
_UNIT_ALONE = re.compile(rf"{_UNIT}|[(\[].{{1,12}}[)\]]|[kmc]?[gml][23²³]?|°[CF]|m?s|min|h|kWh?|pcs|units|days|hours")
_SPELLINGS = str.maketrans({"\xa0": " ", "\u202f": " ", "\u2009": " ", "−": "-", "–": "-", "’": "'"})
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WITH_MARK = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
        rf"(?:[{mark}][0-9]+)?"
    )
    for mark, group in (".,", ",.")
}
_MISSING = {"", "-", "--", "–", "—", "n/a", "na", "n.a.", "nan", "null", "none", "#n/a", "\\n"}
_TIME = r"(?:[ T](?P<time>\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?))?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})([-/.])(?P<a>\d\d?)\2(?P<b>\d\d?){_TIME}")
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}){_TIME}")
_SHORT_YEAR = re.compile(r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|\d\d?-[A-Za-z]{3}-\d\d")
_NAMED = re.compile(r"(?:(\d\d?)\.?[ -]([a-z]{3,9})\.?|([a-z]{3,9})\.? (\d\d?)),?[ -](\d{4})", re.I)
_MONTHS = re.findall(r"\w+", "january february march april may june july august september october november december")


class Amount(NamedTuple):
    readings: dict[str, int | float]
    """Its value under each decimal mark that makes sense of it: 1.234 has two values, and 1.5 has one."""
    unit: str
    is_code: bool
    """As a number it would lose something: a leading zero, a telephone prefix, or its last digits."""


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lower() in _MISSING


def is_unit(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_UNIT_ALONE.fullmatch(cell))


def as_amount(cell: Any) -> Amount | None:
    if not isinstance(cell, str) or len(cell) > 50:
        return None
    if plain := _PLAIN.fullmatch(cell):  # most cells, so worth a short way
        value = float(cell) if plain[1] else int(cell)
        return Amount({".": value} if plain[1] else {".": value, ",": value}, "", False)
    text = _half_width(cell).strip().removeprefix("'")
    if bracketed := _BRACKETED.fullmatch(text):
        text = bracketed[1] + bracketed[2]
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    digits, exponent = found["digits"], found["exponent"] or ""
    if exponent[1:].isdigit() and digits.isdigit():  # 12E3 is more often a code
        return None
    sign = -1 if bracketed or "-" in found["sign"] + found["inner"] + found["last"] else 1
    readings: dict[str, int | float] = {}
    for mark, pattern in _WITH_MARK.items():
        if pattern.fullmatch(digits) and digits.count(mark) < 2:
            bare = re.sub(f"[^0-9{mark}]", "", digits).replace(mark, ".") + exponent
            readings[mark] = sign * (int(bare) if bare.isdigit() else float(bare))
    is_code = re.match(r"0[0-9]|[0-9]{16,}$", digits) or (found["sign"] == "+" and re.fullmatch("[0-9 ]{9,}", digits))
    return Amount(readings, found["before"] or found["after"] or "", bool(is_code)) if readings else None


def is_date(cell: Any) -> bool:
    return bool(as_dates(cell)) or (isinstance(cell, str) and bool(_SHORT_YEAR.fullmatch(cell)))


def as_dates(cell: Any) -> dict[str, str]:
    """In ISO form, under each order that makes sense of it: with the `day` first, or the `month`."""
    if not isinstance(cell, str) or len(cell) > 30:
        return {}
    cell = _half_width(cell)
    if named := _NAMED.fullmatch(cell):
        months = [n for n, name in enumerate(_MONTHS, 1) if name.startswith((named[2] or named[3]).lower())]
        parts = dict.fromkeys(["day", "month"], (int(named[5]), sum(months), int(named[1] or named[4])))
        clock = None
    elif found := _YEAR_FIRST.fullmatch(cell) or _YEAR_LAST.fullmatch(cell):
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


def _half_width(text: str) -> str:
    return text if text.isascii() else text.translate(_SPELLINGS).translate(_FULL_WIDTH)


def _clock(text: str) -> str:
    form = ("%I" if text.endswith("M") else "%H") + ":%M" + ":%S" * (text.count(":") - 1) + "%p" * text.endswith("M")
    return datetime.strptime(text.replace(" ", ""), form).time().isoformat()
