"""Where a number surely conflicts with the record. A false correction is the worst outcome, so doubt is silence."""

import functools
import itertools
import re
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from clew.checks.claims import BLANK, Claim, Statement
from clew.checks.support import Support
from clew.checks.usage import MONEY, NumberUse
from clew.evidence.figures import PERIOD, Figure
from clew.text.words import roots, words

_NEARLY = 0.3
_MOST_WEIGHED = 50


class Conflict(NamedTuple):
    other: Figure | None = None
    """The figure that the number really is."""
    meant: Figure | None = None
    """The one that belongs in its place."""


class Conflicts:
    def __init__(self, support: Support) -> None:
        self.support, self.draft = support, support.draft

    def of(self, use: NumberUse) -> Conflict:
        """A long answer works out much, so there the number must be one record's figure in place of another's."""
        other, meant = found = self._suspected(use)
        is_cited = other and (rival := use.attribution.rival(other)) and rival.is_source
        is_swapped = other and meant and are_alike(other, meant)
        is_turned = meant and -Decimal(meant.value) in use.claim.values
        is_telling = use.claim.is_precise or not use.claim.text.isdecimal()
        is_miscopied = meant and use.statement.is_cell and is_telling and meant.value not in use.claim.values
        return found if self.draft.is_brief or is_cited or is_swapped or is_turned or is_miscopied else Conflict()

    def _suspected(self, use: NumberUse) -> Conflict:
        support, claim, own = self.support, use.claim, self._own(use)
        meant = self._meant(use, own)
        if meant and meant.value == claim.values[0] and not self.draft.is_brief:
            return Conflict()
        for span, other in itertools.islice(support.candidates(use), _MOST_WEIGHED):
            is_copy = span.value == abs(Decimal(other.value)) or claim.digits > 1
            if not is_copy or not self._may_be_mistaken(use, other, bool(span.unit)):
                continue
            rival = use.attribution.rival(other)
            is_signed = other.how != "count" and (use.statement.is_cell or self.draft.is_brief or not claim.negative)
            if not rival and support.has_other_sign(use, other) and is_signed:
                return Conflict(None, other)
            alike = [each for each in own if are_alike(each, other)] if rival else self._wholes_of(other, use)
            if any(each.value == other.value for each in alike):
                return Conflict()
            if rival and rival.is_source:
                return Conflict(other, meant)
            if not rival and self.draft.is_brief and claim.is_precise and support.measures_something_else(use, other):
                return Conflict(other, meant)
            is_sure = claim.is_precise or meant or ((claim.size > 9 or claim.size % 1) and _reads_as(use, other))
            if is_sure and (alike or meant or (rival and other.how == "text")):
                return Conflict(other, meant or _only(alike))
        return Conflict(None, meant)

    def suggested(self, use: NumberUse) -> list[Figure]:
        """The figures of the number's subject, or with no subject the totals and what was calculated."""
        if use.is_worked_out and not use.is_mean:
            return []
        if use.attribution.subjects:
            return self._own(use)
        calculated = (figure for figure, _ in self.draft.operands.known if figure.how == "computed")
        return [*calculated, *(figure for figure in self.support.derived if not figure.group and figure.over)]

    def nearly(self, use: NumberUse) -> list[Figure]:
        """Those of them that the number is close to."""
        size = use.claim.size
        return [each for each in self.suggested(use) if 0 < abs(abs(float(each.value)) - size) < size * _NEARLY]

    def _may_be_mistaken(self, use: NumberUse, other: Figure, converted: bool) -> bool:
        """Whether a figure of the same value can have been copied, and is not the subject's under a longer name."""
        tied = use.attribution
        if other.how == "given" or (other.how == "mean" and not use.is_mean):
            return False
        if other.how == "text" and not self.support.is_of_the_kind(use, other, converted):
            return False
        lead_up = use.statement.masked[: use.claim.start].split()[-4:]
        beside = roots(" ".join((*lead_up, use.statement.labels * use.statement.is_cell)))
        beside -= roots(" ".join(name.key for name in (*tied.subjects, *use.statement.mentions)))
        return not ((rival := tied.rival(other)) and not rival.is_source and beside & roots(rival.text))

    def _own(self, use: NumberUse) -> list[Figure]:
        names = (name for name in use.attribution.subjects if not name.negated)
        return [f for name in names for f in self.support.figures_of(name.key) if not use.attribution.rival(f)]

    def _wholes_of(self, part: Figure, use: NumberUse) -> list[Figure]:
        """What a number that is given as a total or a mean should be, if it is only one row's value."""
        how = "mean" if use.is_mean else "total" if use.is_total else None
        return [f for f in self.support.derived if f.how == how and f.measure == part.measure and not f.group]

    def _meant(self, use: NumberUse, own: list[Figure]) -> Figure | None:
        """The one figure that has both the number's subject and its measure."""
        claim, unit = use.claim, use.unit
        if use.is_worked_out or not use.attribution.clause:
            return None
        is_own = use.attribution.firm or (own and use.label and not use.statement.is_cell)
        # The other rows of a table or a list say what a number in this place measures.
        if is_own and len(column := self._columns.get(_place(use.statement, claim), [])) > 2:
            return _only([f for f in own if 2 * sum(bool(o and are_alike(f, o)) for o in column) > len(column)])
        hows = ("mean",) if use.is_mean else ("total", "count") if use.is_total else ("value", "count", "total")
        wholes = [f for f in self.support.derived if not f.group and (use.is_total or use.is_mean)]
        figures = [f for f in (own if is_own else wholes) if f.how in hows and not f.measure.startswith("distinct ")]
        figures = [f for f in figures if not claim.money or (f.how != "count" and words(f.measure) & MONEY)]
        if not unit or claim.percent:
            return None
        if named := [f for f in figures if unit <= words(f.measure)]:
            return _only(named)
        fields = words(self.draft.evidence.fields)  # a group's rows may go by any noun that is no field
        counts = (f for f in figures if f.how == "count" and f.group and claim.size in range(f.crowd + 1))
        return _only([f for f in counts if len(unit) == 1 and not unit & (fields - words(" ".join(f.over)))])

    @functools.cached_property
    def _columns(self) -> dict[str, list[Figure | None]]:
        found = defaultdict(list)
        for statement in self.draft.statements:
            for claim in statement.of_kind("number"):
                found[_place(statement, claim)].append(self.draft.figures.get(claim))
        return found


