"""Times the docs pack on generated Markdown pages. Exits with 1 if it misses a target."""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from clew.tools.docs.pack import docs_tools

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
COMMONEST = ["the", "of", "and", "to", "a", "in", "is", "that", "for", "it", "as", "with", "be", "on", "by", "this"]
QUERIES = 200


class Prose:
    """Made-up words whose frequencies follow Zipf's law, as real ones do."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        made_up = ("".join(self.random.choices(SYLLABLES, k=self.random.randint(2, 4))) for _ in range(50_000))
        self.vocabulary = [*COMMONEST, *made_up]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.vocabulary) + 1)))

    def words(self, count: int) -> str:
        return " ".join(self.random.choices(self.vocabulary, cum_weights=self.weights, k=count)).capitalize()

    def paragraph(self) -> str:
        return " ".join(self.words(16) + "." for _ in range(5))

    def page(self) -> str:
        sections = (f"## {self.words(3)}\n\n{self.paragraph()}\n\n{self.paragraph()}\n" for _ in range(5))
        return f"# {self.words(4)}\n\n" + "\n".join(sections)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=5000)
    pages = parser.parse_args().pages
    prose = Prose()
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch, "docs"), Path(scratch, "cache")
        size = 0
        for number in range(pages):
            path = folder / f"section-{number % 50}" / f"page-{number}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            size += path.write_text(prose.page(), encoding="utf-8")
        with patch("clew.tools.docs.index.user_cache_path", return_value=cache):
            index = seconds(docs_tools, folder, lambda message: None)
            reopen = seconds(docs_tools, folder, print)
            search = docs_tools(folder, print)[0]
            searches = sorted(seconds(search, f"How do I {prose.words(5)}?") for _ in range(QUERIES))
        stored = sum(path.stat().st_size for path in cache.rglob("*.db"))
    print(f"{pages:,} pages, {size / 1e6:.0f} MB of text, {stored / 1e6:.0f} MB of index")
    results = [("index", index, 60), ("reopen", reopen, 1), ("search, median", statistics.median(searches), 0.05)]
    for name, taken, target in results:
        print(f"{name:24}{taken:8.3f} s   target {target} s   {'met' if taken < target else 'MISSED'}")
    print(f"{'search, 95th percentile':24}{searches[QUERIES * 95 // 100]:8.3f} s")
    return int(any(taken >= target for _, taken, target in results))


if __name__ == "__main__":
    sys.exit(main())
