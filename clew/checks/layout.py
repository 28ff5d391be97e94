"""This module splits a draft into sentences, and keeps the heading, table row or JSON record that each belongs to."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clew.evidence.words import SENTENCE_END

_FENCE = re.compile(r"\s*(?:```|~~~)\s*(\w*)")
_HEADING = re.compile(r"\s*(?:#{1,6}\s|(?:\d+[.)]\s*)?\*\*[^*]+\*\*:?\s*$)")
_BULLET = re.compile(r"\s*(?:[-*+•]\s+|\(?\d{1,3}[.)]\s+(?=\S)|#?\d{1,2}:\s+(?=\D))")
_RULER = re.compile(r"[\s|:-]*-[\s|:-]*")
# The claims of a sentence are compared with each other, so a very long one is split into pieces.
_LONGEST = re.compile(r".{1,1000}(?:$|[,;] |\s)|.{1,1000},|.{1,1000}", re.S)
QUOTED = re.compile(r"\"[^\"\n]{1,600}\"|“[^”\n]{1,600}”|„[^“”\n]{1,600}[“”]|«[^»\n]{1,600}»")
_INLINE_CODE = re.compile(r"`([^`\n]{1,400})`")
_MOST_CELLS = 60
_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\{,\}", ","),
        (r"\^\{(-?\d+)\}", r"^\1"),
        (r"\\(?:text|mathrm|mathbf|textbf|boxed)\{([^{}]{0,200})\}", r" \1 "),
        *[(r"\\[dt]?frac\{([^{}]{0,400})\}\{([^{}]{0,400})\}", r"((\1) / (\2))")] * 2,
        (r"\\(?:times|cdot)", "×"),
        (r"\\div", "÷"),
        (r"\\approx", "≈"),
        (r"\\([%$])", r"\1"),
        (r"\\(?:left|right|quad)|\\[()\[\],;! ]|\$\$|&(?==)", " "),
    )
]


@dataclass
class Sentence:
    """A sentence, a table's cell or a JSON field, with the texts that its place ties it to."""

    text: str
    row: tuple[str, ...] = ()
    """The other cells of its table row and its column's header, or the other fields of its JSON record."""
    above: tuple[str, ...] = ()
    """The headings and list items that it stands under, the nearest first."""


def sentences(draft: str) -> list[Sentence]:
    """Split a draft in Markdown or JSON into sentences. Code samples are left out."""
    if (data := _json(draft)) is not None:
        return list(_from_json(data, "", ()))
    found: list[Sentence] = []
    for language, block in _blocks(draft):
        data = _json(block) if language in ("json", "") else None
        if data is not None:
            found += _from_json(data, "", ())
        elif language is None or language in ("markdown", "md") or (language in ("", "text") and not found):
            found += _from_markdown(block)
    return found


def _json(text: str) -> Any:
    try:
        # Numbers stay as written, since their digits say how they were rounded.
        return json.loads(text, parse_float=str, parse_int=str) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def _blocks(draft: str) -> Iterator[tuple[str | None, str]]:
    """Yield the draft's code blocks with their language, and the prose between them with None."""
    language: str | None = None
    lines: list[str] = []
    for line in draft.splitlines():
        if fence := _FENCE.match(line):
            yield language, "\n".join(lines)
            language, lines = fence[1].lower() if language is None else None, []
        else:
            lines.append(line)
    yield language, "\n".join(lines)


def _from_json(data: Any, label: str, above: tuple[str, ...]) -> Iterator[Sentence]:
    fields = data.items() if isinstance(data, dict) else [(label, item) for item in data]
    row = tuple(v for _, v in fields if isinstance(data, dict) and isinstance(v, str) and len(v) < 300)[:20]
    for key, value in fields:
        name = key.replace("_", " ")
        if isinstance(value, dict | list):
            if len(above) < 400:
                yield from _from_json(value, key, (*row, name, *above))
        elif isinstance(value, str):
            others = tuple(cell for cell in row if cell is not value)
            yield from (Sentence(f"{name}: {part}" if name else part, others, above) for part in _split(value))


def _from_markdown(text: str) -> Iterator[Sentence]:
    for pattern, replacement in _LATEX if "\\" in text or "$$" in text else ():
        text = pattern.sub(replacement, text)
    text = re.sub(r"\s{0,9}\n\s{0,9}(?=[=≈])", " ", text)  # working that goes on over several lines
    open_items: list[tuple[int, str]] = []  # headings have negative depths, and list items their indent
    header: list[str] = []
    rows = 0
    for line in (line for line in text.splitlines() if line.strip() and not _RULER.fullmatch(line)):
        heading = _HEADING.match(line)
        body = line.lstrip("# *") if heading else line
        bullet = _BULLET.match(body)
        body, indent = body[bullet.end() if bullet else 0 :].strip(), len(line) - len(line.lstrip())
        is_quoted = body.startswith(">")
        depth = (line.count("#", 0, 6) or 7) - 9 if heading else indent if bullet or indent or is_quoted else -1
        open_items = [item for item in open_items if item[0] < depth]
        above = tuple(item[1] for item in reversed(open_items))
        if body.startswith("|"):
            cells = [_plain(cell) for cell in body.strip("|").split("|")][:_MOST_CELLS]
            rows = rows + 1 if header else 0
            for at, cell in list(enumerate(cells))[cells[0] == str(rows) :]:  # a row's number is no claim
                yield Sentence(cell, (*cells[:at], *cells[at + 1 :], *header[at : at + 1]), above)
            header = header or cells
            continue
        header = []
        if is_quoted and not QUOTED.search(body):
            body = f'"{body.lstrip("> ")}"'
        yield from (Sentence(part, (), above) for part in _split(body))
        if heading or bullet or body.startswith("**") or body.rstrip("*").endswith(":"):
            open_items.append((depth, _plain(body)))


def _plain(text: str) -> str:
    """Remove emphasis and code samples from a text. Code that is one word, such as an id or a path, stays."""
    text = _INLINE_CODE.sub(lambda code: "…" if re.search(r"[\s(=<{]", code[1]) else code[0], text)
    return re.sub(r"(?<!\d)\*\*|\*\*(?!\s?\d)|(?<![\w/`])__(?!\w+__\.\w)|__(?![\w`]|\.\w)", "", text).strip()


def _split(text: str) -> list[str]:
    """Split a line into sentences. A quotation stays whole, and brackets stay with what they follow."""
    text = _plain(text)
    hidden = QUOTED.sub(lambda quote: "_" * len(quote[0]), text)
    ends = [match.end() for match in SENTENCE_END.finditer(hidden) if not text[match.end() :].lstrip().startswith("(")]
    parts = (text[start:end].strip() for start, end in itertools.pairwise([0, *ends, len(text)]))
    return [piece for part in parts for piece in _LONGEST.findall(part)]
