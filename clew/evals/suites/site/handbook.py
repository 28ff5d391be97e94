"""Writes the handbook of the `site` suite, and works out its keys."""

from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any, NamedTuple


def listed(names: str) -> list[str]:
    return names.split(", ")


TOPICS = {
    "billing": listed("invoice, refund, discount, ledger, currency"),
    "facilities": listed("desk, parking, heating, canteen, furniture"),
    "hiring": listed("interview, referral, vacancy, offer, induction"),
    "logistics": listed("pallet, courier, customs, packing, freight"),
    "security": listed("badge, password, incident, firewall, alarm"),
    "support": listed("ticket, hotline, escalation, feedback, outage"),
}
ASPECTS = listed("basics, checklist, records, reviews")
UNNUMBERED = listed("glossary, contacts, changelog")

WHO = listed("The team lead, A deputy, The duty manager, Each colleague, The coordinator, Whoever is on call")
DOES = listed("checks, updates, files, reviews, signs off, shares, archives, corrects")
WHAT = listed("notes, forms, requests, reports, schedule, paperwork, guidance, log")
WHEN = listed(
    "before the weekly meeting, at the end of the month, when a colleague asks, after any change of plan, "
    "as soon as the work is done, ahead of the yearly audit, so that nothing is lost at a handover"
)
HEADINGS = listed(
    "Purpose, Day to day, Who decides, Exceptions, Good practice, Keeping track, Common mistakes, Handover"
)


class Rule(NamedTuple):
    """A rule whose figure differs by subject. One subject is asked about, and the others distract."""

    sentence: str
    question: str
    subjects: list[str]
    unit: list[str]
    figures: range


RULES = [
    Rule(
        "The notice period for {} is {} days.",
        "How many days of notice do {} have to give?",
        listed("contractors, apprentices, directors"),
        listed("days, day"),
        range(21, 90),
    ),
    Rule(
        "The hotel allowance in {} is {} euros a night.",
        "What is the hotel allowance in {}?",
        listed("Lisbon, Oslo, Vienna"),
        listed("euros, euro, EUR, €"),
        range(110, 260),
    ),
    Rule(
        "We replace {} after {} months of use.",
        "After how many months are {} replaced?",
        listed("laptops, monitors, headsets"),
        listed("months, month"),
        range(18, 60),
    ),
    Rule(
        "A parcel sent by {} may weigh up to {} kilograms.",
        "How heavy can a parcel be if it goes by {}?",
        listed("air, rail, van"),
        listed("kilograms, kg, kilos"),
        range(12, 70),
    ),
    Rule(
        "Customers on the {} plan get a first reply within {} minutes.",
        "How quickly do customers on the {} plan get a first reply?",
        listed("Bronze, Silver, Platinum"),
        listed("minutes, minute"),
        range(15, 95),
    ),
    Rule(
        "Camera footage from the {} is kept for {} weeks.",
        "How long do we keep camera footage from the {}?",
        listed("lobby, warehouse, garage"),
        listed("weeks, week"),
        range(7, 40),
    ),
]


