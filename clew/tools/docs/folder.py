"""Finding the documents in a folder, and nothing outside it."""

import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from clew.plain import clean
from clew.tools.docs.formats import kind_of


class File(NamedTuple):
    path: str
    stamp: str
    """Changes whenever the file does."""
    problem: str = ""


def scan(root: Path) -> dict[str, File]:
    """Every document by its source. `root` must be resolved."""
    files: dict[str, File] = {}
    links: dict[str, str] = {}
    pending = [("", str(root))]
    while pending:
        prefix, directory = pending.pop()
        try:
            entries = list(os.scandir(directory))
        except OSError as error:
            files[prefix or "./"] = _refused(directory, str(error.strerror))
            continue
        for entry in entries:
            if entry.name.startswith("."):
                continue
            source = prefix + source_name(entry.name)
            if entry.is_symlink():
                links[source] = entry.path
            elif entry.is_dir():
                pending.append((source + "/", entry.path))
            elif kind_of(entry.name) and entry.is_file():
                try:
                    status = entry.stat()
                except OSError as error:
                    files[source] = _refused(entry.path, str(error.strerror))
                else:
                    files[source] = File(entry.path, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return files | _linked(root, links, files) if links else files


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
    return File(path, problem, problem)


def source_name(name: str) -> str:
    """macOS stores an accent apart from its letter; people and models type them as one."""
    return name if name.isascii() else unicodedata.normalize("NFC", clean(name))


def natural(source: str) -> tuple[list[list[str | int]], str]:
    """A sort key that puts 2 before 10, and é beside e."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", source.casefold()) if not unicodedata.combining(c))
    names = re.sub(r"(\.[a-z]+)+$", "", letters).split("/")
    return [[int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", name))] for name in names], source
