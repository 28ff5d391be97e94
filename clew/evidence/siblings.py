"""Derived facts across sibling calls, which are calls of one tool with different arguments."""

import json
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from clew.evidence.columns import Column
from clew.evidence.derived import Derived, combined, derive
from clew.evidence.figures import name_in, names_in
from clew.evidence.numbers import DIGITS, as_number
from clew.evidence.tables import Row, Source, Table, as_row, joined_lists


class Siblings:
    """One tool's latest result for each set of arguments. A further call costs only the reading of its own rows."""

    def __init__(self, tool: str) -> None:
        self._bounds: Sequence[Decimal] = ()
        self._noun = tool.partition("_")[2] or tool
        self.calls: dict[str, Source] = {}
        self._same: dict[str, Any] = {}
        """The arguments that all the calls share."""
        self._derived: Derived | None = None
        self._reset()

    def _reset(self) -> None:
        self._ids: tuple[str, ...] = ()
        self._rows: list[Row] = []
        """One row for each call that has been read."""
        self._joined: dict[str, list[Row]] = defaultdict(list)
        """The lists of records in those calls' results, joined by path."""
        self._columns: dict[str | None, dict[str, Column]] = defaultdict(dict)

    def add(self, source: Source) -> None:
        """Add a call's result, in place of any earlier one with the same arguments."""
        arguments = source.arguments
        key = json.dumps(arguments, sort_keys=True)
        if key in self.calls and self.calls[key].data == source.data:
            return
        same = {k: v for k, v in self._same.items() if arguments.get(k) == v} if self.calls else arguments
        is_outdated = key in self.calls or same != self._same  # a row is replaced, or each gains a label
        self.calls[key], self._same, self._derived = source, same, None
        if is_outdated:
            self._reset()

    def derived(self, bounds: Sequence[Decimal]) -> Derived:
        """Return the facts derived across the results so far."""
        if self._derived is None or bounds != self._bounds:
            self._bounds = bounds
            unread = list(self.calls.values())[len(self._rows) :]
            for source in unread:
                self._read(source)
            self._ids += tuple(source.id for source in unread)
            ids, owners = self._ids, names_in(self._same)
            varied = (key for call in self.calls.values() for key in call.arguments if key not in self._same)
            tables: dict[str | None, Table] = {None: Table(ids, "", next(varied, self._noun), owners, self._rows)}
            tables |= {path: Table(ids, path, path, owners, rows, counted=False) for path, rows in self._joined.items()}
            self._derived = combined(derive(table, self._columns[key], self._bounds) for key, table in tables.items())
        return self._derived

    def _read(self, source: Source) -> None:
        # An argument names its call, even if it is a number.
        which = {
            key: name.text if (name := name_in(key, value)) else f"{key} {value}"
            for key, value in source.arguments.items()
            if key not in self._same
        }
        own = as_row(_single_number(source), self._noun)
        self._rows.append(which | {key: value for key, value in own.items() if key not in which})
        for path, rows in joined_lists([(source.data, which)]).items():
            self._joined[path] += rows


def _single_number(source: Source) -> Any:
    """Return the one number in a short text result such as "In stock: 12 units", or else the result itself."""
    if not isinstance(source.data, str) or len(source.data) > 120:
        return source.data
    found = [digits for digits in DIGITS.findall(source.data) if digits not in map(str, source.arguments.values())]
    is_single = len(found) == 1 and as_number(source.data) is None and f"-{found[0]}" not in source.data
    return found[0] if is_single else source.data
