"""This module finds where a text mentions a name that occurs in the evidence."""

import re
from dataclasses import dataclass

from clew.evidence.figures import name_key
from clew.evidence.index import Evidence
from clew.evidence.numbers import NUMBER_WORDS
from clew.evidence.words import STOP_WORDS

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+")
_JOINED = re.compile(r"\w[-/]\w")
_MOST_TOKENS = 10


@dataclass
class Mention:
    """A name of the evidence, at a place in a text."""

    start: int
    end: int
    key: str
    kinds: frozenset[str]
    """The fields that hold the name."""


def mentions(text: str, evidence: Evidence) -> list[Mention]:
    """Find the longest known name at each place. Where names keep their capitals, a word without one is no name."""
    tokens = [token.span() for token in _TOKEN.finditer(text)]
    found: list[Mention] = []
    for index, (start, _) in enumerate(tokens):
        if (found and start < found[-1].end) or (start > 1 and _JOINED.match(text, start - 2)):
            continue
        for _, end in reversed(tokens[index : index + _MOST_TOKENS]):
            key = name_key(text[start:end])
            is_common = (key in STOP_WORDS or key in NUMBER_WORDS) and not (start and text[start].isupper())
            names = [] if is_common or _JOINED.match(text, end - 1) else evidence.names(key)
            if names:
                found.append(Mention(start, end, key, frozenset(name.kind for name in names)))
                break
    capitalised = {kind for each in found if not text[each.start : each.end].islower() for kind in each.kinds}

    def is_word(each: Mention) -> bool:
        lost_capital = text[each.start : each.end].islower() and all(n.text.istitle() for n in evidence.names(each.key))
        return lost_capital and each.key.isalpha() and bool(each.kinds & capitalised)

    return [each for each in found if not is_word(each)]
