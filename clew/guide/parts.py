"""A task as the separate things that it asks for."""

import functools
import itertools
import re
from dataclasses import dataclass

from clew.guide.vocabulary import ASKED_BY, FILLER, PLACES, Cue, content, cues, roots

_ASKS = r"(?:what|which|who|whom|whose|when|where|why|how)\b"
_ORDERS = r"(?:give|tell|list|show|find|get|name|report|say|state|calculate|compute|work out|add|count|cite)\b"
_SENTENCE = re.compile(r"(?<=[.?!])\s+|\s*\n\s*(?:[-*•]|\d+[.)])?\s*|\s\(\w\)\s|\s\d\)\s")
_JOINT = re.compile(r"([;:,]\s+(?:and |or |then |also |plus )*|\s+(?:and|plus|as well as)\s+(?:then |also )?)", re.I)
_STATEMENT = re.compile(
    r"(?:i|we|my|our|the|a|an|this|that|there|it|for|in|of|on|at|from|among|across|with|if|use|using|looking|"
    r"according|based|given|round|only|each|every|hi|hello)\b",
    re.I,
)
_WISH = re.compile(rf"\b{_ASKS}|\?|\b(?:need|want|like to|wonder)", re.I)
_PAIR = re.compile(r"\b(?:between|both|than)\b", re.I)
_REFERS_BACK = re.compile(r"\b(?:it|its|they|them|their|those|these|he|she|his|her|that one|that \w+[?.]?$)\b", re.I)
_COURTESIES = re.compile(
    r"^(?:(?:please|then|now|and|(?:can|could|would) you|i(?: want| need|'d like) (?:you )?to)\W+)*", re.I
)
_CITING = roots("page path each found")
_CAPITALISED = r"[A-ZÀ-Þ][^\W\d_]*(?:-[^\W\d_]+)*\b(?![-./@]\w)"
_WANTED = re.compile(
    r"^(?:what|which|give|tell|show|get|find|report|list|the|its|their)\b(?:.*?['’]s )?(.*?)(?: of | for | in |$)", re.I
)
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

    @property
    def refers_back(self) -> bool:
        return bool(_REFERS_BACK.search(self.text))

    @property
    def ranks(self) -> bool:
        return bool(self.cues) and not {"maximum", "minimum"}.isdisjoint(self.cues[0].allows)

    @property
    def verb(self) -> frozenset[str]:
        """The word that it begins with, after any courtesies."""
        return roots(_COURTESIES.sub("", self.text).partition(" ")[0])

    @property
    def is_yes_or_no(self) -> bool:
        return bool(re.match(r"(?:is|was|are|were|has|have|did|does)\b", self.text, re.I))

    @property
    def subject(self) -> frozenset[str]:
        """What its reckoning is of: the words that follow the cue, such as "open tickets" after "how many"."""
        for cue in self.cues:
            rest = re.sub(r"^(?: (?:number|amount))?(?: of)?(?: the| all)*", "", self.text[cue.end :])
            if found := _leading(rest):
                return found
        return frozenset()

    @property
    def wanted(self) -> frozenset[str]:
        """What it asks to be told, such as "title" in "What is the title of ...", or a name in "Who ..."."""
        text = self.text.lower()
        found = _WANTED.match(re.sub(r"^what['’]s", "what is", text))
        said = (
            _leading(re.sub(r"^(?: ?\b(?:is|was|are|were|me|the|its|their)\b)+", "", found[1]))
            if found
            else frozenset()
        )
        return said.union(*(meant for word, meant in ASKED_BY.items() if re.search(rf"\b{word}\b", text)))


def _leading(text: str) -> frozenset[str]:
    """The words that a text starts with, up to the first that carries no meaning."""
    return content(" ".join(itertools.takewhile(roots, re.findall(r"[\w-]+|[^\w\s]", text)[:3])))


def parts_of(task: str, earlier: str = "") -> list[Part]:
    requests: list[list[str]] = []
    statements: list[str] = []
    for sentence in filter(None, _SENTENCE.split(f" {task}".rstrip())):
        for clauses in _requests(sentence.strip()):
            whole = ", ".join(clauses)
            is_statement = _STATEMENT.match(whole) and not _WISH.search(whole) and not cues(whole)
            if is_statement:
                statements.append(whole)
            else:
                requests.append(clauses)
    parts: list[Part] = []
    for clauses in requests:
        scope = ". ".join([*statements, *([", ".join(clauses)] if len(clauses) > 1 else [])])
        for clause in clauses:
            if content(clause) - _CITING or cues(clause):
                parts.append(Part(clause, scope, ". ".join([*(part.text for part in reversed(parts)), earlier])))
    return parts or [Part(task.strip(), "", earlier)]


def _requests(sentence: str) -> list[list[str]]:
    """A sentence's requests, each as its fragments: "give the total", "the mean"."""
    first, *rest = _JOINT.split(sentence)
    found = [[first]]
    for joint, clause in zip(rest[::2], rest[1::2], strict=True):
        last = found[-1][-1]
        is_item = re.match(r"(?:the|its|their) [a-z]", clause) and not _PAIR.search(last) and "or" not in joint
        if re.match(rf"(?:(?:in|on|for|by|to) )?{_ASKS}|(?:please )?{_ORDERS}", clause, re.I):
            found.append([clause])
        elif is_item or any(cue.end == len(cue.text) for cue in cues(clause)):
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
            name = (
                name.partition(" ")[2] if is_first and not re.match("['’]s| and | or ", text[match.end() :]) else name
            )
            if not roots(name) - FILLER or roots(" ".join(text[match.end() :].split()[:1])) & PLACES:
                continue
        found.append(name)
    return list(dict.fromkeys(found))


def is_code(name: str) -> bool:
    """Whether a name is an id, an address or a path rather than words."""
    return " " not in name and bool(re.search(r"[\d@/_]|\w\.\w", name))
