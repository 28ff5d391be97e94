"""Checking a recommendation against the registry, and writing its table."""

import itertools
import json
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from clew.plain import shorten
from clew.result import Appendix, ToolResult
from clew.tools.npm.documents import is_name
from clew.tools.npm.pack import UNKNOWN, Record
from clew.tools.npm.signs import is_same_project

_COLUMNS = ("Package", "Version", "Licence", "Weekly downloads", "Last release", "Age", "Notes")


def package_check(look_up: Callable[[str], Awaitable[Record]]) -> Callable[..., Any]:
    """Create the check of a recommendation. It looks up what the model did not, which costs no step.

    A small model would never make those look-ups itself.
    """

    async def check_packages(draft: str, evidence: list[ToolResult]) -> list[str | Appendix]:
        """Applies to an answer in the shape of the npm preset's output, and passes any other."""
        names = _recommended(draft)
        known = {info["name"]: info for info in _values(evidence, "get_package_info")}
        infos = [
            known.get(name) or (await look_up(name) if is_name(name) else {"name": name, "found": False})
            for name in dict.fromkeys(names)
        ]
        found = [info for info in infos if info["found"]]
        problems = [*_unfit(infos, evidence), *_duplicates(names, found)]
        return [*problems, Appendix(_table(found))] if found else [*problems]

    return check_packages


def _values(evidence: list[ToolResult], tool: str) -> list[Any]:
    return [result.value for result in evidence if result.tool == tool and result.value]


def _recommended(draft: str) -> list[str]:
    try:
        advice = json.loads(draft)
        return [str(choice["name"]).strip() for choice in (advice["pick"], *advice.get("alternatives", ()))]
    except (ValueError, LookupError, TypeError):
        return []


def _unfit(infos: list[Record], evidence: list[ToolResult]) -> Iterator[str]:
    searches = _values(evidence, "search_packages")
    matches = [match["name"] for search in searches[-1:] for match in search if "may_be_plugin_of" not in match]
    suggestion = f" These exist: {', '.join(matches)}." if matches else ""
    for info in infos:
        name = shorten(info["name"], 80)
        if not info["found"]:
            yield f"{name} does not exist in the registry, so it cannot be recommended.{suggestion}"
            suggestion = ""
        elif info.get("security_placeholder"):
            yield f"{name} is a placeholder for a package that npm removed, so it cannot be recommended."
        elif info["deprecated"] is True:
            yield f"{name} is deprecated, so it cannot be recommended."


def _duplicates(names: list[str], found: list[Record]) -> Iterator[str]:
    for name in dict.fromkeys(name for name in names if names.count(name) > 1):
        yield f"{shorten(name, 80)} is recommended more than once. It is fine to give no alternative."
    for one, other in itertools.combinations(found, 2):
        if is_same_project(one, other):
            yield f"{one['name']} and {other['name']} are one project, {one['repository']}. Keep one of them."


def _table(found: list[Record]) -> str:
    rows = [_COLUMNS, ("---",) * len(_COLUMNS), *map(_row, found)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(info: Record) -> tuple[str, ...]:
    downloads, months = info["weekly_downloads"], info["months_since_release"]
    return (
        f"`{info['name']}`",
        _inert(info["version"]),
        _inert(info["license"]),
        UNKNOWN if downloads == UNKNOWN else f"{downloads:,}",
        info["last_release"],
        UNKNOWN if months == UNKNOWN else f"{months} month{'s' * (months != 1)}, {info['age']}",
        "; ".join(_notes(info)),
    )


def _notes(info: Record) -> Iterator[str]:
    if info.get("security_placeholder"):
        yield "security placeholder"
    if info["deprecated"]:
        yield "deprecation unknown" if info["deprecated"] == UNKNOWN else "deprecated"
    if info["legacy"]:
        yield "README unknown" if info["legacy"] == UNKNOWN else "its README calls it legacy"
    if parents := info.get("plugin_of"):
        yield "plug-in of " + ", ".join(f"`{parent}`" for parent in parents)


def _inert(text: Any) -> str:
    """Remove from a publisher's text every character that Markdown would act on."""
    return " ".join(re.sub(r"[^A-Za-z0-9.+()-]", " ", str(text)).split())
