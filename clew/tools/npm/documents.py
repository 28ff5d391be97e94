"""Reducing the registry's documents to what an advisor needs. Publishers write them, so any field may be anything."""

import re
from datetime import date
from typing import Any, TypedDict

from clew.plain import clean, shorten
from clew.tools.npm.signs import legacy_notice

# Old names have capitals and a few odd signs.
_NAME = re.compile(r"@[\w~][\w.~-]*/[\w~-][\w.~-]*|[A-Za-z0-9][\w.~!*'()-]*", re.A)
_FORGES = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org", "gist": "gist.github.com"}
_REPOSITORY = re.compile(r"(?:[a-z+]+://)?(?:[^@/]+@)?(?:www\.)?([\w-]+(?:\.[\w-]+)+)(?::\d+(?=/))?[:/]+([\w.~/-]+)")


class Package(TypedDict):
    """The facts about a package's latest version. A field is None if the registry did not give it."""

    version: str
    description: str
    license: str | None
    deprecation: str | None
    """The deprecation notice, or an empty string if the package is known to have none."""
    legacy_notice: str | None
    """The README's sentence that calls the project unmaintained, or an empty string if it has none."""
    repository: str | None
    directory: str
    released: str | None
    peers: list[str]


class Hit(TypedDict):
    """One package in the results of a search."""

    name: str
    description: str
    weekly_downloads: int | None
    released: str | None
    repository: str | None


def is_name(text: str) -> bool:
    """Return whether a text is a valid npm package name."""
    return len(text) <= 214 and bool(_NAME.fullmatch(text))


def package(document: dict[str, Any]) -> Package | None:
    """Read a package's full document. Return None if it was unpublished, which can still come with a 200."""
    versions, times = _table(document.get("versions")), _table(document.get("time"))
    if not versions:
        return None
    latest = _text(_table(document.get("dist-tags")).get("latest"))
    latest = latest if latest in versions else max(versions, key=_precedence)
    found = release(document | _table(versions[latest]) | {"version": latest})
    # Not `time.modified`, which moves whenever the metadata does.
    found["released"] = _day(times.get(latest))
    # Some mirrors drop notices, so their absence counts only if the document has a README or some version has one.
    is_whole = "readme" in document or any("deprecated" in _table(manifest) for manifest in versions.values())
    if is_whole and found["deprecation"] is None:
        found["deprecation"] = ""
    return found


def release(manifest: dict[str, Any]) -> Package:
    """Read the manifest of one version."""
    repository, readme, notice = manifest.get("repository"), manifest.get("readme"), manifest.get("deprecated")
    about_peers = _table(manifest.get("peerDependenciesMeta"))
    optional = {name for name, meta in about_peers.items() if _table(meta).get("optional")}
    has_readme = isinstance(readme, str) and readme.strip() and not readme.startswith("ERROR: No README")
    return Package(
        version=_text(manifest.get("version"), 60),
        description=_text(manifest.get("description")),
        license=_license(manifest.get("license") or manifest.get("licenses")),
        deprecation=(_text(notice) or "no reason given") if notice else None,
        legacy_notice=_text(legacy_notice(str(readme))) if has_readme else None,
        repository=_repository(_table(repository).get("url", repository)),
        directory=_directory(repository),
        released=None,
        peers=[name for name in _table(manifest.get("peerDependencies")) if is_name(name) and name not in optional][:8],
    )


def hits(document: dict[str, Any]) -> list[Hit] | None:
    """Read the hits of a search, or return None if the document is not a search result."""
    if not isinstance(objects := document.get("objects"), list):
        return None
    found = ((_table(_table(each).get("package")), _table(_table(each).get("downloads"))) for each in objects)
    return [
        Hit(
            name=about["name"],
            description=_text(about.get("description"), 140),
            weekly_downloads=count(downloads.get("weekly")),
            released=_day(about.get("date")),
            repository=_repository(_table(about.get("links")).get("repository")),
        )
        for about, downloads in found
        if isinstance(about.get("name"), str) and is_name(about["name"])
    ]


def count(value: Any) -> int | None:
    """Return a value as a non-negative integer, or None if it is not one."""
    return int(value) if re.fullmatch(r"[0-9]{1,15}", str(value)) else None


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any, length: int = 240) -> str:
    return shorten(clean(value), length) if isinstance(value, str) else ""


def _day(value: Any) -> str | None:
    try:
        return date.fromisoformat(_text(value)[:10]).isoformat()
    except ValueError:
        return None


def _precedence(version: str) -> tuple[bool, list[int]]:
    return "-" not in version, [int(part) for part in re.findall(r"[0-9]{1,15}", version)]


def _license(value: Any) -> str | None:
    names = (_text(_table(each).get("type", each), 60) for each in (value[:4] if isinstance(value, list) else [value]))
    return " OR ".join(filter(None, names)) or None


def _repository(value: Any) -> str | None:
    """Normalise git+https, git, ssh, `github:user/repo` and `user/repo` addresses to one https address."""
    address = _text(value, 300).lower()
    if short := re.fullmatch(rf"(?:({'|'.join(_FORGES)}):([\w./-]+)|([\w-]+/[\w.-]+))(?:#.*)?", address):
        address = f"{_FORGES[short[1] or 'github']}/{short[2] or short[3]}"
    if not (parts := _REPOSITORY.match(address)):
        return None
    path = re.sub(r"(?<=/)([^/]+)(?:/-)?/(?:tree|blob)/.*", r"\1", parts[2])
    return f"https://{parts[1]}/{path.rstrip('/').removesuffix('.git')}"


def _directory(repository: Any) -> str:
    """Return a package's directory in a monorepo. Before there was a field for it, publishers put it in the address."""
    in_address = re.search(r"/(?:tree|blob)/[^/]+/([^#?]+)", _text(_table(repository).get("url", repository), 300))
    place = _text(_table(repository).get("directory")) or (in_address[1] if in_address else "")
    return place.removeprefix(".").strip("/")
