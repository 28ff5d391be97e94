"""Derived facts: what code can count, sum and rank in any table."""

import functools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from clew.evidence.figures import Figure, How, Name, name_in, names_in, periods_in
from clew.evidence.tables import KEY, Table
from clew.evidence.values import as_number, identifies, words

_MAX_GROUPS = 24
_MAX_COLUMNS = 40
_MAX_TIES = 5
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

Number = Decimal | int


@dataclass(eq=False)
class Ranking:
    """The values of one measure, by whose they are."""

    measure: str
    rows: list[dict[str, Any]]
    values: list[Any]
    """Numbers, or ISO dates; None for a row that has none."""
    owners: tuple[Name, ...]
    is_time: bool = False

    @functools.cached_property
    def rows_by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = defaultdict(list)
        for index, row in enumerate(self.rows):
            if self.values[index] is not None:
                for key in {name.key for name in names_in(row)}:
                    found[key].append(index)
        return found


@dataclass
class Derived:
    figures: list[Figure] = field(default_factory=list)
    rankings: list[Ranking] = field(default_factory=list)


def derive(table: Table) -> Derived:
    """For the table, its count; for a numeric column, total, mean and extremes; for a column of few values, groups."""
    derived = Derived()
    rows = table.rows
    fields = list(dict.fromkeys(key for row in rows[:200] for key in row))[:_MAX_COLUMNS]
    kinds = frozenset(name.kind for row in rows[:20] for name in names_in(row))
    noun = table.noun or "items"
    of_passages = any(type(cell) is str and cell.count(" ") > 10 for row in rows[:5] for cell in row.values())

    def add(value: Number, how: How, measure: str, *whose: Name, group: Name | None = None) -> None:
        over = frozenset() if how in ("least", "greatest") else kinds - {name.kind for name in whose}
        owners = (*whose, *periods_in([measure]), *table.owners)
        crowd = len(rows) if group or how in ("least", "greatest") else 0
        derived.figures.append(
            Figure(Decimal(value), how, measure, table.results, table.path, owners, over, group, crowd, of_passages)
        )

    if table.counted:
        add(len(rows), "count", noun)
    if len(rows) < 2:
        return derived
    cells = {name: [row.get(name) for row in rows] for name in fields}
    columns = {name: numbers for name in fields if not identifies(name) and (numbers := _numbers(cells[name]))}
    for measure, numbers in columns.items():
        present = [number for number in numbers if number is not None]
        add(total := sum(present), "total", measure)
        add(Decimal(total) / len(present), "mean", measure)
        extremes: tuple[tuple[How, Number], ...] = (("least", min(present)), ("greatest", max(present)))
        for how, extreme in extremes:
            for row in [row for row, number in zip(rows, numbers, strict=True) if number == extreme][:_MAX_TIES]:
                add(extreme, how, measure, *sorted(names_in(row), key=lambda name: name.kind != KEY))
        derived.rankings.append(Ranking(measure, rows, numbers, table.owners))
    for name in cells.keys() - columns.keys():
        if all(cell is None or (type(cell) is str and _ISO_DATE.match(cell)) for cell in cells[name]):
            derived.rankings.append(Ranking(name, rows, cells[name], table.owners, is_time=True))
    for kind in (name for name in fields if name not in columns):
        if not (groups := _groups(kind, cells[kind])):
            continue
        add(len(groups), "count", f"distinct {kind}")
        counts = Counter(cells[kind])
        named = [{kind: group.text} for group in groups.values()]
        derived.rankings.append(
            Ranking(table.noun or fields[0], named, [counts[cell] for cell in groups], table.owners)
        )
        for cell, group in groups.items():
            add(counts[cell], "count", noun, group, group=group)
        for measure, numbers in columns.items():
            members: dict[Any, list[Number]] = {cell: [] for cell in groups}
            for cell, number in zip(cells[kind], numbers, strict=True):
                if number is not None and cell in members:
                    members[cell].append(number)
            totals = [sum(part) for part in members.values()]
            derived.rankings.append(Ranking(measure, named, totals, table.owners))
            for group, part, total in zip(groups.values(), members.values(), totals, strict=True):
                if part:
                    add(total, "total", measure, group, group=group)
                    add(Decimal(total) / len(part), "mean", measure, group, group=group)
    return derived


def _numbers(cells: list[Any]) -> list[Number | None] | None:
    """A column's numbers, if it is a column of numbers with perhaps a few gaps or remarks."""
    if not any(as_number(cell) is not None for cell in cells[:200]):
        return None
    numbers = [as_number(cell) for cell in cells]
    present = len(numbers) - numbers.count(None)
    filled = len(cells) - cells.count(None) - cells.count("")
    return numbers if present >= 2 and present >= 0.6 * filled else None


def _groups(kind: str, cells: list[Any]) -> dict[Any, Name]:
    """The values of a column that has few, each as a name."""
    if len(set(cells[:1000])) > _MAX_GROUPS + 1:
        return {}
    values = dict.fromkeys(cell for cell in cells if cell is not None)
    if not 1 < len(values) <= _MAX_GROUPS or (len(values) == len(cells) and type(cells[0]) is not bool):
        return {}
    flag = kind.removeprefix("is_")
    named = {v: Name(kind, flag if v else f"not {flag}") if type(v) is bool else name_in(kind, v) for v in values}
    return {value: name for value, name in named.items() if name}


def bears_on(figure: Figure, asked: frozenset[str]) -> bool:
    """Passages are seldom wanted counted or grouped, unless the task names the field."""
    return not figure.of_passages or bool(words(figure.group.kind if figure.group else figure.measure) & asked)


def notable(figures: list[Figure], task: str, most: int) -> list[Figure]:
    """The few facts that are likeliest to matter to the task, in their own order."""
    asked = words(task)
    figures = [figure for figure in figures if not figure.group or bears_on(figure, asked)]
    usual = {"count": 3, "total": 3, "greatest": 2, "mean": 1.5, "least": 1.5}

    def interest(figure: Figure) -> float:
        grouped = (
            (1.5 if figure.how == "count" else 3) - len(words(" ".join(figure.group)) & asked) if figure.group else 0
        )
        minor = 3 * figure.measure.startswith("distinct ") + 3 * figure.path.count("[")
        return usual.get(figure.how, 0) + 2 * bool(words(figure.measure) & asked) - grouped - minor

    ranked = sorted(range(len(figures)), key=lambda index: -interest(figures[index]))
    return [figures[index] for index in sorted(ranked[:most]) if interest(figures[index]) > -1]
