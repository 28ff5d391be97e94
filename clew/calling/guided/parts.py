"""A task as the separate things that it asks for."""

import functools
import itertools
import re
from dataclasses import dataclass

from clew.calling.guided.ranges import Numbered, range_in
from clew.calling.guided.vocabulary import ASKED_BY, FILLER, PLACES, Cue, content, cues
from clew.text.sentences import split_sentences
from clew.text.words import roots

LONGEST_TASK, MOST_PARTS = 4000, 40
"""Each part is read against all that came before it, so the work grows faster than the task."""

_ASKS = r"(?:what|which|who|whom|whose|when|where|why|how)\b"
_ORDERS = (
    r"(?:give|tell|list|show|find|get|name|report|say|state|calculate|compute|work out|add|count|cite|check|look|"
    r"read|compare|fetch|search|sum|break|identify|determine|know|explain|describe|tally|pull|include|summari[sz]e)\b"
)
_ITEM = re.compile(r"\s*\n\s*|\s\(\w\)\s|\s\d\)\s")
_MARKER = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+", re.M)
_JOINT = re.compile(
    r"([;:,]\s+(?:(?:and|or|so|then|also|plus|(?:along )?with|followed by) )*"
    r"|\s+(?:and|plus|as well as)\s+(?:then |also )?)",
    re.I,
)
_PAIR = re.compile(r"\b(?:between|both|than)\b", re.I)
_REFERS_BACK = re.compile(r"\b(?:it|its|they|them|their|those|these|he|she|his|her|that one|that \w+[?.]?$)\b", re.I)
_COURTESIES = re.compile(
    r"^(?:(?:please|then|now|and|also|finally|after that|(?:can|could|would) you"
    r"|i(?: want| need|['’]d like) (?:you )?to)\W+)*",
    re.I,
)
_CITING = roots("page file path found")
_CITATION = re.compile(r",? (?:each )?with (?:its |their |the |a )?(?:page )?(?:source|citation|reference)\w*", re.I)
_FORM = re.compile(
    r"\b(?:sources?|cit(?:e|ing|ations?)|references?|urls?|links?|(?:comes?|came|got it|is) from|you read|that says"
    r"|table|bullets?|format)\b",
    re.I,
)
_CAPITALISED = r"[A-ZÀ-Þ][^\W\d_]*(?:-[^\W\d_]+)*\b(?![-./@]\w)"
_OPENERS = r"what(?:['’]s)?|which|who(?= is| was)|how(?! many| much)|give|tell|show|get|find|report|list|the|its|their"
_BEFORE_THE_WANTED = re.compile(rf"^(?:{_OPENERS})\b(?:.*?['’]s |(?: (?:is|was|are|were|me|the|its|their)\b)*)")
_NAME = re.compile(
    r"""(?<!\w)["“'`‘]([^"”'`’]{1,80})["”'`’](?!\w)"""
    r"|(?<![\w@./-])(?=[\w@./-]*(?:[@/_]|\w\.\w|[A-Za-z]-?\d|\d-?[A-Za-z]))([\w@][\w@./+-]*\w)"
    rf"|\b({_CAPITALISED}(?: {_CAPITALISED})*)"
)


