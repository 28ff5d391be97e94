"""Arithmetic that a draft shows, or puts in words, recomputed."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from clew.checks.attribution import Attribution
from clew.checks.claims import BLANK, Claim, Statement
from clew.checks.rounding import written
from clew.errors import ToolError
from clew.evidence.figures import Figure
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
_DIFFERENCE = re.compile(
    r"\b(?:more|fewer|less|differ\w*|gap|margin|over|under|above|below|ahead|behind|(?:high|low|larg|small|long|short|old|new|bigg|great|cheap|fast|slow|earli|lat)er"
    r"|extra|by|increas\w*|decreas\w*|change\w*|rose|fell|grew"
    r"|drop\w*|up|down|remain\w*|other|rest|left|short|percentage points?|pp|not)\b|n['’]t"
    r"|\wer than",
    re.I,
)
THE_REST = re.compile(r"\b(?:others?|rest|remain\w+)\b", re.I)
_RATIO = re.compile(r"^\s?(?:(?:times|x|-?fold)\b|×)|\b(?:ratio|factor|per|each|average|mean)\b", re.I)
_SUM = re.compile(r"\b(?:total\w*|together|combined|both|sum|altogether|in all|add\w* up|between them)\b", re.I)
_MAX_POOL = 24


@dataclass
class Side:
    """One side of an equation."""

    claims: list[Claim]
    signs: list[str]
    """What stands before each number, and after the last."""

    def values(self, scaled: bool, shares: bool) -> Decimal | None:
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
        """Its value, with scale words and percent signs taken each way."""
        plain = not any(claim.scale or claim.percent for claim in self.claims)
        ways = [(True, True)] if plain else itertools.product((True, False), repeat=2)
        return [value for way in ways if (value := self.values(*way)) is not None]

    def is_constant(self, claim: Claim) -> bool:
        """Whether a number only scales: a halving, a percentage, the number of terms in a mean."""
        index, value = self.claims.index(claim), claim.values[0]
        scales = any(sign in self.signs[index] + self.signs[index + 1] for sign in "*/")
        is_rate = value == 1 and any(sign in "".join(self.signs) for sign in "*/")
        terms = "".join(self.signs[: index + 1]).count("+") + 1
        return is_rate or (
            scales and (float(value) in PLAIN_CONSTANTS or ("/" in self.signs[index] and value == terms))
        )


@dataclass
class Equation:
    sides: list[Side] = field(default_factory=list)
    certain: bool = True
    """It has an equals sign. "2 + 3 is 6" may also be two statements."""

    @property
    def working(self) -> Side:
        return next(side for side in self.sides if len(side.claims) > 1)

    def wrong_side(self, text: str) -> Side | None:
        """The first side that does not follow from the working."""
        expected = self.working.results()
        for side in self.sides:
            if side is not self.working and not _agrees(side, expected, text):
                return side
            if side is not self.working and len(side.claims) > 1:  # later steps may go on from rounded figures
                expected = expected + side.results()
        return None


def _agrees(side: Side, expected: list[Decimal], text: str) -> bool:
    if len(side.claims) > 1:
        return any(
            abs(a * k - b) <= abs(b) / 200 for a in side.results() for b in expected for k in (1, 100, Decimal("0.01"))
        )
    claim, negative = side.claims[0], "-" in side.signs[0]
    bracketed = "(" in side.signs[0]  # an accountant's minus
    values = [v for v in expected if (v < 0) == negative or not v or (v < 0 and (bracketed or DECREASE.search(text)))]
    factors = {Decimal(1), Decimal(10) ** claim.scale, Decimal(100 if claim.percent else 1)}
    return any(value * factor in span for span in written(claim, text) for value in values for factor in factors)


def equations(statement: Statement) -> Iterator[Equation]:
    text = statement.masked
    numbers = [claim for claim in statement.of_kind("number") if not claim.spelled]
    equation = Equation()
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
            yield from _whole(equation)
            lead = re.search(r"[-−(\[ $]*$", text[max(0, claim.start - 12) : claim.start])
            opening = _signs(lead[0] if lead else "")
            equation = Equation([Side([claim], [opening if claim.negative or "(" in opening else "", ""])])
    yield from _whole(equation)


def _signs(text: str) -> str:
    return text.translate(str.maketrans("[]−–", "()--", " $"))


def _whole(equation: Equation) -> list[Equation]:
    is_one = len(equation.sides) > 1 and any(len(side.claims) > 1 for side in equation.sides)
    return [equation] if is_one else []


def worded(claim: Claim, attribution: Attribution, text: str, pool: list[Figure]) -> Figure | None:
    """The difference, ratio, share or sum of other figures that a claim is worded as, if it recomputes."""
    pool = list({(figure.value, figure.owners[:1], figure.measure): figure for figure in pool}.values())[:_MAX_POOL]
    words = f"{attribution.before} … {attribution.after}{text[claim.end + len(attribution.after) :][:4]}"
    words += " rest" if THE_REST.search(attribution.clause) else ""
    spans = list(written(claim, text))
    for name, value, parts in _combinations(claim, words, attribution.after, pool):
        if any(value in span for span in spans):
            measure = f"{name} of {' and '.join(part.shown for part in parts[:4])}"
            return Figure(
                abs(value), "computed", measure, tuple(dict.fromkeys(r for part in parts for r in part.results))
            )
    return None


def _combinations(
    claim: Claim, words: str, after: str, pool: list[Figure]
) -> Iterator[tuple[str, Decimal, list[Figure]]]:
    differs, divides = _DIFFERENCE.search(words), _RATIO.search(after) or _RATIO.search(words)
    for x, y in itertools.permutations(pool, 2):
        a, b = Decimal(x.value), Decimal(y.value)
        alike = x.series == y.series or bool({x.how, y.how} & {"text", "computed", "given"})
        alike = alike or len(pool) == 2 or (x.owners[:1] == y.owners[:1] and x.how == y.how == "value")
        if differs and alike:
            yield "difference", a - b, [x, y]
            if max(abs(a), abs(b)) <= 1:  # rates, which the draft gives in percent
                yield "difference", (a - b) * 100, [x, y]
        if b and claim.percent:
            yield "share", a / b * 100, [x, y]
            if differs and alike:
                yield "change", (a - b) / b * 100, [x, y]
        elif b and divides:
            yield "ratio", a / b, [x, y]
    averages = re.search(r"\b(?:average|mean)\b", words, re.I)
    if _SUM.search(words) or averages:
        for series in dict.fromkeys(figure.series for figure in pool):
            parts = [f for f in pool if f.series == series and not (f.over and f.how != "count" and not f.group)]
            if len(parts) > 1:
                total = sum((Decimal(part.value) for part in parts), Decimal(0))
                yield ("mean", total / len(parts), parts) if averages else ("sum", total, parts)
