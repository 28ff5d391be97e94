"""Parsing one cell's text as an amount, a date or a missing value."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

from clew.evidence.dates import iso_readings
from clew.evidence.numbers import by_decimal_mark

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
_MISSING = {"", "-", "--", "–", "—", "n/a", "na", "n.a.", "nan", "null", "none", "#n/a", "\\n"}
_IN_UTC = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)(\.\d{1,6})?(?:Z|\+00:00)?")
_SHORT_YEAR = re.compile(r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|\d\d?-[A-Za-z]{3}-\d\d")


class Amount(NamedTuple):
    """A cell that was parsed as a number, with its currency or percent sign."""

    readings: dict[str, Decimal]
    """The value for each decimal mark that can parse it: 1.234 has two values, and 1.5 has one."""
    unit: str
    is_code: bool
    """Whether as a number it would lose a leading zero, a telephone prefix or its last digits."""


def is_missing(cell: Any) -> bool:
    """Return whether a cell is empty, or holds a placeholder such as "n/a"."""
    return cell is None or (isinstance(cell, str) and cell.lower() in _MISSING)


def is_unit(cell: Any) -> bool:
    """Return whether a cell holds only a unit, such as "kg" or "EUR"."""
    return isinstance(cell, str) and bool(_UNIT_ALONE.fullmatch(cell))


def as_amount(cell: Any) -> Amount | None:
    """Parse a cell's text as an amount, or return None if it is not one."""
    if not isinstance(cell, str) or len(cell) > 50:
        return None
    if plain := _PLAIN.fullmatch(cell):  # most cells, so worth a fast path
        return Amount(dict.fromkeys("." if plain[1] else ".,", Decimal(cell)), "", False)
    text = _half_width(cell).strip().removeprefix("'")
    if bracketed := _BRACKETED.fullmatch(text):
        text = bracketed[1] + bracketed[2]
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    digits, exponent = found["digits"], found["exponent"] or ""
    if exponent[1:].isdigit() and digits.isdigit():  # 12E3 is more often a code
        return None
    sign = "-" if bracketed or "-" in found["sign"] + found["inner"] + found["last"] else ""
    readings = {mark: Decimal(f"{sign}{value:f}{exponent}") for mark, value in by_decimal_mark(digits).items()}
    is_code = re.match(r"0[0-9]|[0-9]{16,}$", digits) or (found["sign"] == "+" and re.fullmatch("[0-9 ]{9,}", digits))
    return Amount(readings, found["before"] or found["after"] or "", bool(is_code)) if readings else None


def is_date(cell: Any) -> bool:
    """Return whether a cell holds a date, even an ambiguous one."""
    return bool(as_dates(cell)) or (isinstance(cell, str) and bool(_SHORT_YEAR.fullmatch(cell)))


def as_dates(cell: Any) -> dict[str, str]:
    """Return a cell's date in ISO form for each order that can parse it: with the `day` first, or the `month`."""
    if isinstance(cell, str) and (utc := _IN_UTC.fullmatch(cell)):
        return {order: time + (utc[2] or "") for order, time in iso_readings(utc[1]).items()}
    return iso_readings(_half_width(cell)) if isinstance(cell, str) and len(cell) <= 30 else {}


def _half_width(text: str) -> str:
    return text if text.isascii() else text.translate(_SPELLINGS).translate(_FULL_WIDTH)
