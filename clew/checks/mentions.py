"""Where a text names something that the evidence knows."""

import itertools
import re
from dataclasses import dataclass

from clew.evidence.figures import name_key
from clew.evidence.index import Evidence, whole
from clew.text.dates import MONTHS
from clew.text.numbers import NUMBER_WORDS
from clew.text.words import STOP_WORDS

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+")
_LONGEST = 10
_JOINED = re.compile(r"\w[-/]\w")
# "at the moment", "a request", "by design": here a plain word is most likely just that word.
_AS_A_WORD = re.compile(
    r"(?:\b(?:at|for|in|of|on) (?:the|this|that)|\b(?:an?|any|by|each|every|per|to|can|will|you|we)) $", re.I
)
_NEGATION = re.compile(r"(?:\bnot|n['’]t|\bnever|\bnon)[ -](?:(?:yet|been|be|in) ){0,2}$", re.I)
_MONTH_NAME, _IN_A_RANGE = re.compile(r"\d{4}-\d\d"), re.compile(r"^[–-]|[–-]$")
_OF_THE_WHOLE = frozenset(("total", "sum", "average", "mean", "count", "other", "overall"))


@dataclass
class Mention:
    start: int
    end: int
    key: str
    kinds: frozenset[str]
    weak: bool = False
    """It may be an ordinary word. It can back a figure up, but does not rule out other subjects."""
    negated: bool = False


def mentions(text: str, evidence: Evidence) -> list[Mention]:
    """The longest known name at each place."""
    tokens = [token.span() for token in _TOKEN.finditer(text)]
    found: list[Mention] = []
    for index, (start, _) in enumerate(tokens):
        if found and start < found[-1].end:
            continue
        for _, end in reversed(tokens[index : index + _LONGEST]):
            written = text[start:end]
            if not (names := evidence.names(key := _in_other_words(written, evidence) or name_key(written))):
                continue
            if _MONTH_NAME.fullmatch(key) and _IN_A_RANGE.search(text[max(0, start - 1) : end + 1]):
                break
            inside = _JOINED.match(text, end - 1) or (start > 1 and _JOINED.match(text, start - 2))
            if inside and not text[max(0, start - 4) : start].lower().endswith("non-"):
                continue
            before = text[max(0, start - 24) : start]
            capitalised = written[0].isupper() and (start > 0 or written == text.strip(": ")) and written != "I"
            formatted = capitalised or before.endswith(("`", '"', "“"))
            if key in _OF_THE_WHOLE or ((key in STOP_WORDS or key in NUMBER_WORDS) and not formatted):
                continue
            lost_its_capital = written.islower() and all(name.text[0].isupper() for name in names)
            weak = written.isalpha() and not formatted and (lost_its_capital or bool(_AS_A_WORD.search(before)))
            kinds = frozenset(name.kind for name in names)
            found.append(Mention(start, end, key, kinds, weak, bool(_NEGATION.search(before))))
            break
    return found


def _in_other_words(written: str, evidence: Evidence) -> str:
    """The name of the record for a month or a long number: 2026-03 for March, and "item 4071923" for 4071923."""
    month, _, year = written.lower().partition(" ")
    if month in MONTHS and written[0].isupper() and re.fullmatch(r"(?:\d{4})?", year):
        pattern = rf"-{MONTHS.index(month) + 1:02}(?<=\b{year or '[0-9]{4}'}-\d\d)(?![\w-])"
    elif len(written) > 6 and written.isdecimal():
        pattern = whole(written)
    else:
        return ""
    places = itertools.islice(evidence.matching(pattern), 50)
    keys = {name.key for figure in places for name in figure.owners if name.key.endswith(str(figure.value))}
    return keys.pop() if len(keys) == 1 else ""
