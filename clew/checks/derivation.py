"""This module searches for the calculation behind a figure that a short answer gives without its working.

Enough operands give any number. So a match counts only if the same operands seldom give the neighbouring values too.
"""

import bisect
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from clew.checks.check import Draft
from clew.checks.claims import Claim
from clew.checks.rounding import ValueRange
from clew.evidence.cells import Cells
from clew.evidence.dates import moments_in
from clew.evidence.figures import Figure
from clew.evidence.numbers import as_number, show
from clew.evidence.values import identifies

_NEIGHBOURS = [sign * step for step in (1, 2, 3, 4, 5, 6, 7, 8, 10, 20, 30, 100, 200, 1000) for sign in (1, -1)]
_MOST_CHANCE = (0.35, 0.15, 0.08, 0)
"""For each tier, the share of neighbouring values that may be reached too. Far operands must fit more tightly."""
_FOR_TWO_STEPS, _MOST_OPERANDS = 6, 30
_AMOUNTS = {
    "{} + {}": operator.add,
    "{} − {}": operator.sub,
    "{} × {}": operator.mul,
    "{} / {}": operator.truediv,
    "the mean of {} and {}": lambda a, b: (a + b) / 2,
}
_SHARES = {
    "{} as a share of {}": lambda a, b: 100 * a / b,
    "the change to {} from {}": lambda a, b: abs(100 * a / b - 100),
    "{} − {}": operator.sub,
}
_YEARS = range(1900, 2100)
_UNITS_IN_A_DAY = (1, 24, 24 * 60)


class Term(NamedTuple):
    """A value, with the working that gives it."""

    value: float
    working: str
    parts: frozenset[float]
    """The values that it is made of. None is used twice."""
    results: tuple[str, ...] = ()
    column: str = ""
    """The column that it comes from, if the draft neither states nor names it, and that has a total of its own."""
    is_total: bool = False


def term(value: float, results: tuple[str, ...] = ()) -> Term:
    """Return a plain value as a term."""
    return Term(value, show(value), frozenset([value]), results)


def derive(span: ValueRange, tiers: Iterable[list[Term]]) -> Term | None:
    """Find a term in the range, trying the tiers in order. Return None if the match could well be chance."""
    low, high = float(span.low) - 1e-9, float(span.high) + 1e-9
    step = max(high - low, 10.0 ** (span.value.adjusted() - max(len(span.value.normalize().as_tuple().digits), 2) + 1))
    reached: list[float] = []
    for tier, most_chance in zip(tiers, _MOST_CHANCE, strict=False):
        reached = sorted((*reached, *(each.value for each in tier)))
        if found := next((each for each in tier if low <= each.value <= high), None):
            offsets = (n for n in _NEIGHBOURS if abs(n * step) < low or (abs(n) < 9 and low + n * step > 0))
            shifts = [offset * step for offset in offsets]
            hits = sum(bisect.bisect_left(reached, low + by) < bisect.bisect_right(reached, high + by) for by in shifts)
            return found if hits <= most_chance * len(shifts) else None
    return None


def tiers_for(claim: Claim, beside: list[Term], stated: list[Term], draft: Draft) -> Iterator[list[Term]]:
    """Yield the values that can be calculated, in tiers whose operands are less and less related to the claim.

    They are the figures of the claim's sentence, then those that the draft states or names, then any, and last a few
    in two steps.
    """
    evidence = draft.evidence
    # A figure that was worked out from the claim cannot be used to derive it.
    beside, stated = ([each for each in terms if claim.size not in each.parts] for terms in (beside, stated))
    yield [*_combined(claim, beside, beside), *_running_sums(beside), *_spans(draft.text)]
    own_names = {name.key for each in draft.statements for name in each.mentions}
    names = own_names or evidence.names_given()
    named = [figure for name in sorted(names) for figure in evidence.figures_of(name) if figure.how != "mean"]
    asked = (term(number) for number in evidence.task_numbers if number not in _YEARS)
    picked = (each._replace(column="") if own_names else each for each in _terms(named, draft))
    near = _distinct([*stated, *asked, *picked])[:_MOST_OPERANDS]
    yield [*_combined(claim, near, near + _factors(draft)), *_running_sums(stated), *_sums_of(named)]
    latest = (figure for cells in reversed(evidence.cells) for figure in _quantities(cells))
    wholes = [figure for figure in evidence.derived.figures if figure.how in ("count", "total")]
    known = _distinct([*near, *_terms(itertools.chain(latest, wholes), draft)])[:_MOST_OPERANDS]
    yield [*_combined(claim, known, known + _factors(draft)), *_spans(" ".join(evidence.latest_texts()))]
    counts = {float(each.value) for each in wholes if each.how == "count"}
    few = [each for each in known if each.value not in counts][:_FOR_TWO_STEPS]
    halfway = [each for each in _combined(None, few, few) if each.value > 1]
    yield _combined(claim, halfway, few) + _combined(claim, few, halfway)


