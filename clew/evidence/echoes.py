"""Exclude from the evidence any invented argument that a tool repeats in its result. Such a value is an "echo"."""

import re
from collections.abc import Iterator
from typing import Any

from clew.evidence.dates import ISO_DATE
from clew.evidence.numbers import DIGITS, readings

Echo = str | float

_SHORT = 400  # a longer text may really contain the model's words, as a page contains the query that found it


def quotable_parts(argument: Any) -> Iterator[Echo]:
    """Yield the parts of an argument that an answer could state: numbers, ids, paths and phrases."""
    if isinstance(argument, dict | list):
        for part in argument.values() if isinstance(argument, dict) else argument:
            yield from quotable_parts(part)
    elif isinstance(argument, str):
        if len(argument) > 3 and (re.search(r"[\d/@.]", argument) or argument.count(" ") > 2):
            yield argument
        undated = ISO_DATE.sub(" ", argument)  # the parts of a date are no figures
        yield from (float(value) for token in DIGITS.findall(undated) for value in readings(token)[:1])
    elif type(argument) in (int, float):
        yield abs(float(argument))


def without(data: Any, echoes: set[Echo], in_lists: bool) -> Any:
    """Return a result with the echoes blanked. Its lists count as the tool's own data and stay, unless `in_lists`."""
    if isinstance(data, dict):
        return {key: without(value, echoes, in_lists) for key, value in data.items()}
    if isinstance(data, list):
        return [without(item, echoes, in_lists) for item in data] if in_lists else data
    if not isinstance(data, str):
        return None if type(data) in (int, float) and abs(data) in echoes else data
    for echo in sorted((echo for echo in echoes if isinstance(echo, str) and echo in data), key=len, reverse=True):
        if len(data) < len(echo) + _SHORT or len(echo) > 40:
            data = re.sub(rf"(?<!\w){re.escape(echo)}(?!\w)", " ", data)
    if len(data) < _SHORT:
        data = DIGITS.sub(lambda digits: " " if echoes & set(map(float, readings(digits[0]))) else digits[0], data)
    return data
