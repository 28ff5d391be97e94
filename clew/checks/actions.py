"""This module finds the actions that a draft reports as done, and the tools that could do them."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from clew.checks.claims import NEGATION, Statement
from clew.evidence.words import roots
from clew.tools.contract import Tool

_IRREGULAR = {
    **{"sent": "send", "paid": "pay", "made": "make", "put": "put", "set": "set", "read": "read", "bought": "buy"},
    **{"wrote": "write", "written": "write", "went": "go", "gone": "go", "done": "do", "ran": "run", "run": "run"},
    **{"froze": "freeze", "frozen": "freeze", "held": "hold", "gave": "give", "given": "give"},
}
_PAST = rf"(?P<verb>[a-z-]{{2,}}ed|{'|'.join(_IRREGULAR)})\b"
_ADVERBS = r"(?:(?:also|already|just|now|all|both|then|\w+ly|(?:gone|went) ahead and) )*"
_BY_ME = re.compile(
    rf"\b(?:I|we)(?:['’]ve| have)? {_ADVERBS}{_PAST}"
    r"|^(?P<bare>[a-z]+ed|sent|paid)(?= (?:the|an?|your|all)\b| \d| (?-i:[A-Z]))",
    re.I,
)
_PASSIVE = re.compile(
    rf"(?:\b(?:has|have|['’]s) {_ADVERBS}been|\b(?:is|are) (?=now|all|\w+ed\W*$)|\b(?:is|are) being|\bsuccessfully"
    rf"|\b(?:was|were) (?=successfully)) ?{_ADVERBS}{_PAST}",
    re.I,
)
_CLAUSE_END = re.compile(r"[;:—]|,(?!\d)| [-–] |\b(?:and|but|while|whereas|so|because|since)\b")
_NOT_YET = re.compile(
    r"\b(?:if|once|when|after|until|before|whether|unless|time|will|would|can|could|should)\b|['’](?:ll|d)\b", re.I
)
_CHANGING = roots(
    "update modify change edit set adjust upgrade downgrade switch swap exchange replace fix mend move add"
)
_TELLING = roots("send email notify message contact remind page alert inform post issue forward")
_ALIKE = [
    _CHANGING,
    _TELLING,
    roots("create add file open raise place log book reserve schedule order reorder"),
    roots("delete remove cancel archive drop clear"),
    roots("rerun run retry restart trigger queue requeue"),
    roots("write save store record import export"),
]
ANY_VERB = roots("submit request process complete make initiate apply do put start file place send")
_OUTWARD = roots("email send book refund cancel pay delete submit notify page post order charge deploy")
READING = roots("read review check go open examine inspect analyse analyze scan look audit")


@dataclass
class Action:
    """Something that a draft reports as done."""

    text: str
    verb: frozenset[str]
    about: frozenset[str]
    """The other words of its clause."""
    by_me: bool

    def done_by(self, tools: Iterable[Tool]) -> list[Tool]:
        """Return the tools whose names fit the action best."""
        scores = {tool: self._fit(tool) for tool in tools}
        return [tool for tool, score in scores.items() if score and score == max(scores.values())]

    def may_be(self, tool: Tool) -> bool:
        """Whether both the action's verb and the tool's mean some kind of change."""
        return bool(self.verb & _CHANGING and _words_of(tool)[0] & _CHANGING)

    def _fit(self, tool: Tool) -> float:
        """Score a tool. Its own verb counts most, then a similar verb, and each noun of its name adds to the score."""
        verbs, things = _words_of(tool)
        described = roots(tool.description) - things
        named = len(self.about & things - verbs) + len(self.about & described - verbs) / 4
        both_tell = self.verb & _TELLING and verbs & _TELLING
        if self.verb & (verbs | things):
            return 2 + named
        if self.verb & ANY_VERB and not both_tell:  # then a noun says what was done, as in "your change was made"
            is_its_noun = any(word == v or (len(v) > 4 and word.startswith(v)) for word in self.about for v in verbs)
            if is_its_noun or (self.about & _CHANGING - things and verbs & _CHANGING):
                return 3 + named
            return named if named >= min(len(things), 2) or (self.by_me and named > 0.4) else 0
        is_alike = any(self.verb & alike and verbs & alike for alike in _ALIKE)
        return 2 * (named >= 1) + named + 0.1 if is_alike and (named or both_tell) else 0

    @property
    def is_outward(self) -> bool:
        """Whether the model claims an effect on the world, such as sending, that reasoning or answering cannot have."""
        return self.by_me and bool(self.verb & _OUTWARD) and not self.about & roots("by below list table")


@functools.lru_cache(maxsize=1024)
def _words_of(tool: Tool) -> tuple[frozenset[str], frozenset[str]]:
    """Return the word roots of a tool's verb, and those of its object."""
    first, *rest = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", tool.name).split() or [""]
    return roots(f"{first} {''.join(tool.description.split()[:1])}"), roots(" ".join(rest))


def actions(statement: Statement) -> Iterator[Action]:
    """Yield what a statement reports as done, unless it denies it or puts it in the future."""
    text = statement.masked
    for match in () if statement.is_supposed else [*_BY_ME.finditer(text), *_PASSIVE.finditer(text)][:20]:
        start = max((pause.end() for pause in _CLAUSE_END.finditer(text, 0, match.start())), default=0)
        end = next((pause.start() for pause in _CLAUSE_END.finditer(text, match.end())), len(text))
        verb = (match["verb"] or match["bare"]).lower()
        if not NEGATION.search(text, start, match.end() + 9) and not _NOT_YET.search(text, start, match.end()):
            stem = roots(_IRREGULAR.get(verb, verb).removeprefix("re-"))
            said = statement.text[match.start() : match.end()].strip(" ,")
            yield Action(said, stem, roots(statement.text[start:end]) - stem, by_me=match.re is _BY_ME)
