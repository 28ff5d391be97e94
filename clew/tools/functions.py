"""The functions that an expression can call."""

import statistics
from collections import Counter
from collections.abc import Callable
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from clew.evidence.numbers import as_number
from clew.plain import shorten, to_json

Key = str | Callable[[Any], Any] | None


def number(value: Any) -> Decimal:
    """Convert a value to a Decimal. Raise TypeError if it is not a number."""
    found = int(value) if isinstance(value, bool) else as_number(value)
    if found is None:
        sort = "a list" if isinstance(value, list) else shorten(repr(value), 60)
        raise TypeError(f"{sort} is not a number")
    return Decimal(found)


def column(data: Any, name: str) -> Any:
    """Return a field of one record, or that field of every record in a list."""
    records = [row for row in (data if isinstance(data, list) else [data]) if isinstance(row, dict)]
    if data != [] and not any(name in row for row in records):
        fields = shorten(", ".join(records[0]), 150) if records else "none"
        raise ValueError(f"there is no field {name}; the fields are: {fields}")
    return [row.get(name) for row in records] if isinstance(data, list) else data[name]


def _items(given: tuple[Any, ...], key: Key = None) -> tuple[list[Any], Callable[[Any], Any]]:
    """Return the items of f(a, b, c), f(rows), f(rows, "field") or f(rows, key=...), and their key function."""
    if len(given) == 2 and isinstance(given[0], list) and (isinstance(given[1], str) or callable(given[1])):
        key = given[1]
        given = given[:1]
    items = given[0] if len(given) == 1 and isinstance(given[0], list | dict) else given
    rows = list(items.values() if isinstance(items, dict) else items)
    if isinstance(key, str):
        column(rows, key)
        return rows, lambda row: row.get(key) if isinstance(row, dict) else None
    return rows, key or (lambda row: row)


def _numbers(given: tuple[Any, ...]) -> list[Decimal]:
    rows, take = _items(given)
    return [number(value) for value in map(take, rows) if value is not None and value != ""]


def _sorted(*given: Any, key: Key = None, reverse: bool = False) -> list[Any]:
    rows, take = _items(given, key)

    def order(row: Any) -> Any:
        found = as_number(value := take(row))
        return value if found is None else found

    return sorted((row for row in rows if take(row) is not None), key=order, reverse=bool(reverse))


def _mean(*given: Any) -> Decimal:
    numbers = _numbers(given)
    return sum(numbers, Decimal(0)) / len(numbers)


def _days_between(start: Any, end: Any) -> int:
    return (date.fromisoformat(str(end)[:10]) - date.fromisoformat(str(start)[:10])).days


def _values(given: tuple[Any, ...]) -> list[str]:
    rows, take = _items(given)
    return [value if isinstance(value, str) else to_json(value) for value in map(take, rows)]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "count": lambda items: sum(item is not False for item in items) if isinstance(items, list) else len(items),
    "len": len,
    "sum": lambda *given: sum(_numbers(given), Decimal(0)),
    "mean": _mean,
    "median": lambda *given: statistics.median(_numbers(given)),
    "min": lambda *given, key=None: _sorted(*given, key=key)[0],
    "max": lambda *given, key=None: _sorted(*given, key=key, reverse=True)[0],
    "sorted": _sorted,
    "unique": lambda *given: list(dict.fromkeys(_values(given))),
    "count_by": lambda *given: dict(Counter(_values(given)).most_common()),
    "round": lambda value, places=0: number(value).quantize(Decimal(1).scaleb(-int(places)), ROUND_HALF_UP),
    "abs": lambda value: abs(number(value)),
    "sqrt": lambda value: number(value).sqrt(),
    "days_between": _days_between,
}
METHODS: dict[str, Callable[..., Any]] = {
    "get": dict.get,
    "keys": lambda record: list(dict.keys(record)),
    "values": lambda record: list(dict.values(record)),
    "items": lambda record: [list(pair) for pair in dict.items(record)],
    "lower": str.lower,
    "startswith": str.startswith,
    "endswith": str.endswith,
    "split": str.split,
    "splitlines": str.splitlines,
}
