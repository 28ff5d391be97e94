"""The evidence as a few flat tables: one for each list that a tool returns, over all of that tool's calls."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from clew.calling.guided.gaps import is_one_page
from clew.evidence.columns import SAMPLE
from clew.evidence.figures import FREE_TEXT
from clew.evidence.index import Evidence
from clew.evidence.siblings import lone_number
from clew.evidence.tables import KEY, Row, Source, as_row
from clew.evidence.values import identifies
from clew.text.numbers import as_number
from clew.text.words import roots
from clew.tools.contract import Tool

VALUE = "value"
"""The column of a result that is only a number or a text, and of a plain list's items."""

POSITION = "#"
"""A row's place in its list. It is no column, as no answer shows it."""

_ISO_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d|$)")
_MOST_COLUMNS = 200
"""A record with more fields than this is a map, which is read as a list of its entries."""


@dataclass(eq=False)
class Sheet:
    tool: Tool
    path: str
    rows: list[Row] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    arguments: dict[str, set[str]] = field(default_factory=dict)
    """For each parameter, the values that the rows were fetched by."""
    keys: frozenset[str] = frozenset()
    """The names by which other tools look things up. Numbers under such a name are no amounts."""
    measure: str = ""
    """The only column of amounts, where that is known."""
    origins: set[Tool] = field(default_factory=set)
    """The tools that gave its arguments. What they say of their rows, as in "open issues", holds for these too."""
    inherited: set[str] = field(default_factory=set)
    """The columns that come from the row that an argument was taken from."""
    is_list: bool = True
    """False where each row is a whole result."""
    is_partial: bool = False
    """It is only the first page of a list, or was fetched for the rows of such a page."""

    @functools.cached_property
    def columns(self) -> dict[str, list[Any]]:
        """Each column, with a sample of its cells."""
        rows = self.rows[:SAMPLE]
        names = dict.fromkeys(name for row in rows for name in row if name != POSITION)
        kept = itertools.islice(names, _MOST_COLUMNS)
        return {name: [row[name] for row in rows if row.get(name) not in (None, "")] for name in kept}

    @functools.cached_property
    def numeric(self) -> list[str]:
        if self.measure:
            return [self.measure]
        return [
            name
            for name, cells in self.columns.items()
            if not identifies(name) and name not in (*self.arguments, *self.keys) and _mostly(cells, _is_number)
        ]

    @functools.cached_property
    def dated(self) -> list[str]:
        return [name for name, cells in self.columns.items() if _mostly(cells, _is_date)]

    @functools.cached_property
    def prose(self) -> list[str]:
        return [name for name, cells in self.columns.items() if any(map(is_prose, cells))]

    @functools.cached_property
    def labels(self) -> list[str]:
        """The columns that name or sort the rows."""
        return [name for name in self.columns if name not in (*self.numeric, *self.dated, *self.prose)]

    @functools.cached_property
    def values(self) -> dict[str, list[Any]]:
        """For each label, its different values in all the rows."""
        distinct = {name: dict.fromkeys(row.get(name) for row in self.rows) for name in self.labels}
        return {name: [cell for cell in cells if cell not in (None, "")] for name, cells in distinct.items()}

    @functools.cached_property
    def naming(self) -> list[str]:
        """The one or two labels that tell the rows apart best."""
        values = {name: cells for name, cells in self.values.items() if cells and not isinstance(cells[0], bool)}
        best = sorted(values, key=lambda n: (-len(values[n]), isinstance(values[n][0], int), n not in self.arguments))
        return [name for name in best[:2] if len(values[name]) * 2 > len(values[best[0]])]

    @property
    def returned(self) -> list[str]:
        """The columns that the tool itself gave."""
        return [name for name in self.columns if name not in self.arguments and name not in self.inherited]

    @property
    def of_passages(self) -> bool:
        return bool(self.prose) and not self.numeric and not self.dated

    @functools.cached_property
    def noun(self) -> str:
        """What its rows are, as far as the data says."""
        return (self.path.rpartition(".")[2] or self.tool.name.rpartition("_")[2]).replace("_", " ")

    @functools.cached_property
    def vocabulary(self) -> frozenset[str]:
        given = (value for values in self.arguments.values() for value in values)
        origins = (tool.name for tool in self.origins)
        return roots(" ".join((self.tool.name, self.tool.description, *origins, self.path, *self.columns, *given)))


