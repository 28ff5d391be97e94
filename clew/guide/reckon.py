"""Answering a part from a sheet. The model chooses the operation and the column, and code works it out."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from clew.config.texts import choices as texts
from clew.config.texts import problems
from clew.evidence.tables import Row
from clew.evidence.values import NUMBER_WORDS, as_number, show
from clew.guide.choices import Asking, pick
from clew.guide.conditions import one_of, tokens
from clew.guide.readings import Focus, Reading
from clew.guide.vocabulary import Operation, roots
from clew.plain import shorten, to_text
from clew.result import Fact

_OPERATIONS: tuple[Operation, ...] = ("lookup", "count", "sum", "average", "maximum", "minimum")
_TRIES = 3
_MOST_LINES = 50
_EACH = re.compile(r"\b(?:each|every|per|by)\b", re.I)


@dataclass
class Answer:
    facts: list[Fact]
    doubts: list[str] = field(default_factory=list)
    focus: Focus | None = None
    lines: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lines = self.lines or [f"{fact.label}: {fact.text}" for fact in self.facts]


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


def reckon(reading: Reading, operation: Operation) -> Asking[Answer]:
    part, sheet = reading.part, reading.sheet
    doubts = [problems.passed_over(part.text, reading.doubts)] if reading.doubts else []
    if operation == "lookup":
        columns = reading.shown or ([] if len(reading.rows) > 1 else sheet.returned)
        measure = next((column for column in columns if column in sheet.numeric), "")
        doubts += [problems.too_many_rows(part.text, len(reading.rows))] * (len(reading.rows) > _MOST_LINES)
        facts = _cells(reading, reading.rows[:_MOST_LINES], columns)
        return Answer(facts, doubts, Focus(sheet, reading.conditions, measure))

    measure = ""
    if not reading.counts_rows and (options := reading.measures or sheet.numeric):
        measure = yield from pick(texts.COLUMN, texts.COLUMNS, texts.column(part.text, options), options)
        if len(options) > 1 and not reading.measures:
            doubts.append(problems.guessed_column(part.text, measure))
    reckoning = _Reckoning(reading, operation, measure)
    facts, focus = reckoning.facts(), Focus(sheet, reading.conditions, measure)
    if reckoning.winners:
        focus.winner = one_of(*reckoning.winners)
    return Answer(facts, doubts, focus)


@dataclass
class _Reckoning:
    reading: Reading
    operation: Operation
    measure: str
    """Empty where rows are counted."""
    winners: tuple[str, list[Any]] | None = None

    def facts(self) -> list[Fact]:
        rows, by = self.reading.rows, self._grouped_by()
        groups: dict[Any, list[Row]] = defaultdict(list)
        for row in rows if by else ():
            groups[row.get(by)].append(row)
        if self.operation == "difference":
            values = [self._value(members) or 0 for members in groups.values()]
            whose = list(map(str, groups))
            return [self._fact("difference in", whose, abs(values[0] - values[1]))] if len(values) == 2 else []
        if self.operation in ("maximum", "minimum"):
            return self._ranked(by, groups if len(groups) < len(rows) or not self.measure else {})
        if by:
            figures = [(str(name), self._value(members)) for name, members in groups.items()]
            how = self._how if len(groups) < len(rows) or not self.measure else ""
            return [self._fact(how, [name], value) for name, value in figures[:_MOST_LINES] if value is not None]
        value = self._value(rows)
        if len(rows) == 1 and self.measure:
            return _cells(self.reading, rows, [self.measure])
        return [] if value is None else [self._fact(self._how, self._about, value)]

    def _grouped_by(self) -> str:
        """The column whose values are compared or listed, if any."""
        reading, part = self.reading, self.reading.part
        fixed = {condition.column for condition in reading.conditions if condition.values == 1}
        several = [condition.column for condition in reading.conditions if condition.values > 1]
        labels = [column for column in reading.sheet.labels if column not in fixed]
        if self.operation == "difference":
            return next(iter(several), "")
        if self.operation in ("maximum", "minimum"):
            is_of_rows = roots(reading.sheet.noun) & part.subject and not roots(self.measure) & part.subject
            if self.measure and (is_of_rows or self.measure not in reading.sheet.numeric):
                return ""
            rivals = [column for column in labels if not roots(column) & part.subject or self.measure]
            return next(iter(reading.meant(rivals, part.wanted) or several or reading.named(rivals)), "")
        if each := _EACH.search(f"{part.text} {part.scope if self.operation == 'count' else ''}"):
            named = reading.named(labels, roots(" ".join(each.string[each.end() :].split()[:2])))
            # A mean per section, where each section is one row, is the mean of the rows.
            is_rate = self._is_mean and named and len({row.get(named[0]) for row in reading.rows}) == len(reading.rows)
            if named and not is_rate and not (each[0] == "every" and self._is_total):
                return named[0]
            if each[0].lower() == "each" and self.operation == "count" and not self._is_total:
                return next(iter(several or labels), "")
        return several[0] if several and self.operation == "count" and not self._is_total else ""

    @property
    def _is_total(self) -> bool:
        return any(cue.allows == ("sum",) for cue in self.reading.part.cues)

    @property
    def _is_mean(self) -> bool:
        return self.operation == "average" or any("average" in cue.allows for cue in self.reading.part.cues)

    @property
    def _how(self) -> str:
        return "number of" if not self.measure else "mean" if self._is_mean else "total"

    @property
    def _about(self) -> list[str]:
        return [condition.text for condition in reversed(self.reading.conditions)]

    @property
    def _distinct(self) -> str:
        """The column whose different values are counted, as in "how many customers"."""
        reading = self.reading
        subject = reading.part.subject - roots(reading.sheet.noun)
        free = [column for column in reading.sheet.labels if column not in {c.column for c in reading.conditions}]
        return next(iter(reading.named(free, subject)), "") if self.operation == "count" else ""

    def _value(self, rows: list[Row]) -> Decimal | None:
        if not self.measure:
            return Decimal(len({row.get(self._distinct) for row in rows} - {None}) if self._distinct else len(rows))
        numbers = [number for row in rows if (number := as_number(row.get(self.measure))) is not None]
        return Decimal(sum(numbers)) / (len(numbers) if self._is_mean else 1) if numbers else None

    def _ranked(self, by: str, groups: dict[Any, list[Row]]) -> list[Fact]:
        reading = self.reading
        extreme, how = (max, "greatest") if self.operation == "maximum" else (min, "least")
        if groups:
            values = {name: value for name, rows in groups.items() if (value := self._value(rows)) is not None}
            best = extreme(values.values(), default=0)
            self.winners = by, [name for name in values if values[name] == best]
            return [self._fact(f"{how} {self._how}", [str(name)], best) for name in self.winners[1][:5]]
        is_date = self.measure in reading.sheet.dated
        keyed = [(row, row.get(self.measure) if is_date else as_number(row.get(self.measure))) for row in reading.rows]
        present: list[tuple[Row, Any]] = [(row, key) for row, key in keyed if key not in (None, "")]
        best = extreme((key for _, key in present), default=0)
        rows = [row for row, key in present if key == best][:5]
        label = next(iter(_naming(reading)), self.measure)
        self.winners = label, [row.get(label) for row in rows]
        how = {"greatest": "latest", "least": "earliest"}[how] if is_date else how
        others = [column for column in reading.shown if column not in (self.measure, *_naming(reading))]
        return [*(self._fact(how, _names(reading, row), best) for row in rows), *_cells(reading, rows, others)]

    def _fact(self, how: str, whose: list[str], value: Any) -> Fact:
        sheet = self.reading.sheet
        what = (
            (sheet.tool.name if self.measure == "value" else self.measure) or self._distinct or _counted(self.reading)
        )
        written = value if isinstance(value, str) else _rounded(Decimal(value), self.reading, self._is_mean)
        return _fact(f"{how} {what}", whose, written, self.reading, f"{sheet.path}.{self.measure}".strip("."))


def _counted(reading: Reading) -> str:
    """What the rows are called, in the part's own word if it has one."""
    said = (word for word in re.findall(r"\w+", reading.part.text) if roots(word) & reading.part.subject)
    return ([reading.sheet.noun] + [word for word in said if roots(word) & reading.sheet.vocabulary])[-1]


