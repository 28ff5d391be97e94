"""Every number must be in the evidence, or follow from it, and be the figure that it is said to be."""

import functools
import re
from decimal import Decimal

from clew.checks import arithmetic
from clew.checks.claims import Claim, Statement
from clew.checks.findings import Findings
from clew.checks.rounding import converted, written
from clew.checks.ties import Ties, ties
from clew.config.texts import problems
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.evidence.values import STOP_WORDS, identifies, show, words

CROWD = 30
_TOTAL = re.compile(r"\b(?:total\w*|sum|altogether|in all|combined|overall)\b", re.I)
_MEAN = re.compile(r"\b(?:averag\w*|avg|mean)\b", re.I)
_EXTREME = re.compile(r"\w{3}est\b|\b(?:most|least|max\w*|min\w*|top|rang\w*|between|from|to|only)\b", re.I)
_OF_THE_WHOLE = re.compile(r"\b(?:of|all|among|across|per|than|above|below)\b|/", re.I)
_MEASURED = re.compile(r" (?:times|percent|more|fewer|less|(?:second|minute|hour|day|week|month|year)s)\b")
_GAIN = re.compile(r"\b(?:profit|gain\w*|increas\w*|rose|grew|up|surplus)\b", re.I)
_COMPARES = re.compile(r" ?(?:×|times as\b|(?:\w+ )?(?:more|fewer|less)\b)")
_PROPER_NAME = re.compile(r"(?:\b[A-Z]{2,6}|(?<=[a-z,] )[A-Z][a-z]+(?:\.js)?) $")
_SCALE_IN_USE = r"thousand|million|billion|[$€£'’ (_]000s?\b|[$€£_](?:k|m|bn)\b"
_MAX_TRIES = 20_000


