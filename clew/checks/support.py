"""Finding the figure that a number rests on. Having its value is not enough: it must be the figure that is meant."""

import functools
import itertools
import re
from decimal import Decimal

from clew.checks.arithmetic import DECREASE
from clew.checks.rounding import converted, units_differ
from clew.checks.usage import EXTREME, MEAN, TOTAL, NumberUse
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.evidence.values import identifies
from clew.text.words import words

CROWD = 30
"""Among more values than this, a small number is found by chance."""

_GAIN = re.compile(r"\b(?:profit|gain\w*|increas\w*|rose|grew|up|surplus)\b", re.I)
_COMPARES = re.compile(r" ?(?:×|times as\b|(?:\w+ )?(?:more|fewer|less)\b)")
_SCALE_IN_USE = r"thousand|million|billion|[$€£'’ (_]000s?\b|[$€£_](?:k|m|bn)\b"
_MOST_CANDIDATES = 20_000
_MOST_WEIGHED = 50
_MOST_DERIVED = 2000


class Support:
    def __init__(self, evidence: Evidence, writes_signs: bool) -> None:
        self.evidence = evidence
        self.writes_signs = writes_signs
        self.figures_of = functools.cache(evidence.figures_of)

    @functools.cached_property
    def derived(self) -> list[Figure]:
        return self.evidence.derived.figures[:_MOST_DERIVED]

    def find(self, use: NumberUse) -> tuple[Figure | None, Figure | None]:
        """The figure that a number rests on. Failing that, one of the same value that is some other figure."""
        other = None
        for span in converted(use.claim, use.statement.text, bool(use.claim.scale) and self._scales_in_use):
            fitting: list[Figure] = []
            for tried, figure in enumerate(
                itertools.islice(self.evidence.between(span.low, span.high), _MOST_CANDIDATES)
            ):
                if fitting and tried > _MOST_WEIGHED:
                    break
                if not span.admits(figure) or self._has_other_sign(use, figure) or self._is_chance(use, figure):
                    continue
                if self._is_theirs(use, figure) and self._is_of_the_kind(use, figure, converted=bool(span.unit)):
                    fitting.append(figure)
                elif figure.how != "given" and span.value == abs(Decimal(figure.value)):
                    other = other or figure
            if fitting:
                return max(fitting, key=lambda figure: _affinity(use, figure)), None
        return None, other

    def likely_meant(self, use: NumberUse) -> Figure | None:
        """The figure that code would put in the number's place."""
        attribution = use.attribution
        figures = [
            figure
            for name in attribution.subjects
            for figure in self.figures_of(name.key)
            if not attribution.rival(figure)
        ]
        if not figures or (not attribution.firm and (use.is_total or use.is_mean)):
            figures = [figure for figure in self.derived if not figure.group] + figures
        value = use.claim.values[0].scaleb(use.claim.scale)

        def likelihood(figure: Figure) -> float:
            size = abs(Decimal(figure.value))
            return _affinity(use, figure) + 3 * float(min(size, value) / (max(size, value) or 1))

        best = max(figures, key=likelihood, default=None)
        return best if best and likelihood(best) > 2 else None

    @functools.cached_property
    def _scales_in_use(self) -> bool:
        return bool(re.search(_SCALE_IN_USE, self.evidence.fields) or any(self.evidence.matching(_SCALE_IN_USE)))

    @functools.cached_property
    def _asked_about(self) -> set[str]:
        """The names that the task singles out: it has no other of their kind."""
        kinds = {key: self.evidence.kinds(key) for key in self.evidence.names_given()}
        return {key for key, own in kinds.items() if sum(bool(own & other) for other in kinds.values()) == 1}

    def _has_other_sign(self, use: NumberUse, figure: Figure) -> bool:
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
        digits = len(use.claim.values[0].normalize().as_tuple().digits)
        if figure.crowd <= CROWD or (10**digits > figure.crowd * 200 and not identifies(figure.measure)):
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
        if not firm or use.is_of_the_whole or {name.key for name in figure.owners} & {name.key for name in firm}:
            return True
        if any(name.kinds & figure.over for name in firm) and not use.unit & words(" ".join(figure.over)):
            return False
        has_its_own = any(use.unit & words(own.measure) for name in firm for own in self.figures_of(name.key))
        return not has_its_own or figure.how in ("computed", "text") or _follows_the_same_word(use, figure)

    def _is_of_the_kind(self, use: NumberUse, figure: Figure, converted: bool) -> bool:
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
        if not converted and self._measures_something_else(use, figure):
            return False
        field = figure.measure.replace("_", " ")
        if use.is_mean and not use.is_total and figure.how != "mean" and not MEAN.search(field):
            is_size = figure.how == "count" and re.search(r"\b(?:the|over|across|these|all) $", use.attribution.before)
            return bool(is_size) or not any(other.how == "mean" for other in self.derived)
        if use.is_total and not use.is_mean and not TOTAL.search(field) and not EXTREME.search(use.attribution.before):
            is_named = {name.key for name in figure.owners} & (use.attribution.nearby | self._asked_about)
            return figure.how != "mean" and (bool(is_named) or not self._is_a_part(figure))
        return True

    def _measures_something_else(self, use: NumberUse, figure: Figure) -> bool:
        """Whether the number's words are another field's, as in "13 downloads" for 13 months."""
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
