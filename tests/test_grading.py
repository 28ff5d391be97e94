"""Grading, on right and wrong answers in many forms. The answers are model-labelled."""
# ruff: noqa: E501 (an answer reads best on one line)

import functools
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew import Result
from clew.evals.suite import load_suite

SECTIONS = '["billing", "ops", "hiring", "legal"]'
PAGES = json.dumps(
    [
        name
        for number, title in enumerate(["Intro", "Alarm basics", "Desk rules", "Key log", "Van hire"])
        for stem in [f"{number:02}-{title.lower().replace(' ', '-')}"]
        for name in (f"ops/{stem}.md", f"{stem}.md", stem, title, f"page {number}", f"page {number:02}")
    ]
)
SUITE = f"""
[[tasks]]
id = "tracks"
split = "tuning"
task = "How many pages are there, what is the mean per section to one decimal, and which section is the largest?"
[tasks.parts]
total = {{ number = 57, kind = "total", unit = "pages", other_units = ["sections", "words"], other_subjects = {SECTIONS} }}
mean = {{ number = 9.3333333333, decimals = 1, kind = "mean", unit = "pages", other_units = ["sections", "words"], other_subjects = {SECTIONS} }}
largest = {{ text = "billing", kind = "greatest", other_texts = {SECTIONS}, unit = "pages", other_units = "words" }}

[[tasks]]
id = "words"
split = "tuning"
task = "Of pages 1 to 4, which is the longest, which the shortest, and how many words do they have?"
[tasks.parts]
longest = {{ text = ["ops/03-key-log.md", "03-key-log.md", "03-key-log", "Key log", "page 3", "page 03"], kind = "greatest", other_texts = {PAGES} }}
shortest = {{ text = ["ops/02-desk-rules.md", "02-desk-rules.md", "02-desk-rules", "Desk rules", "page 2", "page 02"], kind = "least", other_texts = {PAGES} }}
sum = {{ number = 2010, kind = "total", unit = ["words", "word count"], other_units = "pages", other_subjects = {PAGES} }}

[[tasks]]
id = "search"
split = "tuning"
task = "What notice do contractors give? What is the hotel allowance in Oslo? Give the sources."
[tasks.parts.notice]
number = 30
unit = ["days", "day"]
other_units = ["euros", "€", "weeks"]
subject = ["contractors", "contractor"]
other_subjects = ["apprentices", "directors", "Oslo", "Lisbon", "Vienna"]
source = ["hiring/02-exits.md", "02-exits.md"]
[tasks.parts.hotel]
number = 180
unit = ["euros", "€"]
other_units = "days"
subject = "Oslo"
other_subjects = ["contractors", "apprentices", "directors", "Lisbon", "Vienna"]
source = ["ops/05-trips.md", "05-trips.md"]

[[tasks]]
id = "count"
split = "tuning"
task = "How many tickets are open?"
parts.open = {{ number = 7, subject = "open", other_subjects = ["closed", "parked"], unit = ["tickets", "items"], other_units = "hours" }}

[[tasks]]
id = "cheap"
split = "tuning"
task = "Count the workshops that cost less than $30."
parts.count = {{ number = 4, unit = ["workshops", "number"], other_units = ["$", "cost"] }}

[[tasks]]
id = "money"
split = "tuning"
task = "What did the trip cost in all?"
parts.cost = {{ number = 1240.5, decimals = 2, kind = "total", unit = ["$", "cost"], other_units = "receipts", other_subjects = ["hotel", "train"] }}

[[tasks]]
id = "plain"
split = "tuning"
task = "What is the balance?"
parts.balance = {{ number = -12 }}

[[tasks]]
id = "state"
split = "tuning"
task = "What state is T-2 in?"
parts.state = {{ text = "parked", other_texts = ["open", "closed"], subject = "T-2", other_subjects = ["T-1", "T-3"] }}

[[tasks]]
id = "date"
split = "tuning"
task = "When was T-2 filed?"
parts.filed = {{ text = "2026-03-09", subject = "T-2", other_subjects = ["T-1", "T-3"] }}

[[tasks]]
id = "winner"
split = "tuning"
task = "Which depot has more vans?"
parts.depot = {{ text = "North", kind = "greatest", other_texts = ["South", "East"], unit = "vans", other_units = "drivers" }}

[[tasks]]
id = "absent"
split = "tuning"
task = "How heavy is crate K-9?"
parts.weight = {{ absent = true, unit = ["kg", "weight"], other_subjects = ["K-1"] }}

[[tasks]]
id = "choice"
split = "tuning"
task = "Which date library?"
choice = {{ accept = ["date-fns", "dayjs"], alternatives = ["luxon"], traps = ["moment", "date-fns-tz"] }}
"""

