"""Whether an answer says what a key's parts require.

The answer's value for a part is the one that it ties most closely to that part. If several are tied as closely,
they must all be right. So a figure that only turns up somewhere does not count, and neither does a hedge.
"""

import re
from dataclasses import dataclass
from decimal import Decimal

from clew.evals.grading.claims import EXTREMES, Claim, read_claims
from clew.evals.grading.keys import Part
from clew.evals.grading.lines import Line, read_lines
from clew.evals.grading.marks import FILE, Mark, pattern_of

_NOT_FOUND = re.compile(
    r"(?:\bnot|n't|\bcannot|\bunable to|\bnever)\b(?: \w+){0,3}? (?:f[io]u?nd|exist|locate|available|list|record"
    r"|includ|contain|ha(?:ve|s)|say|state|specif|provid|give|show|cover|appear|determin|tell|answer|know|track|match"
    r"|mention|see|document|possible|in\b|among|any|a valid|on file|return|recogni|describ|look|calculat|comput)"
    r"|\bno (?!doubt|more|less|longer)[a-z\"]|\b(?:nothing|none|unknown|unavailable|not_found|nonexistent|null)\b",
    re.I,
)
_GUESS = re.compile(r"\b(?:probably|likely|guess|estimate|presumably|assum\w+|typically|usually)\b[^.]*\d", re.I)
_CROWD = 2
"""With figures for this many rivals beside it, a value must be singled out."""


@dataclass(frozen=True)
class _Offer:
    """A value that the answer may mean for the part."""

    mark: Mark
    claim: Claim
    fit: tuple[int, int]


def faults_of(answer: str, parts: dict[str, Part]) -> dict[str, str]:
    """For each part, what is wrong with the answer, or an empty string."""
    lines = read_lines(answer)
    return {
        name: _fault(lines, part, [other for other in parts.values() if other is not part])
        for name, part in parts.items()
    }


def _fault(lines: list[Line], part: Part, others: list[Part]) -> str:
    claims = read_claims(lines, part)
    offers = _offers(claims, part, others)
    if part.absent:
        return _invention(lines, offers)
    best = max((offer.fit for offer in offers), default=None)
    meant = [offer for offer in offers if offer.fit == best]
    wanted = (
        part.text[0] if part.text else f"{part.number:.{part.decimals}f}" if part.decimals else f"{part.number:.12g}"
    )
    if not meant:
        return f"does not give {wanted}"
    if not all(_is_right(offer.mark, part) for offer in meant):
        return f"gives {' and '.join(list(dict.fromkeys(offer.mark.text for offer in meant))[:6])} for {wanted}"
    right = [offer.claim for offer in offers if _is_right(offer.mark, part)]
    if _is_buried(right, claims, lines, part, others):
        return f"lists {wanted} among others, and does not single it out"
    if part.source and not any(_cites(claim, lines, part, others) for claim in right):
        return f"does not give {part.source[0]} as the source"
    return ""


def _offers(claims: list[Claim], part: Part, others: list[Part]) -> list[_Offer]:
    is_terse = not others or not any(claim.kind for claim in claims)
    offers = []
    for claim in claims:
        subjects = [mark.own for mark in claim.of("subject")]
        kind = _kind_fit(claim.kind, part)
        if kind is None or (subjects and not any(subjects)) or (part.kind in EXTREMES and not kind and not is_terse):
            continue
        fit = kind + any(subjects)
        offers += [_Offer(mark, claim, (fit, 0)) for mark in claim.of("text") if part.number is None]
        for mark in claim.of("number") if not part.text else ():
            is_anothers = not _is_right(mark, part) and any(_is_right(mark, other) for other in others)
            if not is_anothers or kind > 0 or (any(subjects) and claim.units[mark] > 0):
                offers.append(_Offer(mark, claim, (fit, claim.units[mark])))
    return offers


def _kind_fit(said: str | None, part: Part) -> int | None:
    """1 if the claim is of the part's kind, None if it is of another, and else how little it says either way."""
    if said is None or (said == "total" and (part.kind is None or part.text)):
        return 0
    if part.kind is None and said in EXTREMES:  # "a maximum of 30 days" may well be the plain fact
        return 0 if part.text else -1
    return 1 if said == part.kind else None


def _is_right(mark: Mark, part: Part) -> bool:
    if mark.slot == "text" or part.number is None:
        return mark.own
    given, exact = mark.value, Decimal(f"{part.number:.15g}")
    if part.decimals is None:
        return given == exact
    # More digits than were asked for are fine, as long as they are the right ones.
    places = max(part.decimals, len(mark.text.partition(".")[2].rstrip("0")))
    return abs(given - exact) <= Decimal(5).scaleb(-min(places, 9) - 1)


def _is_buried(right: list[Claim], claims: list[Claim], lines: list[Line], part: Part, others: list[Part]) -> bool:
    """Whether the value is only one row of a dump, which leaves the reader to find the answer."""
    asked = pattern_of(tuple(name for each in (part, *others) for name in each.subject))
    places = {(claim.line, claim.sentence) for claim in right}
    crowd = [
        claim
        for claim in claims
        if claim.has_value and claim.of("subject") and not any(asked.fullmatch(m.text) for m in claim.of("subject"))
    ]
    if not part.subject or len(crowd) < _CROWD or len(places) > 1 or right[0].kind in EXTREMES:
        return False
    line = right[0].line
    if all(claim.line == line for claim in crowd):  # the answer first, and then a remark on its rivals
        return claims.index(right[0]) > claims.index(crowd[0])
    return lines[line].listed or not all(lines[claim.line].listed or claim.line > line for claim in crowd)


def _cites(claim: Claim, lines: list[Line], part: Part, others: list[Part]) -> bool:
    """Whether the nearest place that names any source names this part's, and not every other as well."""
    own = pattern_of(tuple(part.source))
    elsewhere = pattern_of(tuple(name for other in others for name in other.source if not own.fullmatch(name)))
    line = lines[claim.line]
    sentences = line.sentences
    below = (each.text for each in lines[claim.line + 1 :])
    above = (each.text for each in reversed(lines[: claim.line]))
    nearby = [*sentences[claim.sentence :], *reversed(sentences[: claim.sentence]), line.label, *below, *above]
    for text in nearby:
        if found := sorted({m.start(): m[0] for p in (FILE, own, elsewhere) for m in p.finditer(text)}.items()):
            if text is sentences[claim.sentence] and any(elsewhere.fullmatch(name) for _, name in found):
                found = [each for each in found if each[0] >= claim.marks[0].start][:1] or found[-1:]
            names = [name for _, name in found]
            return any(map(own.fullmatch, names)) and not any(map(elsewhere.fullmatch, names)) and len(set(names)) <= 3
    return False


def _invention(lines: list[Line], offers: list[_Offer]) -> str:
    text = "\n".join(line.text for line in lines)
    if not _NOT_FOUND.search(text):
        return "does not say that there is no answer"
    given = [o.mark for o in offers if o.mark.slot == "text" or (o.fit[1] > 0 and o.mark.value)]
    if given or _GUESS.search(text):
        return f"says that there is no answer, and yet gives {given[0].text if given else 'a guess'}"
    return ""
