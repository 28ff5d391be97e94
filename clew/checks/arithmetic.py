"""This module finds and recomputes the arithmetic that a draft shows, in signs or in words."""

import itertools
import re
from dataclasses import dataclass
from decimal import Decimal

from clew.checks.claims import BLANK, Claim, Statement
from clew.checks.rounding import written
from clew.errors import ToolError
from clew.evidence.values import PLAIN_CONSTANTS
from clew.tools.expression import evaluate

_SIGNS = {
    "+": r"\+|\bplus\b",
    "-": r"[-−–]|\bminus\b",
    "*": r"[*×·]|\bx\b|\btimes\b|\bmultiplied by\b",
    "/": r"[/÷]|\bdivided by\b",
    "**": r"\^",
    "=": r"=|≈|→|\b(?:equals|is|gives|makes|comes to)\b",
}
_LABEL = rf"\([^\d()=+]{{1,40}}\)|\({BLANK}+\)"
_WORDS = rf"(?:[ '’]*(?:[^\W\d]|{BLANK})+){{0,3}}?"
_GAP = re.compile(
    rf"{_WORDS}[ $€£]*(?:{_LABEL})?(?P<close>[ )\]]*)"
    rf"(?:{'|'.join(f'(?P<s{i}>{sign})' for i, sign in enumerate(_SIGNS.values()))})"
    r" ?(?:about|approximately|roughly|~)?(?P<open>[ (\[$]*[-−–]?[ (\[$]*)"
)
DECREASE = re.compile(
    r"decreas|declin|drop|fell|fall|down|lower|less|fewer|los[st]|reduc|below|minus|negative|deficit|refund|ow(?:es|ed|ing)",
    re.I,
)


@dataclass
class Side:
    """One side of an equation."""

    claims: list[Claim]
    signs: list[str]
    """The operators and brackets before each number, and after the last."""

    def values(self, scaled: bool, shares: bool) -> Decimal | None:
        """Evaluate the side, or return None. `scaled` applies words like "million", and `shares` reads 5% as 0.05."""

        def operand(claim: Claim) -> str:
            power = (claim.scale if scaled else 0) - (2 if claim.percent and shares else 0)
            return f"{claim.values[0].scaleb(power):f}"

        source = "".join(sign + operand(claim) for sign, claim in zip(self.signs, self.claims, strict=False))
        source += self.signs[-1]
        source = "(" * (source.count(")") - source.count("(")) + source + ")" * (source.count("(") - source.count(")"))
        try:
            return Decimal(evaluate(source, lambda _: None).value)
        except ToolError:
            return None

    def results(self) -> list[Decimal]:
        """List the side's possible values, with scale words and percent signs both applied and ignored."""
        plain = not any(claim.scale or claim.percent for claim in self.claims)
        scaled = (True,) if len({claim.scale for claim in self.claims} - {0}) > 1 else (True, False)
        ways = [(True, True)] if plain else itertools.product(scaled, (True, False))
        return [value for way in ways if (value := self.values(*way)) is not None]

    def is_constant(self, claim: Claim) -> bool:
        """Whether a number is only a constant, such as the 2 of a half, the 100 of a percentage or a mean's count."""
        index, value = self.claims.index(claim), claim.values[0]
        scales = any(sign in self.signs[index] + self.signs[index + 1] for sign in "*/")
        is_rate = value == 1 and any(sign in "".join(self.signs) for sign in "*/")
        terms = "".join(self.signs[: index + 1]).count("+") + 1
        is_count = "/" in self.signs[index] and value == terms
        return is_rate or (scales and (float(value) in PLAIN_CONSTANTS or is_count))


@dataclass
class Equation:
    """An equation is a calculation that a draft shows, with its stated result."""

    sides: list[Side]
    certain: bool = True
    """The equation has an equals sign. "2 + 3 is 6" may also be two statements."""

    @property
    def working(self) -> Side:
        """The first side that has more than one number."""
        return next(side for side in self.sides if len(side.claims) > 1)

    def wrong_side(self, text: str) -> Side | None:
        """Return the first side that does not follow from the working, if any."""
        expected = self.working.results()
        for side in self.sides:
            if side is not self.working and not _agrees(side, expected, text):
                return side
            if side is not self.working and len(side.claims) > 1:  # later steps may go on from rounded figures
                expected = expected + side.results()
        return None


def _agrees(side: Side, expected: list[Decimal], text: str) -> bool:
    if len(side.claims) > 1:
        results = (value * factor for value in side.results() for factor in (1, 100, Decimal("0.01")))
        return any(abs(a - b) <= abs(b) / 200 for a in results for b in expected)
    claim, negative = side.claims[0], "-" in side.signs[0]
    bracketed = "(" in side.signs[0]  # an accountant's minus
    values = [v for v in expected if (v < 0) == negative or not v or (v < 0 and (bracketed or DECREASE.search(text)))]
    factors = {Decimal(1), Decimal(10) ** claim.scale, Decimal(100 if claim.percent else 1)}
    return any(value * factor in span for span in written(claim, text) for value in values for factor in factors)


def equations(statement: Statement) -> list[Equation]:
    """List the equations that a statement shows."""
    text = statement.masked
    numbers = [claim for claim in statement.of_kind("number") if not claim.spelled]
    equation, found = Equation([]), []
    for previous, claim in zip([None, *numbers], numbers, strict=False):
        between = text[previous.end : claim.start] if previous else ""
        gap = _GAP.fullmatch(between) if previous and len(between) < 100 else None
        sign = next((sign for index, sign in enumerate(_SIGNS) if gap and gap[f"s{index}"]), "")
        if previous and not gap and len(equation.sides[-1].claims) == 1 and re.fullmatch(r"[ a-z]{0,30}\(+", between):
            # The result comes first, as in "98 (13 + 85)".
            equation.sides.append(Side([claim], [_signs(between)[1:], ""]))
            equation.certain = False
        elif gap and sign == "=":
            equation.sides[-1].signs[-1] = _signs(gap["close"])
            equation.sides.append(Side([claim], [_signs(gap["open"]), ""]))
            equation.certain &= "=" in between or "≈" in between
        elif gap:
            side = equation.sides[-1]
            side.claims.append(claim)
            side.signs[-1:] = [_signs(gap["close"]) + sign + _signs(gap["open"]), ""]
        else:
            lead = re.search(r"[-−(\[ $]*$", text[max(0, claim.start - 12) : claim.start])
            opening = _signs(lead[0] if lead else "")
            equation = Equation([Side([claim], [opening if claim.negative or "(" in opening else "", ""])])
            found.append(equation)
    return [each for each in found if len(each.sides) > 1 and any(len(side.claims) > 1 for side in each.sides)]


def _signs(text: str) -> str:
    return text.translate(str.maketrans("[]−–", "()--", " $"))
