"""Writes the handbook of the `site` suite, and works out its keys."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

SECTIONS = ["billing", "facilities", "hiring", "logistics", "security", "support"]
TOPICS = ["budget", "calendar", "contract", "equipment", "training"]
ASPECTS = ["basics", "checklist", "records", "reviews"]
WHO = ["The team lead", "A deputy", "The duty manager", "Whoever is on call"]
DOES = ["checks the notes", "signs off the forms", "archives the reports", "corrects the schedule"]
WHEN = ["before the weekly meeting", "at the end of the month", "when a colleague asks", "ahead of the audit"]

# Each rule has a sentence, a question, a unit and three subjects. One is asked about, and the others distract.
RULES = [
    (
        "The notice period for a {} is {} days.",
        "How much notice does a {} give?",
        "days",
        "contractor trainee director",
    ),
    ("The hotel allowance in {} is {} euros.", "What is the hotel allowance in {}?", "euros", "Lisbon Oslo Vienna"),
    ("We replace a {} after {} months.", "After how long is a {} replaced?", "months", "laptop monitor headset"),
    ("A parcel by {} may weigh {} kilograms.", "How heavy can a parcel by {} be?", "kilograms", "air rail van"),
    ("Video of the {} is kept for {} weeks.", "How long do we keep video of the {}?", "weeks", "lobby depot garage"),
]


@dataclass
class Page:
    """One page of the handbook."""

    section: str
    number: int | None
    title: str
    paragraphs: list[str]

    @property
    def source(self) -> str:
        """Its path within the handbook."""
        number = "" if self.number is None else f"{self.number:02}-"
        return f"{self.section}/{number}{self.title.lower().replace(' ', '-')}.md"

    @property
    def names(self) -> list[str]:
        """The ways to name it within the handbook."""
        return [self.source, self.source.removesuffix(".md"), Path(self.source).name, Path(self.source).stem]

    @property
    def names_in_section(self) -> list[str]:
        """The ways to name it once its section is known."""
        numbers = [] if self.number is None else [f"page {self.number}", f"page {self.number:02}", f"{self.number:02}"]
        return [*self.names, self.title, *numbers]

    @property
    def text(self) -> str:
        """The page as Markdown."""
        return "\n\n".join((f"# {self.title}", *self.paragraphs)) + "\n"

    @property
    def words(self) -> int:
        """The number of its words."""
        return len(self.text.split())


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Write the handbook's pages, and return the values for the tasks' placeholders."""
    # The sizes all differ, and their mean is no whole number, and so none of them.
    while sum(sizes := random.sample(range(8, 20), len(SECTIONS))) % len(SECTIONS) == 0:
        pass
    pages = [page for section, size in zip(SECTIONS, sizes, strict=True) for page in _section(section, size, random)]
    facts, section = _plant_facts(pages, random), random.choice(SECTIONS)
    own = [page for page in pages if page.section == section]
    while len({page.words for page in own}) < len(own):  # no ties
        random.choice(own).paragraphs.append(_paragraph(random))
    for page in pages:
        (folder / page.section).mkdir(exist_ok=True)
        (folder / page.source).write_bytes(page.text.encode())
    six = sorted((page for page in own if page.number in range(1, 7)), key=lambda page: page.words)
    return facts | {
        "sections": SECTIONS,
        "total_pages": len(pages),
        "mean_pages": len(pages) / len(sizes),
        "largest": SECTIONS[sizes.index(max(sizes))],
        "section": section,
        "pages": [name for page in own for name in page.names_in_section] + [page.source for page in pages],
        "longest": six[-1].names_in_section,
        "shortest": six[0].names_in_section,
        "total_words": sum(page.words for page in six),
    }


def _section(name: str, size: int, random: Random) -> list[Page]:
    """The highest number does not give the count: numbers start at 00 or 01, and some pages have none."""
    titles = random.sample([f"{name} {topic} {aspect}".capitalize() for topic in TOPICS for aspect in ASPECTS], size)
    first, numbered = random.randint(0, 1), max(7, size - random.randint(0, 2))
    texts = ([_paragraph(random) for _ in range(random.randint(3, 8))] for _ in titles)
    return [Page(name, first + n if n < numbered else None, title, next(texts)) for n, title in enumerate(titles)]


def _paragraph(random: Random) -> str:
    return " ".join(" ".join(map(random.choice, (WHO, DOES, WHEN))) + "." for _ in range(random.randint(3, 6)))


def _plant_facts(pages: list[Page], random: Random) -> dict[str, Any]:
    """Every rule goes in for every subject. Three are asked about: two on one page, and one on another."""
    shared, single, *rest = random.sample(pages, len(pages))
    asked = {"first": shared, "second": single, "third": shared}
    figures, values = random.sample(range(21, 95), 3 * len(RULES)), dict[str, Any]()
    for sentence, question, unit, subjects in random.sample(RULES, len(RULES)):
        for order, subject in enumerate(random.sample(subjects.split(), 3)):
            name, page = asked.popitem() if asked and not order else ("", rest.pop())
            page.paragraphs[random.randrange(3)] += " " + sentence.format(subject, figure := figures.pop())
            if name:
                values[f"{name}_question"] = question.format(subject)
                values[name] = {"number": figure, "unit": unit, "subject": subject, "source": [*page.names, page.title]}
                values[name]["other_subjects"] = [each for rule in RULES for each in rule[3].split()]
    return values
