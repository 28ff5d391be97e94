"""A figure: one value that the evidence establishes, with what it measures and whose it is."""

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
FREE_TEXT = frozenset(("query", "q", "question", "prompt", "search", "keywords"))
_NO_NAME = re.compile(r"(?!\d{4}-[01]\d$)v?[\d\W]+|\d{4}-\d\d-\d\d[T ].*")


class Name(NamedTuple):
    kind: str
    """The field or parameter that holds it: names of one kind are rivals for a figure."""
    text: str

    @property
    def key(self) -> str:
        return name_key(self.text)

    @property
    def is_source(self) -> bool:
        return bool(_SOURCE_KINDS.search(self.kind)) or (
            "/" in self.text and " " not in self.text and self.text[0] != "@"
        )


def name_key(text: str) -> str:
    """A name as it is looked up: lower case, without the punctuation around it."""
    return text.lower().strip(_EDGES).replace("_", " ")


def name_in(field: str, value: Any) -> Name | None:
    """The name that a field gives its record: a short text, or a number such as "page 3"."""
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
    if not value or not is_short or field in FREE_TEXT:
        return None
    if not value[0].isalpha() and (_NO_NAME.fullmatch(value) or as_number(value) is not None):
        return _name_in(field, int(value)) if value.isdecimal() else None
    return Name(field, value)


def names_in(fields: dict[str, Any]) -> tuple[Name, ...]:
    return tuple(name for field, value in fields.items() if (name := name_in(field, value)))


def periods_in(header: list[str]) -> list[Name]:
    """The years or quarters that a grid's columns stand for."""
    return [Name("period", found[0]) for text in header if len(found := _PERIOD.findall(text)) == 1]


@dataclass(slots=True)
class Figure:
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
    """Among how many values it stands. In a crowd, any small number turns up by chance."""
    of_passages: bool = False
    """It is an aggregate of rows that are read for their text, as search results are."""
    around: str = ""
    """For a figure in prose, the words around it."""
    after: str = ""
    """For a figure in prose, what follows it."""

    @property
    def counts_calls(self) -> bool:
        """Whether it is only the number of sibling calls, which the model itself chose."""
        return (
            self.how == "count"
            and len(self.results) > 1
            and not self.group
            and not self.measure.startswith("distinct ")
        )

    @property
    def series(self) -> str:
        """The same for figures of one sort, which can be added up: a field's, or the values of one map."""
        is_keyed = self.owners and self.owners[0].text == self.measure
        return (
            (self.path.removesuffix(self.measure).rstrip(".").rpartition(".")[2] or "value")
            if is_keyed
            else self.measure
        )

    @property
    def label(self) -> str:
        """What it is, in words: "total amount (C17, shipped)"."""
        prefix = {"count": "number of", "total": "total", "mean": "mean", "least": "least", "greatest": "greatest"}
        what = f"{prefix.get(self.how, '')} {self.measure.replace('_', ' ')}".strip() or "value"
        whose = ", ".join(
            list(dict.fromkeys(shorten(name.text, 60) for name in self.owners if name.text != self.measure))[:3]
        )
        return f"{shorten(what, 80)} ({whose})" if whose else shorten(what, 80)

    @property
    def shown(self) -> str:
        return self.value if isinstance(self.value, str) else show(self.value)

    def __str__(self) -> str:
        return f"{self.label}: {self.shown}"
