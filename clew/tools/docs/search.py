"""The tables of the index: what goes into them, and how a query is split into terms and ranked."""

import json
import re
import sqlite3
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import Any

from clew.tools.docs.page import Page
from clew.tools.docs.passages import CLOSE, GAP, OPEN, PASSAGE, closeness, cut, excerpt, with_part_numbers

HITS = 5
HITS_PER_PAGE = 4
_CANDIDATES = 100
_FINALISTS = 12
_FINALISTS_PER_PAGE = 6
_SHORT = 150
# A passage's row id is its page's id and then its own number, so a page's passages are one range.
_SHIFT = 24
# What the other scores add to a passage's own. Each is taken as a share of the best.
_PAGE_WEIGHT = 0.5
_TITLE_WEIGHT = 0.15
_CLOSENESS_WEIGHT = 0.3

# These scripts put no space between words, so each character is indexed alone and searched for in pairs.
_UNSPACED = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af\U00020000-\U0003134f"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_RUN = re.compile(f"([{_UNSPACED}]+)")
MAX_TERMS = 32

_COMMON = """a about according also am an and any are as at be been being but by can could d did do does doing don
    for from had has have how i if in into is it its ll m may me much must my of on or our please re s say says
    shall should so some t tell than that the their them then there these they this those to us ve was we were
    what when where which who whom whose why will with would you your"""
_STOP_WORDS = frozenset(_COMMON.split())

_TOKENIZE = "tokenize = 'porter unicode61 remove_diacritics 2'"
SCHEMA = f"""
CREATE TABLE pages (id INTEGER PRIMARY KEY, source TEXT UNIQUE, stamp INT, problem TEXT,
    title TEXT, words INT, notes TEXT, records TEXT);
CREATE INDEX stamps ON pages (source, stamp);
CREATE INDEX unreadable ON pages (source) WHERE problem != '';
CREATE VIRTUAL TABLE passages USING fts5(title, heading, body, part UNINDEXED, {_TOKENIZE});
CREATE VIRTUAL TABLE wholes USING fts5(title, body, {_TOKENIZE});
CREATE VIRTUAL TABLE titles USING fts5(title, {_TOKENIZE});
"""


def add(db: sqlite3.Connection, source: str, stamp: int, page: Page) -> None:
    """Add a page, and under its id its title, text and passages to the full-text tables."""
    facts = [source, stamp, page.title, _count_words(page.text), json.dumps(page.notes), json.dumps(page.records)]
    number = db.execute("INSERT INTO pages VALUES (NULL, ?, ?, '', ?, ?, ?, ?)", facts).lastrowid or 0
    title = _spaced(f"{page.title} {source.rpartition('.')[0]}")
    db.execute("INSERT INTO titles (rowid, title) VALUES (?, ?)", [number, title])
    db.execute("INSERT INTO wholes (rowid, title, body) VALUES (?, ?, ?)", [number, title, _spaced(page.text)])
    passages = enumerate(with_part_numbers(_passages(page), page.text), number << _SHIFT)
    rows = [(row, title, _spaced(heading), _spaced(body), part) for row, (heading, body, part) in passages]
    db.executemany("INSERT INTO passages (rowid, title, heading, body, part) VALUES (?, ?, ?, ?, ?)", rows)


def remove(db: sqlite3.Connection, source: str) -> None:
    """Remove a page from every table, if it is there."""
    for (number,) in db.execute("SELECT id FROM pages WHERE source = ?", [source]).fetchall():
        db.execute("DELETE FROM pages WHERE id = ?", [number])
        db.execute("DELETE FROM titles WHERE rowid = ?", [number])
        db.execute("DELETE FROM wholes WHERE rowid = ?", [number])
        db.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", [number << _SHIFT, (number + 1) << _SHIFT])


