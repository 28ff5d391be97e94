"""The two tools that a model gets for the npm registry."""

import textwrap
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from clew.config.packs import NpmConfig
from clew.errors import ToolError
from clew.threads import in_thread
from clew.tools.npm import signs
from clew.tools.npm.documents import Hit, Package, is_name
from clew.tools.npm.npmrc import services
from clew.tools.npm.registry import QUERY_LENGTHS, Registry
from clew.tools.options import tool

UNKNOWN = "unknown"

_KEPT = 8
_FROM_MEMORY = "Name the packages that you know, and look each up with get_package_info."

Record = dict[str, Any]


async def npm_tools(config: NpmConfig, stack: AsyncExitStack) -> list[Callable[..., Any]]:
    """Create `search_packages` and `get_package_info`. Their HTTP client is closed with `stack`."""
    registry = await in_thread(lambda: Registry(services(config), config.cache_hours))
    stack.push_async_callback(registry.http.aclose)
    looked_up: dict[str, Record] = {}

    @tool(reads=True, examples={"What should I use to parse CSV files?": {"query": "csv parser"}})
    async def search_packages(query: str) -> list[Record]:
        """Search npm with a few keywords. Returns the most downloaded matches.

        npm matches text, not meaning, and often misses the best-known package. Try two or three phrasings.
        """
        words = textwrap.wrap(" ".join(query.lower().split()), QUERY_LENGTHS[-1])
        if not words or len(words[0]) not in QUERY_LENGTHS:
            raise ToolError("invalid_query", hint="Give a few keywords from the task.")
        hits = await registry.search(words[0])
        if hits is None:
            raise ToolError("search_unavailable", hint=f"This registry cannot search. {_FROM_MEMORY}")
        if not hits:
            raise ToolError("no_match", hint=f"Try fewer or other words. Or: {_FROM_MEMORY}")
        kept = sorted(hits, key=lambda hit: 1 if hit["weekly_downloads"] is None else -hit["weekly_downloads"])
        return [_match(hit, hits) for hit in kept[:_KEPT]]

    @tool(reads=True, examples={"Is papaparse still maintained?": {"name": "papaparse"}})
    async def get_package_info(name: str) -> Record:
        """Look up one package by its exact name: version, deprecation, downloads and last release.

        "unknown" means that the registry does not say. It does not mean zero, or fine.
        """
        name = name.strip().strip("'\"`")  # models put a name in quotes or backticks, as it would stand in code
        if not is_name(name):
            # The hint has no sample name, which a small model would look up and then recommend.
            raise ToolError("invalid_name", hint="Give one name with no version, or use search_packages to get one.")
        package = await registry.package(name)
        if package is None:
            return {"name": name, "found": False}
        info = looked_up[name] = _info(name, package, await registry.weekly_downloads(name))
        twins = [other for other, known in looked_up.items() if other != name and signs.is_same_project(info, known)]
        return info | _present(same_project_as=twins)

    return [search_packages, get_package_info]


def _match(hit: Hit, hits: list[Hit]) -> Record:
    others = [other for other in hits if other is not hit]
    parent = signs.likely_parent(hit, (other["name"] for other in others))
    twins = [other["name"] for other in others if hit["repository"] and other["repository"] == hit["repository"]]
    return {
        "name": hit["name"],
        "description": hit["description"],
        "weekly_downloads": _known(hit["weekly_downloads"]),
        "last_release": _known(hit["released"]),
    } | _present(may_be_plugin_of=parent, same_repository_as=twins[:3])


def _info(name: str, package: Package, downloads: int | None) -> Record:
    months = signs.months_since(package["released"]) if package["released"] else None
    deprecation, legacy = package["deprecation"], package["legacy_notice"]
    return {
        "name": name,
        "found": True,
        "version": package["version"],
        "description": package["description"],
        "license": _known(package["license"]),
        "deprecated": UNKNOWN if deprecation is None else bool(deprecation),
        "legacy": UNKNOWN if legacy is None else bool(legacy),
        "weekly_downloads": _known(downloads),
        "repository": _known(package["repository"]),
        "last_release": _known(package["released"]),
        "months_since_release": _known(months),
        "age": UNKNOWN if months is None else signs.age(months),
    } | _present(
        directory=package["directory"],
        deprecation_notice=deprecation,
        legacy_notice=legacy,
        # npm publishes this version in place of a package that it has removed.
        security_placeholder=package["version"].startswith("0.0.1-security"),
        plugin_of=signs.parents(package["peers"]),
    )


def _known(value: Any) -> Any:
    return UNKNOWN if value is None else value


def _present(**fields: Any) -> Record:
    return {key: value for key, value in fields.items() if value}
