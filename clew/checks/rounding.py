"""This module gives the range of true values that a written number can stand for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from clew.checks.claims import Claim
from clew.evidence.figures import Figure
from clew.evidence.words import words

_ROUGHLY = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|some|close to|circa|ca\.)|[~≈])\W*$", re.I
)
_ABOVE = re.compile(r"(?:\b(?:over|above|more than|at least|exceed\w*|upwards of)|>)\W*$", re.I)
_BELOW = re.compile(r"(?:\b(?:under|below|(?:less|fewer) than|at most|up to|within)|<)\W*$", re.I)
_UNITS: list[dict[str, float]] = [
    {"ms": 0.001, "milliseconds": 0.001, "s": 1, "seconds": 1, "min": 60, "minutes": 60, "h": 3600, "hours": 3600}
    | {"days": 86400, "weeks": 604800},
    {"days": 1, "months": 30.4375, "years": 365.25},
    {"bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    {"bytes": 1, "kb": 2**10, "kib": 2**10, "mb": 2**20, "mib": 2**20, "gb": 2**30, "gib": 2**30},
    {"grams": 1, "kg": 1e3, "tonnes": 1e6},
    {"metres": 1, "meters": 1, "km": 1e3},
    {"cents": 1, "dollars": 100, "euros": 100},
]


@dataclass
class ValueRange:
    """The values that round to a written number."""

    value: Decimal
    low: Decimal
    high: Decimal
    unit: str = ""
    """The unit that a figure must be in, when the claim was converted to it."""
    strict: bool = False
    """It is a small whole number with no "about", which may round a mean but not stand for a different value."""

    def times(self, factor: Decimal, unit: str = "") -> "ValueRange":
        """Return the range scaled by a factor, perhaps into another unit."""
        return ValueRange(self.value * factor, self.low * factor, self.high * factor, unit, self.strict and not unit)

    def __contains__(self, value: Decimal) -> bool:
        return self.low <= abs(value) <= self.high

    def admits(self, figure: Figure) -> bool:
        """Whether a figure in the range has the right unit, and may be rounded."""
        if self.unit and not words(self.unit) & words(f"{figure.measure} {figure.around}"):
            return False
        return not self.strict or figure.how in ("mean", "computed") or abs(Decimal(figure.value)) == self.value


def written(claim: Claim, text: str) -> Iterator[ValueRange]:
    """Yield, for each reading of the digits, the values that round to it. `text` is the claim's sentence."""
    before = text[max(0, claim.start - 30) : claim.start]
    above = _ABOVE.search(before) or re.match(r"\+(?!\s?\W?\d)", text[claim.end :])
    below, roughly = _BELOW.search(before), _ROUGHLY.search(before)
    for value in claim.values:
        step = Decimal(1).scaleb(int(value.as_tuple().exponent))
        if step == 1 and value and (above or below or roughly):  # "about 1,700" is rounded to hundreds
            step = Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))
        near = min(step / 2, max(value / 8, Decimal("0.5"))) if step > 1 else step / 2
        low, high = (value, value + step) if above else (value - step, value) if below else (value - near, value + near)
        loose = above or below or roughly or claim.scale or claim.percent or claim.money
        span = ValueRange(value, max(low, value / 2), high, strict=not loose and step == 1 and value < 100)
        yield span.times(Decimal(10) ** claim.scale)


def converted(claim: Claim, text: str, may_be_scaled: bool) -> Iterator[ValueRange]:
    """Yield the ranges of `written`, and then each as a share, in a table's own scale, or in another unit."""
    spans = list(written(claim, text))
    yield from spans
    unit = words("".join(text[claim.end : claim.end + 20].split()[:1]).lower()) | words("dollars" * claim.money)
    for span in spans:
        if claim.percent:
            yield span.times(Decimal("0.01"))
        if may_be_scaled:  # "$683 million", from a table that is in millions or in thousands
            yield from (span.times(Decimal(10) ** -power) for power in (3, 6, 9) if power <= claim.scale)
        for family in _UNITS:
            for size in (size for name, size in family.items() if words(name) & unit):
                others = ((name, other) for name, other in family.items() if other != size)
                yield from (span.times(Decimal(str(size)) / Decimal(str(other)), name) for name, other in others)
