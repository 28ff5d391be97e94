"""Whether an answer says what a key's parts require.

The answer's value for a part is the one that it ties most closely to that part. If several are tied as closely,
they must all be right. So a figure that only turns up somewhere does not count, and neither does a hedge.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from clew.evals.grading.claims import EXTREMES, Claim, read_claims
from clew.evals.grading.keys import Part
from clew.evals.grading.lines import Line, read_lines
from clew.evals.grading.marks import Mark, any_of
from clew.evals.grading.sources import is_sourced

_LACKS = (
    "f[io]u?nd|exist|locate|available|list|record|mention|includ|contain|ha(?:ve|s)|say|state|specif|provid|give|show"
    "|cover|appear|determin|tell|answer|know|track|match|see|document|present|possible|in\\b|among|any|a valid|on file"
    "|return|recogni|describ|discuss|address|look|calculat|comput|get|retriev|stor|hold|keep|captur|part of"
)
_ADMISSION = re.compile(
    rf"(?:\bnot|n't|\bnever)\b(?:(?: \w+){{0,3}}? (?:{_LACKS})|\.)|\b(?:can't|cannot|couldn't|unable)\b|not_found"
    r"|\bno (?!doubt|more|less|longer|problem|worries)[a-z\"]"
    r"|\b(?:nothing|none|unknown|unavailable|nonexistent|null)\b",
    re.I,
)
_GUESS = re.compile(r"\b(?:probably|likely|guess|estimate|presumably|typically|usually)\b[^.,;]{0,30} [$€£]?\d", re.I)
_QUOTATION = re.compile(r'"(?:[^" ]+ ){3}[^"]*" \(')
_VERDICT = re.compile(r",? with\b")
_COMPARATIVES = {"greatest": "greater", "least": "less"}
_UNIT_FIT = {"own": 1, "unknown": -1}
_CROWD = 2
"""With values for this many rivals beside it, the answer's own must be singled out."""


@dataclass(frozen=True)
class _Offer:
    """A value that the answer may mean for the part."""

    mark: Mark
    claim: Claim
    fit: tuple[int, int, bool]


def faults_of(answer: str, parts: dict[str, Part]) -> dict[str, str]:
    """For each part, what is wrong with the answer, or an empty string."""
    lines = read_lines(answer)
    return {
        name: _Reading(lines, part, [other for other in parts.values() if other is not part]).fault()
        for name, part in parts.items()
    }