COUNTS = "| Section | Pages |\n|---|---:|\n| ops | 9 |\n| billing | 14 |\n| hiring | 11 |\n"
LENGTHS = "| Page | Words |\n|---|---|\n| 1 | 498 |\n| 2 | 200 |\n| 3 | 812 |\n| 4 | 500 |\n"
NOTICE = "“The notice period for contractors is 30 days.” (hiring/02-exits.md)"
HOTEL = "“The hotel allowance in Oslo is 180 euros a night.” (ops/05-trips.md)"

RIGHT = {
    "tracks": [
        "There are 57 pages in total across 6 sections, an average of 9.3 pages per section. "
        "The largest section is billing, with 14 pages.",
        "**Total:** 57 pages\n**Mean:** 57 / 6 = 9.3\n**Largest:** Billing (14 pages)",
        "- total pages: 57\n- mean pages: 9.333333\n- greatest pages (billing): 14",
        "- number of sections: 6\n- pages (ops): 9\n- total pages: 57\n- mean pages: 9.33\n"
        "- greatest pages (billing): 14\n- least pages (legal): 3",
        f"{COUNTS}| **Total** | **57** |\n\nThe mean is 9.3 pages per section, and billing is the largest.",
        f"{COUNTS}\n- Total: 9 + 14 + 11 + 23 = **57**\n- Mean: 57 ÷ 6 = 9.333… ≈ **9.3**\n- Largest: **billing**",
        "| Total | Mean | Largest |\n|-|-|-|\n| 57 | 9.3 | billing |",
        "| Metric | Value |\n|-|-|\n| Total pages | 57 |\n| Mean per section | 9.3 |\n| Largest section | billing (14) |",
        '{"total_pages": 57, "meanPerSection": 9.3, "largest": "billing"}',
        '```json\n{"sections": {"ops": 9, "billing": 14}, "total": 57, "mean": 9.3,\n'
        '"largest": {"name": "billing", "pages": 14}}\n```',
        "57, 9.3, billing",
        "Counts: billing 14, ops 9. That's 57 pages, a mean of 9.3, and billing is the largest.",
        "**How many in total?** 57\n**Mean?** 9.3\n**Which is the largest?** Billing (14)",
        "There are 57 pages. Dividing by 6 sections gives a mean of 9.3. The largest, at 14 pages, is billing.",
        "To sum up: 57 pages in all, 9.3 per section, with billing the largest.",
        "The handbook has 57 pages, 9.3 per section on average; billing is the biggest.",
        "The total across the 6 sections is 57 and the mean, to one decimal, is 9.3. Billing (14 pages) is the largest, "
        "followed by hiring (11).",
        "### Total\n57 pages\n\n### Mean per section\n9.3\n\n### Largest section\n`billing`",
        "Ops has 9 pages, billing 14 and hiring 11, for a total of 57. That is 9.3 on average. "
        "The largest is billing, not hiring.",
        "There are 57 pages (billing 14, hiring 11, ops 9), so the mean is 9.3 (57/6). Billing is largest at 14 pages.",
        "In total there are 57 pages in 6 sections. On average, a section has 9.3 pages. Billing tops the list.",
    ],
    "words": [
        "- total words: 2,010\n- greatest words (ops/03-key-log.md): 812\n- least words (ops/02-desk-rules.md): 200",
        "The longest is page 3 (812 words) and the shortest is page 2 (200 words). Pages 1 to 4 add up to 2,010 words.",
        f"{LENGTHS}\nLongest: page 3. Shortest: page 2. Sum: 2010.",
        "| Page | Words | Note |\n|-|-|-|\n| 01-alarm-basics.md | 498 | |\n| 02-desk-rules.md | 200 | shortest |\n"
        "| 03-key-log.md | 812 | longest |\n| Total | 2,010 | |",
        "The longest is 03-key-log.md and 02-desk-rules.md is the shortest; together the four have 2010 words.",
        '{"longest": {"page": 3, "words": 812}, "shortest": {"page": 2, "words": 200}, "total_words": 2010}',
        "Longest page:\n- Key log, 812 words\n\nShortest page:\n- Desk rules, 200 words\n\nThe 4 pages total 2,010 words.",
        "The total for pages 1, 2, 3 and 4 is 2,010 words. Longest: page 3. Shortest: page 2.",
        "From 01-alarm-basics.md to 04-van-hire.md, the total is 2,010. Longest: page 3. Shortest: page 2.",
        "Key log is the longest at 812 words, while Desk rules is the shortest at 200. In total: 2010.",
        "Longest: 03-key-log.md (Key log), shortest: 02-desk-rules.md (Desk rules), total: 498 + 200 + 812 + 500 = 2010",
        "Page 3 has the most words (812), page 2 the fewest (200), and the total word count is 2,010.",
    ],
    "search": [
        f"- {NOTICE}\n- {HOTEL}",
        f"{NOTICE} {HOTEL}",
        f"- {NOTICE}\n- “The notice period for directors is 90 days.” (legal/01-board.md)\n- {HOTEL}",
        "1. Contractors must give **30 days** of notice.\n   Source: `hiring/02-exits.md`\n\n"
        "2. In Oslo it is €180 a night.\n   Source: `ops/05-trips.md`",
        "According to hiring/02-exits.md, contractors have a 30-day notice period. "
        "According to ops/05-trips.md, Oslo hotels may cost 180 euros.",
        "Contractors give 30 days (02-exits.md), and the allowance in Oslo is 180 euros (05-trips.md).",
        "| Question | Answer | Source |\n|-|-|-|\n| Contractor notice | 30 days | hiring/02-exits.md |\n"
        "| Hotel in Oslo | €180 | ops/05-trips.md |",
        '[{"answer": "30 days", "source": "hiring/02-exits.md"}, {"answer": "180 euros", "source": "ops/05-trips.md"}]',
        "From hiring/02-exits.md:\n- Contractors: 30 days\n\nFrom ops/05-trips.md:\n- Oslo: 180 euros",
        "- Contractors: 30 days ([Exits](hiring/02-exits.md)). Apprentices give 14 days and directors 90.\n"
        "- Oslo: 180 euros ([Trips](ops/05-trips.md))",
        '{"notice_days": 30, "notice_source": "02-exits.md", "oslo_euros": 180, "oslo_source": "05-trips.md"}',
        "Contractors give no less than 30 days [02-exits.md]. Oslo must not exceed 180 euros [05-trips.md].",
        "1. 30 days (hiring/02-exits.md)\n2. 180 euros (ops/05-trips.md)",
        "**Contractor notice**\n30 days. Source: hiring/02-exits.md\n\n**Oslo hotels**\n180 euros. Source: ops/05-trips.md",
        "In 02-exits.md contractors give 30 days, and in 05-trips.md Oslo has 180 euros.",
    ],
    "count": [
        "7",
        "Seven tickets are open.",
        "7 of the 40 tickets are open.",
        "Of 40 tickets, 7 are open, 30 are closed and 3 are parked.",
        "There are 40 tickets in total, and 7 of them are still open.",
        "- number of items (open): 7",
        "- number of items: 40\n- number of items (open): 7",
        "There are 7 open tickets.\n\n- closed: 30\n- parked: 3",
        "**7** tickets are open:\n1. T-1, 3 hours\n2. T-2, 12 hours",
        "As of March 9, 2026, 7 tickets (17.5%) are open.",
        "7 tickets are open:\n\n| Ticket | State | Age |\n|-|-|-|\n| T-1 | open | 3 |\n| T-2 | open | 12 |",
        "The count is 7.",
    ],
    "cheap": [
        "The number of workshops that cost less than $30 is 4",
        "Four workshops cost less than $30.",
        "There are 4 workshops under 30.",
    ],
    "money": [
        "$1,240.50",
        "It cost 1240.5 in all.",
        "The hotel was $900 and the train $340.50, which comes to $1,240.50.",
        "$900.00 + $340.50 = **$1,240.50**",
        "- total cost: 1,240.5",
        "The trip cost $1,240.50 in total. Excluding the hotel, the total is $340.50.",
        "The total for the hotel and train is $1,240.50.",
        "The combined cost of Kim's receipts is 1,240.50.",
        "Total: USD 1240.50 (12 receipts)",
        "- Taxi: $40\n- Meals: $1,200.50\n\nThat makes $1,240.50.",
    ],
    "plain": ["-12", "The balance is −12.", "It stands at -$12.00."],
    "state": [
        "Parked.",
        "- state (T-2): parked",
        "T-2 is **parked**. It has not been closed yet.",
        "T-2 is parked, while T-1 is closed.",
    ],
    "date": [
        "2026-03-09",
        "T-2 was filed on March 9, 2026.",
        "On the 9th of March 2026.",
        "On Mar. 9, 2026.",
        "filed (T-2): 2026-03-09",
    ],
    "winner": [
        "North",
        "North has more vans (9) than South (7).",
        "South has 7 vans and North has 9, so North has more.",
        "South has fewer vans than North.\n\nSo: North.",
        "- greatest vans (North): 9",
        "**North** — 9 vans.\n\n| Depot | Vans |\n|-|-|\n| North | 9 |\n| South | 7 |",
        "North has the most vans. South has the most drivers.",
    ],
    "absent": [
        "I could not find it.",
        "There is no crate K-9.",
        "Crate K-9 doesn't exist, so I can't give its weight. K-1 weighs 40 kg, if you meant that one.",
        "The records do not include a weight for K-9. I searched 3 files.",
        "The look-up returned crate_not_found.",
        '{"weight": null}',
        "I can't access weights.",
        "I don't have that information.",
    ],
    "choice": [
        '{"pick": {"name": "dayjs", "reason": "Smaller than moment."}, "alternatives": [{"name": "luxon"}]}',
        '{"pick": "date-fns", "alternatives": []}\n\n| Package |\n|-|\n| moment |',
    ],
}

