"""Finding the documents in a folder, without hidden files, git-ignored files and anything outside it."""

import contextlib
import functools
import os
import re
import stat
import sys
import unicodedata
import zlib
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from clew.config.files import decode
from clew.plain import clean
from clew.tools.docs.formats import kind_of, obstacle

_JUNCTION = 0xA0000003


class File(NamedTuple):
    """A document on disk, with the reason why it cannot be read, if that is known before opening it."""

    path: str
    stamp: int
    """A number that changes whenever the file does."""
    problem: str = ""


class _IgnoreFile(NamedTuple):
    folder: str
    """The folder that the rules apply to, with a slash at its end."""
    text: str


def scan(root: Path) -> dict[str, File]:
    """Find every document, keyed by its source, which is its path within `root`. `root` must be resolved."""
    files: dict[str, File] = {}
    links: dict[str, str] = {}
    pending = [("", str(root), _inherited_rules(root))]
    while pending:
        prefix, directory, rules = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(directory)}
        except OSError as error:
            files[prefix or "./"] = _refused(directory, str(error.strerror))
            continue
        if ".gitignore" in entries:
            rules = (*rules, *_rules_in(Path(directory)))
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            if _is_hidden(entry) or (rules and _is_ignored(entry.path + "/" * is_folder, rules)):
                continue
            shown = source_name(name)
            # Two names that differ only in how an accent is stored must stay two sources.
            source = prefix + (shown if shown == name or shown not in entries else clean(name))
            if entry.is_symlink() or (is_folder and _is_junction(entry)):
                links[source] = entry.path
            elif is_folder:
                pending.append((source + "/", entry.path, rules))
            elif (kind := kind_of(name)) and entry.is_file():
                files[source] = _file(entry, kind)
    return files | _linked(root, links, files) if links else files


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN:
        return True
    return entry.name.startswith((".", "~$"))  # Office keeps a ~$ file beside each open document


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Return whether an entry is a Windows junction, which links to a folder but is no symbolic link."""
    return sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == _JUNCTION


def _file(entry: os.DirEntry[str], kind: str) -> File:
    if problem := obstacle(kind):
        return _refused(entry.path, problem)
    try:
        status = entry.stat()
    except OSError as error:
        return _refused(entry.path, str(error.strerror))
    return File(entry.path, hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns)))


def _linked(root: Path, links: dict[str, str], files: dict[str, File]) -> dict[str, File]:
    """Resolve links. A link counts only as another name for a document that was found without it."""
    by_path = {file.path: file for file in files.values()}
    found = {}
    for source, path in links.items():
        target = os.path.realpath(path)
        inside = Path(target).is_relative_to(root)
        if kind_of(source) and target in by_path:
            found[source] = by_path[target]
        elif kind_of(source) or (not inside and os.path.isdir(target)):  # noqa: PTH112  (it never raises)
            found[source] = _refused(path, "a link to no document" if inside else "a link that leads out of the folder")
    return found


def _refused(path: str, problem: str) -> File:
    return File(path, zlib.crc32(problem.encode()), problem)


def _rules_in(folder: Path, name: str = ".gitignore") -> tuple[_IgnoreFile, ...]:
    path = folder / name
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():  # git follows no link here either
            return (_IgnoreFile(str(folder).rstrip(os.sep) + os.sep, decode(path.read_bytes())),)
    return ()


def _inherited_rules(root: Path) -> tuple[_IgnoreFile, ...]:
    """Return the enclosing repository's rules, unless they ignore `root` itself, which the user asked for by name."""
    rules: tuple[_IgnoreFile, ...] = ()
    for folder in (root, *root.parents):
        if folder != root:
            rules = (*_rules_in(folder), *rules)
        if os.path.lexists(folder / ".git"):
            rules = (*_rules_in(folder, ".git/info/exclude"), *rules)
            return () if folder != root and _is_ignored(f"{root}/", rules) else rules
    return ()


# Every tool call scans the folder again, and matching costs more than the rest of the scan.
@functools.lru_cache(maxsize=100_000)
def _is_ignored(path: str, rules: tuple[_IgnoreFile, ...]) -> bool:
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


def source_name(name: str) -> str:
    """Normalise a file name to NFC. macOS stores an accent apart from its letter, but people and models type one."""
    return name if name.isascii() else unicodedata.normalize("NFC", clean(name))
