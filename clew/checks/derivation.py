"""Working out a figure whose working the draft does not show.

Enough operands give any number. So a match is judged by its decoys: the share of the neighbouring values, which the
draft did not state, that the same search gives too.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clew.text.numbers import show

_DECOYS = [sign * step for step in (1, 2, 3, 4, 5, 6, 7, 8, 10, 20, 30, 100, 200, 1000) for sign in (1, -1)]


class Term(NamedTuple):
    value: float
    working: str
    parts: frozenset[float]
    """The values that it is made of. None is used twice."""
    results: tuple[str, ...] = ()
    is_assumed: bool = False
    is_count: bool = False
    """It multiplies an amount, and is not added to one."""


def term(value: float, results: tuple[str, ...] = (), is_assumed: bool = False, is_count: bool = False) -> Term:
    return Term(value, show(value), frozenset([value]), results, is_assumed, is_count)


class Operation(NamedTuple):
    form: str
    apply: Callable[[float, float], float]
    solve: Callable[[float, float], float]
    """From the first operand and the result, the second operand."""

    def of(self, a: Term, b: Term) -> Term:
        working = self.form.format(*(f"({each.working})" if " " in each.working else each.working for each in (a, b)))
        results = tuple(dict.fromkeys(a.results + b.results))
        return Term(self.apply(a.value, b.value), working, a.parts | b.parts, results, a.is_assumed or b.is_assumed)


PLUS = Operation("{0} + {1}", lambda a, b: a + b, lambda a, x: x - a)
MINUS = Operation("{0} − {1}", lambda a, b: a - b, lambda a, x: a - x)
FROM = Operation("{1} − {0}", lambda a, b: b - a, lambda a, x: x + a)
TIMES = Operation("{0} × {1}", lambda a, b: a * b, lambda a, x: x / a)
OVER = Operation("{0} / {1}", lambda a, b: a / b, lambda a, x: a / x)
UNDER = Operation("{1} / {0}", lambda a, b: b / a, lambda a, x: x * a)
SHARE = Operation("{0} as a share of {1}", lambda a, b: a / b * 100, lambda a, x: a / x * 100)
RISE = Operation("the rise from {1} to {0}", lambda a, b: (a / b - 1) * 100, lambda a, x: a / (1 + x / 100))
FALL = Operation("the fall from {0} to {1}", lambda a, b: (1 - b / a) * 100, lambda a, x: a * (1 - x / 100))
SUMS, PRODUCTS, SHARES = (PLUS, MINUS, FROM), (TIMES, OVER, UNDER), (SHARE, RISE, FALL)


@dataclass
class Search:
    """Every `left` combined with every `right`, without listing the pairs."""

    left: Sequence[Term]
    right: Sequence[Term]
    operations: Sequence[Operation]
    unit: float = 1.0
    """What one of the figure's units is in those of the terms."""

    def __post_init__(self) -> None:
        self.right = sorted(self.right, key=lambda each: each.value)
        self._values = [each.value for each in self.right]

    @property
    def only_adds(self) -> bool:
        return not {*self.operations} & {*PRODUCTS, *SHARES}

    def find(self, low: float, high: float) -> Term | None:
        low, high = max(low * self.unit, 1e-9) - 1e-10, high * self.unit + 1e-9
        for operation, a in itertools.product(self.operations, self.left):
            least, most = sorted((operation.solve(a.value, low), operation.solve(a.value, high)))
            for index in range(bisect.bisect_left(self._values, least), bisect.bisect_right(self._values, most)):
                if a.parts.isdisjoint((b := self.right[index]).parts):
                    return operation.of(a, b)
        return None


Tiers = Iterable[Sequence[Search]]
ZERO = Term(0.0, "0", frozenset())


def one_of(terms: Sequence[Term]) -> Search:
    return Search([ZERO], terms, [Operation("{1}", lambda _, b: b, lambda _, x: x)])


def pairs(left: Sequence[Term], right: Sequence[Term], operations: Sequence[Operation]) -> list[Term]:
    found = (op.of(a, b) for a, b in itertools.product(left, right) if a.value != b.value for op in operations)
    return list({each.value: each for each in found if each.value > 0}.values())


def runs(terms: Sequence[Term]) -> list[Term]:
    """The sums of neighbours, as under a column."""
    return [total for start in range(len(terms)) for total in [*itertools.accumulate(terms[start:], _added)][1:]]


def _added(a: Term, b: Term) -> Term:
    return PLUS.of(a, b)._replace(working=f"{a.working} + {b.working}")


class Match(NamedTuple):
    term: Term
    tier: int
    chance: float


def derive(low: float, high: float, step: float, tiers: Tiers) -> Match | None:
    """The first tier of searches that reaches a range, with the chance that it or an earlier one would reach any.

    Args:
        step: The distance to the next value that could have been written in the figure's place.
    """
    tried: list[Search] = []
    for number, tier in enumerate(tiers):
        tried += tier
        if found := next(filter(None, (search.find(low, high) for search in tier)), None):
            decoys = [by for shift in _DECOYS if abs(by := shift * step) < low or (abs(shift) < 9 and low + by > 0)]
            hits = sum(any(search.find(low + by, high + by) for search in tried) for by in decoys)
            return Match(found, number, hits / len(decoys))
    return None
