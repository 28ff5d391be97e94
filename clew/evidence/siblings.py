"""Sibling calls: one tool called with several arguments, and what their results come to together."""

import json
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from clew.evidence.columns import Column
from clew.evidence.derived import Derived, combined, derive
from clew.evidence.figures import name_in, names_in
from clew.evidence.numbers import DIGITS, as_number
from clew.evidence.tables import Row, Source, Table, as_row, pooled


class Siblings:
    """The latest result for each of a tool's arguments. A further call costs only its own rows."""

    def __init__(self, tool: str, bounds: Sequence[Decimal] = ()) -> None:
        self._bounds = bounds
        self._noun = tool.partition("_")[2] or tool
        self.calls: dict[str, Source] = {}
        self._same: dict[str, Any] = {}
        """The arguments that all the calls share."""
        self._derived: Derived | None = None
        self._start_over()

    def _start_over(self) -> None:
        self._unread = list(self.calls.values())
        self._ids: tuple[str, ...] = ()
        self._rows: list[Row] = []
        """One for each call that has been read."""
        self._pools: dict[str, list[Row]] = defaultdict(list)
        """Their lists of records, joined by path."""
        self._columns: dict[str | None, dict[str, Column]] = defaultdict(dict)

    def add(self, source: Source) -> None:
        arguments = source.arguments
        key = json.dumps(arguments, sort_keys=True)
        same = {k: v for k, v in self._same.items() if arguments.get(k) == v} if self.calls else arguments
        is_outdated = key in self.calls or same != self._same  # a row is replaced, or each gains a label
        self.calls[key], self._same, self._derived = source, same, None
        if is_outdated:
            self._start_over()
        else:
            self._unread.append(source)

    def derived(self) -> Derived:
        """Return what the results so far come to together."""
        if self._derived is None:
            unread, self._unread = self._unread, []
            for source in unread:
                self._read(source)
            self._ids += tuple(source.id for source in unread)
            ids, owners = self._ids, names_in(self._same)
            varied = (key for call in self.calls.values() for key in call.arguments if key not in self._same)
            tables: dict[str | None, Table] = {None: Table(ids, "", next(varied, self._noun), owners, self._rows)}
            tables |= {path: Table(ids, path, path, owners, rows, counted=False) for path, rows in self._pools.items()}
            self._derived = combined(derive(table, self._columns[key], self._bounds) for key, table in tables.items())
        return self._derived

    def _read(self, source: Source) -> None:
        # An argument names its call, even if it is a number.
        which = {
            key: name.text if (name := name_in(key, value)) else f"{key} {value}"
            for key, value in source.arguments.items()
            if key not in self._same
        }
        own = as_row(lone_number(source), self._noun)
        self._rows.append(which | {key: value for key, value in own.items() if key not in which})
        for path, rows in pooled([(source.data, which)]).items():
            self._pools[path] += rows


def lone_number(source: Source) -> Any:
    """A result, or the one number in it if it is a short text such as "In stock: 12 units"."""
    if not isinstance(source.data, str) or len(source.data) > 120:
        return source.data
    found = [digits for digits in DIGITS.findall(source.data) if digits not in map(str, source.arguments.values())]
    return (
        found[0]
        if len(found) == 1 and as_number(source.data) is None and f"-{found[0]}" not in source.data
        else source.data
    )
