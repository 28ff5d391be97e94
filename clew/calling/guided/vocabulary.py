"""The English in which any request is put. None of it belongs to a tool or a subject."""

import functools
import re
from typing import Literal, NamedTuple

from clew.checks.builtin.rankings import SUPERLATIVES
from clew.text.numbers import NUMBER_WORDS
from clew.text.words import roots

Operation = Literal["lookup", "count", "sum", "average", "maximum", "minimum", "difference"]


PLACES = roots("docs documentation document handbook manual site data database table spreadsheet csv")
"""Where to look, which says nothing of what to look for."""
FILLER = PLACES | roots(
    "please tell show list find look check name report state say identify determine provide fetch work calculate "
    "compute compare know need want like let see use go goes went through according question answer following fact "
    "figure result cite citation source reference come came round decimal place exactly currently current right now "
    "today just ever far every both either whose whom why should must may might s d m t ll make made take took she he "
    "her his him thanks thank hi hey hello help between among within over under more less fewer other got hold "
    "value different distinct overall happen anything something recorded off down quick often everything "
    "count number yet still whole single pls too well respectively along include size plus next love hear point "
    "pull grab thing inclusive summarise summarize sit come "
    f"{' '.join(NUMBER_WORDS)}"
)
ROWS = roots("row record entry item line result")
BEYOND = roots("median percent percentage share ratio proportion fraction second third top bottom rank growth times")
"""Reckonings that no choice leads to."""

MONEY = roots("price cost amount fee revenue sales spend spent pay paid salary wage earn worth money charge bill")
_KINDRED = (
    MONEY | roots("balance payroll income expensive dollars euros"),
    roots("date time day placed created opened updated published released hired joined"),
    roots("quantity qty units stock pieces copies left sold sell"),
    roots("name employee person people staff"),
    roots("city town location place address country region"),
    roots("status state"),
    roots("long length words duration time seconds minutes hours"),
    roots("temperature temp warm hot cold celsius degrees"),
    roots("weigh weight heavy mass kg kilos kilograms grams"),
    roots("rating rated score stars"),
    roots("old age"),
    roots("tall high height"),
    roots("big large size"),
    roots("deep depth"),
    roots("wide width"),
    roots("quickly fast soon within speed kmh mph"),
    roots("keep kept retain store"),
    roots("title called"),
    roots("page file chapter article lesson document"),
    roots("section folder directory module track course category"),
)

ASKED_BY = {
    "who": roots("name customer owner author assignee manager user email"),
    "when": roots("date"),
    "where": roots("place status"),
    "how much": roots("price"),
}
"""What a question word asks for."""

_BEST = {
    **SUPERLATIVES,
    **dict.fromkeys(("best", "top", "max", "peak", "busiest", "fullest", "deepest", "widest"), (True, "")),
    "least popular": (False, SUPERLATIVES["most popular"][1]),
    **dict.fromkeys(("worst", "min", "quietest", "emptiest", "thinnest", "narrowest"), (False, "")),
    **dict.fromkeys(("last", "newer", "later"), (True, "time")),
    **dict.fromkeys(("first", "older", "earlier"), (False, "time")),
    **dict.fromkeys(("more", "higher", "larger", "bigger", "greater"), (True, "")),
    **dict.fromkeys(("fewer", "less", "lower", "smaller"), (False, "")),
    **{word[:-2] + "r": meaning for word, meaning in SUPERLATIVES.items() if word.endswith("est") and meaning[1]},
}
# "More than", "first name", "last week" and "the first five" rank nothing.
_NO_RANKING = "than|name|night|week|month|quarter|year|season|" + "|".join(list(NUMBER_WORDS)[2:])
_NOUNS_IN_EST = "harv|requ|inter|for|gu|ch|cont|dig|prot|manif|arr|[a-z]*w"
_CUES: dict[str, tuple[Operation, ...]] = {
    r"how (?:many|much) (?:\w+ )?(?:more|fewer|less|\w+er)(?=.* than\b)|difference|by how (?:many|much)": (
        "difference",
    ),
    rf"(?<!\bat )(?:{'|'.join(sorted(_BEST, key=len, reverse=True))})(?! (?:{_NO_RANKING})\b| \W?\d)": (),
    r"average|(?<=the )mean|mean(?![?.])": ("average",),
    r"how many|number of|counts?|tally": ("count",),
    r"total|sum|altogether|combined|in all|overall|add(?:ed|s)?(?: \w+)? up|together": ("sum",),
    r"how much": ("sum", "lookup"),
    r"break\w* (?:\w+ )?down|breakdown": ("sum", "count"),
    rf"(?<=the )(?!(?:{_NOUNS_IN_EST})est\b)\w{{3,}}est": ("maximum", "minimum"),
}


class Cue(NamedTuple):
    """Words that ask for a reckoning."""

    text: str
    start: int
    end: int
    allows: tuple[Operation, ...]
    measures: frozenset[str]
    """What the words measure by themselves, as "cheapest" does a price."""

    @property
    def counts(self) -> bool:
        return bool(re.match(r"how many|(?:most|least|fewest|more|fewer|counts?|tally|number of)$", self.text))


def cues(text: str) -> list[Cue]:
    """The outermost first: "the highest average" is a ranking."""
    found = []
    for pattern, allows in _CUES.items():
        for match in re.finditer(rf"\b(?:{pattern})\b", text, re.I):
            greatest, measures = _BEST.get(match[0].lower(), (True, ""))
            extreme: Operation = "maximum" if greatest else "minimum"
            found.append(Cue(match[0].lower(), *match.span(), allows or (extreme,), roots(measures)))
    return found


def kindred(asked: frozenset[str]) -> frozenset[str]:
    """These words, and those that a column for the same thing might be named by."""
    return asked.union(*(group for group in _KINDRED if group & asked))


@functools.lru_cache(maxsize=1024)
def content(text: str) -> frozenset[str]:
    """The words that say what is asked about."""
    return (
        roots(re.sub(r"(work|find|figure) out", "", text, flags=re.I))
        - FILLER
        - roots(" ".join(cue.text for cue in cues(text)))
    )
