"""Finding the documents in a folder, without hidden files, git-ignored files and anything outside it."""

import os
import unicodedata
import zlib
from pathlib import Path
from typing import NamedTuple

from clew.plain import clean
from clew.tools.docs.formats import kind_of, obstacle
from clew.tools.walking import is_link, walk


class File(NamedTuple):
    """A document on disk, with the reason why it cannot be read, if that is known before opening it."""

    path: str
    stamp: int
    """A number that changes whenever the file does."""
    problem: str = ""


def scan(root: Path) -> dict[str, File]:
    """Find every document, keyed by its source, which is its path within `root`. `root` must be resolved."""
    files: dict[str, File] = {}
    links: dict[str, str] = {}
    start = len(str(root).rstrip(os.sep)) + 1

    def source_of(path: str) -> str:
        own = path[start:].replace(os.sep, "/")
        # Two names that differ only in how an accent is stored must stay two sources.
        has_twin = (shown := source_name(own)) != own and (root / shown).exists() and not (root / shown).samefile(path)
        return clean(own) if has_twin else shown

    def refuse(folder: str, error: OSError) -> None:
        files[f"{source_of(folder) or '.'}/"] = _refused(folder, str(error.strerror))

    for entry in walk(root, refuse):
        if is_link(entry):
            links[source_of(entry.path)] = entry.path
        elif (kind := kind_of(entry.name)) and entry.is_file():
            files[source_of(entry.path)] = _file(entry, kind)
    return files | _linked(root, links, files) if links else files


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


def source_name(name: str) -> str:
    """Normalise a file name to NFC. macOS stores an accent apart from its letter, but people and models type one."""
    return name if name.isascii() else unicodedata.normalize("NFC", clean(name))
