"""The derived facts of all the results of a lane. Each is computed when it is needed, and then kept."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from clew.evidence.catalogue import Catalogue, Key
from clew.evidence.derived import Derived, combined, derive
from clew.evidence.figures import Figure
from clew.evidence.siblings import Siblings
from clew.evidence.tables import Source


class Facts:
    """The facts of each result, and those across the results of each tool."""

    def __init__(self) -> None:
        self._bounds: list[Decimal] = []
        self._derived: dict[Source, Derived | None] = {}
        self._ranges: dict[Source, tuple[Decimal, Decimal]] = {}
        """The least and the greatest number in each result's columns. A bound outside them changes no fact."""
        self._recounted: list[Source] = []
        """The results whose counts have changed with the bounds, so that the catalogue may lack them."""
        self._siblings: dict[str, Siblings] = {}
        self._catalogue = Catalogue(self._keys_of)

    def count_around(self, bounds: list[Decimal]) -> None:
        """Set the numbers on each side of which rows are counted."""
        if bounds != self._bounds:
            both, self._bounds = self._bounds + bounds, bounds
            self._recounted = [
                each for each, (low, high) in self._ranges.items() if any(low <= b <= high for b in both)
            ]
            self._derived |= dict.fromkeys(self._recounted)

    def add(self, source: Source, is_sibling: bool) -> None:
        """Add a result, and with `is_sibling` also add it to the other results of its tool."""
        self._derived[source] = None
        self._catalogue.add(source)
        if is_sibling:
            self._siblings.setdefault(source.tool, Siblings(source.tool)).add(source)

    def of(self, source: Source) -> Derived:
        """Return the facts of one result."""
        if (derived := self._derived[source]) is None:
            derived = self._derived[source] = combined(derive(table, bounds=self._bounds) for table in source.tables)
            if extremes := [Decimal(each.value) for each in derived.figures if each.how in ("least", "greatest")]:
                self._ranges[source] = min(extremes), max(extremes)
        return derived

    def across(self) -> dict[str, Derived]:
        """Return, for each tool that was called with several arguments, the facts derived across its results."""
        return {tool: each.derived(self._bounds) for tool, each in self._siblings.items() if len(each.calls) > 1}

    @property
    def figures(self) -> list[Figure]:
        """All the facts: those across sibling calls, and then those of each result."""
        return combined(self._with_across(self._derived)).figures

    def between(self, low: Decimal, high: Decimal) -> Iterator[Figure]:
        """Yield the facts whose size is in a range."""
        for derived in self._with_across(self._catalogue.between(float(low), float(high), self._recounted)):
            yield from (figure for figure in derived.figures if low <= abs(Decimal(figure.value)) <= high)

    def named(self, key: str) -> list[Figure]:
        """Return the facts that belong to the name with this key."""
        holders = self._with_across(self._catalogue.with_any([key], self._recounted))
        return [figure for figure in combined(holders).figures if any(name.key == key for name in figure.owners)]

    def _with_across(self, sources: Iterable[Source]) -> list[Derived]:
        return [*self.across().values(), *map(self.of, sources)]

    def _keys_of(self, source: Source) -> set[Key]:
        figures = self.of(source).figures
        return {name.key for each in figures for name in each.owners} | {abs(float(each.value)) for each in figures}
