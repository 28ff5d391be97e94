"""Splitting text into sentences and word stems, just enough to tell whether two texts speak of the same thing."""

import functools
import re

STOP_WORDS = frozenset(
    "a about across ago all also an and any are as at be been but by can could did do does each for from get give "  # noqa: SIM905
    "had has have here how i if in into is it its many me much my no not of on one only or our per so than that "
    "the their them then there these they this those to up us was we were what when where which while who will "
    "with would yes you your".split()
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|ve|ll|re|d|m)\b")
_PLURAL_ACRONYM = re.compile(r"(?<=[A-Z]{2})s\b")
_INFLECTIONS = {"ies": "y", "ied": "y", "ing": "", "ed": "", "es": "", "ss": "ss", "s": "", "e": ""}
_DOUBLED = re.compile(r"(?<=\w\w)([bdgmnprt])\1(ed|ing)$")
_ENDING = re.compile(r"(?<=\w{4})(?:er|or|en|e|y|ly|al|ion|ment|(?<=(\w))\1)$")
SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!approx\.)(?<!\b[A-Z][a-z]\.)(?<!\bMrs\.)"
    r"(?<!\b(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\.)\s+|(?<=[。！？])"
)
_INITIAL = re.compile(r"\b\w\.$")


@functools.lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """Return a word in lower case and without its inflection, such as "ship" for "Shipped"."""
    word = _DOUBLED.sub(r"\1\2", word.lower())
    for ending, replacement in _INFLECTIONS.items():
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending) + replacement
    return word


@functools.lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    """Return the stems of a text's words, less the stop words. Names in snake_case and camelCase are split."""
    found = _WORD.findall(_CONTRACTION.sub("", text))
    return frozenset(stem(word) for word in found if word.lower() not in STOP_WORDS)


@functools.lru_cache(maxsize=4096)
def roots(text: str) -> frozenset[str]:
    """Return a text's stems without their suffixes, so that "manages" matches "manager", and "shipped" "shipment"."""
    return frozenset(_ENDING.sub("", _ENDING.sub("", stem)) for stem in words(_PLURAL_ACRONYM.sub("", text)))


def split_sentences(text: str, edited: bool = False) -> list[str]:
    """Split a paragraph into sentences, without the white space between them.

    Args:
        edited: The text is a document's, where no sentence begins in lower case or ends in an initial.
    """
    sentences, start = [], 0
    for end in SENTENCE_END.finditer(text):
        after = text[end.end() : end.end() + 1]
        goes_on = after.islower() or _INITIAL.search(text[max(start, end.start() - 3) : end.start()])
        if not (edited and end[0] and goes_on):
            sentences.append(text[start : end.start()])
            start = end.end()
    return list(filter(str.strip, [*sentences, text[start:]]))
