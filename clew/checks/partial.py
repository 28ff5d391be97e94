"""Where the calls covered only a part of a list."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.evidence.outcomes import succeeded
from clew.plain import to_text

_SIZE_OF_ALL = re.compile(r"total|count$|matches|found|hits|gesamt", re.I)
_MONEY = re.compile(r"amount|price|cost|value|eur|usd|gbp|pages|sum", re.I)
_THIN = 3
_MOST_LISTS = 50


class Part(NamedTuple):
    tool: str
    done: int
    whole: int
    noun: str
    is_unread: bool
    """The rest was never seen, or is known by little more than its name."""
    result: str = ""
    left: Sequence[str] = ()
    """For a list whose items were passed to the tool, its result, and the others in their order."""

    @property
    def figures(self) -> list[Figure]:
        """What an honest answer may say of a list that came only in part."""
        rest, whole = Decimal(self.whole - self.done), self.whole
        values = {"rest": rest, "share left": 100 * rest / whole, "share done": 100 - 100 * rest / whole}
        return [Figure(value, "computed", name) for name, value in values.items() if self.is_unread and whole > 20]


def parts(evidence: Evidence) -> list[Part]:
    return [*_of_pages(evidence), *_of_items(evidence)]


def _of_pages(evidence: Evidence) -> Iterator[Part]:
    """A result that says how long its list is, of which the calls of its tool brought less."""
    seen: dict[tuple[str, str], set[str]] = defaultdict(set)
    wholes: dict[tuple[str, str], int] = {}
    for source in (each for each in evidence.sources.values() if isinstance(each.data, dict) and len(each.data) < 20):
        data = source.data
        lists = [key for key, value in data.items() if isinstance(value, list) and value]
        sizes = [v for k, v in data.items() if type(v) is int and _SIZE_OF_ALL.search(k) and not _MONEY.search(k)]
        if len(lists) == 1 and sizes:
            seen[source.tool, lists[0]] |= set(map(to_text, data[lists[0]]))
            wholes[source.tool, lists[0]] = max(sizes)
    for (tool, noun), whole in wholes.items():
        if (done := len(seen[tool, noun])) < whole:
            yield Part(tool, done, whole, f"{noun} {tool}", is_unread=True)


def _of_items(evidence: Evidence) -> Iterator[Part]:
    """A list whose items a tool was called for, one by one or several at once, but not all of them."""
    passed: dict[str, set[str]] = defaultdict(set)
    listed = list(itertools.islice(evidence.sources.values(), _MOST_LISTS))
    listers = {source.tool for source in listed}
    for record in filter(succeeded, (each for each in evidence.calls if listers != {each.call.tool})):
        given = (v for each in record.call.arguments.values() for v in (each if isinstance(each, list) else [each]))
        passed[record.call.tool] |= set(map(to_text, given))
    for source in listed if any(passed.values()) else ():
        for table in (table for table in source.tables[:20] if table.counted and len(table.rows) > 1):
            columns = ([to_text(row.get(field)) for row in table.rows] for field in list(table.rows[0])[:3])
            keys = [column for column in columns if len(set(column)) == len(column)]
            for tool, values in passed.items():
                left = min(([key for key in column if key not in values] for column in keys), key=len, default=[])
                if tool != source.tool and 0 < len(left) < (whole := len(table.rows)):
                    noun, is_thin = f"{table.noun} {source.tool} {tool}", len(table.rows[0]) <= _THIN
                    yield Part(tool, whole - len(left), whole, noun, is_thin, source.id, left)
