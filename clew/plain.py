"""Turning any Python value into plain JSON data that can be stored and shown."""

import base64
import dataclasses
import json
import math
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel

MAX_DEPTH = 100
MAX_CHARACTERS = 50_000_000
_ENCODER = json.JSONEncoder(ensure_ascii=False)  # `dumps` would build one at each call


class TooLarge(ValueError):
    """A value is too large or too deeply nested to be stored."""


def clean(text: str) -> str:
    """Return text that UTF-8 can encode: lone surrogates become replacement characters."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_json(value: Any) -> str:
    """Encode plain data as JSON, without escaping the characters outside ASCII."""
    return _ENCODER.encode(value)


def to_text(value: Any) -> str:
    """Return a string as it is, and any other plain data as JSON."""
    return value if isinstance(value, str) else to_json(value)


def shorten(text: str, length: int) -> str:
    """Return a text as one line of at most `length` characters."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def jsonable(value: Any) -> Any:
    """Convert a value to JSON data. Raise TooLarge past the limits on size and depth, so an endless generator ends."""
    size = 0

    def convert(item: Any, depth: int) -> Any:
        nonlocal size
        size += 2 + (len(item) if isinstance(item, str) else 4)
        if size > MAX_CHARACTERS:
            raise TooLarge(f"it is larger than {MAX_CHARACTERS // 10**6} MB")
        if depth > MAX_DEPTH:
            raise TooLarge(f"it is nested more than {MAX_DEPTH} levels deep, or contains itself")
        kind = type(item)
        if kind is str:
            return clean(item)
        if item is None or kind is bool or (kind is int and item.bit_length() < 1000):
            return item
        if kind is float:
            return item if math.isfinite(item) else json.dumps(item)
        if kind is dict:
            return {to_text(convert(key, depth + 1)): convert(part, depth + 1) for key, part in item.items()}
        if kind is list or (isinstance(item, Iterator) and not is_cursor(item)):
            return [convert(part, depth + 1) for part in item]
        return convert(_simpler(item), depth + 1)

    return convert(value, 0)


def _simpler(item: Any) -> Any:
    if isinstance(item, Enum):
        return item.value
    if isinstance(item, BaseModel):
        return item.model_dump()
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    if isinstance(item, bytes | bytearray | memoryview):
        try:
            return bytes(item).decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(item).decode()}
    if hasattr(item, "_repr_png_") and (png := item._repr_png_()):
        return png
    if isinstance(item, date | time):
        return item.isoformat()
    if isinstance(item, Decimal | int):
        return _number(Decimal(item))
    if isinstance(item, float):
        return float(item)
    if isinstance(item, Set):
        return sorted(item, key=str)
    if hasattr(item, "_asdict"):
        return dict(item._asdict())
    if is_cursor(item):
        names = [column[0] for column in item.description or ()]
        is_named = len(set(names)) == len(names)
        return (dict(zip(names, row, strict=True)) if is_named and type(row) is tuple else row for row in item)
    if hasattr(item, "to_dict") and hasattr(item, "columns"):
        return _records_of(item)
    if isinstance(item, Mapping) or hasattr(item, "keys"):  # database rows have keys, but are no Mapping
        return dict(item)
    if hasattr(item, "tolist"):
        return item.tolist()
    if isinstance(item, Sequence | type({}.values())) and not isinstance(item, str):
        return iter(item)
    return "".join(str(item))  # an exact str, also for a subclass


def is_cursor(item: Any) -> bool:
    """Whether an object looks like a database cursor."""
    return hasattr(item, "fetchone") and hasattr(item, "description")


def _records_of(frame: Any) -> Any:
    """Return a data frame's rows, with its index unless that only numbers them."""
    if not hasattr(frame, "index"):  # polars
        return frame.to_dicts()
    index = frame.index
    only_numbers = list(index.names) == [None] and index.dtype.kind in "iu"
    is_a_column = any(name in frame.columns for name in index.names)
    return frame.reset_index(drop=only_numbers or is_a_column).to_dict("records")


def _number(number: Decimal) -> int | float | str:
    """Return a JSON number if one holds the value exactly, or else its digits as text."""
    if not number.is_finite() or abs(number.adjusted()) > 290:
        return str(number)
    if number == number.to_integral_value():
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else str(number)


def is_empty(value: Any) -> bool:
    """Whether a result holds nothing: no text, no items, or a record of nothing but empty lists."""
    if isinstance(value, dict):
        return all(part == [] for part in value.values())
    return value in (None, "", [], "[]", "{}")


def merge_data(below: Any, above: Any) -> Any:
    """Merge two JSON values at every depth. Where they differ, `above` wins."""
    if not isinstance(below, Mapping) or not isinstance(above, Mapping):
        return above
    return {**below, **{key: merge_data(below.get(key), value) for key, value in above.items()}}
