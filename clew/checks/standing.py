"""What a number is that the record does not have: no figure at all, a tally, the model's own, or a finding."""

import re

from clew.checks import stance
from clew.checks.check import Draft
from clew.checks.usage import MONEY, NumberUse
from clew.evidence.values import identifies
from clew.text.words import roots, words

_FEW = 20
_NAMING = re.compile(r"(?:\b[A-Z]{2,6}|(?<=[a-z,] )[A-Z][a-z]+(?:\.js)?|\b[a-z]{3,}(?<!s)(?<!ed)(?<!ing)(?<!ly)) $")
_COUNTING = re.compile(
    r"\b(?:about|around|over|under|nearly|almost|just|only|than|some|are|were|had|have|took|made|sold|paid|got|left"
    r"|spent|cost|total|average|mean|sum|the|and|but|with|for|from|now|all|other|another|least|most"
    r"|plus|down|after|against|between|within|below|above|into|until|per) $",
    re.I,
)
_MEASURED = re.compile(r" ?(?:×|times|percent|more|fewer|less|(?:second|minute|hour|day|week|month|year)s)\b|-year")
_PICKED = re.compile(r"\b(?:the|these|those|other|top|first|last|next|remaining|both|about) $", re.I)
_NARROWED = re.compile(
    r"^ of |n['’]t|\b(?:below|above|over|under|before|after|still|need\w*|requir\w+|not?|with(?:out)?|that|which|who"
    r"|to|overdue|due)\b"
)


def is_no_figure(use: NumberUse, draft: Draft) -> bool:
    """Whether it is part of a name or an idiom, as in "port 53" and "out of 5", or counts the draft's own points."""
    claim, statement, value = use.claim, use.statement, use.claim.size
    if claim.percent or claim.money or claim.scale:
        return claim.percent and value == 100
    before = statement.masked[max(0, claim.start - 30) : claim.start]
    is_idiom = (value in (5, 10, 100) and use.attribution.is_whole) or before.endswith(" no ")
    is_idiom = is_idiom or (not draft.is_brief and bool(re.fullmatch(r"20[0-4]\d", claim.text)) and not use.unit)
    if is_idiom or (value in (7, 24, 365) and re.match(r" \w+s a (?:day|week|year)", use.attribution.after)):
        return True
    if statement.text.endswith(":") and 1 < value <= sum(each.heading == statement.text for each in draft.statements):
        return True
    name = _NAMING.search(before) if re.fullmatch(r"\d{1,5}(?:\.\d\d?)?", claim.text) else None
    if not name or _COUNTING.search(before) or words(name[0]) & words(draft.evidence.fields):
        return False
    return (not use.unit or name[0][0].isupper()) and all(each.end != claim.start - 1 for each in statement.mentions)


def is_a_tally(use: NumberUse, draft: Draft) -> bool:
    """Whether it counts a few things that the model picked out by reading, by a test that code cannot know."""
    claim, tied, evidence = use.claim, use.attribution, draft.evidence
    if (
        claim.percent
        or claim.money
        or claim.size % 1
        or claim.size > _FEW
        or not tied.clause
        or _MEASURED.match(tied.after)
    ):
        return False
    noun = re.escape("".join(tied.after.lower().split()[:1]).strip(".,;:"))
    is_known = use.unit & words(f"{evidence.fields} {evidence.users_words[-2000:]}") or (
        use.unit and (use.statement.of_kind("source") or any(evidence.matching(rf" {noun}(?<=\d {noun})")))
    )
    is_bare = not use.unit and (tied.firm or len(draft.text.split()) < 6)
    return bool(_PICKED.search(tied.before) or _NARROWED.search(tied.after) or not (is_known or is_bare))


def is_finding(use: NumberUse, draft: Draft) -> bool:
    """Proposals and common knowledge are round, in any language. A precise figure was found or worked out."""
    claim, statement, stated = use.claim, use.statement, draft.operands.stated
    has_premise = any(c is not claim and c in stated and stated[c].is_assumed for c in statement.claims)
    if stance.is_supposed(statement, claim.end) or not draft.is_english or stance.is_estimate(statement, claim):
        return claim.is_precise and draft.is_brief and not has_premise
    return not (has_premise and use.shows_work)


def can_be_worked_out(use: NumberUse, draft: Draft) -> bool:
    """Whether the record has quantities to make the number from. A passage that is cited has none."""
    claim, statement, evidence = use.claim, use.statement, draft.evidence
    if statement.of_kind("source") or not any(figure.how == "value" for figure, _ in draft.operands.known):
        return False
    if claim.money and not any(each.money for each in draft.figures) and not MONEY & words(evidence.fields):
        return False
    is_a_sum = claim.money and (not claim.is_precise or use.label or use.is_total or use.is_worked_out)
    is_among_amounts = any(each.money for each in statement.claims if each is not claim)
    if is_a_sum or is_among_amounts or (statement.is_cell and not claim.percent) or not draft.is_english:
        return True
    named = statement.mentions or statement.row or statement.earlier
    theirs = (figure for name in named[:5] if not name.weak for figure in evidence.figures_of(name.key))
    operands = {figure.value for figure in theirs if figure.how == "value" and not identifies(figure.measure)}
    counted = " ".join((evidence.fields, *{source.tool for source in evidence.sources.values()}))
    return len(operands) > 1 or bool(roots(statement.text) & roots(counted))
