"""Finding the documents in a folder, and nothing outside it."""

import os
import re
import stat
import sys
import unicodedata
import zlib
from pathlib import Path
from typing import NamedTuple

from clew.plain import clean
from clew.tools.docs.formats import kind_of, obstacle
from clew.tools.docs.ignore import inherited_rules, is_ignored, rules_in

_JUNCTION = 0xA0000003


class File(NamedTuple):
    path: str
    stamp: int
    """Changes whenever the file does."""
    problem: str = ""


def scan(root: Path) -> dict[str, File]:
    """Every document by its source. `root` must be resolved."""
    files: dict[str, File] = {}
    links: dict[str, str] = {}
    pending = [("", str(root), inherited_rules(root))]
    while pending:
        prefix, directory, rules = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(directory)}
        except OSError as error:
            files[prefix or "./"] = _refused(directory, str(error.strerror))
            continue
        if ".gitignore" in entries:
            rules = (*rules, *rules_in(Path(directory)))
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            if _is_hidden(entry) or (rules and is_ignored(entry.path + "/" * is_folder, rules)):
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
    """Windows has links to folders that are not symbolic links."""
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
    """A link counts only as another name for a document that was found without it."""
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


def source_name(name: str) -> str:
    """macOS stores an accent apart from its letter; people and models type them as one."""
    return name if name.isascii() else unicodedata.normalize("NFC", clean(name))


def natural(source: str) -> tuple[list[list[str | int]], str]:
    """A sort key that puts 2 before 10, and é beside e."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", source.casefold()) if not unicodedata.combining(c))
    names = re.sub(r"(\.[a-z]+)+$", "", letters).split("/")
    return [[int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", name))] for name in names], source