def are_alike(a: Figure, b: Figure) -> bool:
    """Whether two figures differ only in whose they are, or in their period."""
    periods = all(any(name.kind == PERIOD for name in figure.owners) for figure in (a, b))
    hows = {"value" if figure.how in ("least", "greatest") else figure.how for figure in (a, b)}
    return len(hows) == 1 and (a.series == b.series or a.measure == b.measure or periods)


def _reads_as(use: NumberUse, figure: Figure) -> bool:
    """A round number turns up by chance, so no word after it may make it something other than the figure."""
    own = words(f"{figure.measure} {figure.after} {' '.join(figure.over)}")
    strange = words(" ".join(use.attribution.after.split()[:2])) - own
    return bool(use.label & words(figure.measure)) or len(strange) <= (not use.shows_work)


def _place(statement: Statement, claim: Claim) -> str:
    """The same for the numbers that stand in one place of rows that read alike."""
    text = statement.text[: claim.start]
    for name in reversed([name for name in statement.mentions if name.end <= claim.start and not statement.row]):
        text = text[: name.start] + BLANK + text[name.end :]
    return re.sub(r"[\d.,−+-]+", "", text) or statement.text


def _only(figures: list[Figure]) -> Figure | None:
    return figures[0] if len({figure.value for figure in figures}) == 1 else None
