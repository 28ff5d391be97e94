"""What a draft's figure may have been worked out from: the nearest figures first, and the whole record last."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from clew.checks import derivation as d
from clew.checks.claims import SCALES, Claim, Statement
from clew.checks.derivation import Search, Term, term
from clew.evidence.figures import Figure
from clew.evidence.index import Evidence
from clew.evidence.values import identifies
from clew.text.dates import moments_in
from clew.text.words import roots

_MOST_KNOWN, _MOST_MOMENTS = 1500, 60
_CONSTANTS = [term(value, is_count=True) for value in (2, 3, 4, 7, 12, 24, 30, 52, 60, 365)]
_INCLUSIVE = d.Operation("the days from {1} through {0}", lambda a, b: a - b + 1, lambda a, x: a - x + 1)
_DAYS_IN = {
    "min": 1 / 1440,
    "hour|hr|h\\b|stunde|heure|hora|uur": 1 / 24,
    "day|night|tag|nächt|jour|nuit|día|dia|noche|dag": 1,
    "week|woche|semai?n|weken": 7,
    "month|monat|mois|mes|maand": 30.4375,
    "year|jahr|ans?\\b|año|jaar": 365.25,
}


def days_in(words: str) -> float | None:
    """The length of the unit of time that some words name."""
    return next((days for unit, days in _DAYS_IN.items() if re.search(rf"(?:\b|_)(?:{unit})", words, re.I)), None)


class Operands:
    def __init__(self, statements: list[Statement], evidence: Evidence, figures: dict[Claim, Figure]) -> None:
        self.statements, self.evidence, self.figures = statements, evidence, figures
        self.stated: dict[Claim, Term] = {}
        """The draft's numbers that are settled so far."""
        self._spoken_of = functools.cache(self._ranked)

    @functools.cached_property
    def known(self) -> list[tuple[Figure, Term]]:
        """The record's quantities: the task's, and then the latest results'."""
        everything = Decimal("1e-6"), Decimal("1e15")
        own = (cells.between(*map(float, everything)) for cells in reversed(self.evidence.cells))
        given = itertools.islice(self.evidence.given.between(*map(float, everything)), 60)
        totals = (figure for figure in self.evidence.derived.figures if figure.how in ("count", "total", "mean"))
        figures = (*given, *itertools.islice(itertools.chain(*own), _MOST_KNOWN), *itertools.islice(totals, 200))
        return [
            (f, term(_size(f), f.results, is_count=f.how == "count"))
            for f in figures
            if f.value and not identifies(f.measure)
        ]

    def _ranked(self, statement: Statement) -> list[Term]:
        """The record's quantities whose owner or measure a sentence names, those that it names most of first."""
        named = {each.key for each in (*statement.mentions, *statement.row, *statement.above, *statement.earlier)}
        said = roots(f"{statement.text} {statement.labels}")
        stated = {each.value for each in self._of([statement, *self._row(statement)])}
        records = {_record(figure) for figure, each in self.known if each.value in stated}

        measures = {figure.measure for claim in statement.claims if (figure := self.figures.get(claim))}
        measures |= {figure.measure for figure, each in self.known if each.value in stated}
        measures |= {figure.measure for figure, _ in self.known if named & {name.key for name in figure.owners[:2]}}

        def interest(figure: Figure) -> float:
            owners = len(named & {name.key for name in figure.owners})
            shared = len(said & roots(figure.around or figure.measure))
            measured = min(1, shared / 2 if figure.around else shared)
            is_beside = _record(figure) in records or figure.how == "computed"
            is_whole = figure.how in ("total", "count") and not figure.group and figure.measure in measures
            is_asked_about = figure.how == "given" and float(figure.value) in self.evidence.task_numbers
            return owners + measured + is_whole + is_beside / 2 - (figure.how == "mean") / 4 + is_asked_about / 8

        ranked = sorted(((interest(figure), each) for figure, each in self.known), key=lambda pair: -pair[0])
        return _distinct(each for score, each in ranked if score > 0)

    def _row(self, statement: Statement) -> list[Statement]:
        """The other cells of its table row."""
        place = self.statements.index(statement)
        around = self.statements[max(0, place - 12) : place + 12] if statement.is_cell else ()
        return [each for each in around if each.line == statement.line and each is not statement]

    def _of(self, statements: Iterable[Statement]) -> list[Term]:
        return [self.stated[claim] for each in statements for claim in each.claims if claim in self.stated]

    def tiers(self, claim: Claim, statement: Statement) -> Iterator[list[Search]]:
        place = self.statements.index(statement)
        before, after = self.statements[max(0, place - 150) : place], self.statements[place + 1 : place + 30]
        own, earlier, later = self._of([statement, *self._row(statement)])[:12], self._of(before)[::-1], self._of(after)
        label = statement.text.partition(":")[0]
        column = self._of(each for each in before if each.text.partition(":")[0] == label)[-30:]
        steps = _Steps(claim, self._rates)
        sort = claim.money, claim.percent
        alike = (c for each in (*before, statement) for c in each.claims if (c.money, c.percent) == sort)
        amounts = steps.addends([self.stated[c] for c in alike if c in self.stated], distinct=False)[-30:]
        totals = [*d.runs(steps.addends(own, distinct=False)), *d.runs(column)[len(column) - 2 : len(column) - 1]]
        yield [*steps.one(own), d.one_of([*totals, *[*itertools.accumulate(amounts[::-1], d.PLUS.of)][1:]])]
        spoken_of = self._spoken_of(statement)
        yield steps.one(own + spoken_of[:4])
        yield steps.one(own + spoken_of[:9])
        near = [*own, *earlier[:6], *later[:3]]
        yield [*steps.one(near), *steps.scaled(near + spoken_of[:3]), d.one_of(d.runs(amounts[-16:]) + d.runs(column))]
        yield steps.one(near + spoken_of[:12])
        yield steps.two([*own, *earlier[:4], *later[:1], *spoken_of[:4]])
        yield steps.one([*near, *earlier[:40], *later[:20], *spoken_of[:24]])
        yield [search for record in self._records for search in steps.one(record)[:2]]
        if claim.percent or not (claim.is_precise or claim.money):
            return
        yield [Search(alike, alike, [d.PLUS, d.MINUS]) for alike in self._alike]
        many = steps.addends([*near, *earlier[:16], *later[:8], *spoken_of[:12]])[:28]
        sums = d.pairs(many, many, [d.PLUS, d.MINUS])
        yield [Search(many, steps.addends([each for _, each in self.known]), d.SUMS), Search(sums, many, d.SUMS)]
        yield [Search(sums, sums, [d.PLUS, d.MINUS])]

    def span_tiers(self, statement: Statement, unit_days: float) -> Iterator[list[Search]]:
        """The time between two dates or times: its sentence's own if it has two, and else any."""
        own = list(self._moments([statement]))
        for moments in (own, own + self._known_moments, [*self._moments(self.statements), *self._known_moments]):
            days = _distinct(moments)
            yield [Search(days, days, [d.MINUS], unit_days), Search(days, days, [_INCLUSIVE], unit_days)][
                : 1 + (unit_days == 1)
            ]
            if len(statement.of_kind("time")) > 1:
                return

    @functools.cached_property
    def _rates(self) -> set[float]:
        known = (each.value for f, each in self.known if re.search(r"%|pct|percent|rate", f.measure + f.after[:9]))
        return {*known, *(float(c.values[0]) for each in self.statements for c in each.claims if c.percent)}

    @functools.cached_property
    def _alike(self) -> list[list[Term]]:
        return self._grouped(lambda figure: figure.series)

    @functools.cached_property
    def _records(self) -> list[list[Term]]:
        return self._grouped(_record)[:40]

    def _grouped(self, key: Callable[[Figure], Hashable]) -> list[list[Term]]:
        groups: dict[Hashable, list[Term]] = defaultdict(list)
        for figure, each in self.known:
            groups[key(figure)] += [each] * (figure.how in ("value", "text", "total"))
        return [_distinct(group) for group in groups.values() if len(group) > 1]

    @functools.cached_property
    def _known_moments(self) -> list[Term]:
        texts = (cells.text[:100_000] for cells in (self.evidence.given, *reversed(self.evidence.cells)))
        found = (term(moment) for text in texts for moment in moments_in(text, self._year))
        return _distinct(itertools.islice(found, 10 * _MOST_MOMENTS))[:_MOST_MOMENTS]

    @functools.cached_property
    def _year(self) -> int:
        """For a date that gives none."""
        texts = " ".join(cells.text[:20_000] for cells in (*self.evidence.cells, self.evidence.given))
        return int(found[0]) if (found := re.search(r"\b(?:19|20)\d\d(?=-\d\d-)", texts)) else 2000

    def date_tiers(self, statement: Statement) -> Iterator[list[Search]]:
        """A known date, and a period of the sentence, then of the draft, then of the record, before or after it."""

        def periods(statements: list[Statement]) -> list[Term]:
            numbers = ((c, each.text[c.end : c.end + 16]) for each in statements for c in each.of_kind("number"))
            return [term(float(c.values[0]) * days) for c, unit in numbers if (days := days_in(unit)) and c.values[0]]

        own = [term(each.value * days) for f, each in self.known if (days := days_in(f.after[:14] or f.measure))]
        overnight = [term(1)] if any(each.of_kind("time") for each in self.statements) else []
        for lengths in (periods([statement, *self._row(statement)]) + overnight, periods(self.statements[:300]), own):
            yield [Search(_distinct(lengths)[:30], self._known_moments, [d.PLUS, d.FROM])]

    def days_of(self, claim: Claim) -> list[float]:
        """The days that a date may be. With no year, in this one or the next."""
        return list({day for year in (self._year, self._year + 1) for day in moments_in(claim.text, year)})

    def _moments(self, statements: Iterable[Statement]) -> Iterator[Term]:
        claims = (claim for each in statements for claim in each.of_kind("date", "time"))
        return (term(at) for claim in itertools.islice(claims, 30) for at in moments_in(claim.text, self._year))


