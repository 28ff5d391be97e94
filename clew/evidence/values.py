"""Helpers that read a tool's result as data."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from clew.evidence.words import split_sentences
from clew.plain import jsonable, to_json, to_text

UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.I)
ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[a-z][\w-]*)+")
PLAIN_CONSTANTS = frozenset((0.5, 1, 2, 4, 7, 10, 12, 24, 30, 52, 60, 100, 365, 1000, 1024, 3600, 10**6, 10**9))
"""Factors and divisors that need no source: halves, percent, and units of time and size."""

_IDENTIFIER = re.compile(
    r"(?:^|[_ .])(?:id|no|nr|index|idx|row|line|page|part|chapter|step|rank|year|zip|code)$|^number$"
)


def as_data(value: Any) -> Any:
    """Return a result with its JSON text parsed, also if that is one record a line or stands in a field of a dict."""
    if isinstance(value, dict) and len(value) < 50:
        return {key: as_data(part) if isinstance(part, str) else part for key, part in value.items()}
    if not isinstance(value, str) or value.lstrip()[:1] not in ("{", "["):
        return value
    for text in (value, "[" + ",".join(filter(str.strip, value.splitlines())) + "]"):
        try:
            return jsonable(json.loads(text))
        except (ValueError, RecursionError):
            continue
    return value


def rows_of(data: Any) -> list[Any] | None:
    """Return a result's list, which is the result itself or the one list that it wraps."""
    if isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list)]
        lists = [each for each in lists if each and isinstance(each[0], dict)] or lists
        return lists[0] if len(lists) == 1 else None
    return data if isinstance(data, list) else None


def pieces(data: Any) -> Iterator[str]:
    """Split a result into pieces that each make sense alone: records and sentences."""
    if isinstance(data, str):
        yield from (sentence for line in data.split("\n") for sentence in split_sentences(line))
    elif isinstance(data, list):
        for item in data:
            yield from [line] if len(line := to_text(item)) < 1000 else pieces(item)
    elif isinstance(data, dict) and len(to_json(data)) >= 1000:
        yield from (f"{key}: {line}" for key, value in data.items() for line in pieces(value))
    else:
        yield to_json(data)


@functools.lru_cache(maxsize=4096)
def identifies(field: str) -> bool:
    """Whether a field's numbers identify things, as ids and years do, so that their total means nothing."""
    return bool(_IDENTIFIER.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", field).lower()))