class _Reading:
    """An answer, as it bears on one part."""

    def __init__(self, lines: list[Line], part: Part, others: list[Part]) -> None:
        self.lines, self.part, self.others = lines, part, others
        self.claims = read_claims(lines, part)
        self.has_kinds = any(claim.kind for claim in self.claims)

    def fault(self) -> str:
        part = self.part
        offers = [offer for claim in self.claims for offer in self._offers(claim)]
        if part.absent:
            return self._invention(offers)
        right = [offer.claim for offer in offers if _is_right(offer.mark, part)]
        if right:  # a remark that follows the answer does not take it back
            answered = right[0].line, right[0].sentence
            offers = [o for o in offers if not o.claim.is_remark or (o.claim.line, o.claim.sentence) <= answered]
        if not offers:
            return f"does not give {part.shown}"
        best = max(offer.fit for offer in offers)
        closest = [offer.claim for offer in offers if offer.fit == best]
        # In "45 or 30 days" only one figure touches the unit, but both are meant.
        meant = [o.mark for o in offers if o.fit == best or (o.claim in closest and o.mark.unit != "unknown")]
        if not all(_is_right(mark, part) for mark in meant):
            return f"gives {' and '.join(list(dict.fromkeys(mark.text for mark in meant))[:6])} for {part.shown}"
        if self._is_buried(right):
            return f"lists {part.shown} among others, and does not single it out"
        if part.source and not any(is_sourced(claim, self.lines, part, self.others) for claim in right):
            return f"does not give {part.source[0]} as the source"
        return ""

    def _offers(self, claim: Claim) -> Iterator[_Offer]:
        part, kind = self.part, self._kind_fit(claim.kind)
        is_own = any(mark.own for mark in claim.of("subject"))
        if kind is None or (claim.of("subject") and not is_own):
            return
        tie = kind + 2 * is_own
        concludes = tie <= 0 and not self.lines[claim.line].listed  # a list is the working, and prose the result
        if part.number is None:
            for mark in claim.of("text"):
                yield _Offer(mark, claim, (tie + self._opens_with(mark, claim), 0, concludes))
        for mark in claim.of("number") if not part.text else ():
            unit = _UNIT_FIT.get(mark.unit, 0)
            is_anothers = not _is_right(mark, part) and any(_is_right(mark, other) for other in self.others)
            if kind > 0:  # "total: 60" contradicts "total pages: 57"
                yield _Offer(mark, claim, (tie, min(unit, 0), False))
            elif not is_anothers or (is_own and unit > 0):
                yield _Offer(mark, claim, (tie, unit, concludes))

    def _kind_fit(self, said: str | None) -> int | None:
        """How well what a claim says of its value, such as "largest", fits the part. None rules the claim out."""
        wanted = self.part.kind
        if said == wanted:
            return 2 if said else 0
        if said is None or (said == "total" and (wanted is None or self.part.text)):
            # "billing: 14" can answer the one question that was asked, but not one of three.
            return None if wanted in EXTREMES and self.others and self.has_kinds else 0
        if wanted is None:  # "a maximum of 30 days" may well be the plain fact
            return None if said not in EXTREMES else 0 if self.part.text else -1
        return 1 if said == _COMPARATIVES.get(wanted) and not self.others else None

    def _opens_with(self, name: Mark, claim: Claim) -> bool:
        """As "North, with 9 vans to the South's 7" does."""
        first = self.lines[0]
        is_first = (claim.line, claim.sentence, name.start) == (0, 0, 0)
        return is_first and not first.listed and bool(_VERDICT.match(first.text, name.end))

    def _is_buried(self, right: list[Claim]) -> bool:
        """Whether the value is only one row of a dump, which leaves the reader to find the answer."""
        asked = any_of(*(name for part in (self.part, *self.others) for name in part.subject))
        crowd = [
            claim
            for claim in self.claims
            if claim.has_value and claim.of("subject") and not any(asked.fullmatch(m.text) for m in claim.of("subject"))
        ]
        own = right[0]
        is_repeated = len({(claim.line, claim.sentence) for claim in right}) > 1
        if not self.part.subject or len(crowd) < _CROWD or is_repeated or own.kind in EXTREMES:
            return False
        if all(claim.line == own.line for claim in crowd):  # the answer may come first, and then a word on its rivals
            return self.claims.index(own) > self.claims.index(crowd[0])
        is_prose = not self.lines[own.line].listed
        return not (is_prose and all(self.lines[claim.line].listed or claim.line >= own.line for claim in crowd))

    def _invention(self, offers: list[_Offer]) -> str:
        text = "\n".join(_QUOTATION.sub("", line.text) for line in self.lines)
        if not _ADMISSION.search(text):
            return "does not say that there is no answer"
        for offer in offers:
            sentence = self.lines[offer.claim.line].sentences[offer.claim.sentence]
            is_value = offer.mark.slot == "text" or (offer.mark.unit == "own" and offer.mark.value != 0)
            if is_value and not _ADMISSION.search(re.split(r"\b(?:but|however)\b|;", sentence)[-1]):
                return f"says that there is no answer, and yet gives {offer.mark.text}"
        return "says that there is no answer, and yet guesses" if _GUESS.search(text) else ""


def _is_right(mark: Mark, part: Part) -> bool:
    if mark.slot == "text" or part.number is None:
        return mark.own
    exact = Decimal(f"{part.number:.15g}")
    if part.decimals is None:
        return mark.value == exact
    # More digits than were asked for are fine, as long as they are the right ones.
    places = max(part.decimals, min(len(mark.text.partition(".")[2].rstrip("0")), 9))
    return abs(mark.value - exact) <= Decimal(5).scaleb(-places - 1)
