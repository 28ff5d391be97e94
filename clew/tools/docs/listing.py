"""The folder as sections and pages."""

import difflib
from collections import Counter
from collections.abc import Iterable
from typing import Any

from clew.errors import ToolError
from clew.tools.docs.folder import natural, source_name


def sections(sources: dict[str, str]) -> dict[str, int]:
    """The top-level sections in order, each with its number of readable pages."""
    counts: Counter[str] = Counter()
    for source, problem in sources.items():
        if "/" in source:
            counts[source.partition("/")[0]] += not problem
    return {name: counts[name] for name in sorted(counts, key=natural)}


def listing(sources: dict[str, str], section: str) -> dict[str, Any]:
    section = as_source(section).strip("/")
    inside = sorted((s for s in sources if not section or s.startswith(section + "/")), key=natural)
    pages = [source for source in inside if not sources[source]]
    result: dict[str, Any]
    if not section:
        result = {"sections": [{"section": name, "pages": count} for name, count in sections(sources).items()]}
        if top := [source for source in pages if "/" not in source]:
            result["pages"] = top
    elif inside:
        result = {"section": section, "pages": pages}
    else:
        folders = {source[:at] for source in sources for at, mark in enumerate(source) if mark == "/"}
        raise ToolError("section_not_found", hint=suggest(section, folders) or "Leave section empty to see them all.")
    if unreadable := [{"source": source, "reason": sources[source]} for source in inside if sources[source]]:
        result["unreadable"] = unreadable
    return result


def as_source(given: str) -> str:
    return source_name(given).replace("\\", "/").removeprefix("./")


def suggest(given: str, names: Iterable[str]) -> str:
    wanted = given.casefold()[:300]
    folded = {name.casefold(): name for name in sorted(names, key=natural)}
    close = [name for name in folded if wanted and f"/{wanted}" in f"/{name}"]
    close = close[:3] or difflib.get_close_matches(wanted, folded)
    return f"Did you mean {' or '.join(folded[name] for name in close)}?" if close else ""
