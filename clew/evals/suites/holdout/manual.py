"""Finds the Python 3.11 manual, and works out the keys of `manual.toml` from it."""

import os
from pathlib import Path
from random import Random
from typing import Any

from clew import ConfigError

VARIABLE = "CLEW_PYTHON_MANUAL"
DEBIAN = "/usr/share/doc/python3.11/html/_sources"
LEVELS = {"CRITICAL": 50, "ERROR": 40, "WARNING": 30, "INFO": 20, "DEBUG": 10}
PAGES = {
    "rational numbers": "library/fractions.rst.txt",
    "the heap queue algorithm": "library/heapq.rst.txt",
    "Unix style pathname pattern expansion": "library/glob.rst.txt",
    "array bisection": "library/bisect.rst.txt",
}


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Find the manual, and return the values for the tasks' placeholders."""
    manual = Path(os.getenv(VARIABLE) or DEBIAN).expanduser().absolute()
    if not (manual / "whatsnew/3.11.rst.txt").is_file() or (manual / "whatsnew/3.12.rst.txt").exists():
        raise ConfigError(
            f"The Python 3.11 manual is not in {manual}. Install Debian's python3.11-doc, "
            f"or set {VARIABLE} to the _sources folder of that manual's HTML edition."
        )
    level = random.choice(list(LEVELS))
    topic = random.choice(list(PAGES))
    section = random.choice(["faq", "howto", "tutorial", "using", "reference"])
    return {
        "manual": str(manual),
        "levels": [*LEVELS, "NOTSET"],
        "level": level,
        "level_value": LEVELS[level],
        "topic": topic,
        "topic_words": len((manual / PAGES[topic]).read_text("utf-8").split()),
        "sections": sorted(each.name for each in manual.iterdir() if each.is_dir()),
        "section": section,
        "section_pages": len(list((manual / section).glob("*.txt"))),
    }