@dataclass
class _Steps:
    """The working that can give one claim. Only like is added to like."""

    claim: Claim
    rates: set[float]

    def _others(self, terms: list[Term]) -> list[Term]:
        """Without those that were worked out from the claim itself."""
        return [each for each in terms if self.claim.size not in each.parts]

    def addends(self, terms: list[Term], distinct: bool = True) -> list[Term]:
        claim = self.claim
        is_amount = claim.money or claim.size % 1 or claim.scale
        fit = (
            each
            for each in self._others(terms)
            if not (is_amount and each.is_count) and (each.value in self.rates) >= claim.percent
        )
        return _distinct(fit) if distinct else list(fit)

    def one(self, terms: list[Term]) -> list[Search]:
        terms, addends = self._others(_distinct(terms)), self.addends(terms)
        if self.claim.percent:
            return [Search(terms, terms, d.SHARES), Search(addends, [*addends, term(100)], d.SUMS)]
        factors = _factors([each for each in terms if each.value in self.rates])
        return [
            Search(addends, addends, d.SUMS),
            Search(terms, terms, [d.TIMES, d.OVER]),
            Search(addends, factors, [d.TIMES, d.OVER]),
        ]

    def scaled(self, terms: list[Term]) -> list[Search]:
        return [] if self.claim.percent else [Search(self.addends(terms), _CONSTANTS, [d.TIMES, d.OVER])]

    def two(self, terms: list[Term]) -> list[Search]:
        terms = self._others(_distinct(terms))[:9]
        addends = terms if self.claim.percent else self.addends(terms)
        sums = d.pairs(addends, addends, [d.PLUS, d.MINUS])
        if self.claim.percent:
            return [Search(sums, terms, d.SHARES), Search(terms, sums, d.SHARES)]
        products = d.pairs(addends, terms, [d.TIMES])
        return [Search(sums + products, addends, d.SUMS), Search(sums + products, terms, [d.TIMES, d.OVER])]


def _factors(rates: list[Term]) -> list[Term]:
    """What each rate multiplies by: to take that share, to add it, and to take it off."""
    percents = [each for rate in rates for each in (rate, d.PLUS.of(term(100), rate), d.MINUS.of(term(100), rate))]
    return [each._replace(value=each.value / 100, working=f"{each.working}%") for each in percents if each.value > 0]


def _size(figure: Figure) -> float:
    scale = re.match(r" ?([a-z]+)\b", figure.after.lower())
    return float(abs(Decimal(figure.value)).scaleb(SCALES.get(scale[1], 0) if scale and len(scale[1]) > 1 else 0))


def _record(figure: Figure) -> tuple[tuple[str, ...], str]:
    return figure.results, figure.path.rpartition(".")[0]


def _distinct(terms: Iterable[Term]) -> list[Term]:
    return list({each.value: each for each in terms if each.value}.values())