class Numbers:
    def __init__(
        self, statements: list[Statement], evidence: Evidence, findings: Findings, computed: list[Figure]
    ) -> None:
        self.statements, self.evidence, self.findings = statements, evidence, findings
        self.settled: dict[Claim, Figure | None] = {}
        """Each number that was judged, with the figure that it rests on."""
        self.computed = computed
        self.figures_of = functools.cache(evidence.figures_of)

    def check(self) -> None:
        for statement in self.statements:
            for equation in arithmetic.equations(statement):
                self._check_working(equation, statement)
        unsupported = []
        for statement in self.statements:
            for claim in statement.of_kind("number"):
                if claim not in self.settled:
                    tied = ties(claim, statement)
                    figure, other = self._support(claim, statement, tied)
                    self._settle(claim, figure)
                    if figure is None:
                        unsupported.append((claim, statement, tied, other))
        for claim, statement, tied, other in unsupported:
            pools = self._pools(claim, statement, tied)
            figure = next(filter(None, (arithmetic.worded(claim, tied, statement.text, pool) for pool in pools)), None)
            self._settle(claim, figure or self._restated(claim, statement))
            if self.settled[claim]:
                self.computed += [figure] if figure else []
            elif not self._is_no_figure(claim, statement, tied):
                message = problems.number(claim.text, statement.text, other, self._likely_meant(claim, statement, tied))
                self.findings.fails("numbers", claim.text, message)

    def _settle(self, claim: Claim, figure: Figure | None) -> None:
        self.settled[claim] = figure
        if figure:
            self.findings.holds(claim.text, figure)

    def _check_working(self, equation: arithmetic.Equation, statement: Statement) -> None:
        working, text = equation.working, statement.text
        wrong = equation.wrong_side(text)
        if not working.results() or (wrong and not equation.certain):
            return
        found = {claim: self._operand(claim, statement) for claim in working.claims}
        missing = [claim for claim, figure in found.items() if not figure and not working.is_constant(claim)]
        missing = missing if any(found.values()) else working.claims
        for claim in missing:
            self.findings.fails("numbers", claim.text, problems.operand(claim.text, text))
        if wrong:
            shown = text[working.claims[0].start : working.claims[-1].end]
            stated = text[wrong.claims[0].start : wrong.claims[-1].end]
            self.findings.fails("arithmetic", stated, problems.arithmetic(shown, stated, show(working.results()[0])))
        results = tuple(dict.fromkeys(id for figure in found.values() if figure for id in figure.results))
        for side in equation.sides:
            for claim in side.claims:
                figure = found.get(claim)
                if len(side.claims) == 1 and not missing and not wrong:
                    value = claim.values[0].scaleb(claim.scale) * (-1 if "-" in side.signs[0] else 1)
                    self.computed.append(figure := Figure(value, "computed", "shown working", results))
                self._settle(claim, figure)

    def _operand(self, claim: Claim, statement: Statement) -> Figure | None:
        """An operand may be anyone's, as the sentence is about the result."""
        named = {mention.key for each in self.statements[:200] for mention in each.mentions}
        return self._support(claim, statement, Ties(nearby=named))[0] or self._restated(claim, statement)

    def _restated(self, claim: Claim, statement: Statement) -> Figure | None:
        """A result that the draft worked out elsewhere."""
        spans = list(written(claim, statement.text))
        spans += [span.times(Decimal("0.01")) for span in spans if claim.percent]
        spans += [span.times(Decimal(10) ** -claim.scale) for span in spans if claim.scale]
        return next((f for f in self.computed[-200:] if any(Decimal(f.value) in span for span in spans)), None)

    @functools.cached_property
    def _scales_in_use(self) -> bool:
        return bool(re.search(_SCALE_IN_USE, self.evidence.fields) or any(self.evidence.matching(_SCALE_IN_USE)))

    @functools.cached_property
    def _asked_about(self) -> set[str]:
        """The names that the task singles out: it has no other of their kind."""
        kinds = {key: self.evidence.kinds(key) for key in self.evidence.names_given()}
        return {key for key, own in kinds.items() if sum(bool(own & other) for other in kinds.values()) == 1}

    def _support(self, claim: Claim, statement: Statement, tied: Ties) -> tuple[Figure | None, Figure | None]:
        """The figure that a claim rests on. Failing that, one of the same value that is some other figure."""
        said, other, best, tries = _unit(claim, statement, tied), None, None, 0
        for span in converted(claim, statement.text, bool(claim.scale) and self._scales_in_use):
            for figure in self.evidence.between(span.low, span.high):
                if (tries := tries + 1) > _MAX_TRIES or (best and tries > 50):
                    break
                if not span.admits(figure) or self._has_other_sign(claim, figure, statement, tied):
                    continue
                if self._is_chance(claim, figure, statement, tied, said):
                    continue
                if self._fits(figure, statement, tied, said, converted=bool(span.unit)):
                    best = max(best or figure, figure, key=lambda f: _affinity(f, tied, said))
                elif figure.how != "given" and span.value == abs(Decimal(figure.value)):
                    other = other or figure
            if best:
                break
        return best, other

    def _has_other_sign(self, claim: Claim, figure: Figure, statement: Statement, tied: Ties) -> bool:
        value = Decimal(figure.value)
        if figure.how in ("text", "given") or not value or claim.negative == (value < 0):
            return False
        if claim.negative:
            return True
        # Words or brackets may carry a minus. Without either, a draft that writes signs or speaks of gain has lost one.
        in_words = arithmetic.DECREASE.search(f"{statement.text} {statement.labels}") or tied.before.endswith("(")
        writes_signs = any(other.negative for each in self.statements[:500] for other in each.claims)
        return bool(tied.clause and not in_words and (writes_signs or _GAIN.search(tied.clause)))

    def _is_chance(self, claim: Claim, figure: Figure, statement: Statement, tied: Ties, said: frozenset[str]) -> bool:
        """In a large result most small numbers occur somewhere, so the draft must point at the place."""
        digits = len(claim.values[0].normalize().as_tuple().digits)
        if figure.crowd <= CROWD or (10**digits > figure.crowd * 200 and not identifies(figure.measure)):
            return False
        if figure.around and len(figure.around) >= 80:
            here = words(figure.around)
            shared = here & (words(statement.text) | words(self.evidence.given.text[:2000]))
            return not (said & here or len(shared) >= 1 + bool(said))
        named = tied.nearby | self._asked_about
        if figure.group:
            return figure.group.key not in named
        return not any(name.key in named and self.evidence.names_a_row(name.key) for name in figure.owners)

    def _fits(self, figure: Figure, statement: Statement, tied: Ties, said: frozenset[str], converted: bool) -> bool:
        if tied.rival(figure):
            return False
        owned = {name.key for name in figure.owners}
        firm = [mention for mention in tied.firm if not mention.negated]
        wording = f"{tied.before} {tied.after} {statement.labels if len(statement.claims) == 1 else ''}"
        of_the_whole = bool(_TOTAL.search(wording) or _MEAN.search(wording) or _OF_THE_WHOLE.search(tied.before))
        if firm and not of_the_whole and not owned & {mention.key for mention in firm}:
            if any(mention.kinds & figure.over for mention in firm) and not said & words(" ".join(figure.over)):
                return False
            knows_better = any(said & words(f.measure) for mention in firm for f in self.figures_of(mention.key))
            if knows_better and figure.how != "computed" and not _echoes(figure, tied):
                return False
        if figure.how in ("text", "given", "computed"):
            return True
        if figure.how != "value" and _COMPARES.match(tied.after):  # a count or a total compares nothing
            return False
        if figure.measure.startswith("distinct "):  # seldom meant, so the claim must name what it counts
            return bool(said & words(figure.measure))
        if not converted and self._measures_something_else(figure, said):
            return False
        own_words = figure.measure.replace("_", " ")
        near = " ".join((*tied.before.split()[-6:], "…", *tied.after.split()[:4]))
        totals, averages = _TOTAL.search(near), _MEAN.search(near)
        if averages and not totals and figure.how != "mean" and not _MEAN.search(own_words):
            is_size = figure.how == "count" and re.search(r"\b(?:the|over|across|these|all) $", tied.before)
            return bool(is_size) or not any(f.how == "mean" for f in self.evidence.derived.figures)
        if totals and not averages and not _TOTAL.search(own_words) and not _EXTREME.search(tied.before):
            named = tied.nearby | self._asked_about
            return figure.how != "mean" and (bool(owned & named) or not self._is_a_part(figure))
        return True

    def _measures_something_else(self, figure: Figure, said: frozenset[str]) -> bool:
        """Whether the claim's unit is another field's, as in "13 downloads" for 13 months."""
        if not said or said & words(" ".join((figure.measure, *figure.over, *(n.text for n in figure.owners)))):
            return False
        peers = [f for name in figure.owners[:3] for f in self.figures_of(name.key)] or self.evidence.derived.figures[
            :500
        ]
        if figure.how == "count":  # its rows may go by any noun
            return any(peer.how != "count" and words(peer.measure) == said for peer in peers)
        return any(said & words(peer.measure) for peer in peers if not identifies(peer.measure))

    def _is_a_part(self, figure: Figure) -> bool:
        """Whether code knows a total that spans this figure and its like."""
        kinds = {name.kind for name in figure.owners}
        wholes = (f for f in self.evidence.derived.figures if f.how in ("total", "count") and not f.group)
        return any(f.over & kinds and (f.measure == figure.measure or figure.how == "count") for f in wholes)

    def _pools(self, claim: Claim, statement: Statement, tied: Ties) -> list[list[Figure]]:
        """The figures that a worded difference or share may be of: the sentence's, else the whole draft's."""
        here = [figure for other in statement.claims if other is not claim and (figure := self.settled.get(other))]
        named = {mention.key: mention for mention in (*statement.mentions, *tied.subjects)}
        stated = {name.key for figure in here for name in figure.owners}
        theirs = [
            f
            for key in named
            if key not in stated
            for f in self.figures_of(key)
            if f.how in ("value", "count", "total")
        ]
        wholes = [
            f for f in self.evidence.derived.figures[:200] if f.how in ("total", "count") and not f.group and f.over
        ]
        wholes = [f for f in wholes if any(kind in f.over for mention in named.values() for kind in mention.kinds)]
        pools = [here, theirs + here, *([(here + theirs)[:16] + wholes] if claim.percent else [])]
        if len(named) < 2 and (len(here) < 2 or claim.percent):
            pools.append(here + theirs[:6] + [figure for figure in self.settled.values() if figure][-18:])
        return pools

    def _is_no_figure(self, claim: Claim, statement: Statement, tied: Ties) -> bool:
        """Whether a number that rests on nothing is part of a name, or only counts the draft's own points."""
        said = _unit(claim, statement, tied)
        known = [*self.evidence.derived.figures[:500], *(f for m in tied.subjects for f in self.figures_of(m.key))]
        if any(said & words(" ".join((figure.measure, *figure.over))) for figure in known):
            same_kind = {m.key for m in statement.mentions if said & words(" ".join(m.kinds))}
            return len(same_kind) == claim.values[0] > 1
        if claim.spelled:
            measures = (
                claim.scale or _MEASURED.match(tied.after) or (tied.firm and not said) or statement.of_kind("source")
            )
            return not measures and not self._counts_a_unit(said)
        if not re.fullmatch(r"\d{1,5}(?:\.\d\d?)?", claim.text):
            return False
        name = _PROPER_NAME.search(statement.masked[max(0, claim.start - 30) : claim.start])
        if name and not any(m.end == claim.start - 1 for m in statement.mentions):
            is_label = _TOTAL.search(name[0]) or _MEAN.search(name[0]) or words(name[0]) & words(self.evidence.fields)
            return not is_label
        items = sum(each.labels.endswith(statement.text[:80]) for each in self.statements)
        return statement.text.endswith(":") and 1 < claim.values[0] <= items

    def _counts_a_unit(self, said: frozenset[str]) -> bool:
        """Whether the task asks how many of these there are."""
        asked = re.findall(r"how many (\w+(?: \w+)?)", self.evidence.given.text, re.I)
        return bool(said & words(" ".join(asked)))

    def _likely_meant(self, claim: Claim, statement: Statement, tied: Ties) -> list[Figure]:
        """The figures that code would put in the claim's place."""
        said, wording = _unit(claim, statement, tied), f"{tied.before} {tied.after}"
        figures = [
            figure for mention in tied.subjects for figure in self.figures_of(mention.key) if not tied.rival(figure)
        ]
        if not figures or (not tied.firm and (_TOTAL.search(wording) or _MEAN.search(wording))):
            figures = [figure for figure in self.evidence.derived.figures[:2000] if not figure.group] + figures
        value = claim.values[0].scaleb(claim.scale)

        def likelihood(figure: Figure) -> float:
            size = abs(Decimal(figure.value))
            return _affinity(figure, tied, said) + 3 * float(min(size, value) / (max(size, value) or 1))

        ranked = sorted(figures, key=likelihood, reverse=True)
        return [figure for figure in ranked[:1] if likelihood(figure) > 2]