def _rounded(value: Decimal, reading: Reading, is_mean: bool) -> str:
    part = reading.part
    asked = re.search(r"(\w+) decimal|nearest (whole|integer)", f"{part.text} {part.scope * is_mean}".lower())
    digits = asked and (asked[1] or "0")
    places = NUMBER_WORDS.get(digits, int(digits) if digits.isdecimal() else None) if digits else None
    if places is None or places > 12:
        return show(value)
    return str(value.quantize(Decimal(10) ** -places, ROUND_HALF_UP))


def _naming(reading: Reading) -> list[str]:
    """The columns that tell the sheet's rows apart best."""
    sheet = reading.sheet
    texts = [column for column in sheet.labels if not any(isinstance(cell, bool) for cell in sheet.columns[column])]
    variety = {column: len(set(sheet.columns[column])) for column in texts}
    given_first = sorted(texts, key=lambda column: (-variety[column], column not in sheet.arguments))
    return [column for column in given_first[:2] if variety[column] * 2 > variety[given_first[0]]]


def _names(reading: Reading, row: Row) -> list[str]:
    return [to_text(row[column]) for column in _naming(reading) if row.get(column) is not None]


def _cells(reading: Reading, rows: list[Row], columns: list[str]) -> list[Fact]:
    if not columns and reading.part.cues == []:
        return [_fact(reading.sheet.noun, [], ", ".join(_names(reading, row)), reading, "") for row in rows]
    return [
        _fact(
            reading.sheet.tool.name if column == "value" else column,
            [name for name in _names(reading, row) if name != cell],
            cell,
            reading,
            column,
        )
        for row in rows
        for column in columns
        if (cell := to_text(row.get(column))) and row.get(column) is not None
    ]


def _fact(what: str, whose: list[str], value: str, reading: Reading, path: str) -> Fact:
    label = what.replace("_", " ").strip() + (f" ({shorten(', '.join(whose), 200)})" if whose else "")
    return Fact(text=shorten(value, 1000), value=value, label=label, results=reading.sheet.results, field=path)
