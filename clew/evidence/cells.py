"""An index of one result, in which its numbers, texts and names can be looked up."""

import bisect
import functools
import itertools
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from clew.evidence.figures import LINE, Figure, How, Name, name_in, name_key, names_in, periods_in
from clew.evidence.numbers import DIGITS, NUMBER_WORDS, SPELLED, TENS, as_number, readings, spelled_value
from clew.evidence.tables import KEY, Source, grid_header, is_grid, is_map
from clew.evidence.values import identifies

_NO_FIGURE = re.compile(r"-(?:(?<=\d{4}-)\d\d-\d\d(?:t[\d:.]+)?|[0-9a-f]{4}-[0-9a-f-]{22})")
_SLUG = re.compile(r"(?=.*[A-Za-z])(?=.*[-_/])[\w./#-]+", re.A)  # "13-sigma" is a name
_SEPARATOR = "\n\0\n"
_PROSE = 80  # a text of this length is read as prose, and a shorter one as a value of its record
_MOST_RECORDS = 50
_LINE_LABEL = re.compile(
    r"^[-* ]{0,4}((?=\S{0,40}[A-Za-z])[\w.-]{0,30}[\d/][\w./-]{0,60}(?=[:,\s])|[^\W\d]{2,30}(?=: \W?\d))", re.M
)
_MOST_LINES_TEXT = 200_000
_AROUND = 160
_LARGE = 100_000  # such results are few, and a second index of one would take much memory


class Record:
    """A dict or list within a result, with a link to the one that contains it."""

    __slots__ = ("crowd", "data", "header", "key", "parent")

    def __init__(self, data: Any, parent: "Record | None", key: str | int, header: list[str] | None = None) -> None:
        self.data, self.parent, self.key, self.header = data, parent, key, header
        """`header` has a grid row's column names. For a row of the header itself, it is empty."""
        self.crowd: int = parent.crowd if parent else 0
        if parent and parent.parent and (type(parent.data) is list or len(parent.data) > 50):
            self.crowd = max(self.crowd, len(parent.data))

    def measure(self, key: str | int) -> str:
        """Return what the value under a key measures: the name of its field, its column or its list."""
        if isinstance(key, str):
            return key
        if self.header and key < len(self.header):
            return self.header[key]
        return self.parent.measure(self.key) if self.parent else ""

    def path(self, key: str | int) -> str:
        """Return the path from the top of the result to the value under a key, such as `orders[2].amount`."""
        if self.parent is None:
            return ""
        above = self.parent.path(self.key)
        return f"{above}[{key}]" if isinstance(key, int) else f"{above}.{key}".lstrip(".")

    def owners(self, key: str | int) -> tuple[Name, ...]:
        """Return the names that say whose the value under a key is, the nearest first."""
        own: tuple[Name, ...] = ()
        if self.header:
            own = names_in(dict(zip(self.header, self.data, strict=False)))
            own += tuple(periods_in(self.header[key : key + 1])) if isinstance(key, int) else ()
        elif isinstance(key, str):
            keyed = len(self.data) > 50 or is_map(self.data)
            own = (Name(KEY, key),) if keyed else names_in(self.data)
        return own + self.parent.owners(self.key) if self.parent else own


Cell = tuple[Record, Any]