def _running_sums(terms: list[Term]) -> list[Term]:
    return list(itertools.accumulate(terms, lambda a, b: _joined("{} + {}", a.value + b.value, a, b)))[1:]


def _quantities(cells: Cells) -> Iterator[Figure]:
    """Yield a result's numbers. A cell such as "1,762" has only its English reading here."""
    for figure in cells.figures():
        if (number := as_number(figure.value)) is not None:
            yield replace(figure, value=Decimal(number))
    yield from (figure for figure in cells.between(1e-6, 1e15) if figure.how == "text")


def _terms(figures: Iterable[Figure], draft: Draft) -> Iterator[Term]:
    totals = {each.measure for each in draft.evidence.derived.figures if each.how == "total"}
    counted = itertools.islice((each for each in figures if not identifies(each.measure)), 4 * _MOST_OPERANDS)
    for figure in counted:
        column = figure.measure if figure.measure in totals else ""
        yield term(abs(float(figure.value)), figure.results)._replace(column=column, is_total=figure.how == "total")


def _combined(claim: Claim | None, left: list[Term], right: list[Term]) -> list[Term]:
    """Combine each two terms in each way that can give the claim."""
    operations = _SHARES if claim and claim.percent else _AMOUNTS
    return [
        _joined(form, value, a, b)
        for a, b in itertools.product(left, right)
        if a.value and b.value and a.parts.isdisjoint(b.parts)
        for form, apply in operations.items()
        if (value := apply(a.value, b.value)) > 0 and not _drops_a_row(apply, a, b)
    ]


def _drops_a_row(operation: object, a: Term, b: Term) -> bool:
    """Whether it gives a part of a column's total, which is how a small model gets that total wrong."""
    return a.column == b.column != "" and (operation is operator.add or (operation is operator.sub and a.is_total))


def _joined(form: str, value: float, a: Term, b: Term) -> Term:
    working = form.format(*(f"({each.working})" if len(each.parts) > 1 else each.working for each in (a, b)))
    return Term(value, working, a.parts | b.parts, tuple(dict.fromkeys(a.results + b.results)))


def _sums_of(named: list[Figure]) -> Iterator[Term]:
    """Yield, for each measure, its sum over all that is named."""
    columns: dict[tuple[str, str], list[Figure]] = defaultdict(list)
    for figure in named:
        columns[figure.how, figure.series].append(figure)
    for figures in (each for each in columns.values() if len(each) > 1):
        results = tuple(dict.fromkeys(id for each in figures for id in each.results))
        total = term(sum(abs(float(each.value)) for each in figures), results)
        yield total._replace(working=" + ".join(each.shown for each in figures))


def _factors(draft: Draft) -> list[Term]:
    """List what each percentage of the draft multiplies by: to take that share, to add it, and to take it off."""
    rates = (claim.size for each in draft.statements for claim in each.of_kind("number") if claim.percent)
    return [term(percent / 100) for rate in rates for percent in (rate, 100 + rate, 100 - rate)]


def _spans(text: str) -> list[Term]:
    """List the time between each two dates or times of a text, in days, or within a day in hours and minutes."""
    pairs = itertools.combinations(sorted(set(moments_in(text)))[:_MOST_OPERANDS], 2)
    lengths = [(b - a) * unit for a, b in pairs for unit in _UNITS_IN_A_DAY[: 1 if b - a >= 1 else None]]
    return [Term(length, "the time between two dates or times", frozenset()) for length in lengths]


def _distinct(terms: list[Term]) -> list[Term]:
    first: dict[float, Term] = {}
    return [each for each in terms if first.setdefault(each.value, each) is each]
