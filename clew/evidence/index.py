"""The evidence, which is all that an answer may rest on: the task, the instructions, and the results of calls."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from clew.evidence import echoes
from clew.evidence.catalogue import Catalogue
from clew.evidence.cells import Cells
from clew.evidence.facts import Facts
from clew.evidence.failures import succeeded
from clew.evidence.figures import Figure, How, Name, name_key
from clew.evidence.numbers import DIGITS, readings
from clew.evidence.tables import Source
from clew.evidence.values import as_data, rows_of
from clew.ledger.lane import CallRecord, Lane
from clew.plain import to_text

_MOST_BOUNDS = 2
_MOST_WORDS = 2000
_WORD = re.compile(r"[0-9a-z]+")


class Evidence:
    """One lane's evidence, which grows as its calls end. Each result is indexed once, at the first look-up after it."""

    def __init__(self, task: str = "") -> None:
        self.sources: dict[str, Source] = {}
        """The results that are data, in order."""
        self.calls: list[CallRecord] = []
        self.longest_list = 0
        self.aliases: dict[str, str] = {}
        """For a repeated call's id, the id of the call that ran."""
        self.derived = Facts()
        self._seen: set[CallRecord] = set()
        self._unindexed: list[tuple[Source, How]] = []
        self._cells: list[Cells] = []
        self._earlier: list[Cells] = []
        """The index of each earlier task of a chat."""
        self._said: dict[str, None] = {}
        self._phrases: dict[str, set[str]] = defaultdict(set)
        """The keys of the phrases of what was said. Each stands under itself, and under its last word."""
        self._names_given: set[str] = set()
        self._named_until = 0, 0
        self._by_size = Catalogue[Cells](lambda cells: None if cells.is_large else cells.sizes)
        self._by_name = Catalogue[Cells](lambda cells: None if cells.is_large else cells.name_keys)
        self._by_word = Catalogue[Cells](lambda cells: None if cells.is_large else _WORD.findall(cells.lowered))
        self._passed: dict[str, set[str]] = defaultdict(set)
        self._passed_until = 0
        self._finished: dict[Lane, int] = defaultdict(int)
        """For each lane, how many of its leading calls have an outcome and need not be read again."""
        self.begin_task(task)

    def begin_task(
        self, task: str, earlier: Sequence[str] = (), instructions: str = "", today: str = "", shows_facts: bool = True
    ) -> None:
        """Set what the user gave. The results stay, so that a follow-up need not index them again."""
        numbers = list(dict.fromkeys(value for digits in DIGITS.findall(task) for value in readings(digits)[:1]))
        self.derived.count_around(numbers if len(numbers) <= _MOST_BOUNDS else [])
        self.task_numbers = {float(number) for number in numbers}
        self.shows_facts = shows_facts
        """Whether the model is shown what is derived. The checks know it either way."""
        for text in earlier[len(self._earlier) :]:
            self._earlier.append(cells := _given(text))
            self._by_size.add(cells)
            self._by_word.add(cells)
        self._said |= dict.fromkeys((instructions, *earlier, task))
        self.users_words = "\n".join((instructions, *earlier, task))
        self.given = _given(f"{today}\n{instructions}\n{task}".strip())

    def follow(self, lane: Lane) -> None:
        """Add the messages, and the results of calls, that a lane has got since the last time."""
        if new := [each.text for each in lane.messages if each.text not in self.users_words]:
            self._said |= dict.fromkeys(new)
            self.users_words = "\n".join((self.users_words, *new))
            self.given = _given("\n".join((self.given.text, *new)))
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
                self.derived.add(source, not (record.items or outcome.computed or is_program or outcome.slept))

    @property
    def cells(self) -> list[Cells]:
        """The index of each result and error, oldest first."""
        self._index()
        return self._cells

    def _index(self) -> None:
        waiting, self._unindexed = self._unindexed, []
        for cells in itertools.starmap(Cells, waiting):
            self._cells.append(cells)
            for catalogue in (self._by_size, self._by_name, self._by_word):
                catalogue.add(cells)

    def passed(self) -> dict[str, set[str]]:
        """Return, for each tool, the values that were passed to it in calls that succeeded."""
        for record in filter(succeeded, self.calls[self._passed_until :]):
            given = (v for each in record.call.arguments.values() for v in (each if isinstance(each, list) else [each]))
            self._passed[record.call.tool].update(map(to_text, given))
        self._passed_until = len(self.calls)
        return self._passed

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

    def between(self, low: Decimal, high: Decimal) -> Iterator[Figure]:
        """Yield the figures whose size is in a range: results and earlier tasks, then derived facts, then the task."""
        self._index()
        for cells in reversed(self._by_size.between(float(low), float(high))):
            yield from cells.between(float(low), float(high))
        yield from self.derived.between(low, high)
        yield from self.given.between(float(low), float(high))

    def matching(self, pattern: str, near: str = "", among: list[Cells] | None = None) -> Iterator[Figure]:
        """Yield a figure for every match of a lower-case regular expression in the text of the evidence.

        A pattern that starts with no fixed text is slow to search for. `near` is a fixed text within it.
        """
        compiled = re.compile(pattern)
        for cells in (*reversed(self._earlier + self.cells if among is None else among), self.given):
            text = cells.lowered
            around = ((max(0, m.start() - 40), m.end() + 40) for m in re.finditer(near, text))
            spans = around if near else [(0, len(text))]
            for found in (match for span in spans for match in compiled.finditer(text, *span)):
                yield cells.figure_at(found.start(), cells.text[found.start() : found.end()])

    def places_of(self, text: str, unless_before: str = "(?!)") -> Iterator[Figure]:
        """Yield a figure for every place where a text stands whole, unless a match of a pattern follows it."""
        self._index()
        holders = self._by_word.with_all(_WORD.findall(text.lower()))
        return self.matching(f"{whole(text)}(?!{unless_before})", among=holders)

    def holds(self, value: str | float) -> bool:
        """Whether an id or a number stands, whole, in the task or a result."""
        if not isinstance(value, str):
            size = abs(Decimal(repr(value)))  # the task comes first, since the others take long to search in vain
            return any(self.given.between(float(size), float(size))) or any(self.between(size, size))
        return (value.isdecimal() and self.holds(int(value[:300]))) or any(self.places_of(value))

    def holds_id(self, id: str | int) -> bool:
        """Whether an id was given or returned. A count, or a calculated number, is no id."""
        if isinstance(id, int) or id.isdecimal():
            size = Decimal(id).copy_abs()
            exact = (f for f in self.between(size, size) if f.how in ("value", "text", "given"))
            is_a_figure = any(abs(Decimal(f.value)) == size for f in exact)
            return is_a_figure or (len(str(id)) > 3 and any(self.places_of(str(id))))
        return any(figure.how != "computed" for figure in self.places_of(id, unless_before="[-_][a-z]"))

    def names(self, key: str) -> list[Name]:
        """Return the names in the results that have this key."""
        return [name for cells in self._naming(key) for name, _ in cells.records_named(key)]

    def _naming(self, key: str) -> list[Cells]:
        self._index()
        return self._by_name.with_any([key, key.rpartition(" ")[2]])

    def kinds(self, key: str) -> set[str]:
        """Return the fields that hold a name, and none if the key is no name."""
        return {name.kind for name in self.names(key)}

    def names_a_row(self, key: str) -> bool:
        """Whether a name picks out a few records within a result, and not a whole result or a large group."""
        named = (cells.records_named(key) for cells in self._naming(key))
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
            for cells in reversed(self._naming(key))
            for _, record in cells.records_named(key)[:20]
            for figure in cells.figures_of(record, key)
        )
        return [*own, *self.derived.named(key)]

    def names_given(self) -> set[str]:
        """Return the keys of the results' names that the user's words use too. Only what is new is compared."""
        (said, results), self._named_until = self._named_until, (len(self._said), len(self.cells))
        keys = {key for text in itertools.islice(self._said, said, None) for key in _phrases_in(text)}
        for key in keys:
            self._phrases[key].add(key)
            self._phrases[key.rpartition(" ")[2]].add(key)
        held = (each for cells in self.cells[results:] for each in cells.name_keys if each in self._phrases)
        self._names_given.update(filter(self.kinds, keys.union(*map(self._phrases.__getitem__, held))))
        return self._names_given

    def latest_texts(self) -> list[str]:
        """Return the start of what was given, the end of the user's words, and the start of the latest results."""
        return [self.given.text[:2000], self.users_words[-2000:], *(cells.text[:2000] for cells in self.cells[-5:])]


def _given(text: str) -> Cells:
    return Cells(Source("task", "", {}, text), "given")


def _phrases_in(text: str) -> Iterator[str]:
    words = re.sub(r"['’]s\b", "", text).split()[:_MOST_WORDS]
    return (name_key(" ".join(words[i : i + n])) for n in (1, 2, 3) for i in range(len(words)))


def _without_columns(data: Any, columns: list[str]) -> Any:
    return [{name: value for name, value in row.items() if name not in columns} for row in data] if columns else data


def whole(text: str) -> str:
    """Return a pattern for a text that is not part of a longer id. It starts with the text, so the search is fast."""
    escaped = re.escape(text.lower())
    return rf"{escaped}(?<![0-9a-z]{escaped})(?![0-9a-z]|[-.][0-9])"