@dataclass(frozen=True)
class Part:
    text: str
    scope: str = ""
    """What else holds for it: the task's statements, and the rest of the request that it is a fragment of."""
    before: str = ""
    """The parts and tasks that came before it."""

    @functools.cached_property
    def cues(self) -> list[Cue]:
        return cues(self.text)

    @functools.cached_property
    def content(self) -> frozenset[str]:
        return content(self.text)

    @functools.cached_property
    def span(self) -> Numbered | None:
        return range_in(self.text) or range_in(self.scope)

    @property
    def refers_back(self) -> bool:
        return bool(_REFERS_BACK.search(self.text))

    @property
    def in_full(self) -> str:
        """Its text, after what it leans on if it says too little by itself."""
        leans = len(self.content) < 2 or (self.refers_back and len(self.content) < 4)
        basis = self.scope or (self.before.partition(". ")[0] if self.refers_back and len(self.content) < 2 else "")
        return self.text if not leans or not basis else basis if self.text in basis else f"{basis} {self.text}"

    @property
    def is_premise(self) -> bool:
        """Whether it only picks what the next part is about, as "In the section with the fewest pages" does."""
        return (
            self.ranks and bool(re.match(r"(?:in|for|of|at|on) the\b", self.text, re.I)) and not self.text.endswith("?")
        )

    @property
    def asks_which(self) -> bool:
        return bool(re.search(r"\b(?:which|list)\b", self.text, re.I))

    @property
    def is_for_each(self) -> bool:
        return bool(re.search(r"\b(?:each|every|per)\b", self.text, re.I))

    @property
    def ranks(self) -> bool:
        return bool(self.cues) and not {"maximum", "minimum"}.isdisjoint(self.cues[0].allows)

    @property
    def order(self) -> str:
        """Its text, after any courtesies."""
        return _COURTESIES.sub("", self.text)

    @property
    def opening(self) -> str:
        return self.order.partition(" ")[0].lower().strip(".,!?")

    @property
    def verb(self) -> frozenset[str]:
        return roots(self.opening)

    @property
    def is_yes_or_no(self) -> bool:
        return bool(re.match(r"(?:is|was|are|were|has|have|did|does)\b", self.text, re.I))

    @property
    def subject(self) -> frozenset[str]:
        """What its reckoning is of: the words that follow the cue, such as "open tickets" after "how many"."""
        for cue in self.cues:
            rest = re.sub(r"^(?: (?:number|amount))?(?: of)?(?: the| all)*", "", self.text[cue.end :])
            is_noun = cue.text.startswith("count") and content(" ".join(self.text[: cue.start].split()[-1:]))
            if found := is_noun or _leading(rest):  # it comes before the cue in "the page count"
                return found
        return frozenset()

    @property
    def wanted(self) -> frozenset[str]:
        """What it asks to be told, such as "title" in "What is the title of ...", or a name in "Who ..."."""
        text = self.text.lower()
        opening = _BEFORE_THE_WANTED.match(text)
        said = _leading(text[opening.end() :]) if opening else frozenset()
        return said.union(*(meant for word, meant in ASKED_BY.items() if re.search(rf"\b{word}\b", text)))


def _leading(text: str) -> frozenset[str]:
    """The words that a text starts with, up to the first that carries no meaning, and without a verb at their end."""
    said = list(itertools.takewhile(roots, re.findall(r"[\w-]+|[^\w\s]", text)[:3]))
    ends_in_verb = (
        len(said) > 1 and said[-1].endswith("ed") and re.search(rf"{re.escape(said[-1])} (?:by|in|on|to|at)\b", text)
    )
    return content(" ".join(said[:-1] if ends_in_verb else said))


def parts_of(task: str, earlier: str = "", verbs: frozenset[str] = frozenset()) -> list[Part]:
    """`verbs` are further words that can begin an order."""
    sentences = (each.strip() for item in _ITEM.split(" " + _MARKER.sub("", task)) for each in split_sentences(item))
    said = [clauses for sentence in sentences for clauses in _requests(sentence, verbs)]
    if not said:
        return [Part(task)]
    requests = [clauses for clauses in said if _asks(", ".join(clauses), verbs)] or said
    told = [clauses for clauses in said[: said.index(requests[0])] if content(clauses[0])]
    if told and not any(map(content, requests[0])):
        requests.insert(0, told[-1])  # "Pages 1 to 6 of the guide. Give the total." asks for those pages too
    statements = [", ".join(clauses).rstrip(".!") for clauses in said if clauses not in requests]
    parts: list[Part] = []
    for clauses in requests:
        scope = ". ".join([*statements, *([", ".join(clauses)] if len(clauses) > 1 else [])])
        for clause in (_CITATION.sub("", clause) for clause in (clauses if parts else _completed(clauses))):
            asks = (content(clause) - _CITING or cues(clause)) and not (parts and _is_about_form(clause))
            if asks or _orders(clause, verbs):
                parts.append(Part(clause, scope, ". ".join([*(part.text for part in reversed(parts)), earlier])))
    return parts or [Part(task.strip(), "", earlier)]


