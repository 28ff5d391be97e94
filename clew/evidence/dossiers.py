"""All that the record says of one thing, across the calls that name it."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clew.evidence.cells import Record
from clew.evidence.figures import name_key
from clew.evidence.index import Evidence

_MOST_VALUES = 2000
_MOST_CALLS = 200


class Entry(NamedTuple):
    path: tuple[str, ...]
    """The fields that lead to it."""
    value: Any


@dataclass(eq=False)
class Dossier:
    name: str
    kinds: set[str] = field(default_factory=set)
    """The fields that hold its name."""
    own: list[Entry] = field(default_factory=list)
    """What stands in the records that bear its name."""
    around: list[Entry] = field(default_factory=list)
    """What stands in the records above those, and in the calls that brought them or were given the name."""

    @property
    def entries(self) -> list[Entry]:
        return self.own + self.around

    def under(self, fields: Iterable[str]) -> set[str]:
        """The keys of its values in some fields."""
        return {name_key(str(value)) for path, value in self.entries if path[-1] in fields}


def dossier(name: str, evidence: Evidence) -> Dossier:
    key, found = name_key(name), Dossier(name)
    for cells in evidence.cells:
        for record, at in cells.holding(key):
            is_a_key = not isinstance(record.data[at], str) or name_key(record.data[at]) != key
            found.kinds |= set() if is_a_key else {record.measure(at)}
            found.own += _entries(record.data[at] if is_a_key else record.data if isinstance(at, str) else {})
            found.around += [*_above(record), *_scalars(cells.source.arguments)]
    for call in (record.call for record in evidence.calls[-_MOST_CALLS:] if found.kinds):
        if any(name_key(str(value)) == key for _, value in _scalars(call.arguments)):
            result = evidence.sources[call.id].data if call.id in evidence.sources else None
            found.around += _entries(call.arguments) + _entries(result)
    return found


def _above(record: Record) -> Iterator[Entry]:
    while record.parent:
        record = record.parent
        yield from _scalars(record.data) if isinstance(record.data, dict) else ()


def _scalars(data: dict[str, Any]) -> list[Entry]:
    fields = itertools.islice(data.items(), _MOST_VALUES)
    return [Entry((name,), value) for name, value in fields if not isinstance(value, dict | list)]


def _entries(data: Any) -> list[Entry]:
    def walk(value: Any, path: tuple[str, ...]) -> Iterator[Entry]:
        if isinstance(value, dict):
            yield from (each for name, part in value.items() for each in walk(part, (*path, name)))
        elif isinstance(value, list):
            yield from (each for part in value for each in walk(part, path))
        else:
            yield Entry(path or ("",), value)

    return list(itertools.islice(walk(data, ()), _MOST_VALUES))
