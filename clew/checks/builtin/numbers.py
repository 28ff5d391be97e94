"""A number must not conflict with the record. As a finding, it must also stand in the record or follow from it."""

import itertools
import re
from decimal import Decimal

from clew.checks import arithmetic, stance, standing
from clew.checks.attribution import Attribution, attribution
from clew.checks.check import Check, Draft
from clew.checks.claims import Claim, Statement
from clew.checks.conflicts import Conflicts
from clew.checks.derivation import Match, Tiers, derive, term
from clew.checks.findings import Findings
from clew.checks.operands import days_in
from clew.checks.rounding import ValueRange, slips, written
from clew.checks.support import Support
from clew.checks.totals import check_totals
from clew.checks.usage import TOTAL, NumberUse
from clew.config.texts import problems
from clew.evidence.figures import Figure
from clew.text.numbers import show

_MOST_DERIVED = 60
"""Past so many figures that need working out, the rest are only looked up."""
_UNMISTAKABLE = 4
"""A number of more digits is not by chance one digit off any other."""
_NEAR_TIERS = 3
_MOST_MISCOPIED = 2
# The greatest chance of a match at which it counts: with no sign of working, with one, and with near operands too.
_SURE = (0.05, 0.05, 0.2)
_POSSIBLE = (0.05, 0.25, 0.5)


def check_numbers(draft: Draft, findings: Findings) -> None:
    _Numbers(draft, findings).check()
    check_totals(draft, findings)


