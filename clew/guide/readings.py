"""How well each sheet answers a part, going by the part's words that it accounts for."""

import functools
import re
from dataclasses import dataclass

from clew.evidence.tables import Row
from clew.guide.conditions import Condition, conditions_in, numbers_in, range_in, select
from clew.guide.parts import Part, is_code, names
from clew.guide.sheets import VALUE, Sheet
from clew.guide.vocabulary import BEYOND, ROWS, kindred, roots


@dataclass
class Focus:
    """What the answer to the part before was about."""

    sheet: Sheet
    conditions: list[Condition]
    measure: str = ""
    winner: Condition | None = None
    """The row or group that a ranking singled out."""


@dataclass
class Known:
    """What a part is answered from."""

    sheets: list[Sheet]
    rejected: frozenset[str]
    """The words of the values that a tool was given and found nothing for."""
    focus: Focus | None = None


@dataclass
class Reading:
    """A part, as a question about one sheet."""

    part: Part
    sheet: Sheet
    known: Known

    @functools.cached_property
    def conditions(self) -> list[Condition]:
        """The part's own, and then for other columns those that it takes over."""
        part, sheet, focus = self.part, self.sheet, self.known.focus
        found = conditions_in(part.text, sheet)
        if part.is_yes_or_no and not part.cues:  # "Is T-1 closed?" is about T-1, whatever its status
            found = sorted(found, key=lambda condition: len(select(sheet.rows, [condition])))[:1]
        inherited = [conditions_in(part.scope, sheet)]
        if focus and focus.winner and not part.ranks and re.search(r"\b(?:its?|s?he|his|her|that)\b", part.text, re.I):
            inherited.insert(0, [focus.winner])
        stands_alone = roots(sheet.noun) & part.content and re.search(r"\b(?:all|overall|there)\b", part.text)
        if focus and (part.refers_back or not (found or stands_alone)):
            inherited.append(focus.conditions)
        inherited.append([each for each in conditions_in(part.before, sheet) if each.column in sheet.arguments])
        for others in inherited:
            taken = {condition.column for condition in found}
            found += (each for each in others if each.column in sheet.columns and each.column not in taken)
        return found

    @functools.cached_property
    def rows(self) -> list[Row]:
        return select(self.sheet.rows, self.conditions)

    @functools.cached_property
    def _values_said(self) -> frozenset[str]:
        return roots(" ".join(condition.said for condition in self.conditions if condition.values))

    def named(self, columns: list[str], by: frozenset[str] | None = None) -> list[str]:
        """The columns that some words name, by default the part's: wholly, or else in part."""
        by = (roots(self.part.text) if by is None else by) - (self._values_said - roots(" ".join(self.sheet.labels)))
        whole = [column for column in columns if roots(column) and roots(column) <= by]
        left = by - roots(" ".join(whole)) - roots(f"{self.sheet.noun} id")
        return whole + [column for column in columns if column not in whole and roots(column) & left]

    def meant(self, columns: list[str], by: frozenset[str]) -> list[str]:
        """The columns that some words name, or else that a kindred word does."""
        unspent = by - roots(" ".join(self.sheet.columns))
        return self.named(columns, by) or [column for column in columns if roots(column) & kindred(unspent)]

    @functools.cached_property
    def shown(self) -> list[str]:
        """The columns that the part asks to see."""
        fixed = {condition.column for condition in self.conditions if condition.values == 1}
        columns = [column for column in self.sheet.columns if column not in (*fixed, *self.sheet.arguments)]
        if self.sheet.returned == [VALUE] and not self.sheet.is_list and not self.named(columns):
            return [VALUE]
        named = self.named(columns)
        wanted = self.meant(columns, self.part.wanted)
        if self.part.wanted & self.missing and not wanted:
            return []
        found = [column for column in wanted if column in named] or wanted
        also = [column for column in named if re.search(rf"and (?:\w+ )?{re.escape(column[:4])}", self.part.text)]
        return list(dict.fromkeys(found + also)) or named or self.meant(columns, self.part.content)

    @functools.cached_property
    def missing(self) -> frozenset[str]:
        """The words, ids and numbers of the part that the sheet knows nothing of."""
        part, sheet = self.part, self.sheet
        given = (value for values in sheet.arguments.values() for value in values)
        accounted = (condition.said for condition in (*conditions_in(part.text, sheet), *self.conditions))
        said = " ".join((*accounted, *given)).lower()
        literal = {*filter(is_code, names(part.text)), *numbers_in(part.text)}
        known = sheet.vocabulary | kindred(roots(" ".join((sheet.tool.name, *sheet.columns)))) | roots(said) | ROWS
        unknown = part.content - known
        if not part.cues and len(sheet.returned) > 1 and re.search(r"\bthe \w+ of\b", part.text):
            # What is asked of a record must be among its fields, and not only in the tool's description.
            unknown |= (part.wanted & part.content) - kindred(roots(" ".join((sheet.noun, *sheet.columns))))
        return unknown | {text for text in literal if text.lower() not in said}

    @property
    def coverage(self) -> float:
        return 1 - len(self.missing) / max(len(self.part.content | self.missing), 1)

    @property
    def is_of_another(self) -> bool:
        """Whether the part names something that the sheet lacks, so that its rows are beside the point."""
        worded = roots(" ".join(names(self.part.text)))
        decisive = worded & self.known.rejected if self.conditions else worded
        return self.lacks_a_key or bool(self.missing & decisive)

    @property
    def lacks_a_key(self) -> bool:
        """Whether the part picks its rows by an id or a range that the sheet does not have."""
        text = self.part.text
        return bool(self.missing & {*filter(is_code, names(text)), *(numbers_in(text) if range_in(text) else ())})

    @functools.cached_property
    def measures(self) -> list[str]:
        """The columns to add up or rank that the part speaks of."""
        part, sheet, focus = self.part, self.sheet, self.known.focus
        implied = frozenset().union(*(cue.measures for cue in part.cues))
        if implied == roots("time"):
            times = [*sheet.dated, *(column for column in sheet.columns if "year" in column.lower())]
            return self.named(times) or times or self.meant(sheet.numeric, roots("age"))
        return (
            self.meant(sheet.numeric, part.subject)
            or self.named(self._unbounded)
            or self.meant(sheet.numeric, implied)
            or self.meant(sheet.numeric, part.content | part.wanted)
            or ([focus.measure] if focus and focus.measure in sheet.numeric else [])
            or (sheet.numeric if sheet.numeric == [VALUE] else [])
        )

    @property
    def _unbounded(self) -> list[str]:
        bounded = {condition.column for condition in self.conditions}
        return [column for column in self.sheet.numeric if column not in bounded]

    @property
    def counts_rows(self) -> bool:
        """Whether the rows themselves are to be counted, as in "the most orders" but not "the largest order"."""
        sheet, subject = self.sheet, self.part.subject
        are_calls = len(sheet.rows) > 1 and subject & roots(" ".join((sheet.tool.name, *sheet.arguments)))
        if not any(cue.counts for cue in self.part.cues) or not (sheet.is_list or are_calls):
            return False
        if self.meant(self._unbounded, subject) or sheet.numeric == [VALUE]:
            return False
        return bool(subject) or not (self.measures or self.part.ranks)

    @property
    def fits(self) -> bool:
        """Whether the sheet can give an answer of the kind that is asked for."""
        part, sheet, focus = self.part, self.sheet, self.known.focus
        is_related = (focus and focus.sheet is sheet) or part.content - self.missing or set(self.measures) - {VALUE}
        if sheet.of_passages or self.is_of_another or not is_related:
            return False
        allows = part.cues[0].allows if part.cues else ("lookup",)
        if "lookup" in allows and (self.shown or not self.doubts or self._lists):
            return bool(self.rows) and not (self.missing & numbers_in(part.text) and not self.conditions)
        if part.ranks and not sheet.is_list and len(sheet.rows) == 1:
            return False
        is_guessable = sheet.numeric and "count" not in allows and not any(cue.measures for cue in part.cues)
        return bool(part.cues) and bool(self.measures or self.counts_rows or is_guessable)

    @property
    def _lists(self) -> bool:
        """Whether the part asks which rows there are, and not for something about them."""
        return self.sheet.is_list and bool(self.conditions and re.search(r"\b(?:which|list)\b", self.part.text, re.I))

    @functools.cached_property
    def doubts(self) -> list[str]:
        """The words of the part that an answer from this sheet would pass over, though they seem to matter."""
        part = self.part
        weighty = part.subject | BEYOND | roots(" ".join(names(part.text)))
        if not part.text.lower().startswith("which") or part.wanted <= self.missing:
            weighty |= part.wanted
        weighty |= roots(" ".join(re.findall(r"\b(?:for|of|from|with|on|about) (?:an? |the )?(\w+)", part.text)))
        if not part.cues and (len(self.rows) > 1 or not self.shown):  # any word may be what picks rows or columns
            weighty |= self.missing
        if self.counts_rows:  # "how many were returned"
            weighty |= roots(" ".join(re.findall(r"\b(?:is|are|was|were|been|got) (\w+)", part.text)))
        lost = self.missing if self.coverage < 0.5 else {w for w in self.missing if w in weighty or is_code(w)}
        spoken = re.findall(r"[\w@][\w@./-]*\w|\w", part.text)
        return [word for word in spoken if word in lost or roots(word) & lost]


def best_reading(part: Part, known: Known) -> Reading | None:
    def merit(reading: Reading) -> tuple[float, ...]:
        sheet, focus = reading.sheet, known.focus
        asked_for = {condition.column for condition in reading.conditions}
        is_whole = all(len(values) > 1 or name in asked_for for name, values in sheet.arguments.items())
        columns = [column for column in (reading.measures if part.cues else reading.shown) if column != VALUE]
        is_spoken_of = bool(columns or reading.counts_rows)
        return reading.coverage, is_spoken_of, bool(focus and focus.sheet is sheet), is_whole, len(reading.rows)

    readings = (Reading(part, sheet, known) for sheet in reversed(known.sheets))
    return max((reading for reading in readings if reading.fits), key=merit, default=None)
