"""The derived facts of all the results of a lane. Each is computed once, when it is first needed."""

import itertools
from collections.abc import Iterable, Iterator
from decimal import Decimal

from clew.evidence.catalogue import RECENT, Catalogue, Key
from clew.evidence.derived import Derived, combined, derive
from clew.evidence.figures import Figure
from clew.evidence.siblings import Siblings
from clew.evidence.tables import Source


class Facts:
    """The facts of each result, and those across the results of each tool."""

    def __init__(self) -> None:
        self._bounds: list[Decimal] = []
        self._derived: dict[Source, tuple[list[Decimal], Derived] | None] = {}
        """Each result's facts, with the bounds that they were derived for."""
        self._recounted: set[Source] = set()
        """The results that were derived again for the current bounds, whose new counts the catalogue lacks."""
        self._siblings: dict[str, Siblings] = {}
        self._catalogue = Catalogue(self._keys_of)

    def count_around(self, bounds: list[Decimal]) -> None:
        """Set the numbers on each side of which rows are counted. An old result is recounted only if it is shown."""
        if bounds != self._bounds:
            self._bounds, self._recounted = bounds, set()
            self._derived |= dict.fromkeys(itertools.islice(reversed(self._derived), RECENT))

    def add(self, source: Source, is_sibling: bool) -> None:
        """Add a result, and with `is_sibling` also add it to the other results of its tool."""
        self._derived[source] = None
        self._catalogue.add(source)
        if is_sibling:
            self._siblings.setdefault(source.tool, Siblings(source.tool)).add(source)

    def of(self, source: Source) -> Derived:
        """Return the facts of one result."""
        known = self._derived[source]
        if not known or known[0] is not self._bounds:
            self._recounted.update([source] if known else [])
            derived = combined(derive(table, bounds=self._bounds) for table in source.tables)
            known = self._derived[source] = self._bounds, derived
        return known[1]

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
        return [figure for derived in holders for figure in derived.by_name.get(key, ())]

    def _with_across(self, sources: Iterable[Source]) -> list[Derived]:
        own = (known[1] if (known := self._derived[source]) else self.of(source) for source in sources)
        return [*self.across().values(), *own]

    def _keys_of(self, source: Source) -> set[Key]:
        figures = self.of(source).figures
        return {name.key for each in figures for name in each.owners} | {abs(float(each.value)) for each in figures}
