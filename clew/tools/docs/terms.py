"""Splitting documents and queries into the terms that the search engine matches."""

import re
import unicodedata
from itertools import pairwise

# These scripts put no space between words, so each character is indexed alone and searched for in pairs.
_UNSPACED = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af\U00020000-\U0003134f"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_RUN = re.compile(f"([{_UNSPACED}]+)")
GAP = "\x01"
MAX_TERMS = 32

_COMMON = """a about according also am an and any are as at be been being but by can could d did do does doing don
    for from had has have how i if in into is it its ll m may me much must my of on or our please re s say says
    shall should so some t tell than that the their them then there these they this those to us ve was we were
    what when where which who whom whose why will with would you your"""
_STOP_WORDS = frozenset(_COMMON.split())


def spaced(text: str) -> str:
    """Put a separator around each Chinese, Japanese or Korean character, so that it is indexed as a word."""
    return text if text.isascii() else _CHARACTER.sub(f"{GAP}\\g<0>{GAP}", text)


def count_words(text: str) -> int:
    """Count words as `wc -w` does, except that each Chinese or Japanese character is a word too."""
    return len(text.split() if text.isascii() else re.sub(f"(?![\uac00-\ud7af])[{_UNSPACED}]", r" x ", text).split())


def match_expression(query: str) -> str:
    """Build an FTS5 query for any of the words. Each is quoted, so nothing in `query` acts as syntax."""
    text = unicodedata.normalize("NFKC", query[:2000]).lower()
    # Marks are kept, as they are the vowels of Indic scripts.
    letters = "".join(c if unicodedata.category(c)[0] in "LNM" or c in "._" else " " for c in text)
    terms: list[str] = []
    for index, run in enumerate(_RUN.split(letters)):
        if index % 2:
            terms += [" ".join(pair) for pair in pairwise(run)] or [run]
            continue
        for word in run.split():
            parts = re.findall(r"[^._]+", word)
            # `os.path` and `3.11` count as wholes; the digits of a version mean nothing apart.
            terms += [" ".join(parts)] * (len(parts) > 1) + [p for p in parts if len(parts) == 1 or not p.isdigit()]
    telling = [term for term in terms if term not in _STOP_WORDS] or terms
    return " OR ".join(f'"{term}"' for term in list(dict.fromkeys(telling))[:MAX_TERMS])