def _completed(fragments: list[str]) -> list[str]:
    """In "the mean and the highest price", the first fragment is about the price too."""
    first, *rest = fragments
    ends = (other[cues(other)[0].end :] for other in rest if cues(other) and content(other))
    return [first + next(ends, ""), *rest] if cues(first) and not content(first) else fragments


def _is_about_form(clause: str) -> bool:
    """Whether it only asks for sources, which every answer gives, or for a layout."""
    return bool(_FORM.search(clause)) and not cues(clause) and len(content(_FORM.sub("", clause)) - _CITING) < 2


def _asks(text: str, verbs: frozenset[str]) -> bool:
    """Whether there is something to do in a text, as there is even in "We sold the oldest van"."""
    order = _COURTESIES.sub("", text)
    if re.match(r"(?:i|we)(?: need| want|['’]d like)(?! to\b)", text, re.I):
        return True
    is_request = re.search(rf"\?|(?:^(?:\w+ )?|\b(?:asks?|know|wonder\w*) ){_ASKS}|^{_ORDERS}", order, re.I)
    if is_request or _orders(text, verbs):
        return True
    is_plain = not re.match(r"(?:i|we|my|our|the|an?|there|it|this)\b", order, re.I)
    return any(is_plain or order[: cue.start].lower().endswith("the ") or "how" in cue.text for cue in cues(order))


def _orders(text: str, verbs: frozenset[str]) -> bool:
    return bool(Part(text).verb & verbs) and " " in text


def _requests(sentence: str, verbs: frozenset[str]) -> list[list[str]]:
    """A sentence's requests, each as its fragments: "give the total", "the mean"."""
    first, *rest = _JOINT.split(sentence)
    found = [[first]]
    for joint, clause in zip(rest[::2], rest[1::2], strict=True):
        last = found[-1][-1]
        is_item = re.match(r"(?:the|its|their) [a-z]", clause) and not _PAIR.search(last) and "or" not in joint
        if re.fullmatch(r"(?:on|in) \w+", last, re.I) and cues(last):
            found[-1][-1] += joint + clause  # "On average, how many ..."
        elif re.match(
            rf"(?:(?:in|on|at|for|from|by|to|after) )?{_ASKS}|(?:please )?{_ORDERS}", clause, re.I
        ) or _orders(clause, verbs):
            found.append([clause])
        elif (
            is_item
            or (";" in joint and not re.match(r"(?:in|on|for|at|of)\b", clause))
            or any(not content(clause[: cue.start]) for cue in cues(clause))
        ):
            found[-1].append(clause)
        else:
            found[-1][-1] += joint + clause
    return found


def names(text: str) -> list[str]:
    """What a text names: quotations, ids, paths, and capitalised words."""
    found = []
    for match in _NAME.finditer(text):
        name = match[1] or match[2] or match[3]
        if match[3]:
            is_first = re.search(r"(?:^|[.?!:]\s+)$", text[: match.start()])
            is_plain_word = not roots(name.partition(" ")[0]) - FILLER
            if is_first and (
                is_plain_word or not re.match("['’]s| and | or |, [A-Z]| /|,? [a-z]+,? \\d", text[match.end() :])
            ):
                name = name.partition(" ")[2]
            if not roots(name) - FILLER or roots(" ".join(text[match.end() :].split()[:1])) & PLACES:
                continue
        found.append(name)
    return list(dict.fromkeys(found))


def is_code(name: str) -> bool:
    """Whether a name is an id, an address or a path rather than words."""
    return " " not in name and bool(re.search(r"[\d@/_]|\w\.\w", name))
