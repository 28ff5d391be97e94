"""Cutting text: into passages to index, an excerpt to show, and parts to read."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from clew.evidence.words import split_sentences

PASSAGE = 400
EXCERPT = 400
PART = 3000
OPEN, CLOSE = "\x02", "\x03"
"""What the search engine puts around each match."""
GAP = "\x01"

_BREAKS = ("\n\n", ". ", ".\n", "。", "\n", " ")
_BLOCK = re.compile(r"\n[ \t]*\n|\n(?=[ \t]*(?:[-*+|]|\d+[.)]) )")
_MATCH = re.compile(f"{OPEN}([^{CLOSE}]*){CLOSE}")
_MARKS = str.maketrans("", "", OPEN + CLOSE + GAP)


def cut(text: str, size: int) -> list[str]:
    """Split a text losslessly into pieces of at most `size` characters, each at the best break in its second half."""
    pieces, start = [], 0
    while len(text) - start > size:
        ends = (at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, start + size // 2, start + size)) >= 0)
        end = next(ends, start + size)
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]]


def with_part_numbers(passages: list[tuple[str, str]], page: str) -> Iterator[tuple[str, str, int]]:
    """Yield each passage's heading, text and part of the page. A passage that spans two parts is split there."""
    ends, position = list(itertools.accumulate(map(len, cut(page, PART)))), 0
    for heading, body in passages:
        reach = position + 10 * PART
        exact = page.find(body, position, reach)
        # A reader may have tidied the text that it searches. Then the passage's last words must do.
        start = exact if exact >= 0 else max(position, page.find(body.strip()[-30:], position, reach))
        part = min(bisect.bisect_right(ends, start), len(ends) - 1)
        within = ends[part] - start if exact >= 0 else len(body)
        yield heading, body[:within], part + 1
        if body[within:].strip():
            yield heading, body[within:], part + 2
        position = start + len(body) * (exact >= 0)


def excerpt(marked: str) -> str:
    """Return the run of whole sentences that fits and holds the most different matches, preferably in its first."""
    sentences = list(_sentences(marked))
    plain = [sentence.translate(_MARKS) for sentence in sentences]
    matches = [_matches(sentence) for sentence in sentences]
    spread = Counter(word for found in matches for word in found)

    def end_of(start: int) -> int:
        end = start + 1
        while end < len(plain) and len("".join(plain[start : end + 1])) <= EXCERPT:
            end += 1
        return end

    def worth(start: int) -> tuple[float, int, int]:
        inside = matches[start : end_of(start)]
        rarity = sum(1 + 1 / spread[word] for word in sorted(set().union(*inside)))
        return rarity, len(inside[0]), sum(map(len, inside))

    start = max(range(len(plain)), key=worth, default=0)
    end = end_of(start)
    while start and len("".join(plain[start - 1 : end])) <= EXCERPT:
        start -= 1
    return "".join(plain[start:end]).strip()


def closeness(marked: str) -> int:
    """Return the greatest number of different matches in one sentence."""
    return max((len(_matches(each)) for block in marked.split("\n\n") for each in split_sentences(block)), default=0)


def _matches(marked: str) -> set[str]:
    return {word.lower()[:5] for word in _MATCH.findall(marked)}  # five letters stand in for the stem


def _sentences(text: str) -> Iterator[str]:
    for block in _BLOCK.split(text):
        for sentence in split_sentences(" ".join(block.split()), edited=True):
            marks = len(sentence) / max(len(sentence.translate(_MARKS)), 1)
            *first, last = cut(sentence, int(EXCERPT * marks))
            yield from first
            yield last if last.endswith(("。", "！", "？")) else last + " "
