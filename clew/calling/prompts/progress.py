"""How far the calls have come through a list, which a compaction must not lose."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from clew.config.texts import prompts
from clew.evidence.index import Evidence
from clew.evidence.outcomes import succeeded
from clew.plain import to_text

_MOST_LISTS, _NEXT_ITEMS = 50, 10


def progress_through_lists(evidence: Evidence) -> Iterator[str]:
    """Yield a line for each list for some of whose items, but not all, a tool was called."""
    passed: dict[str, set[str]] = defaultdict(set)
    for record in filter(succeeded, evidence.calls):
        given = (v for each in record.call.arguments.values() for v in (each if isinstance(each, list) else [each]))
        passed[record.call.tool].update(map(to_text, given))
    for source in itertools.islice(evidence.sources.values(), _MOST_LISTS):
        others = {tool: values for tool, values in passed.items() if tool != source.tool}
        for table in (table for table in (source.tables[:20] if others else ()) if table.counted and table.rows):
            columns = ([to_text(row.get(field)) for row in table.rows] for field in list(table.rows[0])[:3])
            keys = [column for column in columns if len(set(column)) == len(column)]
            for tool, values in others.items():
                left = min(([key for key in column if key not in values] for column in keys), key=len, default=[])
                if 0 < len(left) < (whole := len(table.rows)):
                    yield prompts.visited(tool, whole - len(left), whole, source.id, left[:_NEXT_ITEMS])
