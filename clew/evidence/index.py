"""The evidence, which is all that an answer may rest on: the task, the instructions, and the results of calls."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from clew.evidence import echoes
from clew.evidence.cells import Cells
from clew.evidence.derived import Derived, combined, derive
from clew.evidence.figures import Figure, How, Name, name_key
from clew.evidence.numbers import DIGITS, readings
from clew.evidence.siblings import Siblings
from clew.evidence.tables import Source
from clew.evidence.values import as_data, rows_of
from clew.ledger.lane import CallRecord, Lane

_MOST_BOUNDS = 2


class Evidence:
    """One lane's evidence, which grows as its calls end. Each result is indexed once, at the first look-up after it."""

    def __init__(self, given: Iterable[str], shows_facts: bool = True, task: str = "", today: str = "") -> None:
        numbers = list(dict.fromkeys(value for digits in DIGITS.findall(task) for value in readings(digits)[:1]))
        self._bounds = numbers if len(numbers) <= _MOST_BOUNDS else []
        self.shows_facts = shows_facts
        """Whether the model is shown what is derived. The checks know it either way."""
        self.task_numbers = {float(number) for number in numbers}
        self.users_words = "\n".join(given)
        self.given = Cells(Source("task", "", {}, f"{today}\n{self.users_words}".strip()), "given")
        self.sources: dict[str, Source] = {}
        """The results that are data, in order."""
        self.calls: list[CallRecord] = []
        self.longest_list = 0
        self.aliases: dict[str, str] = {}
        """For a repeated call's id, the id of the call that ran."""
        self._seen: set[CallRecord] = set()
        self._unindexed: list[tuple[Source, How]] = []
        self._cells: list[Cells] = []
        self._derived: dict[Source, Derived] = {}
        self._siblings: dict[str, Siblings] = {}
        self._finished: dict[Lane, int] = defaultdict(int)
        """For each lane, how many of its leading calls have an outcome and need not be read again."""

    def follow(self, lane: Lane) -> None:
        """Add the messages, and the results of calls, that a lane has got since the last time."""
        if new := [each.text for each in lane.messages if each.text not in self.users_words]:
            self.users_words = "\n".join((self.users_words, *new))
            self.given = Cells(Source("task", "", {}, "\n".join((self.given.text, *new))), "given")
        latest = lane.calls[self._finished[lane] :]
        self.update(latest)
        self._finished[lane] += next((i for i, call in enumerate(latest) if not call.source.outcome), len(latest))

    def update(self, calls: Iterable[CallRecord]) -> None:
        """Add the results and errors of those calls that have ended and are not yet in the evidence."""
        for asked in calls:
            record = asked.source
            outcome, call = record.outcome, record.call
            if record is not asked:
                self.aliases[asked.call.id] = call.id
            if record in self._seen or outcome is None or record.started is None:
                continue
            self._seen.add(record)
            self.calls.append(record)
            if record.items or record.children:  # a `for_each` or a program, whose own result stands for theirs
                made = [each for each in record.below() if each.started and each.outcome and each not in self._seen]
                self.calls += made
                self._seen.update(made)
            elif record.workers:
                self.update(record.below())
            if outcome.status == "error":  # a failed call is no evidence for its arguments
                said = self._without_echoes(f"{outcome.error} {outcome.hint}", call.arguments)
                self._unindexed.append((Source(call.id, call.tool, {}, said), "text"))
            elif outcome.status == "ok" and outcome.evidence:
                arguments = {} if outcome.computed else call.arguments
                data = _without_columns(as_data(outcome.value), outcome.made_up)
                echoed = {} if record.edited else arguments  # a person's values are evidence
                if is_program := outcome.typed is not None:
                    arguments, echoed = {}, {"typed": outcome.typed}
                kept = self._without_echoes(data, echoed)
                source = Source(call.id, call.tool, {} if record.items else arguments, kept)
                self._unindexed += [(Source(call.id, call.tool, {}, arguments), "value")] * bool(record.edited)
                self.longest_list = max(self.longest_list, len(rows_of(data) or ()))
                self._unindexed.append((source, "computed" if outcome.computed else "value"))
                self.sources[call.id] = source
                if not (record.items or outcome.computed or is_program or outcome.slept):
                    self._siblings.setdefault(call.tool, Siblings(call.tool, self._bounds)).add(source)
            self.__dict__.pop("derived", None)
            self.__dict__.pop("_derived_by_name", None)

    @property
    def cells(self) -> list[Cells]:
        """The index of each result and error, oldest first."""
        waiting, self._unindexed = self._unindexed, []
        self._cells += (Cells(source, how) for source, how in waiting)
        return self._cells

    @property
    def has_writes(self) -> bool:
        """Whether any call started as a write."""
        return any(record.started and record.started.writes for record in self.calls)

    @property
    def is_large(self) -> bool:
        """Whether the evidence has so much text that a pattern with no fixed start would be slow to search for."""
        return sum(len(cells.text) for cells in self.cells) > 500_000

    def _without_echoes(self, data: Any, arguments: dict[str, Any]) -> Any:
        """Blank the arguments that a result repeats, unless the earlier evidence holds them too."""
        passed = set(echoes.quotable_parts(arguments))
        in_lists = any(isinstance(value, list | dict) for value in arguments.values())
        if not passed or echoes.without(data, passed, in_lists) == data:
            return data
        return echoes.without(data, {value for value in passed if not self.holds(value)}, in_lists)

    def derived_from(self, source: Source) -> Derived:
        """Return the derived facts of one result."""
        if source not in self._derived:
            self._derived[source] = combined(derive(table, bounds=self._bounds) for table in source.tables)
        return self._derived[source]

    def derived_across(self) -> dict[str, Derived]:
        """Return, for each tool that was called with several arguments, the facts derived across its results."""
        return {tool: siblings.derived() for tool, siblings in self._siblings.items() if len(siblings.calls) > 1}

    @functools.cached_property
    def derived(self) -> Derived:
        """All derived facts: those across sibling calls, and then those of each result."""
        return combined([*self.derived_across().values(), *map(self.derived_from, self.sources.values())])

    @functools.cached_property
    def _derived_by_name(self) -> dict[str, list[Figure]]:
        found, keys = defaultdict(list), functools.cache(lambda names: {name.key for name in names})
        for figure in self.derived.figures:
            for key in keys(figure.owners):
                found[key].append(figure)
        return found

    def between(self, low: Decimal, high: Decimal) -> Iterator[Figure]:
        """Yield the figures whose size is in a range: the latest results first, then derived facts, then the task."""
        for cells in reversed(self.cells):
            yield from cells.between(float(low), float(high))
        yield from (figure for figure in self.derived.figures if low <= abs(Decimal(figure.value)) <= high)
        yield from self.given.between(float(low), float(high))

    def matching(self, pattern: str, near: str = "") -> Iterator[Figure]:
        """Yield a figure for every match of a lower-case regular expression in the text of the evidence.

        A pattern that starts with no fixed text is slow to search for. `near` is a fixed text within it.
        """
        compiled = re.compile(pattern)
        for cells in (*reversed(self.cells), self.given):
            text = cells.lowered
            around = ((max(0, m.start() - 40), m.end() + 40) for m in re.finditer(near, text))
            spans = around if near else [(0, len(text))]
            for found in (match for span in spans for match in compiled.finditer(text, *span)):
                yield cells.figure_at(found.start(), cells.text[found.start() : found.end()])

    def holds(self, value: str | float) -> bool:
        """Whether an id or a number stands, whole, in the task or a result."""
        if not isinstance(value, str):
            size = abs(Decimal(repr(value)))  # the task comes first, since the others take long to search in vain
            return any(self.given.between(float(size), float(size))) or any(self.between(size, size))
        return (value.isdecimal() and self.holds(int(value[:300]))) or any(self.matching(whole(value)))

    def holds_id(self, id: str | int) -> bool:
        """Whether an id was given or returned. A count, or a calculated number, is no id."""
        if isinstance(id, int) or id.isdecimal():
            size = Decimal(id).copy_abs()
            exact = (f for f in self.between(size, size) if f.how in ("value", "text", "given"))
            is_a_figure = any(abs(Decimal(f.value)) == size for f in exact)
            return is_a_figure or (len(str(id)) > 3 and any(self.matching(whole(str(id)))))
        return any(figure.how != "computed" for figure in self.matching(whole(id) + r"(?![-_][a-z])"))

    def names(self, key: str) -> list[Name]:
        """Return the names in the results that have this key."""
        return [name for cells in self.cells for name, _ in cells.records_named(key)]

    def kinds(self, key: str) -> set[str]:
        """Return the fields that hold a name, and none if the key is no name."""
        return {name.kind for name in self.names(key)}

    def names_a_row(self, key: str) -> bool:
        """Whether a name picks out a few records within a result, and not a whole result or a large group."""
        named = (cells.records_named(key) for cells in self.cells)
        return any(0 < len(found) <= 3 and any(r.crowd or len(r.data) > 50 for _, r in found) for found in named)

    def is_folder(self, name: str) -> bool:
        """Whether some result gives a path that goes through a folder of this name."""
        places = self.matching(re.escape(name.lower()) + "/")
        return any(figure.how != "text" for figure in itertools.islice(places, 50))

    @property
    def fields(self) -> str:
        """The names of the results' fields."""
        return " ".join(dict.fromkeys(field for cells in self.cells for field in cells.fields))

    def figures_of(self, key: str) -> list[Figure]:
        """Return the numbers that belong to a name, in the results and in the derived facts."""
        own = (
            figure
            for cells in reversed(self.cells)
            for _, record in cells.records_named(key)[:20]
            for figure in cells.figures_of(record, key)
        )
        return [*own, *self._derived_by_name.get(key, ())]

    def names_given(self) -> set[str]:
        """Return the keys of the results' names that the task or the instructions use too."""
        tokens = self.given.text.split()
        phrases = (" ".join(tokens[i : i + n]) for n in (1, 2, 3) for i in range(min(len(tokens), 2000)))
        return {key for key in {name_key(re.sub(r"['’]s\b", "", phrase)) for phrase in phrases} if self.kinds(key)}


def _without_columns(data: Any, columns: list[str]) -> Any:
    return [{name: value for name, value in row.items() if name not in columns} for row in data] if columns else data


def whole(text: str) -> str:
    """Return a pattern for a text that is not part of a longer id. It starts with the text, so the search is fast."""
    escaped = re.escape(text.lower())
    return rf"{escaped}(?<![0-9a-z]{escaped})(?![0-9a-z]|[-.][0-9])"
