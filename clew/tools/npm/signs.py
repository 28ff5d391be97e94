"""Signs of a package's state that its download count hides: its age, a legacy notice, and being a plug-in."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Any

from clew.evidence.words import split_sentences

# Every library for one of these depends on it, which makes none of them a plug-in.
_PLATFORM = re.compile(
    r"(?:p?react(?:-dom|-native)?|vue|svelte|solid-js|angular|node(?:\.?js)?|typescript|rxjs|@(?:angular|types)/.+)"
)
_ADD_ON = r"(?:plug-?in|adapter|add-?on|preset|middleware|resolver|binding|extension)s?"
_PARENT_IN_NAME = re.compile(rf"(?:@[\w.-]+/)?([a-z][\w.-]*?)-{_ADD_ON}(?:-|$)")
_PARENT_IN_TEXT = re.compile(rf"\b{_ADD_ON} for (?!(?:the|an?|any|all|your|use|\w+ing)\b)(@?\w[\w./-]*\w)", re.I)

_ABANDONED = r"(?:deprecated|legacy|unmaintained|abandoned|archived|discontinued|superseded)"
_LEGACY = re.compile(
    rf"\bthis (?:project|package|library|module|repo(?:sitory)?) (?:is|has been) (?:\w+ ){{0,2}}?(?<!not ){_ABANDONED}"
    r"|\bis (?:now )?(?:considered )?a legacy (?:project|package|library)"
    r"|\b(?:no longer|not) (?:being |actively )*(?:maintained|developed)\b(?! by)"
    r"|\b(?:is|now) in maintenance[ -](?:only )?mode"
    rf"|^\W*{_ABANDONED}\W*(?:$|[:!-] )",
    re.I,
)
_ABOUT_A_VERSION = re.compile(r"\bv\d|\d\.x\b|\bversions? \d|\b(?:older|previous) versions?", re.I)
# A notice about the project stands at the top. Further down, such words are about an option.
_README_HEAD = 3000

# Grades, not a cut-off: a rule of twelve months drops a finished library and favours a legacy one with a fresh release.
_AGES = ((6, "recent"), (18, "settled"), (36, "quiet for a long time"))


def months_since(day: str) -> int:
    """Return the number of whole months since an ISO date."""
    then, today = date.fromisoformat(day), datetime.now(UTC).date()
    return max(0, (today.year - then.year) * 12 + today.month - then.month - (today.day < then.day))


def age(months: int) -> str:
    """Return the label for a last release that is so many months old, such as "recent" or "dormant"."""
    return next((words for limit, words in _AGES if months < limit), "dormant")


def legacy_notice(readme: str) -> str:
    """Return the sentence near the top of a README that calls the project unmaintained, or an empty string."""
    prose = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)|<[^<>]*>|[*`]", r"\1", readme[: _README_HEAD * 10])[:_README_HEAD]
    sentences = (sentence.strip("#> \t\r") for line in prose.split("\n") for sentence in split_sentences(line))
    return next((each for each in sentences if _LEGACY.search(each) and not _ABOUT_A_VERSION.search(each)), "")


def parents(peers: Iterable[str]) -> list[str]:
    """Return the packages that a plug-in may extend: the given ones, without platforms such as React."""
    return [name for name in peers if not _PLATFORM.fullmatch(name)]


def likely_parent(hit: Mapping[str, Any], names: Iterable[str]) -> str | None:
    """Guess from its name and text which package a search hit is a plug-in of, since hits list no dependencies."""
    name, owner = hit["name"], (hit["repository"] or "///").split("/")[3]
    listed = (other for other in names if name.startswith((f"{other}-", f"@{other}/")) or other == owner)
    worded = (_PARENT_IN_NAME.match(name), _PARENT_IN_TEXT.search(hit["description"]))
    guesses = parents([*sorted(listed, key=len, reverse=True), *(found[1].lower() for found in worded if found)])
    return next((guess for guess in guesses if guess != name), None)


def is_same_project(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Return whether two `get_package_info` results share a repository and, for a monorepo, the directory in it."""
    shared = all(one.get(key) == other.get(key) for key in ("repository", "directory"))
    return shared and "://" in one["repository"]
