"""This module splits an answer into statements: sentences, table rows and JSON objects."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from clew.evidence import loose_json
from clew.evidence.words import split_sentences
from clew.plain import to_text

_FENCE = re.compile(r"^\s*```\w*\s*$", re.M)
_BULLET = re.compile(r"(?:[-*+•]|\(?\d{1,2}[.)])\s+")
_HEADING = re.compile(r"#+ .*|\*\*[^*:]+\*\*|.*:\**")
_RULE = re.compile(r"[ |:]*-[ |:-]*")
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_PLAIN = str.maketrans({"’": "'", "−": "-", "‑": "-", "\u202f": ",", "*": None, "`": None, "\\": None})


class Statement(NamedTuple):
    """A statement is one sentence, table row or JSON object of an answer, as plain text."""

    text: str
    heading: str = ""
    """This is the heading, the line ending in a colon, or the JSON key that the statement stands under."""
    listed: bool = False
    """This is true in a list, a table or JSON, and false in prose."""


def read_statements(answer: str) -> list[Statement]:
    """Return the statements of an answer in order."""
    statements: list[Statement] = []
    for block in _FENCE.split(answer):
        data = loose_json.parse(block)
        statements += _from_markdown(block) if data is None else _from_json(data, "")
    return statements


def plain_text(text: str) -> str:
    """Return the text without Markdown emphasis, and with one form of each space, accent and minus sign."""
    text = text.replace(" * ", " × ").translate(_PLAIN)
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _from_markdown(text: str) -> Iterator[Statement]:
    heading, previous = "", ""
    columns: list[str] = []
    lines = [line.strip() for line in text.splitlines()]
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        if not line and not _HEADING.fullmatch(previous):
            heading, columns = "", []
        if not line or _RULE.fullmatch(line):
            continue
        previous = line
        if "|" in line and _RULE.fullmatch(below):
            columns = line.strip("|").split("|")
        elif "|" in line and columns:
            yield _row(zip(columns, line.strip("|").split("|"), strict=False), heading)
        else:
            bullet = _BULLET.match(line)
            body = line[bullet.end() :] if bullet else line
            sentences = split_sentences(plain_text(body.lstrip("#> ")))
            is_heading = bool(_HEADING.fullmatch(body))
            yield from (Statement(each, "" if is_heading else heading, bool(bullet)) for each in sentences)
            if is_heading and sentences:
                heading = sentences[-1]


def _from_json(data: Any, heading: str) -> Iterator[Statement]:
    if isinstance(data, list):
        for item in data:
            yield from _from_json(item, heading)
    elif isinstance(data, dict):
        fields = {_WORD_BREAK.sub(" ", key): value for key, value in data.items()}
        nested = {name: value for name, value in fields.items() if isinstance(value, dict | list)}
        yield _row(((name, to_text(value)) for name, value in fields.items() if name not in nested), heading)
        for name, value in nested.items():
            yield from _from_json(value, f"{heading} {name}")
    else:
        yield Statement(plain_text(to_text(data)), heading, listed=True)


def _row(cells: Iterable[tuple[str, str]], heading: str) -> Statement:
    text = "; ".join(f"{name.strip()}: {value.strip()}" for name, value in cells if value.strip())
    return Statement(plain_text(text), heading, listed=True)
