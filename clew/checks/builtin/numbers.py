"""Every number must be in the evidence, or follow from it by working that is shown or worded."""

import dataclasses
import re
from decimal import Decimal

from clew.checks import arithmetic
from clew.checks.attribution import Attribution, attribution
from clew.checks.check import Check, Draft
from clew.checks.claims import Claim, Statement
from clew.checks.findings import Findings
from clew.checks.rounding import written
from clew.checks.support import Support
from clew.checks.usage import MEAN, TOTAL, NumberUse
from clew.config.texts import problems
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.text.numbers import show
from clew.text.words import words

_MEASURED = re.compile(r" (?:times|percent|more|fewer|less|(?:second|minute|hour|day|week|month|year)s)\b")
_SOME_OF_THEM = re.compile(r"\b(?:the|these|those|other|top|first|last|next|remaining) $", re.I)
_PROPER_NAME = re.compile(r"(?:\b[A-Z]{2,6}|(?<=[a-z,] )[A-Z][a-z]+(?:\.js)?) $")
_RECENT = 200


def check_numbers(draft: Draft, findings: Findings) -> None:
    _Numbers(draft.statements, draft.evidence, findings, draft.computed).check()


class _Numbers:
    def __init__(
        self, statements: list[Statement], evidence: Evidence, findings: Findings, computed: list[Figure]
    ) -> None:
        self.statements, self.evidence, self.findings, self.computed = statements, evidence, findings, computed
        self.support = Support(evidence, any(claim.negative for each in statements for claim in each.claims))
        self.named = {mention.key for each in statements for mention in each.mentions}
        self.settled: dict[Claim, Figure | None] = {}
        """Each number that was judged, with the figure that it rests on."""
        self.stated: list[Figure] = []

    def check(self) -> None:
        """Working first, then plain figures, and last those that are worded as following from others."""
        for statement in self.statements:
            for equation in arithmetic.equations(statement):
                self._check_working(equation, statement)
        unsupported = []
        for statement in self.statements:
            for claim in statement.of_kind("number"):
                if claim not in self.settled:
                    use = NumberUse(claim, statement, attribution(claim, statement))
                    figure, other = self.support.find(use)
                    self._settle(claim, figure)
                    unsupported += [] if figure else [(use, other)]
        for use, other in unsupported:
            claim, text = use.claim, use.statement.text
            worded = next(
                filter(None, (arithmetic.worded(claim, use.attribution, text, pool) for pool in self._pools(use))), None
            )
            if figure := worded or self._restated(claim, text) or self._version(use):
                self._settle(claim, figure)
                self.computed.append(figure)
            elif not self._is_no_figure(use):
                self.findings.fails(
                    "numbers", claim.text, problems.number(claim.text, text, other, self.support.likely_meant(use))
                )

    def _settle(self, claim: Claim, figure: Figure | None) -> None:
        self.settled[claim] = figure
        if figure:
            self.findings.holds(claim.text, figure)
            self.stated += [figure] if figure.how != "computed" or not claim.percent else []

    def _check_working(self, equation: arithmetic.Equation, statement: Statement) -> None:
        working, text = equation.working, statement.text
        wrong = equation.wrong_side(text)
        if not working.results() or (wrong and not equation.certain):
            return
        # An operand may be anyone's, as the sentence is about the result.
        uses = (NumberUse(claim, statement, Attribution(nearby=self.named)) for claim in working.claims)
        found = {use.claim: self.support.find(use)[0] or self._restated(use.claim, text) for use in uses}
        missing = [claim for claim, figure in found.items() if not figure and not working.is_constant(claim)]
        missing = missing if any(found.values()) else working.claims
        for claim in missing:
            self.findings.fails("numbers", claim.text, problems.operand(claim.text, text))
        if wrong:
            shown, stated = (text[side.claims[0].start : side.claims[-1].end] for side in (working, wrong))
            self.findings.fails("arithmetic", stated, problems.arithmetic(shown, stated, show(working.results()[0])))
        results = tuple(dict.fromkeys(id for figure in found.values() if figure for id in figure.results))
        for side in equation.sides:
            for claim in side.claims:
                figure = found.get(claim)
                if len(side.claims) == 1 and not missing and not wrong:
                    value = claim.values[0].scaleb(claim.scale) * (-1 if "-" in side.signs[0] else 1)
                    self.computed.append(figure := Figure(value, "computed", "shown working", results))
                self._settle(claim, figure)

    def _restated(self, claim: Claim, text: str) -> Figure | None:
        """A result that the draft worked out elsewhere."""
        spans = list(written(claim, text))
        spans += [span.times(Decimal("0.01")) for span in spans if claim.percent]
        spans += [span.times(Decimal(10) ** -claim.scale) for span in spans if claim.scale]
        return next((f for f in self.computed[-_RECENT:] if any(Decimal(f.value) in span for span in spans)), None)

    def _version(self, use: NumberUse) -> Figure | None:
        """The version that a number such as 14.4 is short for."""
        digits = re.escape(use.claim.text)
        found = self.evidence.matching(rf"{digits}(?<![\d.]{digits})\.\d+") if "." in digits and not use.unit else ()
        figure = next((figure for figure in found if not use.attribution.rival(figure)), None)
        return figure and dataclasses.replace(figure, value=use.claim.values[0])

    def _pools(self, use: NumberUse) -> list[list[Figure]]:
        """The figures that a worded difference or share may be of: the sentence's, else the whole draft's."""
        claim, statement = use.claim, use.statement
        own = (figure for name in use.attribution.firm for figure in self.support.figures_of(name.key))
        if use.label and not claim.percent and any(words(figure.measure) == use.label for figure in own):
            return []  # it is labelled as a field that its subject has
        here = [figure for other in statement.claims[:_RECENT] if (figure := self.settled.get(other))]
        named = {mention.key: mention for mention in (*statement.mentions[:_RECENT], *use.attribution.subjects)}
        unstated = named.keys() - {name.key for figure in here for name in figure.owners}
        theirs = [figure for key in sorted(unstated) for figure in self.support.figures_of(key)]
        theirs = [figure for figure in theirs if figure.how in ("value", "count", "total")]
        pools = [here, theirs + here]
        if claim.percent or arithmetic.THE_REST.search(use.attribution.clause):
            kinds = {kind for mention in named.values() for kind in mention.kinds}
            wholes = [f for f in self.support.derived if f.how in ("total", "count") and not f.group and f.over & kinds]
            pools.append((here + theirs)[:16] + wholes)
        if len(named) < 2 and (len(here) < 2 or claim.percent):
            pools.append(here + theirs[:6] + self.stated[-18:])
        return pools

    def _is_no_figure(self, use: NumberUse) -> bool:
        """Whether a number that rests on nothing is part of a name, or only counts the draft's own points."""
        claim, statement, value = use.claim, use.statement, use.claim.values[0]
        if claim.percent:
            return value == 100
        items = sum(each.heading == statement.text for each in self.statements) if statement.text.endswith(":") else 0
        listed = max(
            (len({m.key for m in statement.mentions if m.kinds & one.kinds}) for one in statement.mentions[:20]),
            default=0,
        )
        known = [
            *self.support.derived,
            *(f for name in use.attribution.subjects for f in self.support.figures_of(name.key)),
        ]
        if any(use.unit & words(" ".join((figure.measure, *figure.over))) for figure in known):
            is_rows = not any(use.unit & words(figure.measure) for figure in known if figure.how != "count")
            return is_rows and value > 1 and (value in (listed, items) or self._picks_some(use))
        if claim.spelled:
            if value in (listed, items) or self._picks_some(use):
                return True
            is_asked = self.evidence.sources and use.unit & words(self.evidence.given.text[:2000])
            noun = re.escape("".join(use.attribution.after.lower().split()[:1]).strip(".,;:"))
            is_cited = use.unit and (
                statement.of_kind("source") or any(self.evidence.matching(rf" {noun}(?<=\d {noun})"))
            )
            return not (
                claim.scale
                or _MEASURED.match(use.attribution.after)
                or (use.attribution.firm and not use.unit)
                or is_asked
                or is_cited
            )
        return 1 < value <= items or self._is_part_of_a_name(use)

    def _picks_some(self, use: NumberUse) -> bool:
        """As "the two" does, of what the draft has just named."""
        return use.claim.spelled and use.claim.values[0] <= 3 and bool(_SOME_OF_THEM.search(use.attribution.before))

    def _is_part_of_a_name(self, use: NumberUse) -> bool:
        """As in "ISO 8601" or "on Windows 11"."""
        claim, statement = use.claim, use.statement
        name = _PROPER_NAME.search(statement.masked[max(0, claim.start - 30) : claim.start])
        if not name or not re.fullmatch(r"\d{1,5}(?:\.\d\d?)?", claim.text):
            return False
        is_label = TOTAL.search(name[0]) or MEAN.search(name[0]) or words(name[0]) & words(self.evidence.fields)
        return not is_label and not any(mention.end == claim.start - 1 for mention in statement.mentions)


CHECK = Check("numbers", check_numbers, order=1)
