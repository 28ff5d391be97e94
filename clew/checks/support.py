"""Finding the figure that a number rests on. Having its value is not enough: it must be the figure that is meant."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from decimal import Decimal

from clew.checks.arithmetic import DECREASE
from clew.checks.check import Draft
from clew.checks.rounding import ValueRange, converted, units_differ
from clew.checks.usage import EXTREME, MEAN, TOTAL, NumberUse
from clew.evidence.echoes import claims_in
from clew.evidence.figures import Figure
from clew.evidence.values import identifies
from clew.text.words import words

CROWD = 30
"""Among more values than this, a small number is found by chance."""

_GAIN = re.compile(r"\b(?:profit|gain\w*|increas\w*|rose|grew|up|surplus)\b", re.I)
_COMPARES = re.compile(r" ?(?:×|times as\b|(?:\w+ )?(?:more|fewer|less)\b)")
_SCALE_IN_USE = r"thousand|million|billion|[$€£'’ (_]000s?\b|[$€£_](?:k|m|bn)\b"
_MOST_CANDIDATES = 20_000
_TAIL = re.compile(r"(?:\bend(?:ing|s)(?: in| with)?|[*•x…]) ?$")
_MOST_WEIGHED = 50
_MOST_DERIVED = 2000


class Support:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.evidence = draft, draft.evidence
        self.writes_signs = any(claim.negative for each in draft.statements for claim in each.claims)
        self.figures_of = functools.cache(draft.evidence.figures_of)

    @functools.cached_property
    def derived(self) -> list[Figure]:
        return self.evidence.derived.figures[:_MOST_DERIVED]

    def candidates(self, use: NumberUse) -> Iterator[tuple[ValueRange, Figure]]:
        for span in converted(use.claim, use.statement.text, bool(use.claim.scale) and self._scales_in_use):
            found = itertools.islice(self.evidence.between(span.low, span.high), _MOST_CANDIDATES)
            yield from ((span, figure) for figure in found if span.admits(figure) and not self._is_chance(use, figure))

    def find(self, use: NumberUse) -> Figure | None:
        """The figure that a number rests on."""
        fitting = (
            figure
            for span, figure in self.candidates(use)
            if not self.has_other_sign(use, figure)
            and self._is_theirs(use, figure)
            and self.is_of_the_kind(use, figure, converted=bool(span.unit))
        )
        return max(itertools.islice(fitting, _MOST_WEIGHED), key=lambda f: _affinity(use, f), default=None)

    def stands_somewhere(self, use: NumberUse) -> bool:
        """Whether the record has the number, or a write was given it, though it is not clear as what."""
        passed = (claims_in(r.call.arguments) for r in self.evidence.calls if r.started and r.started.writes)
        if any(float(value) in each for each in map(set, passed) for value in use.claim.values):
            return True
        exact = (figure for span, figure in self.candidates(use) if span.value == abs(Decimal(figure.value)))
        is_telling = use.claim.digits > 1 or use.claim.size > 9 or use.is_mean
        if self.draft.is_brief and not use.is_mean:
            return any(f.how == "count" and use.unit & words(f.measure) and not use.attribution.rival(f) for f in exact)
        return any(not self.has_other_sign(use, f) and (is_telling or use.unit & words(f.measure)) for f in exact)

    def shortened(self, use: NumberUse) -> Figure | None:
        """The version that a number such as 14.4 begins, the id that 4417 ends, or the 2h28m that 28 is a part of."""
        claim, digits = use.claim, re.escape(use.claim.text)
        if _TAIL.search(use.attribution.before) and claim.text.isdecimal():
            found = self.evidence.matching(rf"{digits}\b")
        elif "." in digits and not use.unit:
            found = self.evidence.matching(rf"{digits}(?<![\d.]{digits})\.\d+")
        elif re.match(r" ?(?:h|min|sec)", use.statement.text[claim.end :]):
            found = self.evidence.matching(rf"{digits}(?<=\d[dhm]{digits})[hms]")
        else:
            return None
        figure = next((figure for figure in found if not use.attribution.rival(figure)), None)
        return figure and dataclasses.replace(figure, value=claim.values[0])

    @functools.cached_property
    def _scales_in_use(self) -> bool:
        return bool(re.search(_SCALE_IN_USE, self.evidence.fields) or any(self.evidence.matching(_SCALE_IN_USE)))

    @functools.cached_property
    def _asked_about(self) -> set[str]:
        """The names that the task singles out: it has no other of their kind."""
        kinds = {key: self.evidence.kinds(key) for key in self.evidence.names_given()}
        return {key for key, own in kinds.items() if sum(bool(own & other) for other in kinds.values()) == 1}

    def has_other_sign(self, use: NumberUse, figure: Figure) -> bool:
        claim, attribution, value = use.claim, use.attribution, Decimal(figure.value)
        if figure.how in ("text", "given") or not value or claim.negative == (value < 0):
            return False
        if claim.negative:
            return True
        # Words or brackets may carry a minus, and money that is spent is often stored with one.
        in_words = DECREASE.search(f"{use.statement.text} {use.statement.labels}") or attribution.before.endswith("(")
        in_words = in_words and not attribution.before.endswith("+")
        return bool(
            attribution.clause
            and not in_words
            and (not claim.money or self.writes_signs or _GAIN.search(attribution.clause))
        )

    def _is_chance(self, use: NumberUse, figure: Figure) -> bool:
        """In a large result most small numbers occur somewhere, so the draft must point at the place."""
        if figure.crowd <= CROWD or (10**use.claim.digits > figure.crowd * 200 and not identifies(figure.measure)):
            return False
        if len(figure.around) >= 80:
            here = words(figure.around)
            shared = here & (words(use.statement.text) | words(self.evidence.given.text[:2000]))
            return not (use.unit & here or len(shared) >= 1 + bool(use.unit))
        named = use.attribution.nearby | self._asked_about
        if figure.group:
            return figure.group.key not in named
        if figure.how in ("least", "greatest"):
            return not EXTREME.search(f"{use.statement.text} {use.statement.labels}") and bool(use.attribution.clause)
        return not any(name.key in named and self.evidence.names_a_row(name.key) for name in figure.owners)

    def _is_theirs(self, use: NumberUse, figure: Figure) -> bool:
        """Whether the figure can be that of the subjects that the number is tied to."""
        if use.attribution.rival(figure):
            return False
        firm = [name for name in use.attribution.firm if not name.negated]
        if (
            figure.how == "mean"
            and not use.is_mean
            and any(name.kinds & figure.over for name in use.attribution.subjects)
        ):
            return False
        if not firm or use.is_of_the_whole or {name.key for name in figure.owners} & {name.key for name in firm}:
            return True
        if any(name.kinds & figure.over for name in firm) and not use.unit & words(" ".join(figure.over)):
            return False
        has_its_own = any(use.unit & words(own.measure) for name in firm for own in self.figures_of(name.key))
        return not has_its_own or figure.how in ("computed", "text") or _follows_the_same_word(use, figure)

    def is_of_the_kind(self, use: NumberUse, figure: Figure, converted: bool) -> bool:
        """Whether the figure measures what the number is said to, and is a total or a mean if that is said."""
        if figure.how == "text" and use.claim.percent:
            return bool(re.match(r"\s?(?:%|per ?cent|pct|to |[-–])", figure.after) or Decimal(figure.value) < 1)
        if figure.how in ("text", "given", "computed"):
            return converted or not units_differ(use.attribution.after, figure.after)
        if (
            figure.how == "mean"
            and not use.attribution.clause
            and Decimal(figure.value) % 1
            and not use.claim.values[0] % 1
        ):
            return False  # a whole operand is no rounded mean
        if figure.how != "value" and _COMPARES.match(use.attribution.after):  # a count or a total compares nothing
            return False
        if figure.counts_calls and use.attribution.clause and not use.unit and not use.is_of_the_whole:
            return False
        if figure.measure.startswith("distinct "):  # seldom meant, so the claim must name what it counts
            return bool(use.unit & words(figure.measure))
        if not converted and self.measures_something_else(use, figure):
            return False
        field = figure.measure.replace("_", " ")
        if use.is_mean and not use.is_total and figure.how != "mean" and not MEAN.search(field):
            is_size = figure.how == "count" and re.search(r"\b(?:the|over|across|these|all) $", use.attribution.before)
            return bool(is_size) or not any(other.how == "mean" for other in self.derived)
        if use.is_total and not use.is_mean and not TOTAL.search(field) and not EXTREME.search(use.attribution.before):
            is_named = {name.key for name in figure.owners} & (use.attribution.nearby | self._asked_about)
            return figure.how != "mean" and (bool(is_named) or not self._is_a_part(figure))
        return True

    def measures_something_else(self, use: NumberUse, figure: Figure) -> bool:
        """Whether the number's words are another field's, as in "13 downloads" for 13 months."""
        if figure.how in ("text", "given", "computed") or TOTAL.fullmatch(figure.measure):
            return False
        own = words(" ".join((figure.measure, figure.path, *figure.over, *(name.text for name in figure.owners))))
        peers = [peer for name in figure.owners[:3] for peer in self.figures_of(name.key)] or self.derived
        if figure.how == "count":  # its rows may go by any noun
            return not use.unit & own and any(p.how != "count" and words(p.measure) == use.unit != set() for p in peers)
        # A list's noun, as in "the order of 5", says whose figure it is and not what it measures.
        fields = words(
            " ".join(
                {
                    peer.measure
                    for peer in peers
                    if peer.how != "count" and peer.series == peer.measure and not identifies(peer.measure)
                }
            )
        )
        counted = words(" ".join({peer.measure for peer in peers if peer.how == "count"}))
        own_field = words(figure.measure)
        for cue, others in zip(use.cues, (fields | counted, fields, fields), strict=True):
            if cue & own_field:
                return False
            if cue & (others - own):
                return not any(later & own_field for later in use.cues)
        return False

    def _is_a_part(self, figure: Figure) -> bool:
        """Whether code knows a total that spans this figure and its like."""
        kinds = {name.kind for name in figure.owners}
        wholes = (whole for whole in self.derived if whole.how in ("total", "count") and not whole.group)
        return any(
            whole.over & kinds and (whole.measure == figure.measure or figure.how == "count") for whole in wholes
        )


def _affinity(use: NumberUse, figure: Figure) -> float:
    """How well a figure suits a number's words, to choose among figures."""
    cued = (figure.how == "total" and use.is_total) or (figure.how == "mean" and use.is_mean)
    owned = bool({name.key for name in figure.owners} & {name.key for name in use.attribution.subjects})
    spoken_of = words(figure.measure) & (use.unit or words(use.attribution.clause)) or use.unit & words(
        " ".join(figure.over)
    )
    return 2 * cued + owned + 2 * bool(spoken_of) - (figure.how in ("least", "greatest", "mean", "computed")) / 2


def _follows_the_same_word(use: NumberUse, figure: Figure) -> bool:
    """As "over 100" or "Node 22" does, in the task and in the draft."""
    before = use.attribution.before.lower().split()[-1:]
    return bool(before and re.search(rf"{re.escape(before[0])}\s+\W?\d", figure.around.lower()))
