"""A draft as sentences, each with what its place says it is about: a heading, a table row, a JSON record."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clew.text.sentences import SENTENCE_END

_FENCE = re.compile(r"\s*(?:```|~~~)\s*(\w*)")
_HEADING = re.compile(r"\s*(?:#{1,6}\s|(?:\d+[.)]\s*)?\*\*[^*]+\*\*:?\s*$)")
_BULLET = re.compile(r"\s*(?:[-*+•]\s+|\(?\d{1,3}[.)]\s+(?=\S)|#?\d{1,2}:\s+(?=\D))")
_RULER = re.compile(r"[\s|:-]*-[\s|:-]*")
_CITATION = re.compile(r"[(\[]?\s*(?:sources?|see|from)\s*:|[(\[][^\s()]+[)\]]\.?$", re.I)
_FOOTNOTE = re.compile(r"^\W{0,3}\[\^?(\d{1,2})\]:? .{0,200}?([\w:.-]*[/.][\w./#-]*\w)\W{0,3}$", re.M)
# The claims of a sentence are weighed against each other, so an endless one is taken in pieces.
_LONGEST = re.compile(r".{1,1000}(?:$|[,;] |\s)|.{1,1000},|.{1,1000}", re.S)
QUOTED = re.compile(r"\"[^\"\n]{1,600}\"|“[^”\n]{1,600}”|„[^“”\n]{1,600}[“”]|«[^»\n]{1,600}»")
_INLINE_CODE = re.compile(r"`([^`\n]{1,400})`")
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
    text: str
    row: tuple[str, ...] = ()
    """The other cells of its table row, or the other fields of its JSON record."""
    above: tuple[str, ...] = ()
    """The headings and list items that it stands under, nearest first."""
    follows: bool = False
    """It continues the paragraph of the sentence before it."""
    line: int = 0
    """The same for the cells of one row, and for the sentences of one line."""


def sentences(draft: str) -> list[Sentence]:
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
        return json.loads(text, parse_float=_Digits, parse_int=_Digits) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


class _Digits(str):
    pass


def _blocks(draft: str) -> Iterator[tuple[str | None, str]]:
    """The draft's prose, with None, and its code blocks, with their language."""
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
            others = tuple(cell for cell in row if cell is not value and not isinstance(cell, _Digits))
            for index, part in enumerate(_split(value)):
                yield Sentence(f"{name}: {part}" if name and not index else part, others, above, index > 0)


def _from_markdown(text: str) -> Iterator[Sentence]:
    for pattern, replacement in _LATEX if "\\" in text or "$$" in text else ():
        text = pattern.sub(replacement, text)
    text = re.sub(r"\s{0,9}\n\s{0,9}(?=[=≈])", " ", text)  # working that goes on over several lines
    text = _with_footnotes_inline(text)
    lines = text.splitlines()
    open_items: list[tuple[int, str]] = []  # headings have negative depths, and list items their indent
    header: list[str] = []
    follows = False
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=False), 1):
        if not line.strip():
            follows, header = False, []
            continue
        if _RULER.fullmatch(line):
            continue
        heading, bullet = _HEADING.match(line), _BULLET.match(line.lstrip("# *") if _HEADING.match(line) else line)
        body = (line.lstrip("# *") if heading else line)[bullet.end() if bullet else 0 :].strip()
        indent = len(line) - len(line.lstrip())
        depth = (line.count("#", 0, 6) or 7) - 9 if heading else indent if bullet or indent else -1
        if body.startswith(">"):  # it is quoted under the line that leads up to it
            depth = 0
        if depth == -1 and not follows:  # a new paragraph is no longer under a line of bold text
            open_items = [item for item in open_items if item[0] < -2 or item is open_items[-1]]
        open_items = [item for item in open_items if item[0] < depth]
        above = tuple(item[1] for item in reversed(open_items))
        if "|" in line and (header or line.lstrip().startswith("|") or _RULER.fullmatch(following)):
            cells = [_plain(cell) for cell in line.strip().strip("|").split("|")][:60]
            if _RULER.fullmatch(following):
                header = cells
                continue
            for index, cell in enumerate(cells):
                label = header[index] if index < len(header) else ""
                if label.lower() not in ("#", "no", "no.", "rank", "step"):
                    row = (*cells[:index], *cells[index + 1 :])
                    yield Sentence(f"{label}: {cell}" if label else cell, row, above, line=number)
            continue
        if body.startswith(">") and not QUOTED.search(body):
            body = f'"{body.lstrip("> ")}"'
        for index, part in enumerate(_split(body)):
            yield Sentence(part, (), above, index > 0 or (follows and not bullet), number)
        if heading or bullet or body.rstrip("*").endswith(":"):
            open_items.append((depth, _plain(body)))
        follows = not heading


def _with_footnotes_inline(text: str) -> str:
    notes = dict(_FOOTNOTE.findall(text))

    def inline(mark: re.Match[str]) -> str:
        return f" ({notes[mark[2]]}){mark[1]}" if mark[2] in notes else mark[0]

    return re.sub(r"(?<=\S)([.,;]?) ?\[\^?(\d{1,2})\]", inline, text)


def _plain(text: str) -> str:
    """Without emphasis and code samples. Code that is one word, such as an id or a path, stays."""
    text = _INLINE_CODE.sub(lambda code: "…" if re.search(r"[\s(=<{]", code[1]) else code[0], text)
    return re.sub(r"(?<!\d)\*\*|\*\*(?!\s?\d)|(?<![\w/`])__(?!\w+__\.\w)|__(?![\w`]|\.\w)", "", text).strip()


def _split(text: str) -> list[str]:
    """The sentences of a line. A quotation stays whole, and a citation stays with what it follows."""
    text = _plain(text)
    hidden = QUOTED.sub(lambda quote: "_" * len(quote[0]), text)
    parts: list[str] = []
    start = 0
    for end in (*(match.end() for match in SENTENCE_END.finditer(hidden)), len(text)):
        part, start = text[start:end].strip(), end
        if parts and _CITATION.match(part):
            parts[-1] += " " + part
        elif part:
            parts.append(part)
    return [piece for part in parts for piece in (_LONGEST.findall(part) if len(part) > 1000 else [part])]
