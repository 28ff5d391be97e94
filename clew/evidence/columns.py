"""Running totals of a table's columns. A column reads each row once, so a growing table costs only its new rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from clew.evidence.figures import Name, name_in
from clew.evidence.numbers import as_number
from clew.evidence.tables import Row
from clew.evidence.values import identifies

SAMPLE = 200
"""The number of leading rows that decide which fields a table has, and which of them may hold numbers."""

_MAX_GROUPS = 24
_MAX_TIES = 5

Number = Decimal | int


@dataclass
class Sum:
    """A running total, with the count of the numbers in it."""

    total: Number = 0
    count: int = 0

    def add(self, numbers: list[Number]) -> None:
        """Add numbers to the total."""
        self.total = sum(numbers, self.total)
        self.count += len(numbers)

    @property
    def mean(self) -> Decimal:
        """The mean of the numbers that were added."""
        return Decimal(self.total) / self.count


@dataclass
class Extreme:
    """The least or the greatest value of a column."""

    value: Number
    rows: list[int] = field(default_factory=list)
    """The indexes of the first few rows that have the value."""


class Column:
    """One column of a table, with its running total, its extremes and the count of each value."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cells: list[Any] = []
        self.numbers: list[Number | None] = []
        self.sum = Sum()
        self.extremes: list[Extreme] = []
        """The least and the greatest number, in that order."""
        self.counts: Counter[Any] = Counter()
        """How often each value occurs. Counting stops once there are too many to group by."""
        self._filled = 0
        self._around: dict[Decimal, tuple[int, int, int]] = {}
        """For a bound, the rows that were read, and how many of them lie above and below it."""
        self._sums_by: dict[Column, dict[Any, Sum]] = defaultdict(lambda: defaultdict(Sum))
        self._rows_summed_by: Counter[Column] = Counter()

    def read_new_rows(self, rows: list[Row]) -> None:
        """Read the rows that were appended to the table since the last call."""
        start = len(self.cells)
        new = [row.get(self.name) for row in rows[start:]]
        self.cells += new
        self._filled += len(new) - new.count(None) - new.count("")
        if len(self.counts) <= _MAX_GROUPS + 1:
            self.counts.update(new)
        sampled = self.cells[start:SAMPLE]
        if self.numbers or (not identifies(self.name) and any(as_number(cell) is not None for cell in sampled)):
            self._read_numbers()

    def _read_numbers(self) -> None:
        start = len(self.numbers)
        new = [as_number(cell) for cell in self.cells[start:]]
        self.numbers += new
        if not (present := [number for number in new if number is not None]):
            return
        self.sum.add(present)
        least, greatest = self.extremes or (Extreme(present[0]), Extreme(present[0]))
        self.extremes = [
            least if least.value <= (low := min(present)) else Extreme(low),
            greatest if greatest.value >= (high := max(present)) else Extreme(high),
        ]
        for extreme in self.extremes:
            ties = [row for row, number in enumerate(new, start) if number == extreme.value]
            extreme.rows = (extreme.rows + ties)[:_MAX_TIES]

    @property
    def is_measure(self) -> bool:
        """Whether the column holds numbers, with perhaps a few gaps or remarks."""
        return self.sum.count >= 2 and self.sum.count >= 0.6 * self._filled

    def counts_around(self, bound: Decimal) -> dict[str, int]:
        """Count the numbers above and below a bound, if the bound lies within their range."""
        if not self.extremes[0].value <= bound <= self.extremes[1].value:
            return {}
        read, above, below = self._around.get(bound, (0, 0, 0))
        new = [number for number in self.numbers[read:] if number is not None]
        above, below = above + sum(each > bound for each in new), below + sum(each < bound for each in new)
        self._around[bound] = len(self.numbers), above, below
        inclusive = {"at least": self.sum.count - below, "at most": self.sum.count - above}
        return {"above": above, "below": below} | (inclusive if above + below < self.sum.count else {})

    def groups(self) -> dict[Any, Name]:
        """Map each of the column's values to its name, if it has few enough values to group rows by."""
        distinct = len(self.counts) - (None in self.counts)
        if not 1 < distinct <= _MAX_GROUPS or (distinct == len(self.cells) and type(self.cells[0]) is not bool):
            return {}
        kind, flag = self.name, self.name.removeprefix("is_")
        named = {
            v: Name(kind, flag if v else f"not {flag}") if type(v) is bool else name_in(kind, v) for v in self.counts
        }
        return {value: name for value, name in named.items() if name}

    def sums_by(self, other: "Column") -> dict[Any, Sum]:
        """Return the sum of this column's numbers for each value of another column."""
        sums, start, parts = self._sums_by[other], self._rows_summed_by[other], defaultdict(list)
        for cell, number in zip(other.cells[start:], self.numbers[start:], strict=True):
            if number is not None:
                parts[cell].append(number)
        for cell, numbers in parts.items():
            sums[cell].add(numbers)
        self._rows_summed_by[other] = len(self.numbers)
        return sums
