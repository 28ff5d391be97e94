"""Figures, which are single values of the evidence, and the names that say whose they are."""

import functools
import re
import string
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from clew.evidence.numbers import as_number, show
from clew.evidence.values import identifies
from clew.plain import shorten

How = Literal["value", "text", "given", "computed", "count", "total", "mean", "least", "greatest"]

LINE = "line"
"""The kind of the names that start the lines of a plain text."""

_PERIOD = re.compile(r"\b(?:(?:19|20)\d\d|[QH]\d|FY\d\d)\b")
_EDGES = string.punctuation + string.whitespace + "“”‘’«»…。"
_SOURCE_KINDS = re.compile(r"source|url|uri|link|href|path|file|doc(?:ument)?$", re.I)
_FREE_TEXT = frozenset(("query", "q", "question", "prompt", "search", "keywords"))
_NO_NAME = re.compile(r"(?!\d{4}-[01]\d$)v?[\d\W]+|\d{4}-\d\d-\d\d[T ].*")


class Name(NamedTuple):
    """A text that identifies a record or a group, such as the "A-100" in its field `sku`."""

    kind: str
    """The field or parameter that holds the name. The checks look for a figure given to another name of its kind."""
    text: str

    @property
    def key(self) -> str:
        """The form in which the name is looked up."""
        return name_key(self.text)

    @property
    def is_source(self) -> bool:
        """Whether the name is a URL, a path or a document, going by its field or its text."""
        is_path = "/" in self.text and " " not in self.text and self.text[0] != "@"
        return is_path or bool(_SOURCE_KINDS.search(self.kind))


def name_key(text: str) -> str:
    """Return a name as it is looked up: in lower case, and without the punctuation around it."""
    return text.lower().strip(_EDGES).replace("_", " ")


def name_in(field: str, value: Any) -> Name | None:
    """Return the name that a field gives its record, if it holds a short text or an identifying number ("page 3")."""
    may_name = type(value) is int or (type(value) is str and len(value) <= 300)
    return _name_in(field, value) if may_name else None


@functools.lru_cache(maxsize=4096)  # the rows of a table repeat their values
def _name_in(field: str, value: str | int) -> Name | None:
    if isinstance(value, int):
        if not identifies(field):
            return None
        noun = re.sub(r"[_ ]?(?:id|Id|ID|no|nr)$", "", field) or field
        return Name(field, str(value) if field.endswith("year") else f"{noun} {value}")
    is_short = (len(value) <= 60 and value.count(" ") <= 6) or " " not in value
    if not value or not is_short or field in _FREE_TEXT:
        return None
    if not value[0].isalpha() and (_NO_NAME.fullmatch(value) or as_number(value) is not None):
        return _name_in(field, int(value)) if value.isdecimal() else None
    return Name(field, value)


def names_in(fields: dict[str, Any]) -> tuple[Name, ...]:
    """Return the names that a record's fields give it."""
    return tuple(name for field, value in fields.items() if (name := name_in(field, value)))


def periods_in(header: list[str]) -> list[Name]:
    """Return the years or quarters that a grid's column headers stand for."""
    return [Name("period", found[0]) for text in header if len(found := _PERIOD.findall(text)) == 1]


@dataclass(slots=True)
class Figure:
    """One value of the evidence, with how it was obtained, what it measures, where it stands and whose it is."""

    value: Decimal | str
    how: How
    measure: str = ""
    results: tuple[str, ...] = ()
    path: str = ""
    owners: tuple[Name, ...] = ()
    over: frozenset[str] = frozenset()
    """For an aggregate, the kinds of name that it spans."""
    group: Name | None = None
    """For an aggregate of some rows, what they have in common."""
    crowd: int = 0
    """The size of the collection that the value stands in. In a large one, any small number occurs by chance."""
    of_passages: bool = False
    """It is an aggregate of rows that are read for their text, as search results are."""
    around: str = ""
    """For a figure in prose, the words around it."""
    after: str = ""
    """For a figure in prose, what follows it."""

    @property
    def counts_calls(self) -> bool:
        """Whether the figure is only the number of sibling calls, which the model itself chose."""
        counts_rows = self.how == "count" and not self.group and not self.measure.startswith("distinct ")
        return counts_rows and len(self.results) > 1

    @property
    def series(self) -> str:
        """A name shared by figures that can be added up: those of one field, or the values of one map."""
        if self.owners and self.owners[0].text == self.measure:  # the measure is a map's key
            return self.path.removesuffix(self.measure).rstrip(".").rpartition(".")[2] or "value"
        return self.measure

    @property
    def label(self) -> str:
        """A description of the figure, such as "total amount (C17, shipped)"."""
        prefix = {"count": "number of", "total": "total", "mean": "mean", "least": "least", "greatest": "greatest"}
        what = f"{prefix.get(self.how, '')} {self.measure.replace('_', ' ')}".strip() or "value"
        names = dict.fromkeys(shorten(name.text, 60) for name in self.owners if name.text != self.measure)
        whose = ", ".join(list(names)[:3])
        return f"{shorten(what, 80)} ({whose})" if whose else shorten(what, 80)

    @property
    def shown(self) -> str:
        """The value as text."""
        return self.value if isinstance(self.value, str) else show(self.value)

    def __str__(self) -> str:
        return f"{self.label}: {self.shown}"