def best(db: sqlite3.Connection, expression: str) -> list[dict[str, Any]]:
    """Return the best passages for an FTS5 query, each as its page's source and title, its part and an excerpt."""
    scores = _candidates(db, expression)
    pages = ",".join(str(row >> _SHIFT) for row in scores)
    # A page about the subject beats one that mentions it in passing, however well that one passage fits.
    for table, columns, weight in (("wholes", "8, 1", _PAGE_WEIGHT), ("titles", "1", _TITLE_WEIGHT)):
        query = f"SELECT rowid, -bm25({table}, {columns}) FROM {table}(?) WHERE +rowid IN ({pages})"
        shares = _shares(dict(db.execute(query, [expression])))
        scores = {row: score + weight * shares.get(row >> _SHIFT, 0) for row, score in scores.items()}
    finalists = _leading(scores, _FINALISTS, _FINALISTS_PER_PAGE)
    query = "SELECT highlight(passages, 2, ?, ?), part FROM passages(?) WHERE rowid = ?"
    marked = {row: db.execute(query, [OPEN, CLOSE, expression, row]).fetchone() for row in finalists}
    # BM25 cannot see whether the words stand together, as they do in the sentence that answers.
    shares = _shares({row: closeness(text) or 1 for row, (text, _) in marked.items()})  # else its heading matched
    scores = {row: score + _CLOSENESS_WEIGHT * shares[row] for row, score in finalists.items()}
    hits = []
    for row in _leading(scores, HITS, HITS_PER_PAGE):
        source, title = db.execute("SELECT source, title FROM pages WHERE id = ?", [row >> _SHIFT]).fetchone()
        hits.append({"source": source, "title": title, "part": marked[row][1], "text": excerpt(marked[row][0])})
    return hits


def _candidates(db: sqlite3.Connection, expression: str) -> dict[int, float]:
    query = "SELECT rowid, -bm25(passages, 3, 4, 1) AS score FROM passages(?) ORDER BY score DESC, rowid LIMIT ?"
    scores = dict(db.execute(query, [expression, _CANDIDATES]))
    if len(scores) == _CANDIDATES and len(_leading(scores, HITS, HITS_PER_PAGE)) < HITS:  # long pages fill the list
        scores = dict(db.execute(query, [expression, -1]))
    return _shares(_leading(scores, _CANDIDATES, _FINALISTS_PER_PAGE))


def _leading(scores: dict[int, float], count: int, per_page: int) -> dict[int, float]:
    leading: dict[int, float] = {}
    taken: Counter[int] = Counter()
    for row in sorted(scores, key=lambda row: -scores[row]):
        taken[row >> _SHIFT] += 1
        if taken[row >> _SHIFT] <= per_page and len(leading) < count:
            leading[row] = scores[row]
    return leading


def _shares(scores: dict[int, float]) -> dict[int, float]:
    greatest = max(scores.values(), default=0) or 1
    return {key: score / greatest for key, score in scores.items()}


def _passages(page: Page) -> list[tuple[str, str]]:
    found, above = [], ""
    for section in page.sections:
        heading = "" if section.heading == page.title else section.heading
        text = section.text.strip()
        if not text:  # a heading with no text of its own belongs to the next
            above = f"{above} {heading}".strip()
            continue
        if heading and len(text) < _SHORT:  # "Free after six." says little without its heading
            text = f"{heading}: {text}"
        found += [(f"{above[-PASSAGE:]} {heading[:PASSAGE]}", body) for body in cut(text, PASSAGE)]
        above = ""
    return found + [("", body) for body in cut(above, PASSAGE) if body] or [("", page.title)]


def _spaced(text: str) -> str:
    """Put a separator around each Chinese, Japanese or Korean character, so that it is indexed as a word."""
    return text if text.isascii() else _CHARACTER.sub(f"{GAP}\\g<0>{GAP}", text)


def _count_words(text: str) -> int:
    """Count words as `wc -w` does, except that each Chinese or Japanese character is a word too."""
    return len(text.split() if text.isascii() else re.sub(f"(?![\uac00-\ud7af])[{_UNSPACED}]", r" x ", text).split())


def match_expression(query: str) -> str:
    """Build an FTS5 query for any of the words. Each is quoted, so nothing in `query` acts as syntax."""
    text = unicodedata.normalize("NFKC", query[:2000]).lower()
    # Marks are kept, as they are the vowels of Indic scripts.
    letters = "".join(c if unicodedata.category(c)[0] in "LNM" or c in "._" else " " for c in text)
    terms: list[str] = []
    for index, run in enumerate(_RUN.split(letters)):
        if index % 2:
            terms += [" ".join(pair) for pair in pairwise(run)] or [run]
            continue
        for word in run.split():
            parts = re.findall(r"[^._]+", word)
            # `os.path` and `3.11` count as wholes; the digits of a version mean nothing apart.
            terms += [" ".join(parts)] * (len(parts) > 1) + [p for p in parts if len(parts) == 1 or not p.isdigit()]
    telling = [term for term in terms if term not in _STOP_WORDS] or terms
    return " OR ".join(f'"{term}"' for term in list(dict.fromkeys(telling))[:MAX_TERMS])