class _Numbers:
    def __init__(self, draft: Draft, findings: Findings) -> None:
        self.draft, self.findings, self.operands = draft, findings, draft.operands
        self.support = Support(draft)
        self.conflicts = Conflicts(self.support)
        self.computed = [*draft.computed, *(figure for part in draft.parts for figure in part.figures)]
        self.possible: set[Claim] = set()
        """Those that follow from others, but perhaps by chance."""

    def check(self) -> None:
        """What stands in the record is settled first, as the rest may be worked out from it, and from each other."""
        uses = [use for statement in self.draft.statements for use in self._uses(statement)]
        left = [use for use in uses if not self._settle(use, self.support.find(use) or self._restated(use))]
        left, rest, stated = left[:_MOST_DERIVED], left[_MOST_DERIVED:], self.operands.stated
        self.possible |= {use.claim for use in rest}
        for _ in range(3):
            before = len(stated)
            left = [use for use in left if not self._settle(use, self._restated(use) or self._derived(use))]
            for use in (use for use in left if not self._is_due(use)):
                stated[use.claim] = term(use.claim.size, is_assumed=not self.support.stands_somewhere(use))
            if len(stated) == before:
                break
        found = [(use, self.conflicts.of(use)) for use in left + rest if not standing.is_no_figure(use, self.draft)]
        # Many small figures that all differ from the record were brought up to date, and not miscopied.
        is_reworked = not self.draft.is_brief and sum(any(conflict) for _, conflict in found) > _MOST_MISCOPIED
        for use, (other, meant) in found:
            claim, text = use.claim, use.statement.text
            is_telling = claim.is_precise or claim.money
            if (other or meant) and (is_telling or not (is_reworked or stance.is_supposed(use.statement, claim.end))):
                self.findings.fails("numbers", claim.text, problems.conflict(claim.text, text, other, meant))
            else:
                self.findings.lacks("numbers", claim.text, problems.absent(claim.text, text), self._is_due(use))

    def _uses(self, statement: Statement) -> list[NumberUse]:
        """Its numbers, but for the constants and results of working that it shows, which is recomputed here."""
        named = Attribution(nearby={mention.key for each in self.draft.statements[:300] for mention in each.mentions})
        uses: dict[Claim, NumberUse | None] = {}
        for equation in arithmetic.equations(statement):
            working, text = equation.working, statement.text
            wrong = equation.wrong_side(text)
            if not working.results() or (wrong and not equation.certain):
                continue
            if wrong:
                shown, stated = (text[side.claims[0].start : side.claims[-1].end] for side in (working, wrong))
                self.findings.fails(
                    "arithmetic", stated, problems.arithmetic(shown, stated, show(working.results()[0]))
                )
            uses |= dict.fromkeys(claim for side in equation.sides for claim in side.claims)
            # An operand may be anyone's, as the sentence is about the result.
            operands = [claim for claim in working.claims if not working.is_constant(claim)] or working.claims
            uses |= {claim: NumberUse(claim, statement, named) for claim in operands}
            for result, *_ in (side.claims for side in equation.sides if len(side.claims) == 1 and not wrong):
                self.computed.append(figure := Figure(Decimal(repr(result.size)), "computed", "shown working"))
                self._settle(NumberUse(result, statement, named), figure)
                self.operands.stated[result] = term(result.size)._replace(parts=frozenset(c.size for c in operands))
        numbers = statement.of_kind("number")
        found = (uses[c] if c in uses else NumberUse(c, statement, attribution(c, statement)) for c in numbers)
        return list(filter(None, found))

    def _settle(self, use: NumberUse, figure: Figure | None) -> bool:
        if figure:
            claim, size = use.claim, abs(Decimal(figure.value))
            value = float(size) if abs(float(size) - claim.size) < claim.size / 100 else claim.size
            self.operands.stated[claim] = term(value, figure.results, is_count=figure.how == "count")
            self.draft.figures[claim] = figure
            self.findings.holds(claim.text, figure)
        return figure is not None

    def _restated(self, use: NumberUse) -> Figure | None:
        """A result that the draft worked out elsewhere, or that the number is short for."""
        claim, spans = use.claim, list(written(use.claim, use.statement.text))
        spans += [span.times(Decimal("0.01")) for span in spans if claim.percent]
        spans += [span.times(Decimal(10) ** -claim.scale) for span in spans if claim.scale]
        worked_out = (f for f in self.computed[-200:] if any(Decimal(f.value) in span for span in spans))
        return next(worked_out, None) or self.support.shortened(use)

    def _derived(self, use: NumberUse) -> Figure | None:
        """The working that surely gives a number. If some only possibly does, that is noted."""
        claim, statement = use.claim, use.statement
        shows_work = use.shows_work or not self.draft.is_english
        unit = days_in(" ".join(use.attribution.after.split()[:2]) or use.attribution.before[-30:])
        reach = self._reach(use, is_timed=bool(unit) and len(statement.of_kind("time")) > 1)
        for span in written(claim, statement.text) if claim.size else ():
            if unit and _match(claim, span, self.operands.span_tiers(statement, unit)):
                self.possible.add(claim)
            if match := _match(claim, span, itertools.islice(self.operands.tiers(claim, statement), reach)):
                licence = shows_work + (shows_work and match.tier < _NEAR_TIERS)
                if match.chance <= _SURE[licence] and not match.term.is_assumed:
                    self.computed.append(Figure(span.value, "computed", match.term.working, match.term.results))
                    return self.computed[-1]
                if match.chance <= self._tolerance(use, licence, is_free=reach is None):
                    self.possible.add(claim)
        return None

    def _tolerance(self, use: NumberUse, licence: int, is_free: bool) -> float:
        """The greatest chance at which a match spares a number that it does not verify."""
        if self.draft.is_brief:
            return _SURE[licence]
        if use.claim.percent or not is_free:
            return _POSSIBLE[licence]
        return 1 if standing.can_be_worked_out(use, self.draft) else _POSSIBLE[-1]

    def _reach(self, use: NumberUse, is_timed: bool) -> int | None:
        """How many tiers of operands to try: few, if the record or the sentence says what the number should be."""
        other, meant = self.conflicts.of(use)
        if meant or (other and not use.is_worked_out):
            return 0 if other or self.draft.is_brief else 2
        if other or is_timed:
            return 1
        if self._is_a_slip(use) or self._shows_operands(use):
            return 1 if self.draft.is_brief else _NEAR_TIERS
        near = self.conflicts.nearly(use) if self.draft.is_brief else []
        # A total that lacks one of its rows follows from the record too. A price less a fee is a figure of its own.
        is_adjusted = use.claim.digits > 3 and not any(figure.over for figure in near)
        return None if not near else _NEAR_TIERS if is_adjusted else 1

    def _shows_operands(self, use: NumberUse) -> bool:
        others = [claim for claim in use.statement.of_kind("number") if claim is not use.claim]
        figures = [self.draft.figures.get(claim) for claim in others if not claim.spelled]
        is_pair = len(figures) == 2 and all(figures) and len({figure.series for figure in figures if figure}) == 1
        return is_pair and use.shows_work and not use.is_total

    def _is_a_slip(self, use: NumberUse) -> bool:
        """Whether it is one digit off a sum of its neighbours, or off a figure of the record that it may be."""
        if use.claim.size < 1000 and use.claim.size.is_integer() and not self.draft.is_brief:
            return False  # in a long answer, each of these is one digit off something
        nearest = next(self.operands.tiers(use.claim, use.statement))
        is_summed = self.draft.is_brief or use.is_total or use.is_worked_out or TOTAL.search(use.statement.labels)
        sums = [search for search in nearest if search.only_adds and is_summed]
        known = {abs(float(figure.value)) for figure in self.conflicts.suggested(use)}
        if use.claim.digits > _UNMISTAKABLE:
            known |= {each.value for _, each in self.operands.known}
        return any(slip in known or any(each.find(slip, slip) for each in sums) for slip in slips(use.claim))

    def _is_due(self, use: NumberUse) -> bool:
        """Whether its absence counts against it. In a long answer, most are sound work that code missed."""
        claim, draft = use.claim, self.draft
        is_an_id = bool(re.fullmatch(r"\d{7,}", claim.text))
        if claim in self.possible or standing.is_a_tally(use, draft):
            return False
        if self._shows_operands(use) and use.is_worked_out:
            return True
        if self.support.stands_somewhere(use):
            return False
        if self._shows_operands(use) or self._is_a_slip(use):
            return draft.is_brief or is_an_id or not stance.is_supposed(use.statement, claim.end)
        is_timed = len(use.statement.of_kind("time")) > 1
        is_exposed = draft.is_brief or is_timed or is_an_id
        return bool(is_exposed or not standing.can_be_worked_out(use, draft)) and standing.is_finding(use, draft)


def _match(claim: Claim, span: ValueRange, tiers: Tiers) -> Match | None:
    step = max(float(span.high - span.low), 10.0 ** (span.value.adjusted() - max(claim.digits, 2) + 1))
    return derive(float(span.low), float(span.high), step, tiers)


CHECK = Check("numbers", check_numbers, order=1)
