"""What .gitignore files keep out."""

import contextlib
import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from clew.config.files import decode


class Rules(NamedTuple):
    folder: str
    """With a slash at its end."""
    text: str


def rules_in(folder: Path, name: str = ".gitignore") -> tuple[Rules, ...]:
    path = folder / name
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():  # git follows no link here either
            return (Rules(str(folder).rstrip(os.sep) + os.sep, decode(path.read_bytes())),)
    return ()


def inherited_rules(root: Path) -> tuple[Rules, ...]:
    """Those of the repository around `root`, unless they ignore `root` itself, which the user asked for by name."""
    rules: tuple[Rules, ...] = ()
    for folder in (root, *root.parents):
        if folder != root:
            rules = (*rules_in(folder), *rules)
        if os.path.lexists(folder / ".git"):
            rules = (*rules_in(folder, ".git/info/exclude"), *rules)
            return () if folder != root and is_ignored(f"{root}/", rules) else rules
    return ()


# Every tool call scans the folder again, and matching costs more than the rest of the scan.
@functools.lru_cache(maxsize=100_000)
def is_ignored(path: str, rules: tuple[Rules, ...]) -> bool:
    """A folder's `path` ends in a slash. The nearest file with a matching rule decides."""
    for folder, text in reversed(rules):
        verdict = _compiled(text).check_file(path[len(folder) :]).include
        if verdict is not None:
            return verdict
    return False


@functools.lru_cache(maxsize=1000)
def _compiled(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_valid, text.split("\n")))


def _is_valid(line: str) -> bool:
    """Git passes over a malformed pattern."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
