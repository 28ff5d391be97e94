"""Answering a part from a sheet. The model chooses the operation and the column, and code works it out."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from clew.calling.guided.answers import Answer, Stated, cells, names_of, rounded, state
from clew.calling.guided.choices import Asking, pick
from clew.calling.guided.conditions import Condition, one_of, tokens
from clew.calling.guided.readings import Focus, Reading
from clew.calling.guided.sheets import VALUE, Sheet
from clew.calling.guided.vocabulary import Operation, content, kindred
from clew.config.texts import choices as texts
from clew.config.texts import problems
from clew.evidence.tables import Row
from clew.plain import jsonable
from clew.text.numbers import as_number
from clew.text.words import roots

_OPERATIONS: tuple[Operation, ...] = ("lookup", "count", "sum", "average", "maximum", "minimum")
_TRIES = 3
_MOST_LINES = 50
_EACH = re.compile(r"\b(?:each|every|per|by)\b", re.I)


def choose_operation(reading: Reading, checked: bool) -> Asking[Operation | None]:
    """A choice that goes against the part's own words is struck out and asked again. None if they all do."""
    part = reading.part
    if not part.cues:
        return "lookup"
    cue = part.cues[0]
    options = [*_OPERATIONS, *(allowed for allowed in cue.allows if allowed not in _OPERATIONS)]
    said = set(tokens(part.text))
    examples = [
        *texts.OPERATIONS[: len(_OPERATIONS)],
        max(texts.OPERATIONS, key=lambda example: len(set(tokens(example[0])) & said) / len(example[0]) ** 0.3),
    ]
    for _ in range(_TRIES):
        chosen = yield from pick(texts.OPERATION, examples, part.text, options)
        if chosen in cue.allows or not checked:
            return chosen
        options.remove(chosen)
        examples[-1] = (cue.text, cue.allows[0])
    return None


def aggregate(reading: Reading, operation: Operation) -> Asking[Answer]:
    part, sheet = reading.part, reading.sheet
    doubts = [problems.passed_over(part.text, reading.doubts)] if reading.doubts else []
    focus = Focus(sheet, reading.conditions)
    if operation == "lookup":
        facts = _looked_up(reading)
        focus.measure = next((column for column in reading.shown if column in sheet.numeric), "")
        focus.series = _series(reading, focus.measure, {})
    else:
        if not reading.counts_rows and (options := reading.measures or sheet.numeric):
            focus.measure = yield from pick(texts.COLUMN, texts.COLUMNS, texts.column(part.text, options), options)
            if not reading.measures and (len(options) > 1 or reading.missing):
                doubts.append(problems.guessed_column(part.text, focus.measure))
        reckoning = _Reckoning(reading, operation, focus.measure)
        facts, focus.winner = reckoning.facts(), reckoning.winner
        focus.series = _series(reading, focus.measure or reckoning.rows_name, reckoning.by_group)
        is_guessed = part.ranks and len(part.cues[0].allows) > 1  # a superlative that only the model can read
        are_all_one = not focus.measure and any(set(counts.values()) == {1} for counts in reckoning.by_group.values())
        if is_guessed or are_all_one:
            doubts.append(problems.passed_over(part.text, [part.cues[0].text]))
        if focus.measure in sheet.numeric and any(_is_unreadable(row.get(focus.measure)) for row in reading.rows):
            doubts.append(problems.not_numbers(focus.measure))
    is_one_item = operation == "lookup" and len(reading.rows) == 1 and not part.asks_which
    if sheet.is_partial and not is_one_item:
        doubts.append(problems.one_page(sheet.tool.name))
    if len(facts) > _MOST_LINES:
        doubts.append(problems.too_many_lines(part.text, _MOST_LINES))
    kept = facts[:_MOST_LINES]
    return Answer([each.fact for each in kept], doubts, focus, [each.sentence for each in kept])


def _is_unreadable(cell: Any) -> bool:
    return cell not in (None, "") and as_number(cell) is None


