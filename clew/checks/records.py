"""What stands beside an id must be that record's: its price, its date, its name, and the other ids that it goes with.

A value conflicts only if the record has one of its own in that place, and the draft gives that one nowhere.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clew.checks import stance
from clew.checks.attribution import attribution
from clew.checks.check import Draft
from clew.checks.claims import Claim, Statement
from clew.checks.derivation import PRODUCTS, SUMS, Search, term
from clew.checks.findings import Findings
from clew.checks.rounding import written
from clew.config.texts import problems
from clew.evidence.dossiers import Dossier, Entry, dossier
from clew.evidence.figures import name_key
from clew.text.dates import ISO_DATE, date_readings
from clew.text.numbers import show
from clew.text.words import words

_ID = re.compile(r"(?<![\w$€£.,-])(?=[\w-]*\d)(?!\d{1,5}[A-Za-z]*\b)\w[\w-]{3,}\w(?![\w-]|[.,]\d)")
_LABEL = re.compile(r"[\w ]{1,30}: ")
_ASIDE = re.compile(r"\([^()]*\)")
_NAMES = frozenset(("name", "title"))
_PRICES = words("price cost amount balance")
_PLAIN = _PRICES | words("current new original old unit")
_QUANTITIES = range(2, 10)
_NEAR, _MOST_STATEMENTS = 8, 300


class Misfit(NamedTuple):
    check: str
    text: str
    owner: Dossier
    own: list[str]
    """What the owner has in its place."""


def check_records(draft: Draft, findings: Findings) -> None:
    records = _Records(draft)
    for statement in draft.statements[:_MOST_STATEMENTS]:
        for check, text, owner, own in (
            *records.prices(statement),
            *records.dates(statement),
            *records.names(statement),
        ):
            if all(problem.text != text for problem in findings.problems):
                findings.fails(check, text, problems.not_its(text, statement.text, owner.name, own))


class _Records:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.said = draft, name_key(draft.text)
        self.dossier = functools.cache(lambda name: dossier(name, draft.evidence))
        claims = [claim for each in draft.statements for claim in each.claims]
        self.numbers = {claim.size for claim in claims if claim.kind == "number"}
        self.days = {day[1:] for claim in claims if claim.kind == "date" for day in date_readings(claim.text)}

    def prices(self, statement: Statement) -> Iterator[Misfit]:
        numbers = statement.of_kind("number")
        for claim in (each for each in numbers if each.money):
            if not (owner := self._priced(claim, statement)):
                continue
            amounts = [(path, abs(value)) for path, value in owner.own if type(value) in (int, float) and value]
            prices = {value for path, value in amounts if len(path) < 3 and words(" ".join(path)) & _PRICES}
            span = next(written(claim, statement.text))
            if not prices or prices & self.numbers or any(span.low <= value <= span.high for _, value in amounts):
                continue
            # With a fee, or for several, its price is another figure.
            others = {*(value for _, value in amounts), *_QUANTITIES, *(each.size for each in numbers)}
            adjusted = Search(list(map(term, prices)), list(map(term, others - {0, claim.size})), SUMS + PRODUCTS)
            if not adjusted.find(float(span.low), float(span.high)):
                yield Misfit("numbers", claim.text, owner, list(map(show, sorted(prices))))

    def dates(self, statement: Statement) -> Iterator[Misfit]:
        claims = [claim for claim in statement.of_kind("date") if not stance.is_supposed(statement, claim.end)]
        pause = claims and stance.CLAUSE_END.search(statement.text, claims[0].end)
        owners = claims and (
            self._named(statement.text[: pause.start() if pause else None])
            or self._above(statement)
            or self._below(statement)
        )
        if not owners:
            return
        near = _dates(each for owner in (*owners, *self._named(statement.context)) for each in owner.entries)
        own = _dates(each for owner in owners for each in owner.own) or near
        for claim in claims if own and own.keys().isdisjoint(self.days) else ():
            days = {day[1:] for day in date_readings(claim.text) if day[2]}
            is_derived = (figure := self.draft.figures.get(claim)) and figure.how == "computed"
            is_its_field = any(words(path[-1]) == words(statement.text[: claim.start]) for path, _ in own.values())
            if days and days.isdisjoint(near) and (is_its_field or not is_derived):
                yield Misfit("literals", claim.text, owners[0], sorted(value[:10] for _, value in own.values()))

    def names(self, statement: Statement) -> Iterator[Misfit]:
        """An id with the name, or the id, of something that belongs to another of its kind."""
        text, ids = statement.text, self._named(statement.text)
        if not ids:
            return
        names = (text[m.start : m.end] for m in statement.mentions if m.kinds & _NAMES and text[m.start].isupper())
        things = [*ids, *map(self.dossier, names)]
        near = [*ids, *self._above(statement), *self._named(statement.context)]
        said_here = name_key(text)
        for owner, thing in ((owner, thing) for owner in near for thing in things if not thing.kinds & owner.kinds):
            own, rivals = owner.under(thing.kinds), thing.under(owner.kinds)
            alike = (each for each in near if each.kinds & owner.kinds)
            is_placed = any(name_key(thing.name) in each.under(thing.kinds) for each in alike)
            is_told = any(key in self.said for key in rivals) or any(key in said_here for key in own)
            if own and rivals and not is_placed and not is_told:
                yield Misfit("literals", thing.name, owner, sorted(own))

    def _named(self, text: str) -> list[Dossier]:
        ids = (id for id in _ID.findall(text)[:20] if not ISO_DATE.match(id))
        return [each for each in map(self.dossier, ids) if each.kinds]

    def _above(self, statement: Statement) -> list[Dossier]:
        """For a line such as "Price: 5", the ids of the nearest line above it in its list, or of its row."""
        place, line = self.draft.statements.index(statement), statement.line
        for before in reversed(self.draft.statements[max(0, place - _NEAR) : place]):
            if line - before.line > 1 or (before.line == statement.line) != statement.is_cell:
                break
            if named := self._named(before.text):
                return named if _LABEL.match(statement.text) else []
            line = before.line
        return []

    def _below(self, statement: Statement) -> list[Dossier]:
        """For a line that leads up to a list, the ids of that list."""
        following = self.draft.statements[self.draft.statements.index(statement) :][:_NEAR]
        following = [each for each in following if each is not statement or each.text.endswith(":")]
        leads_up = any(each.line == statement.line and each.text.endswith(":") for each in following)
        return [owner for each in following if leads_up for owner in self._named(each.text)]

    def _priced(self, claim: Claim, statement: Statement) -> Dossier | None:
        """The one record whose price an amount is, if no word since its id, or right after it, makes it another."""
        lead_up, after = statement.text[: claim.start], attribution(claim, statement).after
        owners = self._named(lead_up)[-1:] if self._named(statement.text) else self._above(statement)
        if not owners or any(each.kinds & owners[-1].kinds for each in owners[:-1]):
            return None
        between = _ASIDE.sub("", lead_up.rpartition(owners[-1].name)[2])
        said = words(" ".join((between, *re.split(r"[,.;)]", after)[0].split()[:1])))
        is_operand = re.search(r"\d|[-+−]$", between) or re.match(r" ?[-+×*=/]", after)
        return owners[-1] if said <= _PLAIN and not is_operand and not stance.is_estimate(statement, claim) else None


def _dates(entries: Iterable[Entry]) -> dict[tuple[int, int | None], Entry]:
    """By month and day."""
    return {date_readings(each.value[:10])[0][1:]: each for each in entries if ISO_DATE.match(str(each.value))}