def is_prose(cell: Any) -> bool:
    return isinstance(cell, str) and cell.count(" ") > 10


def _is_number(cell: Any) -> bool:
    return as_number(cell) is not None


def _is_date(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_ISO_DATE.match(cell))


def _mostly(cells: list[Any], test: Callable[[Any], bool]) -> bool:
    return bool(cells) and sum(map(test, cells)) >= 0.8 * len(cells)


def sheets_in(evidence: Evidence, tools: Mapping[str, Tool]) -> list[Sheet]:
    latest = {(s.tool, tools[s.tool].key(s.arguments)): s for s in evidence.sources.values() if s.tool in tools}
    reads = (tool for tool in tools.values() if not tool.options.writes)
    keys = frozenset(name for tool in reads for name in tool.parameters.get("required", ()))
    sheets: dict[tuple[str, ...], Sheet] = {}
    for source in sorted(latest.values(), key=lambda source: not _holds_list(source.data)):
        given = {
            k: v for k, v in source.arguments.items() if k not in FREE_TEXT and isinstance(v, str | int) and v != ""
        }
        others = [sheet for sheet in sheets.values() if sheet.tool.name != source.tool]
        parent = _parent(given, others)
        pages = (cells for sheet in others if sheet.is_partial for cells in sheet.values.values())
        is_from_a_page = any(value in cells for cells in pages for value in given.values())
        for path, rows, is_list in _tables(source):
            kind = (source.tool, path, *list(rows[0])[:1] * is_list)  # one tool may read many kinds of table
            sheet = sheets.setdefault(kind, Sheet(tools[source.tool], path, keys=keys, is_list=is_list))
            # A parent's number would be counted once for each row of a list.
            inherited = {name: cell for name, cell in parent.items() if not is_list or isinstance(cell, str)}
            extra = {name: cell for name, cell in (inherited | given).items() if name not in rows[0]}
            sheet.rows += (row | extra | ({POSITION: place} if is_list else {}) for place, row in enumerate(rows, 1))
            sheet.inherited.update(extra.keys() - given.keys())
            sheet.origins.update(other.tool for other in others if _gave(other, given))
            sheet.results.append(source.id)
            sheet.is_partial |= is_from_a_page or (is_list and is_one_page(source, sheet.tool, len(rows)))
            for name, value in given.items():
                sheet.arguments.setdefault(name, set()).add(str(value))
    return list(sheets.values())


def _gave(sheet: Sheet, arguments: Row) -> bool:
    returned = (sheet.values.get(column, ()) for column in sheet.returned if not sheet.of_passages)
    return any(value in cells for cells in returned for value in arguments.values())


def _holds_list(data: Any) -> bool:
    return isinstance(data, list) or (isinstance(data, dict) and any(isinstance(part, list) for part in data.values()))


def _tables(source: Source) -> Iterator[tuple[str, list[Row], bool]]:
    if not isinstance(source.data, list):
        data = source.data if is_prose(source.data) else lone_number(source)
        yield "", [as_row(data, VALUE)], False
    for table in source.tables:
        keys = [row[KEY] for row in table.rows[:SAMPLE] if KEY in row]
        is_record = keys and (len(keys) < 3 or any("_" in str(key) for key in keys))  # its keys are fields, not things
        if table.rows and "[" not in table.path and not is_record:
            yield table.path, table.rows, True


def _parent(given: Row, earlier: list[Sheet]) -> Row:
    """The one row that a call's argument was taken from. What the call returns is about the same thing."""
    for sheet in (sheet for sheet in reversed(earlier) if given and not sheet.of_passages):
        values = [value for value in given.values() if any(value in cells for cells in sheet.values.values())]
        rows = (
            [row for row in sheet.rows if all(value in map(row.get, sheet.labels) for value in values)]
            if values
            else []
        )
        if len(rows) == 1:
            return {name: cell for name, cell in rows[0].items() if name not in sheet.labels or cell not in values}
    return {}
