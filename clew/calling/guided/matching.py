"""Which sheet a part is about."""

from clew.calling.guided.conditions import conditions_in
from clew.calling.guided.parts import Part, names
from clew.calling.guided.ranges import numbers_in
from clew.calling.guided.readings import Known, Reading
from clew.calling.guided.sheets import VALUE
from clew.calling.guided.vocabulary import BEYOND, ROWS, kindred
from clew.text.words import roots


def best_reading(part: Part, known: Known) -> Reading | None:
    if known.focus and known.focus.series and _is_sequel(part, known):
        return Reading(Part(part.text), known.focus.series, Known([], accepted=part.content), is_sequel=True)
    readings = (Reading(part, sheet, known) for sheet in reversed(known.sheets))
    return max(filter(_fits, readings), key=_merit, default=None)


def _fits(reading: Reading) -> bool:
    """Whether the sheet can give an answer of the kind that is asked for."""
    part, sheet = reading.part, reading.sheet
    is_related = reading.goes_on or part.content - reading.missing or set(reading.measures) - {VALUE}
    if sheet.of_passages or reading.is_of_another or not is_related:
        return False
    allows = part.cues[0].allows if part.cues else ("lookup",)
    lists_rows = sheet.is_list and reading.conditions and part.asks_which
    if "lookup" in allows and (reading.shown or not reading.doubts or lists_rows):
        return bool(reading.rows and (reading.conditions or reading.missing.isdisjoint(numbers_in(part.text))))
    if part.ranks and len(reading.rows) == 1 and (not sheet.is_list or reading.goes_on):
        return False
    is_guessable = sheet.numeric and "count" not in allows and not any(cue.measures for cue in part.cues)
    return bool(part.cues and (reading.measures or reading.counts_rows or is_guessable))


def _merit(reading: Reading) -> tuple[float, ...]:
    asked_for = {condition.column for condition in reading.conditions}
    is_whole = all(len(values) > 1 or name in asked_for for name, values in reading.sheet.arguments.items())
    columns = set(reading.measures if reading.part.cues else reading.shown) - {VALUE}
    return reading.coverage, bool(columns or reading.counts_rows), reading.goes_on, is_whole, len(reading.rows)


def _is_sequel(part: Part, known: Known) -> bool:
    """Whether a part asks for no new data, only for one more thing about the figures of the part before."""
    focus = known.focus
    assert focus and focus.series
    if not part.cues or names(part.text) or numbers_in(part.text) or part.cues[0].allows == ("difference",):
        return False
    cue, sheet, own = part.cues[0], focus.sheet, kindred(roots(" ".join(focus.series.columns)))
    afresh = Reading(part, sheet, known)
    others = [column for column in sheet.columns if column not in focus.series.columns]
    implies_another = cue.measures and focus.measure and set(afresh.measures) - {focus.measure}
    if implies_another or afresh.named(others, part.content - own):
        return False
    is_bare_count = cue.allows == ("count",) and len(part.cues) == 1 and "count" not in cue.text
    if is_bare_count and focus.measure and not part.subject & kindred(roots(focus.measure)):  # it counts the rows
        return False
    values = roots(" ".join(condition.said for condition in conditions_in(part.text, sheet)))
    return not (part.content - own - known.accepted - ROWS - sheet.vocabulary) & (part.subject | BEYOND | values)
