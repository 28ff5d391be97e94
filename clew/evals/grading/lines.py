"""Prose, lists, tables and JSON, brought to one form: lines of plain sentences."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clew.plain import to_text

_BULLET = re.compile(r"(?:[-*+•]|\(?\d{1,2}[.)])\s+")
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_SENTENCE_END = re.compile(r'(?<!\bvs\.)(?<!\.[ge]\.)(?<=[.!]) (?=[A-Z"])|(?:(?<=\d\.)|(?<=[a-z]{4}\.)) (?=\d)')
_FOOTNOTE = re.compile(r"^[-* ]*(\[\^?\d+\]):? +(\S.*)$", re.M)
_PLAIN = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "−": "-", "‑": "-", "*": None, "`": None})
_LABEL_WORDS = 6


@dataclass(frozen=True)
class Line:
    text: str
    label: str = ""
    """The heading, the lead-in or the keys that it stands under."""
    listed: bool = False

    @property
    def sentences(self) -> list[str]:
        return _SENTENCE_END.split(self.text)

    @property
    def topic(self) -> str:
        """The label, if it is short enough to say what the line is about."""
        return self.label if len(self.label.split()) <= _LABEL_WORDS else ""


def data_in(text: str) -> Any:
    """The JSON object or list that a text opens with, if any."""
    try:
        data, _ = json.JSONDecoder().raw_decode(re.sub(r"^```\w*", "", text.strip()).lstrip())
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict | list) else None


def read_lines(answer: str) -> list[Line]:
    lines: list[Line] = []
    for block in re.split(r"^\s*```\w*\s*$", _with_footnotes(answer), flags=re.M):
        lines += _prose(block) if (data := data_in(block)) is None else _data(data, "")
    return lines


def _with_footnotes(text: str) -> str:
    notes = dict(_FOOTNOTE.findall(text))
    return re.sub(r"\[\^?\d+\]", lambda mark: f" ({notes.get(mark[0], '')})", _FOOTNOTE.sub("", text))


def _prose(text: str) -> Iterator[Line]:
    rows = [row.strip() for row in text.splitlines()]
    header: list[str] = []
    label, used = "", False
    for row, below in zip(rows, [*rows[1:], ""], strict=False):
        if not row or _RULE.fullmatch(row):
            label, header = ("", []) if used and not row else (label, header)
        elif "|" in row and "|" in below and _RULE.fullmatch(below):
            header = _cells(row)
        elif "|" in row and header:
            used = True
            yield Line(_record(list(zip(header, _cells(row), strict=False))), label, listed=True)
        else:
            bullet = _BULLET.match(row)
            body = row[bullet.end() :] if bullet else row
            is_label = bool(re.fullmatch(r"#+ .*|\*\*[^*:]+\*\*|.*:\**", body))
            body = plain_text(body.lstrip("#> "))
            yield Line(body, "" if is_label else label, listed=bool(bullet))
            label, used = body if is_label else label, not is_label


def _cells(row: str) -> list[str]:
    return [plain_text(cell) for cell in row.strip("|").split("|")]


def _record(fields: list[tuple[str, str]]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in fields if value.strip("-–— "))


def _data(data: Any, label: str) -> Iterator[Line]:
    if isinstance(data, list):
        for item in data:
            yield from _data(item, label)
    elif isinstance(data, dict):
        fields = [(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", key), value) for key, value in data.items()]
        flat = [(name, value) for name, value in fields if not isinstance(value, dict | list)]
        if texts := sum(isinstance(value, str) for _, value in flat):
            if 1 in (texts, len(flat) - texts):  # it is about one thing, whose name goes before its figures
                flat.sort(key=lambda field: not isinstance(field[1], str))
            yield Line(_record([(name, plain_text(to_text(value))) for name, value in flat]), label, listed=True)
        else:
            yield from (Line(f"{name}: {to_text(value)}", label, listed=True) for name, value in flat)
        for name, value in fields:
            if isinstance(value, dict | list):
                yield from _data(value, f"{label} {name}".strip())
    else:
        yield Line(plain_text(to_text(data)), label, listed=True)


def plain_text(text: str) -> str:
    """Without Markdown's emphasis, LaTeX or typography."""
    text = re.sub(r"(?<=\d) ?\* ?(?=\$?\d)", " × ", text)
    text = re.sub(r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}\b)|\{,\}", ",", text)
    text = re.sub(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1 / \2", text).replace("\\approx", "≈")
    text = re.sub(r"\\(?:text|mathbf|boxed)\{([^{}]*)\}|\\[()\[\]]|\\(?=[_$])", r"\1", text)
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).split())
