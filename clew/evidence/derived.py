"""Derived facts: the counts, totals, means and extremes that code computes from any table."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from clew.evidence.columns import SAMPLE, Column, Number
from clew.evidence.figures import Figure, How, Name, name_in, names_in, periods_in
from clew.evidence.numbers import show
from clew.evidence.tables import KEY, Table
from clew.evidence.words import words

_MAX_COLUMNS = 40
_EXTREMES: tuple[How, How] = ("least", "greatest")
_NO_KINDS = frozenset[str]()


@dataclass
class Derived:
    """The derived facts of one or more tables."""

    figures: list[Figure] = field(default_factory=list)
    _lines: dict[tuple[str, int], list[str]] = field(default_factory=dict)

    def lines(self, task: str, most: int) -> list[str]:
        """Return the facts most relevant to a task, as text. They are cached, since each compaction asks again."""
        if (task, most) not in self._lines:
            self._lines[task, most] = [str(figure) for figure in notable(self.figures, task, most)]
        return self._lines[task, most]


def combined(parts: Iterable[Derived]) -> Derived:
    """Join the derived facts of several tables."""
    return Derived([figure for part in parts for figure in part.figures])


def derive(table: Table, known: dict[str, Column] | None = None, bounds: Iterable[Decimal] = ()) -> Derived:
    """Compute a table's count, each numeric column's total, mean and extremes, and counts, totals and means by group.

    Args:
        known: For a table that grows, where to keep its columns, so that the next call reads only the new rows.
        bounds: Numbers of the task. For a column that spans one, the rows on each side of it are counted.
    """
    derived = Derived()
    rows = table.rows
    fields = {key for row in rows[:20] for key in row}
    kinds = frozenset(key for key in fields if any(name_in(key, row.get(key)) for row in rows[:20]))
    noun = table.noun or "items"
    of_passages = any(type(cell) is str and cell.count(" ") > 10 for row in rows[:5] for cell in row.values())

    def add(value: Number, how: How, measure: str, *whose: Name, group: Name | None = None) -> None:
        over = _NO_KINDS if how in _EXTREMES else _kinds_without(kinds, group)
        owners = (*whose, *periods_in([measure]), *table.owners)
        crowd = len(rows) if group or how in _EXTREMES else 0
        place = table.results, table.path
        derived.figures.append(Figure(Decimal(value), how, measure, *place, owners, over, group, crowd, of_passages))

    if table.counted:
        add(len(rows), "count", noun)
    if len(rows) < 2:
        return derived
    columns = _columns(table, {} if known is None else known)
    measures = [column for column in columns if column.is_measure]
    others = [column for column in columns if not column.is_measure]
    for measure in measures:
        add(measure.sum.total, "total", measure.name)
        add(measure.sum.mean, "mean", measure.name)
        for how, extreme in zip(_EXTREMES, measure.extremes, strict=True):
            for row in extreme.rows:
                add(extreme.value, how, measure.name, *sorted(names_in(rows[row]), key=lambda name: name.kind != KEY))
        for bound in bounds:
            for side, count in measure.counts_around(bound).items():
                add(count, "count", f"{noun} with {measure.name} {side} {show(bound)}")
    for column in others:
        if not (groups := column.groups()):
            continue
        add(len(groups), "count", f"distinct {column.name}")
        counts = [column.counts[cell] for cell in groups]
        for group, count in zip(groups.values(), counts, strict=True):
            add(count, "count", noun, group, group=group)
        for measure in measures:
            sums = measure.sums_by(column)
            for cell, group in groups.items():
                if sums[cell].count:
                    add(sums[cell].total, "total", measure.name, group, group=group)
                    add(sums[cell].mean, "mean", measure.name, group, group=group)
    return derived


@functools.lru_cache(maxsize=1024)
def _kinds_without(kinds: frozenset[str], group: Name | None) -> frozenset[str]:
    """Remove a group's own kind from a set. It is cached, since a set takes more memory than the figure that has it."""
    return kinds - {group.kind} if group else kinds


def _columns(table: Table, known: dict[str, Column]) -> list[Column]:
    read = min((len(column.cells) for column in known.values()), default=0)
    for name in list(dict.fromkeys(itertools.chain(known, *table.rows[read:SAMPLE])))[:_MAX_COLUMNS]:
        if name not in known:
            known[name] = Column(name)
        known[name].read_new_rows(table.rows)
    return list(known.values())


def is_relevant(figure: Figure, asked: frozenset[str]) -> bool:
    """Whether a fact is worth showing. For a fact about passages, the task's words (`asked`) must name its field."""
    return not figure.of_passages or bool(words(figure.group.kind if figure.group else figure.measure) & asked)


def notable(figures: list[Figure], task: str, most: int) -> list[Figure]:
    """Select the facts that are likeliest to matter to the task, and keep their order."""
    asked = words(task)
    figures = [figure for figure in figures if not figure.group or is_relevant(figure, asked)]
    if any(figure.how == "total" and words(figure.measure) & asked for figure in figures):  # the task names a column
        figures = [figure for figure in figures if figure.how == "count" or words(figure.measure) & asked]
    priority = [_priority(figure.how, figure.measure, figure.path, figure.group, asked) for figure in figures]
    ranked = sorted(range(len(figures)), key=priority.__getitem__, reverse=True)
    return [figures[index] for index in sorted(ranked[:most]) if priority[index] > -1]


@functools.lru_cache(maxsize=4096)
def _priority(how: How, measure: str, path: str, group: Name | None, asked: frozenset[str]) -> float:
    usual = {"count": 3, "total": 3, "greatest": 2, "mean": 1.5, "least": 1.5}
    grouped = (1.5 if how == "count" else 3) - len(words(" ".join(group)) & asked) if group else 0
    minor = 3 * measure.startswith("distinct ") + 3 * path.count("[")
    return usual.get(how, 0) + 2 * bool(words(measure) & asked) - grouped - minor