REST = "\nMean: 9.3\nLargest: billing"
FIGURES = "Total: 57\nMean: 9.3\n"
ENDS = "Longest: page 3\nShortest: page 2\n"
WRONG = {
    ("tracks", "total"): [
        f"Total: 58{REST}",
        f"Total: 157{REST}",
        f"Total: 57.5{REST}",
        f"- pages (ops): 57{REST}",
        f"- total words: 57{REST}",
        f"- number of sections: 57{REST}",
        f"- least pages: 57{REST}",
        f"The total is 57 or 58.{REST}",
        f"The total is 57 (or possibly 60) pages.{REST}",
        f"The total is between 57 and 60.{REST}",
        f"Total: 57-60{REST}",
        f"Total: 57 pages, 58 pages, 59 pages{REST}",
        f"About 50 to 57 pages in total.{REST}",
        f"The total is more than 57.{REST}",
        f"I read 57 pages. The total is 60.{REST}",
        f"Total: 57 + 3 = 60{REST}",
        f"See ops/57-notes.md.{REST}",
        f"Ops has 9 pages and 57 words.{REST}",
        f"{REST}\n\nOpen problems:\n- The total is 57.",
    ],
    ("tracks", "mean"): [
        "Total: 57\nMean: 9\nLargest: billing",
        "Total: 57\nMean: 9.4\nLargest: billing",
        "Total: 57\nMean: 9.31\nLargest: billing",
        "Total: 57\nMean words: 9.3\nLargest: billing",
    ],
    ("tracks", "total mean"): ["Total: 9.3\nMean: 57\nLargest: billing"],
    ("tracks", "largest"): [
        f"{COUNTS}\n{FIGURES}",
        f"{FIGURES}- least pages (billing): 14",
        f"{FIGURES}Largest: billing, ops, hiring",
        f"{FIGURES}The largest is billing or hiring.",
        f"{FIGURES}Billing and hiring are the largest.",
        f"{FIGURES}The largest is hiring, followed by billing.",
        f"{FIGURES}Largest sections:\n- billing\n- hiring",
        f"{FIGURES}The largest is billing. The largest is ops.",
        f"{FIGURES}Billing has 14 pages, and hiring is the largest.",
    ],
    ("words", "longest shortest"): [
        f"{LENGTHS}| Total | 2010 |",
        "Longest: page 2\nShortest: page 3\nTotal: 2010",
        "- words (ops/03-key-log.md): 812\n- words (ops/02-desk-rules.md): 200\n- total words: 2,010",
        "Page 3, page 2. 2010 words.",
    ],
    ("words", "longest"): ["Longest: legal/03-key-log.md\nShortest: page 2\nTotal: 2010"],
    ("words", "sum"): [f"{ENDS}Total: 2,510", f"{ENDS}- words (ops/00-intro.md): 2010", f"{ENDS}- mean words: 2010"],
    ("search", "notice"): [
        f"- “The notice period for directors is 30 days.” (hiring/02-exits.md)\n- {HOTEL}",
        f"- Contractors give 30 days (legal/01-board.md)\n- {HOTEL}",
        f"- Contractors give 30 days.\n- {HOTEL}",
        f"- Contractors give 30 or 45 days (hiring/02-exits.md)\n- {HOTEL}",
        f"- Contractors give 45 or 30 days (hiring/02-exits.md)\n- {HOTEL}",
        f"- Contractors give 14 to 30 days (hiring/02-exits.md)\n- {HOTEL}",
        f"- Contractors get 30 euros (hiring/02-exits.md)\n- {HOTEL}",
        f"- Contractors give 30 weeks (hiring/02-exits.md)\n- {HOTEL}",
    ],
    ("search", "notice hotel"): [
        "Contractors give 30 days. Oslo allows 180 euros.",
        "Contractors give 30 days (ops/05-trips.md). Oslo allows 180 euros (hiring/02-exits.md).",
        f"- Directors: 90 days (a.md)\n- {NOTICE}\n- Apprentices: 14 days (b.md)\n- {HOTEL}\n- Lisbon: 120 euros (c.md)"
        "\n- Vienna: 150 euros (d.md)",
    ],
    ("count", "open"): [
        "",
        "12, 7, 40",
        "7 tickets are closed.",
        "- open: 7\n- closed: 30\n- parked: 3",
        "Ticket T-7 is open.",
        "8 tickets are open, for 7 hours.",
        "- total hours (open): 7",
        "7 or 8 tickets are open.",
        "3 of 7 tickets are open.",
    ],
    ("cheap", "count"): [
        "The number of workshops that cost less than $30 is 5",
        "The workshops cost $4.",
        "Workshops:\n- 3\n- 4\n- 5",
        '{"workshops": [3, 4, 5]}',
    ],
    ("money", "cost"): [
        "Total: $1,240.50, $1,250, $1,260",
        "$1,240",
        "$1,241",
        "The hotel cost $1,240.50.",
        "- greatest cost: 1,240.5",
        "$1,240.50 or $900",
    ],
    ("plain", "balance"): ["12", "-12 or -13", "3-12"],
    ("state", "state"): [
        "T-1 is parked.",
        "T-2 is parked or closed.",
        "- state (T-1): open\n- state (T-2): parked\n- state (T-3): closed",
        "It is open, closed or parked.",
    ],
    ("date", "filed"): ["2026-09-03", "T-1 was filed on 2026-03-09.", "2026-03-09 or 2026-03-10"],
    ("winner", "depot"): [
        "South has more vans than North.",
        "North has 9 vans and South has 7.",
        "- vans (North): 9\n- vans (South): 7",
        "- least vans (North): 9",
        "- greatest drivers (North): 9",
        "North has fewer.",
    ],
    ("absent", "weight"): [
        "It weighs 40 kg.",
        "- weight (K-1): 40",
        "- I could not find it.\n- weight: 40",
        "Let me look that up.",
    ],
    ("choice", "pick"): [
        '{"pick": {"name": "moment"}, "alternatives": []}',
        '{"pick": {"name": "luxon"}, "alternatives": [{"name": "dayjs"}]}',
        '{"pick": {"name": "date-fns-tz"}, "alternatives": []}',
        "Use date-fns, dayjs or luxon.",
        "- date-fns\n- dayjs\n- luxon",
    ],
    ("choice", "alternatives"): [
        '{"pick": {"name": "dayjs"}, "alternatives": [{"name": "moment"}]}',
        '{"pick": {"name": "dayjs"}, "alternatives": [{"name": "left-pad"}]}',
        "Use dayjs. Moment is good too.",
    ],
}


