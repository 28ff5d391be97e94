"""The check of numbers. Shown arithmetic must hold, and in a short answer each number must be the right figure.

In a long answer, a number that stands in no result is only listed as unverified.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from decimal import Decimal

from clew.checks import arithmetic
from clew.checks.check import Draft, Findings
from clew.checks.claims import Claim, Statement
from clew.checks.derivation import Term, derive, term, tiers_for
from clew.checks.ownership import Subjects, subjects_of
from clew.checks.rounding import converted, written
from clew.config.texts import problems
from clew.evidence.figures import Figure
from clew.evidence.numbers import show
from clew.evidence.values import identifies
from clew.evidence.words import words
from clew.plain import shorten

_CROWD = 30
"""Among more values than this, a small number is found by chance."""
_MOST_CANDIDATES, _MOST_COMPARED, _FEW = 20_000, 50, 20
_TOTAL = re.compile(r"\b(?:total|altogether|in all|combined)\b", re.I)
_OF_THE_WHOLE = re.compile(rf"{_TOTAL.pattern}|\b(?:of|all|across|per|mean|averag\w+|together)\b|/", re.I)
_SCALE_IN_USE = r"thousand|million|billion|[$€£'’ (_]000s?\b|[$€£_](?:k|m|bn)\b"
_IN_A_NAME = re.compile(r"(?:\b[A-Z]{2,6}|(?<=[a-z,] )[A-Z][a-z]+) $")


class _Numbers:
    """Recomputes a draft's arithmetic, and finds or derives each of its other numbers."""

    def __init__(self, draft: Draft, findings: Findings) -> None:
        self.draft, self.evidence, self.findings = draft, draft.evidence, findings
        self.computed = list(draft.computed)
        self.stated: dict[Claim, Term] = {}
        """The draft's numbers that are settled so far. The rest may be worked out from them."""

    def check(self) -> None:
        uses = [(claim, each, subjects) for each in self.draft.statements for claim, subjects in self._uses(each)]
        left = [use for use in uses if not self._settle(use[0], self._found(*use))]
        for claim, statement, subjects in left:
            if not self.draft.is_short:
                self.findings.cannot_verify(claim.text)
            elif not self._settle(claim, self._found(claim, statement, subjects)):  # it may be restated by now
                self._derive_or_fail(claim, statement, subjects)

    def _uses(self, statement: Statement) -> list[tuple[Claim, Subjects]]:
        """List a statement's numbers, but for the constants and results of shown working, which is recomputed here."""
        text, shown, operands = statement.text, set[Claim](), []
        for equation in arithmetic.equations(statement):
            working, wrong = equation.working, equation.wrong_side(text)
            if not working.results() or (wrong and not equation.certain):
                continue
            if wrong:
                worked, stated = (text[side.claims[0].start : side.claims[-1].end] for side in (working, wrong))
                message = problems.ARITHMETIC.format(
                    shorten(worked, 100), show(working.results()[0]), shorten(stated, 60)
                )
                self.findings.fails("arithmetic", stated, message)
            shown.update(claim for side in equation.sides for claim in side.claims)
            operands += [claim for claim in working.claims if not working.is_constant(claim)] or working.claims
            for result, *_ in (side.claims for side in equation.sides if len(side.claims) == 1 and not wrong):
                self._settle(result, Figure(Decimal(repr(result.size)), "computed", "shown working"))
                self.stated[result] = self.stated[result]._replace(parts=frozenset(each.size for each in operands))
        # An operand may be anyone's, as the sentence is about the result.
        others = (claim for claim in statement.of_kind("number") if claim not in shown)
        return [(each, Subjects([])) for each in operands] + [(each, subjects_of(each, statement)) for each in others]

    def _settle(self, claim: Claim, figure: Figure | None) -> bool:
        if figure:
            size = abs(float(figure.value))
            self.stated[claim] = term(size if abs(size - claim.size) < claim.size / 100 else claim.size, figure.results)
            self.computed += [figure] * (figure.how == "computed")
            self.findings.holds(claim.text, figure)
        return figure is not None

    @functools.cached_property
    def _has_scaled_tables(self) -> bool:
        return bool(re.search(_SCALE_IN_USE, self.evidence.fields) or any(self.evidence.matching(_SCALE_IN_USE)))

    def _candidates(self, claim: Claim, statement: Statement) -> Iterator[Figure]:
        for span in converted(claim, statement.text, bool(claim.scale) and self._has_scaled_tables):
            yield from (figure for figure in self.computed[-_MOST_COMPARED:] if Decimal(figure.value) in span)
            in_range = itertools.islice(self.evidence.between(span.low, span.high), _MOST_CANDIDATES)
            yield from filter(span.admits, in_range)

    def _found(self, claim: Claim, statement: Statement, subjects: Subjects) -> Figure | None:
        """Find the figure that a number rests on. In a long answer, any with its value will do."""
        said, named = words(subjects.clause), {name.key for name in subjects.names}

        def affinity(figure: Figure) -> float:
            is_named = any(name.key in named for name in figure.owners)
            is_spoken_of = bool(words(f"{figure.measure} {figure.how}") & said)
            return is_named + is_spoken_of - 3 * bool(subjects.rival(figure)) - (figure.how != "value") / 2

        candidates = self._candidates(claim, statement)
        if self.draft.is_short:
            candidates = (each for each in candidates if self._fits(each, claim, statement, subjects))
        return max(itertools.islice(candidates, _MOST_COMPARED), key=affinity, default=None)

    def _fits(self, figure: Figure, claim: Claim, statement: Statement, subjects: Subjects) -> bool:
        """Whether a figure with the number's value can be the one that is meant."""
        if figure.how in ("given", "computed"):
            return True
        said = words(statement.text)
        if subjects.rival(figure) or self._is_chance(figure, claim, statement):
            return False
        if figure.how == "text":
            return True
        is_negative = Decimal(figure.value) < 0
        if claim.negative != is_negative and (claim.negative or not arithmetic.DECREASE.search(statement.text)):
            return not figure.value or not subjects.clause or (claim.money and is_negative)
        if figure.measure.startswith("distinct "):  # it is seldom meant, so the draft must name what it counts
            return bool(words(figure.measure) & said)
        if figure.how in ("total", "mean") and any(name.kinds & figure.over for name in subjects.own):
            return bool(_OF_THE_WHOLE.search(subjects.clause))
        if figure.counts_calls:
            return bool(said)
        return bool(subjects.names) or not _TOTAL.search(subjects.clause) or not self._totals_over(figure)

    def _is_chance(self, figure: Figure, claim: Claim, statement: Statement) -> bool:
        """In a large result most small numbers occur somewhere, so the draft or the task must point at the place."""
        is_rare = 10**claim.digits > figure.crowd * 200 and not identifies(figure.measure)
        if figure.crowd <= _CROWD or is_rare or figure.how in ("least", "greatest"):
            return False
        if figure.around:
            return words(figure.around).isdisjoint(words(f"{statement.text} {self.evidence.users_words[-2000:]}"))
        named = {name.key for each in self.draft.statements for name in each.mentions} | self.evidence.names_given()
        if figure.group:
            return figure.group.key not in named
        return not any(name.key in named and self.evidence.names_a_row(name.key) for name in figure.owners)

    def _totals_over(self, part: Figure) -> list[Figure]:
        """List the totals that span a figure and its like, unless the task singles its owner out."""
        given, kinds = self.evidence.names_given(), {name.kind for name in part.owners}
        singled = (name for name in part.owners if name.key in given)
        if any(sum(name.kind in self.evidence.kinds(key) for key in given) == 1 for name in singled):
            return []
        if part.how not in ("value", "count", "least", "greatest") or _TOTAL.search(part.label.replace("_", " ")):
            return []
        wholes = (each for each in self.evidence.derived.figures if each.how == "total" and not each.group)
        return [each for each in wholes if each.over & kinds and (each.measure == part.measure or part.how == "count")]

    def _derive_or_fail(self, claim: Claim, statement: Statement, subjects: Subjects) -> None:
        other, meant = self._conflict(claim, statement, subjects)
        beside = [self.stated[each] for each in statement.claims if each in self.stated]
        for span in written(claim, statement.text) if claim.size else ():
            tiers = tiers_for(claim, beside, [*self.stated.values()], self.draft)
            # A number that is another's figure is derived only from its own sentence.
            if found := derive(span, itertools.islice(tiers, 1) if other else tiers):
                self._settle(claim, Figure(span.value, "computed", found.working, found.results))
                return
        if other:
            message = problems.conflict(claim.text, statement.text, other.label, meant)
            self.findings.fails("numbers", claim.text, message)
        elif _is_the_models_own(claim, statement) or self._is_in_a_longer_word(claim):
            self.findings.cannot_verify(claim.text)
        else:
            self.findings.fails("numbers", claim.text, problems.absent(claim.text, statement.text, meant))

    def _is_in_a_longer_word(self, claim: Claim) -> bool:
        """Whether the evidence has the digits as the long end of an id, the start of a version or a part of 2h28m."""
        digits, before = re.escape(claim.text), "[a-z*]" if claim.digits > 3 else r"\d[a-z]"
        pattern = rf"{digits}(?<={before}{digits})(?!\d)" + rf"|{digits}\.\d" * ("." in claim.text)
        return claim.digits > 1 and any(self.evidence.matching(pattern))

    def _conflict(self, claim: Claim, statement: Statement, subjects: Subjects) -> tuple[Figure | None, Figure | None]:
        """Find the figure that the number really is, if it is another's, and the one that belongs in its place."""
        own = [f for name in subjects.names for f in self.evidence.figures_of(name.key) if not subjects.rival(f)]
        for other in itertools.islice(self._candidates(claim, statement), _MOST_COMPARED):
            rival = subjects.rival(other)
            alike = [f for f in own if (f.how, f.series) == (other.how, other.series)] if rival else []
            alike += self._totals_over(other) if not subjects.names and _TOTAL.search(subjects.clause) else []
            if alike or (rival and other.how == "text"):
                return other, _only(alike)
        known = own if subjects.names else [each for each in self.evidence.derived.figures if not each.group]
        if _TOTAL.search(subjects.clause):
            return None, _only([each for each in known if each.how == "total"])
        return None, _only([each for each in known if words(each.measure) & words(subjects.clause)])


def _only(figures: list[Figure]) -> Figure | None:
    return figures[0] if len({figure.value for figure in figures}) == 1 else None


def _is_the_models_own(claim: Claim, statement: Statement) -> bool:
    """Whether an absent number is a round proposal, a part of a name, or a count of a few things picked by reading."""
    before, after = statement.masked[: claim.start], statement.masked[claim.end :]
    is_plain = not (claim.money or claim.percent or claim.size % 1)
    is_in_a_name = _IN_A_NAME.search(before) and all(each.end != claim.start - 1 for each in statement.mentions)
    is_picked = after.startswith(" of ") or before.lower().endswith(("the ", "other ")) or statement.text.endswith(":")
    if is_plain and (is_in_a_name or (claim.size <= _FEW and is_picked)):
        return True
    return (claim.percent and claim.size == 100) or (claim.digits <= 2 and statement.is_supposed)


def check(draft: Draft, findings: Findings) -> None:
    """Recompute the draft's arithmetic, and look up its other numbers."""
    _Numbers(draft, findings).check()
