"""The search index of one folder: a SQLite file in the user's cache, kept in step with the files."""

import hashlib
import os
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from clew.tools.docs import formats
from clew.tools.docs.folder import File, scan
from clew.tools.docs.page import Page, Unreadable
from clew.tools.docs.passages import CLOSE, OPEN, PASSAGE, cut, excerpt, unmarked
from clew.tools.docs.terms import count_words, match_expression, spaced
from clew.version import __version__

T = TypeVar("T")

HITS = 5
HITS_PER_PAGE = 2
# A passage's row id is its page's id and then its own number, so a page's passages are one range.
_SHIFT = 24
_SCHEMA = """
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY, source TEXT UNIQUE, stamp TEXT, problem TEXT, title TEXT, words INTEGER
);
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, text TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
    title, heading, body, tokenize = 'porter unicode61 remove_diacritics 2'
);
"""
_RANKED = "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY bm25(passages, 4, 4, 1), rowid"
_MARKED = "SELECT highlight(passages, 2, ?, ?) FROM passages WHERE passages MATCH ? AND rowid = ?"


class Stored(NamedTuple):
    title: str
    words: int
    text: str


class Index:
    def __init__(self, root: Path, notify: Callable[[str], None]) -> None:
        self.root = root
        self._notify = notify
        self._reported: set[tuple[str, str]] = set()
        home = user_cache_path("clew") / "docs"
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = hashlib.sha256(os.fsencode(f"{root}\n{__version__}\n{_SCHEMA}")).hexdigest()[:24]
        self._path = home / f"{name}.db"

    def sources(self) -> dict[str, str]:
        """Every document, with the reason why it is unreadable, or with an empty string."""
        return self._use(lambda db: dict(db.execute("SELECT source, problem FROM pages")))

    def page(self, source: str) -> Stored | None:
        query = "SELECT title, words, text FROM pages JOIN texts USING (id) WHERE source = ?"
        row = self._use(lambda db: db.execute(query, [source]).fetchone())
        return Stored(*row) if row else None

    def search(self, query: str) -> list[dict[str, str]]:
        expression = match_expression(query)
        return self._use(lambda db: _search(db, expression)) if expression else []

    def _use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        # One user at a time, thread or process, so that a damaged file can be replaced under nobody's feet.
        with FileLock(self._path.with_suffix(".lock")):
            try:
                return self._refreshed(work)
            except sqlite3.DatabaseError:
                self._path.unlink(missing_ok=True)
                return self._refreshed(work)

    def _refreshed(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self._path)) as db:
            db.executescript(_SCHEMA)
            with db:
                _update(db, scan(self.root))
            for source, problem in db.execute("SELECT source, problem FROM pages WHERE problem != ''").fetchall():
                if (source, problem) not in self._reported:
                    self._reported.add((source, problem))
                    self._notify(f"Cannot read {source}: {problem}.")
            return work(db)


def _update(db: sqlite3.Connection, files: dict[str, File]) -> None:
    known = dict(db.execute("SELECT source, stamp FROM pages"))
    for source in known.keys() - files.keys():
        _remove(db, source)
    for source in sorted(source for source, file in files.items() if known.get(source) != file.stamp):
        _remove(db, source)
        _add(db, source, files[source])


def _remove(db: sqlite3.Connection, source: str) -> None:
    for (page,) in db.execute("SELECT id FROM pages WHERE source = ?", [source]).fetchall():
        db.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", [page << _SHIFT, (page + 1) << _SHIFT])
        db.execute("DELETE FROM texts WHERE id = ?", [page])
        db.execute("DELETE FROM pages WHERE id = ?", [page])


def _add(db: sqlite3.Connection, source: str, file: File) -> None:
    insert = "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?)"
    try:
        if file.problem:
            raise Unreadable(file.problem)
        page = formats.read(Path(file.path))
    except Unreadable as error:
        db.execute(insert, [source, file.stamp, str(error), "", 0])
        return
    number = db.execute(insert, [source, file.stamp, "", page.title, count_words(page.text)]).lastrowid or 0
    db.execute("INSERT INTO texts VALUES (?, ?)", [number, page.text])
    title = spaced(f"{page.title} {source.rpartition('/')[2].partition('.')[0]}")
    db.executemany(
        "INSERT INTO passages (rowid, title, heading, body) VALUES (?, ?, ?, ?)",
        [((number << _SHIFT) + n, title, spaced(head), spaced(body)) for n, (head, body) in enumerate(_passages(page))],
    )


def _passages(page: Page) -> list[tuple[str, str]]:
    found = [(s.heading, body) for s in page.sections for body in cut(unmarked(s.text).strip(), PASSAGE) if body]
    return found or [("", page.title)]


def _search(db: sqlite3.Connection, expression: str) -> list[dict[str, str]]:
    hits: list[dict[str, str]] = []
    taken: Counter[int] = Counter()
    for (row,) in db.execute(_RANKED, [expression]):
        page = row >> _SHIFT
        if taken[page] == HITS_PER_PAGE:
            continue
        taken[page] += 1
        source, title = db.execute("SELECT source, title FROM pages WHERE id = ?", [page]).fetchone()
        (marked,) = db.execute(_MARKED, [OPEN, CLOSE, expression, row]).fetchone()
        hits.append({"source": source, "title": title, "text": excerpt(marked)})
        if len(hits) == HITS:
            break
    return hits
