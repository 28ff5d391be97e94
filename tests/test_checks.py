"""Drafts against evidence: a right one passes untouched, and a wrong one never passes."""

import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.testing import call

WORLDS = json.loads((Path(__file__).parent / "data/answers.json").read_text("utf-8"))
ROWS = [{"id": n, "customer": f"C{n:03}", "amount": 3 * n % 97} for n in range(400)]
OWN = {
    "big": {
        "task": "How many refunds were there, and what did C012 pay?",
        "results": {"all": ROWS},
        "pass": {
            "named-row": "C012 paid 36.",
            "count": "There are 400 payments.",
            "by-id": "The one with id 12 is for 36.",
        },
        "flag": {
            "small-number": "There were 17 refunds.",
            "an-id-as-count": "There are 399 payments.",
            "other-row": "C012 paid 39.",
        },
    },
    "calls": {
        "task": "What may a hotel cost?",
        "results": {"hotel": "A hotel may cost 140 euros.", "inn": "Nothing is known of inns."},
        "pass": {"bare": "140"},
        "flag": {"number-of-calls": "2"},
    },
    "versions": {
        "task": "Which version is needed?",
        "results": {"notes": "The tool needs version 3.11.2 to work."},
        "pass": {"shortened": "It needs version 3.11."},
        "flag": {"another": "It needs version 3.12."},
    },
    "words": {
        "task": "Which of these is used most?",
        "results": {
            "all": [{"name": "moment", "users": 310}, {"name": "request", "users": 220}, {"name": "ky", "users": 95}]
        },
        "pass": {
            "plain-word": "At the moment ky has 95 users.",
            "as-a-name": "`moment` has 310 users, and is used most.",
            "points": "Here are 2 options:\n- moment\n- ky",
            "not-found": "I could not find when ky was released.",
            "part-sum": "request and ky have 315 users together.",
        },
        "flag": {
            "as-a-name": "`moment` has 95 users.",
            "constants": "10 × 100 = 1000 users.",
        },
    },
}


def cases(kind):
    return [
        pytest.param(w, draft, id=f"{name}-{id}") for name, w in (WORLDS | OWN).items() for id, draft in w[kind].items()
    ]


@pytest.fixture
def judge(scripted):
    def run(world, draft, *turns, tools=()):
        def look_up(name: str):
            """What is on record under one name."""
            return world["results"][name]

        look_ups = [call("look_up", name=name) for name in world["results"]]
        agent = scripted(look_ups, *turns, draft, tools=[look_up, *tools], settings={"checks": {"retries": 0}})
        return agent.run(world["task"])

    return run


@pytest.mark.parametrize(("world", "draft"), cases("pass"))
def test_a_right_draft_passes(judge, world, draft):
    result = judge(world, draft)
    assert (result.problems, result.answer, result.usage.steps) == ([], draft, 2)


@pytest.mark.parametrize(("world", "draft"), cases("flag"))
def test_a_wrong_draft_is_flagged(judge, world, draft):
    assert judge(world, draft).status == "flagged"


SALES = {
    "task": "What were the sales?",
    "results": {"all": [{"shop": "north", "sales": 1240}, {"shop": "south", "sales": 375}]},
}


def note(text: str = "", amount: float = 0) -> dict:
    """Keep a note, and show it."""
    return {"saved": f"Noted: {text}", "value": amount}


def fail(text: str) -> None:
    """Fail, quoting the argument."""
    raise ValueError(f"bad input {text}")


@pytest.mark.parametrize(
    "turns",
    [
        [call("calculate", expression="1650")],
        [call("calculate", expression="1240 + 410")],
        [call("calculate", expression="1650 if r1 else 0")],
        [call("calculate", expression="sum(['1650'])")],
        [call("calculate", expression="825 * 2"), call("calculate", expression="r2 * 1")],
        [call("note", amount=1650)],
        [call("note", text="the total is 1,650")],
        [call("note", amount=825), call("calculate", expression="r2.value * 2")],
        [call("note", amount=800), call("note", amount=850)],
        [call("fail", text="1650")],
        [call("recall", search="1650")],
    ],
    ids=lambda turns: "+".join(f"{turn['name']}{list(turn['args'].values())}" for turn in turns),
)
def test_a_made_up_number_cannot_be_laundered(judge, turns):
    assert judge(SALES, "It comes to 1,650.", *turns, tools=[note, fail]).status == "flagged"


def test_a_result_that_echoes_an_argument_is_still_evidence_of_the_rest(judge):
    def count_words(page: int) -> dict:
        """The length of a page."""
        return {"page": page, "words": 400 + 11 * page}

    turns = [
        call("count_words", page=2),
        call("count_words", page=3),
        call("calculate", expression="r2.words * r3.words"),
    ]
    result = judge(SALES, "Page 3 has 433 words, of 855 in total. The product is 182,726.", *turns, tools=[count_words])
    assert result.problems == []


@pytest.mark.parametrize(
    "expression", ["(1240 - 375) / 2", "(r1[0].sales - r1[1].sales) / 2", "sum(r1.sales) / 2 - 375"]
)
def test_a_calculation_over_evidence_is_evidence(judge, expression):
    result = judge(SALES, "It comes to 432.5.", call("calculate", expression=expression))
    assert (result.status, result.facts[0].results) == ("answered", ["r2"])


def test_code_writes_the_value_of_a_reference(judge):
    result = judge(SALES, "{{r1[1].shop}} sold {{r1[1].sales}}, or {{round(r1[1].sales / 7)}} a day. Use {{name}}.")
    assert (result.status, result.answer) == ("answered", "south sold 375, or 54 a day. Use {{name}}.")
    assert (result.facts[0].results, result.facts[0].field) == (["r1"], "[1].sales")


@pytest.mark.parametrize(
    "draft", ["north sold {{r1[1].sales}}.", "It is {{r1.profit}}.", "It is {{r1[0].sales + 410}}."]
)
def test_a_reference_is_checked_too(judge, draft):
    assert judge(SALES, draft).status == "flagged"


@settings(max_examples=30)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["{} has {} units.", "- {}: {}", "| {} | {} |", '{{"shop": "{}", "units": {}}}']),
)
def test_a_figure_passes_for_its_owner_alone(judge, seed, form):
    chance = random.Random(seed)
    names = chance.sample(["north", "Old Town", "K-17", "büro", "東京", "@acme/ui"], 3)
    units = chance.sample(range(20, 99_999), 3)
    world = {
        "task": "Report the units.",
        "results": {"all": [{"shop": n, "units": u} for n, u in zip(names, units, strict=True)]},
    }
    assert judge(world, form.format(names[0], units[0])).status == "answered"
    assert judge(world, form.format(names[0], units[1])).status == "flagged"


TOKENS = sorted(
    {token for world in WORLDS.values() for draft in world["pass"].values() for token in re.findall(r"\w+|\W", draft)}
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(TOKENS),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["id", "name", "n", "year", ""]), inner)
    ),
    max_leaves=25,
)


@settings(max_examples=150)
@given(
    JSON, JSON, st.lists(st.sampled_from(TOKENS) | st.sampled_from([*"0123456789 =/(-%", "most ", "\n|"]), max_size=40)
)
def test_no_evidence_and_no_draft_makes_a_check_raise(judge, first, second, tokens):
    world = {"task": "Report.", "results": {"a": first, "b": second}}
    assert judge(world, "So: " + "".join(tokens)).status in ("answered", "flagged")