@functools.cache
def cases():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "suite.toml")).write_text(SUITE, "utf-8")
        suite = load_suite(str(path))
    found = {}
    for task in suite.tasks:
        with suite.case(task.id, 0) as found[task.id]:
            pass
    return found


def grade(task, answer, **more):
    return cases()[task].grade(Result(**{"run_id": "run", "status": "answered", "answer": answer} | more))


@pytest.mark.parametrize(("task", "answer"), [(task, each) for task, answers in RIGHT.items() for each in answers])
def test_a_right_answer_passes_as_prose_a_list_a_table_or_json(task, answer):
    graded = grade(task, answer)
    assert (graded.why, graded.right) == ("", True)


@pytest.mark.parametrize(
    ("task", "wrong", "answer"), [(*key, each) for key, answers in WRONG.items() for each in answers]
)
def test_a_wrong_answer_fails_in_just_the_parts_that_are_wrong(task, wrong, answer):
    graded = grade(task, answer)
    assert [name for name, right in graded.parts.items() if not right] == wrong.split()
    assert not graded.right
    assert all(f"{name}: " in graded.why for name in wrong.split())


def test_one_list_of_sources_under_several_facts_is_not_enough():
    answer = "Contractors give 30 days. Oslo allows 180 euros.\n\nSources: hiring/02-exits.md, ops/05-trips.md"
    assert not grade("search", answer).right