class Cells:
    """The index of one result's numbers, texts and names. A cell is a record with one of its keys."""

    def __init__(self, source: Source, how: How = "value") -> None:
        self.source, self.how = source, how
        self.numbers: dict[float, list[Cell]] = defaultdict(list)
        self._labels: dict[str, list[tuple[Name, Record]]] = defaultdict(list)
        """The names that are not the value of a cell: arguments, a map's keys, boolean fields and years."""
        self._texts: list[str] = []
        # Two lists and not one of pairs: so many small objects would keep the garbage collector busy.
        self._records: list[Record] = []
        self._fields: list[Any] = []
        root = Record([source.data], None, "")
        self._owners = names_in(source.arguments)
        for name in self._owners:
            self._labels[name.key].append((name, root))
        self._walk(root)
        self.records_named = functools.cache(self._records_named)
        if isinstance(source.data, str):
            for label in _LINE_LABEL.findall(source.data[:_MOST_LINES_TEXT]):
                self._labels[name_key(label)].append((Name(LINE, label), root))
        self.text = _SEPARATOR.join(self._texts)
        self.is_large = len(self.text) + 10 * len(self.numbers) > _LARGE
        self.has_prose = max(map(len, self._texts), default=0) >= _PROSE

    def _walk(self, record: Record) -> None:
        data = record.data
        header: list[str] = []
        height = 0
        if type(data) is dict:
            for key in data if len(data) > 50 or is_map(data) else ():
                self._labels[name_key(key)].append((Name(KEY, key), record))
                self._texts.append(key)
                self._records.append(record)
                self._fields.append(key)
        elif record.parent and is_grid(data):
            header, height = grid_header(data)
            for period in periods_in(header):
                self._labels[period.key].append((period, record))
        for key, value in data.items() if type(data) is dict else enumerate(data):
            kind = type(value)
            if kind is str:
                self._texts.append(value)
                self._records.append(record)
                self._fields.append(key)
            elif kind is dict or kind is list:
                self._walk(Record(value, record, key, (header if int(key) >= height else []) if header else None))
            elif kind is bool:
                flag = Name(str(key), str(key).removeprefix("is_"))
                self._labels[flag.key].append((flag, record))
            elif value is not None:
                self.numbers[abs(value)].append((record, key))

    @functools.cached_property
    def _starts(self) -> Sequence[int]:
        return array("q", itertools.accumulate((len(text) + len(_SEPARATOR) for text in self._texts), initial=0))

    @functools.cached_property
    def _keys(self) -> tuple[list[str], set[str]]:
        key_of = {text: name_key(text) if len(text) <= 300 else "" for text in set(self._texts)}
        return [key_of[text] for text in self._texts], set(key_of.values())

    @property
    def name_keys(self) -> set[str]:
        """The key of each name that the result may hold, or for a name such as "page 3" its number."""
        return {*self._labels, *self._keys[1], *(str(int(size)) for size in self.numbers if size < 1e30)}

    def _place(self, index: int) -> Cell:
        return self._records[index], self._fields[index]

    def _cells_with_name(self, key: str) -> list[Cell]:
        """Return the first cells whose text is the name with this key."""
        keys, known = self._keys
        indexes = (index for index, other in enumerate(keys) if other == key) if key in known else ()
        return [self._place(index) for index in itertools.islice(indexes, _MOST_RECORDS)]

    def _records_named(self, key: str) -> list[tuple[Name, Record]]:
        """Return the first records that have a name. Cells are read as names only on demand, as few ever are."""
        places = self._cells_with_name(key)
        if (number := key.rpartition(" ")[2]).isdecimal() and len(number) < 30:  # as in "page 3"
            places += (cell for cell in self.numbers.get(int(number), ())[:2000] if identifies(str(cell[1])))
            places += self._cells_with_name(number)
        names = ((name_in(record.measure(at), record.data[at]), record) for record, at in places if record.header != [])
        return self._labels.get(key, [])[:_MOST_RECORDS] + [(name, r) for name, r in names if name and name.key == key]

    @functools.cached_property
    def fields(self) -> list[str]:
        """The names of the result's fields, going by a sample of its cells."""
        numeric = (found[0] for found in itertools.islice(self.numbers.values(), 500))
        texts = map(self._place, range(min(200, len(self._texts))))
        return list(dict.fromkeys(record.measure(key) for record, key in (*numeric, *texts)))

    @functools.cached_property
    def lowered(self) -> str:
        """All the result's texts, joined and in lower case. Positions are the same as in `text`."""
        return self.text.replace("İ", "I").lower()  # the one letter whose lower case is longer

    @functools.cached_property
    def _figures_text(self) -> str:
        """The text with months, days and the body of each UUID blanked, and every position kept."""
        return _NO_FIGURE.sub(lambda found: " " * len(found[0]), self.lowered)

    @functools.cached_property
    def written(self) -> dict[float, list[str]]:
        """The numbers that stand in text, each with the ways it is written."""
        found: dict[float, list[str]] = defaultdict(list)
        for token in set(DIGITS.findall(self._figures_text)):
            if token.isdecimal():
                if token[0] != "0" or len(token) == 1 or self.has_prose:
                    found[float(token)].append(token)
                continue
            values = readings(token)
            if "," in token and (not values or len(token.rpartition(",")[2]) != 3):  # a list, or a line of CSV
                values += [value for part in token.split(",") for value in readings(part)]
            for value in values:
                found[float(value)].append(token)
        # Searching for each word is many times faster than one scan for them all.
        present = (word for word in (*NUMBER_WORDS, *TENS) if len(self.text) < 10**6 and word in self.lowered)
        places = (place.start() for word in present for place in re.finditer(word, self.lowered))
        matches = filter(None, (SPELLED.match(self.lowered, place) for place in places))
        for spelled, size in {match[0]: spelled_value(match) for match in matches}.items():
            found[size].append(spelled)
        return found

    @functools.cached_property
    def sizes(self) -> list[float]:
        """The absolute values of the result's numbers, in order."""
        return sorted(self.numbers.keys() | self.written.keys())

    def between(self, low: float, high: float) -> Iterator[Figure]:
        """Yield the figures whose absolute value lies in a range."""
        for size in self.sizes[bisect.bisect_left(self.sizes, low) : bisect.bisect_right(self.sizes, high)]:
            for record, key in self.numbers.get(size, ()):
                yield self.figure(record, key, Decimal(repr(record.data[key])))
            for token in self.written.get(size, ()):
                found = (self.figure_at(position, Decimal(repr(size))) for position in self._positions_of(token))
                yield from (figure for figure in found if self.how == "given" or not _SLUG.fullmatch(figure.around))

    def _positions_of(self, token: str) -> Iterator[int]:
        """Yield each position where a token stands in the text as a complete number."""
        text = self._figures_text
        for found in re.finditer(rf"{re.escape(token)}(?![0-9]|[.,][0-9])", text):
            whole = (DIGITS if token[0].isdigit() else SPELLED).match(text, found.start())
            if whole and whole[0] == token:
                yield found.start()

    def figure(self, record: Record, key: str | int, value: Decimal | str, around: str = "") -> Figure:
        """Return a cell's value as a figure, with its measure, path and owners."""
        how: How = "text" if around and self.how == "value" else self.how
        crowd = max(record.crowd, len(record.data) if type(key) is int or len(record.data) > 50 else 0)
        owners = record.owners(key) + self._owners
        measure = record.measure(key) or ("" if around else self.source.tool.partition("_")[2])
        return Figure(value, how, measure, (self.source.id,), record.path(key), owners, crowd=crowd, around=around)

    def figure_at(self, position: int, value: Decimal | str) -> Figure:
        """Return the figure for a value that was found at a position in `text`."""
        index = bisect.bisect_right(self._starts, position) - 1
        text, offset = self._texts[index], position - self._starts[index]
        number = as_number(text) if isinstance(value, Decimal) else None
        if self.how != "given" and (number is not None or (isinstance(value, str) and len(text) < len(value) + 20)):
            return self.figure(*self._place(index), value.copy_sign(number) if number else value)  # type: ignore[union-attr]
        figure = self.figure(*self._place(index), value, text[max(0, offset - _AROUND) : offset + _AROUND])
        figure.after = text[offset : offset + 60].lstrip("0123456789.,")[:20]
        if len(text) >= _PROSE:
            figure.crowd = len(self.written)
        # In a plain listing, a line that starts with an id, a path or a label is about that.
        label = _LINE_LABEL.match(text, text.rfind("\n", max(0, offset - 300), offset) + 1 or max(0, offset - 300))
        if label and "\n" in text and self.how == "value" and name_key(label[1]) in self._labels:
            figure.owners = (Name(LINE, label[1]), *figure.owners)
        return figure

    def figures(self) -> Iterator[Figure]:
        """Yield every value of the result as a figure, numbers first."""
        for found in self.numbers.values():
            yield from (self.figure(record, key, Decimal(repr(record.data[key]))) for record, key in found)
        for text, record, key in zip(self._texts, self._records, self._fields, strict=True):
            if text == record.data[key]:
                yield self.figure(record, key, text)

    def figures_of(self, record: Record, key: str) -> Iterator[Figure]:
        """Yield the numbers that belong to the name `key`, from a record and the records just below it."""
        for holder, field in _leaf_cells(record, 0):
            number = as_number(holder.data[field])
            if number is not None:
                figure = self.figure(holder, field, Decimal(number))
                if any(name.key == key for name in figure.owners):
                    yield figure


def _leaf_cells(record: Record, depth: int) -> Iterator[Cell]:
    items = record.data.items() if type(record.data) is dict else enumerate(record.data)
    for key, value in itertools.islice(items, 200):
        if type(value) is dict and depth < 2:
            yield from _leaf_cells(Record(value, record, key), depth + 1)
        else:
            yield record, key
