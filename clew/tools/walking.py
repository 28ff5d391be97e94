"""Walking a folder as git would see it, without hidden and ignored files."""

import contextlib
import functools
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from clew.config.files import decode

_JUNCTION = 0xA0000003

_Rules = tuple[tuple[str, str], ...]
"""For each ignore file, the folder that it applies to, with a slash at its end, and its text."""


def walk(
    root: Path, on_error: Callable[[str, OSError], object] = lambda folder, error: None, top: Path | None = None
) -> Iterator[os.DirEntry[str]]:
    """Yield the files and links below a resolved folder, in order. `top` is one above it whose rules apply too."""
    pending = [(str(root), _inherited_rules(root, top))]
    while pending:
        folder, rules = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            on_error(folder, error)
            continue
        if any(entry.name == ".gitignore" for entry in entries):
            rules = (*rules, *_rules_in(Path(folder)))
        below = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if _is_hidden(entry) or (rules and _is_ignored(entry.path + "/" * is_folder, rules)):
                continue
            if is_folder and not is_link(entry):
                below.append((entry.path, rules))
            else:
                yield entry
        pending += reversed(below)


def is_link(entry: os.DirEntry[str]) -> bool:
    """Return whether an entry is a symbolic link, or a Windows junction."""
    is_junction = sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == _JUNCTION
    return is_junction or entry.is_symlink()


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN:
        return True
    return entry.name.startswith((".", "~$", "__pycache__", "node_modules"))  # Office has a ~$ file for each open one


def _rules_in(folder: Path, name: str = ".gitignore") -> _Rules:
    path = folder / name
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():  # git follows no link here either
            return ((str(folder).rstrip(os.sep) + os.sep, decode(path.read_bytes())),)
    return ()


def _inherited_rules(root: Path, top: Path | None) -> _Rules:
    """Return the enclosing repository's rules, unless they ignore `root` itself, which the user asked for by name."""
    rules: _Rules = ()
    for folder in (root, *root.parents):
        if folder != root:
            rules = (*_rules_in(folder), *rules)
        if os.path.lexists(folder / ".git") or (folder == top and not _inherited_rules(folder, None)):
            rules = (*_rules_in(folder, ".git/info/exclude"), *rules)
            return () if folder != root and _is_ignored(f"{root}/", rules) else rules
    return ()


# Every tool call scans the folder again, and matching costs more than the rest of the scan.
@functools.lru_cache(maxsize=100_000)
def _is_ignored(path: str, rules: _Rules) -> bool:
    """Return whether git ignores a path, which for a folder ends in a slash. The nearest matching file decides."""
    for folder, text in reversed(rules):
        verdict = _compiled(text).check_file(path[len(folder) :]).include
        if verdict is not None:
            return verdict
    return False


@functools.lru_cache(maxsize=1000)
def _compiled(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_valid, text.split("\n")))


def _is_valid(line: str) -> bool:
    """Return whether a pattern is well formed, since git skips a malformed one."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
