"""What a sentence does with its words: states a finding, proposes or assumes, denies, or reports an action as done."""

import re

from clew.checks.claims import Claim, Statement

NEGATION = re.compile(
    r"\b(?:no|not|nothing|none|never|neither|nor|cannot|unable|without|failed|nichts?|keine?[mnrs]?|pas|aucune?|niet|geen"
    r"|non|não|sin)\b|n['’]t",
    re.I,
)
CLAUSE_END = re.compile(r"[;:—]|,(?!\d)| [-–] |\b(?:and|but|while|whereas|so|because|since)\b")

_SUPPOSED = re.compile(
    r"\b(?:[Ww]ould|[Cc]ould|might|may|[Ss]hould|[Ss]hall|[Ii]f|[Uu]nless)\b|['’]d\b|(?i:\b(?:suggest|recommend|propos[ei]"
    r"|assum|suppos|estimat|expect|typical|usual|often|generally|normally|consider|common(?:ly)?\b|probabl|likely|perhaps|maybe"
    r"|ideally|(?:for example|for instance|such as|e\.g|say|let['’]s|rule of thumb|aim|worth \w+ing)\b))"
)
_ORDER = re.compile(
    r"\W*(?:(?:then|also|just|please|first|next|now),? )?(?:add|alert|allow|ask|book|bring|budget|buy|call|cap|check"
    r"|consider|cut|expect|get|give|hold|increase|keep|leave|lower|make|move|offer|pay|pick|plan|put|raise|reduce|roll"
    r"|run|schedule|send|set|start|stop|switch|take|test|try|use|wait|watch|return|review|pin)"
    r"\b(?! ?(?:[:|-]|is\b|was\b|has\b|\w+ed\b))",
    re.I,
)
_ADVICE = re.compile(
    r"next step|follow-up|to[ -]do|suggest|recommend|propos[ei]|assum|example|['’]d\b"
    r"|\b(?:tips?|ideas?|advice|action items|itinerary|would|could|if)\b",
    re.I,
)
_RANGE = re.compile(r"\d ?(?:[-–]|to) ?\W?$")
_BOUND = re.compile(r"\b(?:below|under|above|over|at least|at most|than) \W?$")
_ENGLISH = re.compile(r"\b(?:the|and|of|to|is|are|was|for|with|has|have|that|it|you|at)\b", re.I)


def is_english(text: str) -> bool:
    """A draft that is too short to tell, or nearly all figures, passes for English."""
    running = re.findall(r"(?<=[^\W\d] )[^\W\d_A-Z]{2,}(?= [^\W\d])|[^\W\x00-\u024f]", text)
    return len(_ENGLISH.findall(text)) >= (len(running) - 4) / 12


def is_supposed(statement: Statement, position: int) -> bool:
    """Whether a place in a sentence lies in a proposal, an assumption, an example or a question."""
    text = statement.masked
    pause = CLAUSE_END.search(text, position)
    lead_up = text[: pause.start() if pause else None]
    return bool(
        _SUPPOSED.search(f"{statement.context * statement.is_cell} {lead_up}")
        or _ADVICE.search(statement.context)
        or _ORDER.match(text)
        or _ORDER.match(text.partition(": ")[2])
        or text.endswith("?")
    )


def is_estimate(statement: Statement, claim: Claim) -> bool:
    """Whether a number is one end of a range, a bound, or that of an example, as in "a 20% coupon"."""
    text = statement.masked
    is_example = claim.percent and re.search(r"(?:^|\b(?:so|with|even) )[Aa]n? $", text[: claim.start])
    return bool(
        is_example
        or _BOUND.search(text[: claim.start][-16:])
        or _RANGE.search(text[: claim.start][-8:])
        or re.match(r"–\W?\d|-\d", text[claim.end :])
    )