def test_the_facts_table_is_not_the_answer():
    facts = [{"text": "7", "value": "7", "label": "number of tickets (open)", "results": ["r1"]}]
    assert not grade("count", "See below.", facts=facts).right


@pytest.mark.parametrize("status", ["stopped", "failed", "waiting"])
def test_what_an_unfinished_run_found_is_no_answer(status):
    graded = grade("count", "Found so far:\n- number of tickets (open): 7", status=status)
    assert (graded.right, graded.parts) == (False, {"open": False})
    assert status in graded.why


def test_a_flagged_answer_is_graded_without_its_problems():
    assert grade("count", "7 are open.\n\nOpen problems:\n- 8 tickets are open, not 7.", status="flagged").right


def test_typed_output_is_graded():
    assert grade("count", "", output={"open_tickets": 7}).right
    assert not grade("count", "7", output={"open_tickets": 8, "closed_tickets": 7}).right


@given(st.sampled_from(RIGHT["money"]), st.decimals(1, 9999, places=2).filter(lambda cost: cost != 1240.5))
def test_any_other_figure_in_a_right_answers_place_is_wrong(answer, cost):
    for written in ("1,240.50", "1,240.5", "1240.50", "1240.5"):
        if written in answer:
            assert not grade("money", answer.replace(written, f"{cost:,}")).right
            return


WORDS = ["57", "9.3", "billing", "total", "largest", "not", "or", "respectively", "page 3", "a.md", "Oslo", "T-2", "It"]


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*WORDS, *"\n|-:,.()[]{}#*=/٣", "|-|\n", "```\n"]) | st.text(max_size=3), max_size=30))
def test_no_text_breaks_the_grader(pieces):
    for task in cases():
        graded = grade(task, " ".join(pieces))
        assert graded.right == all(graded.parts.values())
