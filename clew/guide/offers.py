"""The values that a tool's parameter could take for a part: from the task, from the tool, or from results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from clew.evidence.figures import FREE_TEXT
from clew.evidence.tables import KEY
from clew.guide.conditions import is_negated, mentioned
from clew.guide.parts import Part, is_code, names
from clew.guide.ranges import lists_in, numbers_in, range_in
from clew.guide.readings import Known, Reading
from clew.guide.sheets import Sheet
from clew.guide.vocabulary import content, kindred, roots
from clew.tools.contract import Tool
from clew.tools.schemas import variants

MOST_CALLS = 50
_GENERIC = roots("id name key value code number get list find read fetch")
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
        if listed := [value for schema in schemas for value in schema.get("enum", ()) if value not in ("", None)]:
            said = ([v for v in mentioned(listed, text) if not is_negated(str(v), text)] for text in self._texts)
            named = next(filter(None, said), [])
            return [Offer(tuple(named or listed))] if named or self.is_required else []
        if self.name in FREE_TEXT:
            shorter = [Offer(offer.values, "guess") for offer in (*self._named(), *self._guesses())]
            return [Offer((self.part.in_full,)), *shorter] if content(self.part.in_full) else []
        if not self.is_required:
            return [offer for offer in self._named() if self._is_introduced(offer)]
        return [*self._named(), *self._from_results()] or self._guesses()

    def _is_introduced(self, offer: Offer) -> bool:
        """Whether the task gives the value along with the parameter's name, as in "page 2"."""
        value = re.escape(str(offer.values[0]))
        beside = re.search(rf"(\w*)\W*{value}\W*(\w*)", self.part.text)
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
            if is_number and (
                span or (span := next((e for e in lists_in(text) if roots(e.noun) & roots(self.name)), None))
            ):
                return [Offer(tuple(span.numbers[: MOST_CALLS + 1]))]
            numbers = [] if span else numbers_in(text)
            found = numbers if is_number else [*names(text), *(numbers if self._is_id else ())]
            found = [name for name in found if self._suits(name) and name not in elsewhere and not self._is_own(name)]
            if runs := list(_listed(found, text)):
                offers = [Offer(tuple(map(_number, run)) if is_number else run) for run in runs]
                return sorted(offers, key=lambda offer: not self._is_introduced(offer))
        return []

    def _is_own(self, name: str) -> bool:
        """Whether a name is only a word of the tool's own, as in "the Sales report"."""
        return not is_code(name) and roots(name) <= roots(f"{self.tool.name} {self.name}")

    def _guesses(self) -> list[Offer]:
        """Plain words of the task that the tool does not use itself, alone and in pairs."""
        if self._is_opaque or "string" not in self._kinds:
            return []
        own = kindred(roots(f"{self.tool.name} {self.tool.description} {self.name}"))
        for text in self._texts:
            unknown = content(text) - own
            said = [word if roots(word) & unknown else "" for word in re.findall(r"[\w-]+|[,.?;]", text)]
            runs = [run.strip() for run in re.split(r"  +", " ".join(said)) if run.strip()]
            found = dict.fromkeys([*(run for run in runs if run.count(" ") < 3), *filter(None, said)])
            offers = [Offer(run, "guess") for run in _listed(list(found), text)]
            singular = [Offer(tuple(value.removesuffix("s") for value in offer.values), "guess") for offer in offers]
            if offers:
                return list(dict.fromkeys(offers + singular))
        return []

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


def _number(digits: str) -> int | float:
    digits = digits.replace(",", "")
    return float(digits) if "." in digits else int(digits)


def _form(value: str) -> tuple[bool, ...]:
    """What sets addresses, files and ids apart from each other and from words."""
    is_file = "@" not in value and bool(re.search(r"\.[A-Za-z]\w{0,4}$", value))
    return "@" in value, is_file, not is_file and "@" not in value and bool(re.search(r"\d", value))