def _series(reading: Reading, measure: str, by_group: dict[str, dict[Any, Decimal]]) -> Sheet | None:
    sheet = reading.sheet
    rows = [{by: name, measure: jsonable(value)} for by, values in by_group.items() for name, value in values.items()]
    if not rows and measure in sheet.numeric:
        rows = [{column: row.get(column) for column in (*sheet.naming, measure)} for row in reading.rows]
    return Sheet(sheet.tool, sheet.path, rows, sheet.results, measure=measure) if len(rows) > 1 else None


def _looked_up(reading: Reading) -> list[Stated]:
    sheet, rows = reading.sheet, reading.rows[: _MOST_LINES + 1]
    if reading.shown or len(rows) == 1:
        return cells(sheet, rows, reading.shown or sheet.returned)
    return [state(sheet, "", sheet.noun, [], ", ".join(names_of(sheet, row))) for row in rows]


@dataclass
class _Reckoning:
    reading: Reading
    operation: Operation
    measure: str
    """Empty where rows are counted."""
    winner: Condition | None = None
    by_group: dict[str, dict[Any, Decimal]] = field(default_factory=dict)

    def facts(self) -> list[Stated]:
        rows, by = self.reading.rows, self._grouped_by()
        groups: dict[Any, list[Row]] = defaultdict(list)
        for row in rows if by else ():
            groups[row.get(by)].append(row)
        values = {name: value for name, members in groups.items() if (value := self._value(members)) is not None}
        is_aggregate = len(groups) < len(rows) or not self.measure
        self.by_group = {by: values} if by and is_aggregate else {}
        if self.operation == "difference":
            gap = max(values.values(), default=0) - min(values.values(), default=0)
            return [self._fact("difference in", list(values), gap)] if len(values) == 2 else []
        if self.operation in ("maximum", "minimum"):
            return self._best_groups(by, values) if by and is_aggregate else self._best_rows()
        if by and not self.measure and self._is_of_counts:
            total = sum(values.values(), Decimal())
            if self._is_mean:
                return [self._fact("mean number of", [], total / len(values))] if values else []
            return [self._fact("total number of", [], total)]
        if by and self.measure and not is_aggregate:
            return cells(self.reading.sheet, rows, [self.measure])
        if by:
            return [self._fact(self._how, [name], values[name]) for name in list(values)[: _MOST_LINES + 1]]
        if len(rows) == 1 and self.measure:
            return cells(self.reading.sheet, rows, [self.measure])
        about = [condition.text for condition in reversed(self.reading.conditions)]
        return [] if (value := self._value(rows)) is None else [self._fact(self._how, about, value)]

    def _grouped_by(self) -> str:
        """The column whose values are compared or listed, if any."""
        reading, part = self.reading, self.reading.part
        fixed = {condition.column for condition in reading.conditions if condition.values == 1}
        several = [condition.column for condition in reading.conditions if condition.values > 1]
        labels = [column for column in reading.sheet.labels if column not in fixed]
        if self.operation == "difference":
            return next(iter(several), "")
        if self.operation in ("maximum", "minimum"):
            # "The largest order" is one row, where "the highest revenue" may be a group's.
            of_measure = reading.meant([self.measure], part.subject) or (part.cues[0].counts and not part.subject)
            is_summed = len(part.cues) > 1 or (of_measure and not part.cues[0].measures) or not self.measure
            if not is_summed and (part.subject or part.cues[0].measures):
                return ""
            rivals = [column for column in labels if not roots(column) & kindred(part.subject) or self.measure]
            return next(iter(reading.meant(rivals, part.wanted) or several or reading.named(rivals)), "")
        lists = [column for column in labels if len(reading.sheet.arguments.get(column, ())) > 1]
        each = _EACH.search(f"{part.text} {part.scope if self.operation == 'count' else ''}")
        after = content(" ".join(each.string[each.end() :].split()[:4])) if each else frozenset()
        named = reading.meant([column for column in labels if not roots(column) & part.subject], after)
        named = [column for column in named if column not in several or (each and each[0] != "by")]
        if not self.measure and self._is_of_counts:  # of the counts of several lists
            return "" if self._distinct else next(iter([*named, *several, *lists]), "")
        # A mean per section, where each section is one row, is the mean of the rows.
        is_rate = self._is_mean and named and len({row.get(named[0]) for row in reading.rows}) == len(reading.rows)
        if (
            named
            and not is_rate
            and not (self._is_total and ((each and each[0] == "every") or not _EACH.search(part.text)))
        ):
            return named[0]
        if self.operation != "count" or self._is_total:
            return ""
        if (each and each[0].lower() == "each") or (reading.is_sequel and part.cues[0].text.startswith("count")):
            return next(iter([*several, *lists, *labels]), "")
        return next(iter(several), "")

    @property
    def _is_of_counts(self) -> bool:
        """Whether one figure is wanted for all the groups, as it is not in "the total number for each"."""
        return self._is_mean or (self._is_total and not re.search(r"\b(?:each|per|by)\b", self.reading.part.text))

    @property
    def _is_total(self) -> bool:
        return any(cue.allows == ("sum",) for cue in self.reading.part.cues)

    @functools.cached_property
    def _is_mean(self) -> bool:
        return self.operation == "average" or any("average" in cue.allows for cue in self.reading.part.cues)

    @property
    def _how(self) -> str:
        return "number of" if not self.measure else "mean" if self._is_mean else "total"

    @functools.cached_property
    def _distinct(self) -> str:
        """The column whose different values are counted, as in "how many customers"."""
        reading = self.reading
        subject = reading.part.subject - kindred(roots(reading.sheet.noun))
        free = [column for column in reading.sheet.labels if column not in {c.column for c in reading.conditions}]
        return next(iter(reading.named(free, subject)), "") if self.operation == "count" else ""

    def _value(self, rows: list[Row]) -> Decimal | None:
        if not self.measure:
            return Decimal(len({row.get(self._distinct) for row in rows} - {None}) if self._distinct else len(rows))
        numbers = [number for row in rows if (number := as_number(row.get(self.measure))) is not None]
        return Decimal(sum(numbers)) / (len(numbers) if self._is_mean else 1) if numbers else None

    def _best_groups(self, by: str, values: dict[Any, Decimal]) -> list[Stated]:
        best = (max if self.operation == "maximum" else min)(values.values(), default=0)
        winners = [name for name in values if values[name] == best]
        self.winner = one_of(by, winners)
        how = "greatest" if self.operation == "maximum" else "least"
        return [self._fact(f"{how} {self._how}", [name], best) for name in winners[: _MOST_LINES + 1]]

    def _best_rows(self) -> list[Stated]:
        """The winners, and what else the part asks about them."""
        reading, sheet = self.reading, self.reading.sheet
        is_date, is_greatest = self.measure in sheet.dated, self.operation == "maximum"
        keys: list[Any] = [row.get(self.measure) for row in reading.rows]
        keys = [str(key) if key else None for key in keys] if is_date else list(map(as_number, keys))
        best = (max if is_greatest else min)((key for key in keys if key is not None), default="")
        rows = [row for row, key in zip(reading.rows, keys, strict=True) if key == best][: _MOST_LINES + 1]
        label = next(iter(sheet.naming), self.measure)
        self.winner = one_of(label, [row.get(label) for row in rows])
        how = (("least", "greatest"), ("earliest", "latest"))[is_date][is_greatest]
        asked = dict.fromkeys([*reading.shown, *(sheet.returned if sheet.returned == [VALUE] else ())])
        others = [column for column in asked if column not in (self.measure, *sheet.naming)]
        return [*(self._fact(how, names_of(sheet, row), best) for row in rows), *cells(sheet, rows, others)]

    def _fact(self, how: str, whose: list[Any], value: Any) -> Stated:
        part = self.reading.part
        request = f"{part.text} {part.scope}" if self._is_mean else part.text
        written = value if isinstance(value, str) else rounded(Decimal(value), request)
        what = self.measure or self._distinct or self.rows_name
        return state(self.reading.sheet, how, what, list(map(str, whose)), written)

    @property
    def rows_name(self) -> str:
        """What the rows are called, in the part's own word if the sheet knows it."""
        part, sheet = self.reading.part, self.reading.sheet
        nouns = part.subject & roots(f"{sheet.tool.name} {sheet.tool.description}")
        known = (word for word in re.findall(r"\w+", part.text) if roots(word) & nouns)
        return sheet.noun if roots(sheet.noun) & nouns else [sheet.noun, *known][-1]
