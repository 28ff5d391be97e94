"""Finding the tables in a result: lists, maps and grids."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clew.evidence.figures import Name, names_in
from clew.evidence.numbers import as_number

KEY = "key"
"""The kind of the names that are a map's keys, or a grid's row labels."""

_MAX_DEPTH = 6
_MAX_NESTED = 200  # the lists inside each row are tables of their own only up to this many rows

Row = dict[str, Any]


@dataclass(eq=False)
class Source:
    """One result, with the call that brought it."""

    id: str
    tool: str
    arguments: dict[str, Any]
    data: Any

    @functools.cached_property
    def tables(self) -> list["Table"]:
        """The tables in the result, at every depth."""
        return list(_tables_in(self.id, self.data, "", "", names_in(self.arguments), 0))


@dataclass(eq=False)
class Table:
    """A list, a map or a grid of a result, or the results of sibling calls, as rows."""

    results: tuple[str, ...]
    path: str
    noun: str
    """What its rows are, as far as the data says."""
    owners: tuple[Name, ...]
    rows: list[Row]
    counted: bool = True
    """False where another table already gives the number of its rows."""


def _tables_in(id: str, data: Any, path: str, noun: str, owners: tuple[Name, ...], depth: int) -> Iterator[Table]:
    if depth > _MAX_DEPTH or not isinstance(data, list | dict):
        return
    if isinstance(data, list):
        yield Table((id,), path, noun, owners, _rows(data, noun))
        if len(data) <= _MAX_NESTED:
            records = {index: item for index, item in enumerate(data) if isinstance(item, dict)}
            for index, item in records.items():
                yield from _tables_in(id, item, f"{path}[{index}]", noun, owners, depth + 1)
            parents = [(item, _labels(item)) for item in records.values() if not _is_flat(item)]
            for key, rows in joined_lists(parents).items() if len(records) > 1 else ():
                yield Table((id,), f"{path}.{key}".lstrip("."), key, owners, rows, counted=False)
        return
    keyed = is_map(data)
    if keyed:
        rows = [as_row(value, noun or "value") | {KEY: key} for key, value in data.items()]
        yield Table((id,), path, noun, owners, rows)
    if len(data) <= _MAX_NESTED and not _is_flat(data):
        own = () if keyed else names_in(data)
        for key, value in data.items():
            whose = (*owners, Name(KEY, key)) if keyed else (*owners, *own)
            yield from _tables_in(id, value, f"{path}.{key}".lstrip("."), key, whose, depth + 1)


def _is_flat(record: dict[str, Any]) -> bool:
    return {dict, list}.isdisjoint(map(type, record.values()))


def _labels(record: dict[str, Any]) -> Row:
    return {name.kind: name.text for name in names_in(record)[:1]}


def joined_lists(parents: list[tuple[Any, Row]]) -> dict[str, list[Row]]:
    """Join the lists that several records have under the same key. Each row gains the labels of its record."""
    lists: dict[str, list[Row]] = defaultdict(list)
    for data, labels in parents:
        for key, items in data.items() if isinstance(data, dict) else [("", data)]:
            if isinstance(items, list) and items and not isinstance(items[0], str):
                lists[key] += (
                    row | {k if k not in row else f"of {k}": v for k, v in labels.items()} for row in _rows(items, key)
                )
    return lists


def is_map(data: dict[str, Any]) -> bool:
    """Whether a dict's keys may name things, as in {"north": 3, "south": 5}, because its values are all of one type."""
    if len(data) < 2 or type(next(iter(data.values()))) not in (int, float, dict, list):
        return False
    sorts = {_sort_of(value) for value in itertools.islice(data.values(), 50)} - {"empty"}
    return len(sorts) == 1


def _sort_of(value: Any) -> object:
    if isinstance(value, list):
        return ("list", _sort_of(value[0])) if value else "empty"
    if isinstance(value, dict):
        return ("record", next(iter(value))) if value else "empty"
    return float if type(value) is int else type(value)


def grid_header(rows: list[Any]) -> tuple[list[str], int]:
    """Return the column names of a list of lists, and the number of its header rows."""

    def is_heading(cell: Any) -> bool:
        return isinstance(cell, str) and (as_number(cell) is None or (cell[:2] in ("19", "20") and cell[:4].isdigit()))

    width = max(map(len, rows[:50]))
    height = next((i for i, row in enumerate(rows[:4]) if not all(map(is_heading, row))), 1)
    height = height if rows[0] and all(map(is_heading, rows[0])) else 0
    names = [" ".join(row[i] for row in rows[:height] if i < len(row) and row[i]) for i in range(width)]
    header = [name if name and names.count(name) == 1 else f"{name} column {i}".strip() for i, name in enumerate(names)]
    return header, height


def is_grid(data: list[Any]) -> bool:
    """Whether a list is a grid, which is a list of lists."""
    return bool(data) and all(type(row) is list for row in data)


def _rows(items: list[Any], noun: str) -> list[Row]:
    if is_grid(items):
        header, height = grid_header(items)
        return [as_row(dict(zip(header, row, strict=False)), noun) for row in items[height:]]
    return [as_row(item, noun or "value") for item in items]


def as_row(item: Any, noun: str) -> Row:
    """Flatten an item into a row: a nested record becomes dotted fields, and a nested list its length."""
    if type(item) is not dict:
        return {noun: len(item) if type(item) is list else item}
    if _is_flat(item):
        return item
    row: Row = {}
    for key, value in item.items():
        if type(value) is dict:
            row |= {f"{key}.{inner}": part for inner, part in as_row(value, key).items()}
        else:
            row[key] = len(value) if type(value) is list else value
    return row