@dataclass
class Page:
    section: str
    number: int | None
    title: str
    paragraphs: list[list[str]] = field(default_factory=list)

    @property
    def stem(self) -> str:
        return ("" if self.number is None else f"{self.number:02}-") + self.title.lower().replace(" ", "-")

    @property
    def source(self) -> str:
        return f"{self.section}/{self.stem}.md"

    @property
    def names(self) -> list[str]:
        """The ways to name it within the handbook."""
        return [self.source, self.source.removesuffix(".md"), f"{self.stem}.md", self.stem, self.title]

    @property
    def numbers(self) -> list[str]:
        """The further ways to name it within its section."""
        number = self.number
        return [] if number is None else [f"page {number}", f"page {number:02}", f"#{number}", f"{number:02}"]

    @property
    def text(self) -> str:
        blocks = (f"## {heading}\n\n{' '.join(each)}" for heading, each in zip(HEADINGS, self.paragraphs, strict=False))
        return "\n\n".join((f"# {self.title}", *blocks)) + "\n"

    @property
    def words(self) -> int:
        return len(self.text.split())


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Write the handbook's pages, and return the values for the tasks' placeholders."""
    sizes = _sizes(random)
    pages = [page for section, size in sizes.items() for page in _section(section, size, random)]
    facts = _plant_facts(pages, random)
    section = random.choice(list(TOPICS))
    own = [page for page in pages if page.section == section]
    six = [page for page in own if page.number in range(1, 7)]
    while len({page.words for page in own}) < len(own):  # no ties
        random.choice(own).paragraphs[-1].append(_sentence("team", random))
    for page in pages:
        (folder / page.section).mkdir(exist_ok=True)
        (folder / page.source).write_bytes(page.text.encode())
    shortest, *_, longest = sorted(six, key=lambda page: page.words)
    return facts | {
        "sections": list(sizes),
        "total_pages": len(pages),
        "mean_pages": len(pages) / len(sizes),
        "largest": max(sizes, key=lambda name: sizes[name]),
        "section": section,
        "pages": [name for page in own for name in page.names + page.numbers] + [page.source for page in pages],
        "longest": longest.names + longest.numbers,
        "shortest": shortest.names + shortest.numbers,
        "total_words": sum(page.words for page in six),
    }


def _sizes(random: Random) -> dict[str, int]:
    """All different, and with a mean that is no whole number, and so none of them."""
    while sum(sizes := random.sample(range(8, 20), len(TOPICS))) % len(TOPICS) == 0:
        pass
    return dict(zip(TOPICS, sizes, strict=True))


def _section(name: str, size: int, random: Random) -> list[Page]:
    """The highest number does not give the count: numbers start at 00 or 01, and some pages have none."""
    unnumbered = random.sample(UNNUMBERED, min(random.randint(0, 2), size - 7))
    titles = random.sample(
        [f"{topic} {aspect}" for topic in TOPICS[name] for aspect in ASPECTS], size - len(unnumbered)
    )
    pages = [Page(name, number, title.capitalize()) for number, title in enumerate(titles, random.randint(0, 1))]
    pages += [Page(name, None, f"{name} {title}".capitalize()) for title in unnumbered]
    for page in pages:
        topic = page.title.split()[0].lower()
        for _ in range(random.randint(3, len(HEADINGS))):
            page.paragraphs.append([_sentence(topic, random) for _ in range(random.randint(3, 6))])
    return pages


def _sentence(topic: str, random: Random) -> str:
    return f"{random.choice(WHO)} {random.choice(DOES)} the {topic} {random.choice(WHAT)} {random.choice(WHEN)}."


def _plant_facts(pages: list[Page], random: Random) -> dict[str, Any]:
    """Every rule goes in for every subject. Three are asked about: two on one page, and one on another."""
    shared, single, *rest = random.sample(pages, len(pages))
    homes = random.sample([shared, shared, single], 3)
    taken: set[int] = set()
    asked = []
    for rule in random.sample(RULES, len(RULES)):
        subjects = random.sample(rule.subjects, len(rule.subjects))
        figures = random.sample([figure for figure in rule.figures if figure not in taken], len(subjects))
        taken.update(figures)
        places = [homes.pop() if homes else rest.pop(), rest.pop(), rest.pop()]
        for subject, figure, page in zip(subjects, figures, places, strict=True):
            paragraph = random.choice(page.paragraphs)
            paragraph.insert(random.randint(0, len(paragraph)), rule.sentence.format(subject, figure))
        part = {
            "number": figures[0],
            "unit": rule.unit,
            "other_units": [unit for other in RULES for unit in other.unit],
            "subject": _both_numbers(subjects[:1]),
            "other_subjects": _both_numbers([subject for other in RULES for subject in other.subjects]),
            "source": places[0].names,
        }
        asked.append((rule.question.format(subjects[0]), part))
    values: dict[str, Any] = {}
    for name, (question, part) in zip(("first", "second", "third"), asked, strict=False):
        values |= {f"{name}_question": question, name: part}
    return values


def _both_numbers(subjects: list[str]) -> list[str]:
    return list(dict.fromkeys(form for subject in subjects for form in (subject, subject.removesuffix("s"))))
