"""Parsing the JSON that models write, which is often malformed or surrounded by prose."""

import contextlib
import json
import re
from typing import Any

import json_repair

MAX_NESTING = 40
_MAX_REPAIR = 20_000  # repair is slower than linear, and a longer call is better asked for again
_TOKEN = re.compile(r"""\\.|["'{}\[\]]""", re.S)


def closing(text: str, start: int) -> int | None:
    """Return the index just past the bracket that closes the one at `start`, or None if it never closes."""
    depth, quote = 0, ""
    for token in _TOKEN.finditer(text, start):
        mark = token[0]
        if quote:
            quote = "" if mark == quote else quote
        elif mark == '"' or (mark == "'" and not text[token.start() - 1].isalnum()):
            quote = mark
        elif mark in "{[":
            depth += 1
            if depth > MAX_NESTING:
                return None
        elif mark in "}]":
            depth -= 1
            if depth == 0:
                return token.end()
    return None


def parse(text: str) -> Any:
    """Parse one object or array, repairing small faults. One that was cut short is never completed: it gives None."""
    text = text.strip().rstrip(",")
    if text[:1] not in ("{", "[") or closing(text, 0) != len(text):
        return None
    with contextlib.suppress(ValueError):
        return json.loads(text, strict=False, parse_constant=str)
    try:
        return json_repair.loads(text, skip_json_loads=True) if len(text) <= _MAX_REPAIR else None
    except (ValueError, RecursionError, IndexError, AssertionError):
        return None


def parse_reply(text: str) -> Any:
    """Parse the JSON that a reply consists of, also in a code fence or after a few words."""
    fenced = re.search(r"```(?:json)?\s*(?=[{\[])", text)
    opening = fenced.end() if fenced else min((i for i in (text.find("{"), text.find("[")) if i >= 0), default=-1)
    end = closing(text, opening) if opening >= 0 else None
    return parse(text[opening:end]) if end else None
