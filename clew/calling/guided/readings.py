"""A part as a question about one sheet: the rows and columns that it means, and the words that are left over."""

import functools
import re
from dataclasses import dataclass, field

from clew.calling.guided.conditions import Condition, conditions_in, select
from clew.calling.guided.filters import qualifiers, unapplied
from clew.calling.guided.parts import Part, is_code, names
from clew.calling.guided.ranges import numbers_in
from clew.calling.guided.sheets import POSITION, VALUE, Sheet
from clew.calling.guided.vocabulary import BEYOND, ROWS, kindred
from clew.evidence.tables import Row
from clew.text.words import roots


@dataclass
class Focus:
    """What the answer to the part before was about."""

    sheet: Sheet
    conditions: list[Condition]
    measure: str = ""
    winner: Condition | None = None
    """The row or group that a ranking singled out."""
    series: Sheet | None = None
    """The figures that were listed or compared, one a row. "And the mean?" is about these."""


@dataclass
class Known:
    """What a part is answered from."""

    sheets: list[Sheet]
    rejected: frozenset[str] = frozenset()
    """The words of the values that a tool was given and found nothing for."""
    hinted: dict[str, list[str]] = field(default_factory=dict)
    """For each tool, the values that it listed in the hint of an error."""
    focus: Focus | None = None
    accepted: frozenset[str] = frozenset()
    """The words of the parts that have been answered without doubt."""
    verbs: frozenset[str] = frozenset()
    """The words that order a write."""


@dataclass
class Reading:
    part: Part
    sheet: Sheet
    known: Known
    is_sequel: bool = False
    """The sheet is the series of the part before."""

    @functools.cached_property
    def conditions(self) -> list[Condition]:
        """The part's own, and then for other columns those that it takes over."""
        part, sheet, focus = self.part, self.sheet, self.known.focus
        if self.is_sequel:
            return []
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
            found += (each for each in others if each.column in (*sheet.columns, POSITION) and each.column not in taken)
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
        akin = kindred(roots(" ".join((sheet.tool.name, sheet.path, *sheet.columns))))
        accepted = self.known.accepted - roots(" ".join(names(part.text)))
        unknown = part.content - sheet.vocabulary - akin - roots(said) - ROWS - accepted
        if not part.cues and len(sheet.returned) > 1 and re.search(r"\bthe \w+ of\b", part.text):
            # What is asked of a record must be among its fields, and not only in the tool's description.
            unknown |= (part.wanted & part.content) - kindred(roots(" ".join((sheet.noun, *sheet.columns))))
        return unknown | {text for text in literal if not _stands_in(text, said)}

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
        numbered = [each for each in self.conditions if each.is_numbered]
        if any(len({row.get(each.column) for row in self.rows}) < each.values for each in numbered):
            return True
        span = self.part.span
        is_unused = span and not numbered and not any(each.said in span.said for each in self.conditions)
        return bool(is_unused or self.missing & set(filter(is_code, names(self.part.text))))

    @functools.cached_property
    def measures(self) -> list[str]:
        """The columns to add up or rank that the part speaks of."""
        part, sheet, focus = self.part, self.sheet, self.known.focus
        if self.is_sequel:
            return sheet.numeric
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
        if self.is_sequel or not any(cue.counts for cue in self.part.cues) or not (sheet.is_list or are_calls):
            return False
        if self.meant(self._unbounded, subject) or sheet.numeric == [VALUE]:
            return False
        return bool(subject) or not (self.measures or self.part.ranks)

    @property
    def goes_on(self) -> bool:
        """Whether the part before was answered from the same sheet."""
        return self.known.focus is not None and self.known.focus.sheet is self.sheet

    @functools.cached_property
    def doubts(self) -> list[str]:
        """The words of the part that an answer from this sheet would pass over, though they seem to matter."""
        part = self.part
        weighty = part.subject - roots("out") | BEYOND | roots(" ".join(names(part.text)))
        if not part.text.lower().startswith("which") or part.wanted <= self.missing:
            weighty |= part.wanted
        weighty |= roots(" ".join(re.findall(r"\b(?:for|of|from|with|on|about) (?:an? |the )?(\w+)", part.text)))
        weighty |= self.known.verbs
        if part.cues:
            weighty |= qualifiers(part, self.sheet)
        are_picked = any(condition.values > 1 for condition in self.conditions)
        if not part.cues and ((len(self.rows) > 1 and not are_picked) or not self.shown):
            weighty |= self.missing  # any word may be what picks rows or columns
        are_whole_lists = len(self.sheet.results) > 1 and all(c.column in self.sheet.arguments for c in self.conditions)
        if self.counts_rows and are_whole_lists and (are_picked or part.is_for_each):
            weighty -= part.subject  # what is counted in each of several lists can only be their rows
        elif self.counts_rows:  # "how many were returned"
            weighty |= roots(" ".join(re.findall(r"\b(?:is|are|was|were|been|got) (\w+)", part.text)))
        lost = self.missing if self.coverage < 0.4 else {w for w in self.missing if w in weighty or is_code(w)}
        spoken = re.findall(r"[\w@][\w@./-]*\w|\w", part.text)
        passed_over = [word for word in spoken if word in lost or roots(word) & lost]
        return passed_over + unapplied(part, self.sheet, self.conditions)


def _stands_in(literal: str, said: str) -> bool:
    """Whether an id or a number is in a text, and not only as some digits of a longer number."""
    return bool(re.search(rf"(?<!\d)0*{re.escape(literal.lower().lstrip('0'))}(?!\d)", said))
