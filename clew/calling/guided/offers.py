"""The values that a tool's parameter could take for a part: from the task, from the tool, or from results."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from clew.calling.guided.conditions import is_negated, mentioned, spanned
from clew.calling.guided.parts import Part, is_code, names
from clew.calling.guided.ranges import Numbered, lists_in, numbers_in, range_in
from clew.calling.guided.readings import Known, Reading
from clew.calling.guided.sheets import Sheet
from clew.calling.guided.vocabulary import content, kindred
from clew.evidence.figures import FREE_TEXT
from clew.evidence.tables import KEY
from clew.text.numbers import english_value
from clew.text.words import roots
from clew.tools.contract import Tool
from clew.tools.schemas import variants

MOST_CALLS = 50
_GENERIC = roots("id name key value code number get list find read fetch")
_CALENDAR = {"month": list(calendar.month_name)[1:], "weekday": list(calendar.day_name), "day": list(calendar.day_name)}
_ID = re.compile(r"(?:^|_)(?:id|no|nr|number|code)$|[a-z]I[dD]$")
_BETWEEN = re.compile(r"\s*(?:[,/]|[,;]? ?(?:and|or|vs\.?|versus|than|in)(?: in| for| of| at)?(?: the| an?)?)\s*", re.I)


@dataclass(frozen=True)
class Offer:
    values: tuple[Any, ...]
    """There is one call for each."""
    origin: Literal["task", "result", "passage", "guess"] = "task"
    """A passage's source is only likely to be meant. A guess is a word of the task that has no name's form."""


@dataclass
class Slot:
    """One parameter of a tool, to be filled for a part."""

    tool: Tool
    name: str
    part: Part
    known: Known

    @property
    def is_required(self) -> bool:
        return self.name in self.tool.parameters.get("required", [])

    @property
    def is_free(self) -> bool:
        """Whether it takes words of the caller's own, or data that no value of the task can stand for."""
        is_message = roots(self.name) & roots("reason note text message body comment description content summary")
        return not self._kinds & {"string", "integer", "number", None} or bool(is_message)

    @property
    def _kinds(self) -> set[str | None]:
        return {variant.get("type") for variant in variants(self.tool.properties[self.name])} - {"null"}

    @property
    def _texts(self) -> list[str]:
        return [self.part.text, self.part.scope, self.part.before]

    def offers(self) -> list[Offer]:
        """The likeliest first. An optional parameter gets only values that the task names."""
        schemas = variants(self.tool.properties[self.name])
        if listed := [value for schema in schemas for value in schema.get("enum", ()) if _is_plain(value)]:
            named = self._among(listed)
            return [Offer(tuple(named or listed))] if named or self.is_required else []
        if (
            (calendar_names := _CALENDAR.get(self.name))
            and "string" in self._kinds
            and (named := self._among(calendar_names))
        ):
            return [Offer(tuple(named))]
        if self.name in FREE_TEXT:
            shorter = [Offer(offer.values, "guess") for offer in (*self._named(), *self._guesses())]
            return [Offer((self.part.in_full,)), *shorter] if content(self.part.in_full) else []
        if not self.is_required:
            return [offer for offer in self._named() if self._is_introduced(offer)]
        found = [*self._named(), *self._from_results(), *self._hinted()]
        is_exhausted = all(roots(" ".join(map(str, offer.values))) & self.known.rejected for offer in found)
        return (
            [*found, *self._guesses()] if is_exhausted and not any(is_code(str(o.values[0])) for o in found) else found
        )

    def _among(self, listed: list[Any]) -> list[Any]:
        """Those of some values that the task names, or spans as in "March to June", or that an earlier part picked."""
        for text in self._texts:
            if named := [value for value in mentioned(listed, text) if not is_negated(str(value), text)]:
                return spanned(named, listed, text)
        focus = self.known.focus
        picks = (
            [*focus.conditions, *([focus.winner] if focus.winner and self.part.refers_back else [])] if focus else []
        )
        return next(([*filter(each.holds, listed)] for each in picks if each.column == self.name), [])

    def _hinted(self) -> list[Offer]:
        """Of the values that the tool listed when it refused one, those that the task names, or else all."""
        is_first = self.name == next(iter(self.tool.properties))
        listed = self.known.hinted.get(self.tool.name, []) if is_first else []
        named = self._among(listed) or ([] if self._named() else listed)
        return [Offer(tuple(named), "result")] if named else []

    def _is_introduced(self, offer: Offer) -> bool:
        """Whether the task gives the value along with the parameter's name, as in "page 2"."""
        value = re.escape(str(offer.values[0]))
        beside = re.search(rf"(?<!\w)(\w*) ?\W?\b{value}\b\W? ?(\w*)", self.part.text)
        return bool(beside and roots(f"{beside[1]} {beside[2]}") & roots(self.name))

    @property
    def _example(self) -> str:
        """A value from the tool's examples, if it has a form that sets it apart from words."""
        given = (str(arguments[self.name]) for _, arguments in self.tool.options.examples if self.name in arguments)
        return next(filter(is_code, given), "") if self.name not in FREE_TEXT else ""

    @property
    def _is_id(self) -> bool:
        return bool(_ID.search(self.name))

    @property
    def _is_opaque(self) -> bool:
        return self._is_id or self.name in self.tool.options.ids or "email" in self.name.lower()

    def _suits(self, value: str) -> bool:
        if self._example:
            return _form(value) == _form(self._example)
        return "@" in value if "email" in self.name.lower() else is_code(value) or not self._is_id

    def _named(self) -> list[Offer]:
        """Names that the task lists together, or as a range, are offered together."""
        elsewhere = {
            cell
            for sheet in self.known.sheets
            for column in sheet.labels
            if not self._is_like(sheet, column)
            for cell in sheet.columns[column]
        }
        for text in self._texts:
            is_number = "string" not in self._kinds
            span = range_in(text)
            if is_number and (picked := self._numbered(text)):
                return [Offer(tuple(picked.numbers[: MOST_CALLS + 1]))]
            numbers = [] if span else numbers_in(text)
            found = numbers if is_number else [*names(text), *(numbers if self._is_id else ())]
            found = [name for name in found if self._suits(name) and name not in elsewhere and not self._is_own(name)]
            if runs := list(_listed(found, text)):
                offers = [Offer(tuple(map(_number, run)) if is_number else run) for run in runs]
                return sorted(offers, key=lambda offer: not self._is_introduced(offer))
        return []

    def _numbered(self, text: str) -> Numbered | None:
        """The numbers that follow the parameter's name, or else a range that is no other parameter's."""
        span, own = range_in(text), roots(self.name)
        if span and roots(span.noun) & own:
            return span
        is_free = span and not roots(span.noun) & roots(" ".join(self.tool.properties))
        return next((each for each in lists_in(text) if roots(each.noun) & own), span if is_free else None)

    def _is_own(self, name: str) -> bool:
        """Whether a name is only a word of the tool's own, as in "the Sales report", or is another parameter's."""
        others = (each for other, known in _CALENDAR.items() if other in self.tool.properties for each in known)
        return name in others or (not is_code(name) and roots(name) <= roots(f"{self.tool.name} {self.name}"))

    def _guesses(self) -> list[Offer]:
        """Plain words of the task that the tool does not use itself. A list of them is as good as a list of names."""
        if self._is_opaque or "string" not in self._kinds:
            return []
        own = kindred(roots(f"{self.tool.name} {self.tool.description} {self.name}"))
        ranked: dict[Offer, int] = {}
        for text in filter(None, self._texts):
            unknown = content(text) - own
            said = [word if roots(word) & unknown else "" for word in re.findall(r"[\w-]+|[,.?;]", text)]
            phrases = [phrase for run in re.split(r"  +", " ".join(said)) if (phrase := run.strip()).count(" ") == 1]
            for run in (*((phrase,) for phrase in phrases), *_listed([*filter(None, said)], text)):
                is_sure = len(run) > 2 or (len(run) == 1 and self._is_introduced(Offer(run)))
                follows = re.search(rf"\b(?:in|of|for|at|an?) (?:the )?{re.escape(run[0])}\b", text)
                ranked.setdefault(Offer(run, "task" if is_sure else "guess"), -(2 * (len(run) > 1) + bool(follows)))
        best = sorted(ranked, key=lambda offer: (offer.origin != "task", ranked[offer]))[:4]
        singular = (Offer(tuple(value.removesuffix("s") for value in offer.values), "guess") for offer in best)
        return [*best, *(offer for offer in singular if all(offer.values != each.values for each in best))]

    def _is_like(self, sheet: Sheet, column: str) -> bool:
        """Whether a column holds the kind of thing that the parameter takes."""
        cells = sheet.columns[column]
        if column == self.name and (roots(column) - _GENERIC or roots(sheet.noun) & roots(self.tool.name)):
            return True
        if self._example:
            return any(self._suits(str(cell)) for cell in cells)
        wanted = roots(self.name) - _GENERIC or roots(self.tool.name) - _GENERIC
        held = roots(column) - _GENERIC or roots(f"{sheet.noun} {sheet.tool.name}") - _GENERIC
        if sheet.returned == [column] or column == KEY:  # a plain list or map, of whatever its tool says that it gives
            listed = (held | roots(sheet.tool.description)) - roots(" ".join(sheet.arguments))
            return bool(listed & (wanted | roots(self.tool.name) - _GENERIC))
        return bool(wanted & held) and bool(_ID.search(column)) == self._is_id

    def _from_results(self) -> Iterator[Offer]:
        """A column's values in the rows that the part is about. Of passages, the best few."""
        latest_first = self.known.sheets[::-1]
        for sheet in sorted(latest_first, key=lambda sheet: sheet.of_passages):
            reading = Reading(self.part, sheet, self.known)
            own = [self.name] if sheet.tool is self.tool else []
            alike = [column for column in sheet.labels if column not in own and self._is_like(sheet, column)]
            for column in [self.name] if self.name in alike else alike:
                rows = sheet.rows if sheet.of_passages else reading.rows
                cells = dict.fromkeys(row[column] for row in rows if row.get(column) not in (None, ""))
                values = [cell for cell in cells if not self._example or self._suits(str(cell))]
                values = list(map(str, values)) if self._kinds == {"string"} else values
                if sheet.of_passages:
                    yield from (Offer((value,), "passage") for value in values[:2])
                elif values and not reading.lacks_a_key:
                    yield Offer(tuple(values), "result")


def _listed(found: list[str], text: str) -> Iterator[tuple[str, ...]]:
    run: list[str] = []
    for name in found:
        if run and not re.search(rf"{re.escape(run[-1])}\W?{_BETWEEN.pattern}\W?{re.escape(name)}", text):
            yield tuple(run)
            run = []
        run.append(name)
    if run:
        yield tuple(run)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float) and value != ""


def _number(digits: str) -> int | float:
    return float(english_value(digits)) if "." in digits else int(english_value(digits))


def _form(value: str) -> tuple[bool, ...]:
    """What sets addresses, files and ids apart from each other and from words."""
    is_file = "@" not in value and bool(re.search(r"\.[A-Za-z]\w{0,4}$", value))
    return "@" in value, is_file, not is_file and "@" not in value and bool(re.search(r"\d", value))
