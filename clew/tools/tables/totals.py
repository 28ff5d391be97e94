"""Finding the rows of totals, which a sum would count twice."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from clew.tools.tables.table import KEPT, LEFT_OUT, Note

_WORD = r"(?:\b(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|suma|gesamt)\b|合計|合计|总计)"
LABEL = rf"(?i)(?:^|\t){_WORD}[^\t]{{0,30}}(?:\t|$)|{_WORD}\W?(?:\t|$)|^average\t"
"""The pattern of a row that may hold totals, with tabs between its cells. Python and DuckDB read it alike."""

_MOST_NAMED = 3
_A_CENT = Decimal("0.011")


def find_totals(rows: Iterable[tuple[int, str | None, Iterable[Any]]]) -> tuple[dict[int, int], list[Note]]:
    """Mark the lines that add up the rows above as LEFT_OUT, and other labelled ones as KEPT: Total can be a name.

    Args:
        rows: Each row's line, label and values. The label is None for an ordinary row, or for the sums of several,
            and empty for a last row that lacks the text which the others have.
    """
    marks, named = {}, {LEFT_OUT: list[str](), KEPT: []}
    whole: Counter[int] = Counter()
    group: Counter[int] = Counter()  # since the last subtotal
    for line, label, values in rows:
        figures: Any = {at: value for at, value in enumerate(values) if value and isinstance(value, Decimal)}
        if figures and label is not None:
            adds_up = any(abs(figures[at] - sums[at]) < _A_CENT for at in figures for sums in (whole, group))
            if adds_up or label:
                marks[line] = LEFT_OUT if adds_up else KEPT
                named[marks[line]].append(f"line {line}" + f" ({label[:60]})" * bool(label))
            if adds_up:
                group.clear()
                continue
        whole.update(figures)
        group.update(figures)
    endings = {LEFT_OUT: "holds totals, and is left out", KEPT: "may hold totals, but does not add up, so it is kept"}
    notes = [
        Note(f"{place} {endings[mark]}" + f", like {len(places) - 1:,} more" * bool(places[_MOST_NAMED:]), "", True)
        for mark, places in named.items()
        for place in (places[-1:] if places[_MOST_NAMED:] else places)
    ]
    return marks, notes