def _unit(claim: Claim, statement: Statement, tied: Ties) -> frozenset[str]:
    """The words that say what a number measures: those right after it, or its label before a colon."""
    following = []
    for word in [] if claim.money or claim.percent else re.split(r"[^\w ]", tied.after.lstrip("-"))[0].split()[:2]:
        if word.lower() in STOP_WORDS:
            break
        following.append(word)
    label = re.search(r"([\w ]{1,40}):\W*$", tied.before)
    named = words(" ".join(mention.key for mention in tied.subjects))
    return (words(" ".join(following)) or words(label[1] if label else "")) - named - words("total average mean")


def _affinity(figure: Figure, tied: Ties, said: frozenset[str]) -> float:
    """How well a figure suits a claim's words, to choose among figures."""
    wording = f"{tied.before} {tied.after}"
    cued = (figure.how == "total" and _TOTAL.search(wording)) or (figure.how == "mean" and _MEAN.search(wording))
    owned = bool({name.key for name in figure.owners} & {mention.key for mention in tied.subjects})
    spoken_of = bool(words(figure.measure) & (said or words(tied.clause))) or bool(said & words(" ".join(figure.over)))
    return 2 * bool(cued) + owned + 2 * spoken_of - (figure.how in ("least", "greatest", "mean")) / 2


def _echoes(figure: Figure, tied: Ties) -> bool:
    """Whether a figure in prose stands beside the same word as the claim does: "over 100", "Node 22"."""
    before = tied.before.lower().split()[-1:]
    return figure.how == "text" or bool(before and re.search(rf"{re.escape(before[0])}\s+\W?\d", figure.around.lower()))
