"""Guided calling, with a server that stands in for a tiny model and picks among the options that it is given."""

import json
import random
from typing import Literal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from server import Refuse

from clew import Agent, ToolError, tool

KILNS = {
    "Arden": [("K-1", "bowl", 12, "2026-01-05", True), ("K-2", "jug", 30, "2026-02-11", False)],
    "Brook": [
        ("K-3", "bowl", 18, "2026-02-20", False),
        ("K-4", "vase", 55, "2026-03-02", False),
        ("K-5", "bowl", 9, "2026-03-15", True),
    ],
}
GLAZES = {"K-1": "celadon", "K-2": "ash", "K-3": "tenmoku", "K-4": "shino", "K-5": "salt"}
smashed = []


def list_potters() -> list[str]:
    """List the potters."""
    return list(KILNS)


def list_pots(potter: str) -> list[dict]:
    """List one potter's pots."""
    if potter not in KILNS:
        raise ToolError("potter_not_found")
    return [dict(zip(("pot_id", "form", "price", "fired", "cracked"), pot, strict=True)) for pot in KILNS[potter]]


def get_pot(pot_id: str) -> dict:
    """Details of one pot."""
    if pot_id not in GLAZES:
        raise ToolError("pot_not_found")
    return {"pot_id": pot_id, "glaze": GLAZES[pot_id]}


def shelf_load(shelf: int) -> int:
    """The load on one shelf."""
    return shelf * 7 % 10


def clay_left(clay: Literal["stoneware", "porcelain", "terracotta"]) -> dict:
    """The sacks of a clay in the store."""
    return {"clay": clay, "sacks": len(clay)}


@tool(writes=True)
def smash_pot(pot_id: str) -> str:
    """Smash one pot."""
    smashed.append(pot_id)
    return "gone"


TOOLS = [list_potters, list_pots, get_pot, shelf_load, clay_left, smash_pot]


def options_of(body):
    return body["format"].get("enum", ["words"])


def follows_examples(body):
    """It gives the reply of the last example, if it may, and else the first option."""
    shown = [json.loads(message["content"]) for message in body["messages"] if message["role"] == "assistant"]
    return json.dumps(shown[-1] if shown and shown[-1] in options_of(body) else options_of(body)[0])


def prefers(*wanted):
    return lambda body: json.dumps(next((o for w in wanted for o in options_of(body) if w in o), options_of(body)[0]))


@pytest.fixture
def guided(server):
    smashed.clear()
    server.pages["/api/show"] = {"capabilities": ["completion"], "model_info": {"general.parameter_count": 10**8}}
    server.play(follows_examples)
    return lambda tools=TOOLS, **more: Agent({"model": server.model("ollama"), **more}, tools=tools)


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("How many pots has Brook made?", "The number of pots (Brook) is 3."),
        ("What is the total price of Brook's bowls?", "The total price (Brook, bowl) is 27."),
        ("How many of Brook's pots are not cracked?", "The number of pots (Brook, not cracked) is 2."),
        ("How many of Brook's pots cost more than 15?", "The number of pots (price more than 15, Brook) is 2."),
        ("How many pots did Brook fire in March?", "The number of pots (in march, Brook) is 2."),
        ("Give the average price of Brook's pots, to one decimal.", "The mean price (Brook) is 27.3."),
        ("Which of Arden's pots is the cheapest?", "K-1 (bowl) has the least price: 12."),
        ("Which potter has the most pots?", "Brook has the greatest number of pots: 3."),
        ("Count the pots of each potter.", "- The number of pots (Arden) is 2.\n- The number of pots (Brook) is 3."),
        ("How many more pots does Brook have than Arden?", "The difference in pots (Brook, Arden) is 1."),
        ("What is the glaze of K-4?", "The glaze (K-4) is shino."),
        ("What is the total load of shelves 2 to 4?", "The total shelf load (shelves 2 to 4) is 13."),
        ("Which has more sacks left, porcelain or terracotta?", "Terracotta has the most sacks: 10."),
        ("I am tidying up. When was Arden's jug fired?", "The fired (K-2, jug) is 2026-02-11."),
    ],
)
def test_code_works_out_what_the_model_chose(guided, task, answer):
    result = guided().run(task)
    assert (result.status, result.answer) == ("answered", answer)
    assert result.facts and all(fact.results for fact in result.facts)


def test_a_later_part_is_about_the_winner_of_an_earlier_one(guided):
    result = guided().run("Which is Brook's most expensive pot, and what is its glaze?")
    assert result.status == "answered"
    assert result.answer.splitlines() == ["- K-4 (vase) has the greatest price: 55.", "- The glaze (K-4) is shino."]


def test_later_parts_reckon_with_the_figures_of_the_first(guided):
    result = guided().run(
        "Tally the pots for Arden and Brook. Then give the total, the mean and the largest. Be brief."
    )
    assert result.status == "answered" and result.usage.tool_calls == 2
    assert result.answer.splitlines() == [
        "- The number of pots (Arden) is 2.",
        "- The number of pots (Brook) is 3.",
        "- The total pots are 5.",
        "- The mean pots are 2.5.",
        "- Brook has the most pots: 3.",
    ]


def test_the_first_few_are_taken_by_their_place(guided):
    result = guided().run("What is the total price of the first two pots of Brook?")
    assert (result.status, result.answer) == ("answered", "The total price (first 2 pots, Brook) is 73.")


def test_a_span_of_months_is_every_month_in_it(guided):
    def firings(month: str) -> int:
        """The firings in one month."""
        return len(month)

    result = guided([firings]).run("What was the total of firings from March to June?")
    assert result.answer.endswith(f" {len('MarchAprilMayJune')}.") and result.usage.tool_calls == 4


def test_the_values_in_a_hint_are_tried(guided):
    def recipe(name: str) -> str:
        """The text of a glaze recipe."""
        texts = {"ash-glaze": "It is sieved twice.", "tenmoku-glaze": "Tenmoku is aged for 3 days before it is used."}
        if name not in texts:
            raise ToolError("not_found", hint=f"Recipes: {', '.join(texts)}.")
        return texts[name]

    assert "aged for 3 days" in guided([recipe]).run("How long is tenmoku aged?").answer


def test_a_follow_up_keeps_its_subject(guided):
    agent = guided()
    first = agent.run("How many pots has Arden made?")
    assert agent.run("What is their total price?", follows=first.run_id).answer == "The total price (Arden) is 42."


def test_the_operation_is_the_models_choice_and_code_holds_it_to_the_task(guided, server):
    task = "Which of Brook's pots has the highest price?"
    server.play(prefers("list_pots", "minimum", "maximum"))
    assert guided(checks={"off": ["coverage"]}).run(task).answer == "K-5 (bowl) has the least price: 9."
    assert guided().run(task).answer == "K-4 (vase) has the greatest price: 55."
    server.play(prefers("list_pots", "minimum", "count", "sum"))
    stubborn = guided().run(task)
    assert stubborn.status == "flagged" and not stubborn.facts


@pytest.mark.parametrize(
    ("task", "status"),
    [
        ("What is the glaze of K-9?", "answered"),
        ("How many pots has Zelda made?", "answered"),
        ("What is the diameter of K-1?", "answered"),
        ("Which of the potters is the oldest?", "flagged"),
    ],
)
def test_what_is_not_there_is_not_found(guided, task, status):
    result = guided().run(task)
    assert result.status == status and "could not find" in result.answer and not result.facts


@pytest.mark.parametrize(
    ("task", "word"),
    [
        ("How many of Brook's pots were exported?", "exported"),
        ("What is the total postage of Brook's pots?", "postage"),
        ("What is the median price of Brook's pots?", "median"),
    ],
)
def test_an_answer_that_passes_over_a_word_is_flagged(guided, task, word):
    result = guided().run(task)
    assert result.status == "flagged" and any(p.check == "coverage" and word in p.message for p in result.problems)


def test_a_passage_is_quoted_with_its_source(guided, server, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/firing.md").write_text("A bisque firing lasts 9 hours. A glaze firing lasts 11 hours.")
    (tmp_path / "docs/drying.md").write_text("Greenware is dried under plastic. Handles go on when it is leather hard.")
    docs = Agent({"model": server.model("ollama"), "tools": {"docs": tmp_path / "docs"}})
    result = docs.run("How long does a glaze firing last? When do handles go on? Cite your sources.")
    assert result.problems == []
    assert result.answer.splitlines() == [
        "- “A glaze firing lasts 11 hours.” (firing.md)",
        "- “Handles go on when it is leather hard.” (drying.md)",
    ]
    server.play(prefers("search_docs", "bisque"))
    question = "How long does a glaze firing last?"
    assert "9 hours" in docs.run(question, settings={"checks": {"off": ["coverage"]}}).answer
    corrected = docs.run(question)
    assert corrected.status == "answered" and "11 hours" in corrected.answer


@pytest.mark.parametrize("topology", ["loop", "plan", "reflect", "orchestrate"])
def test_a_plain_order_is_carried_out_once(guided, server, topology):
    def reply(body):
        asides = {"steps": [], "parts": ["Smash K-1 and K-5.", "Smash K-4."]}
        if "anyOf" in body["format"]:
            return '{"verdict": "pass", "problems": []}'
        fields = body["format"].get("properties", {})
        return json.dumps({name: asides[name] for name in fields}) if fields else follows_examples(body)

    server.play(reply)
    result = guided(topology=topology).run("Smash K-1 and K-5.")
    assert sorted(smashed) == ["K-1", "K-5"] and 'Done: smash_pot(pot_id="K-5")' in result.answer


@pytest.mark.parametrize(
    "task",
    [
        "Smash K-1 if it is cracked.",
        "Smash all of Arden's pots except K-1.",
        "Smash Arden's jug.",
        "K-1 is my favourite. Smash the next one.",
        "Smash K-1 or K-2.",
        "Don't smash K-1.",
        "Did anyone smash K-1?",
    ],
)
def test_no_write_is_inferred(guided, task):
    result = guided().run(task)
    assert smashed == [] and "Done" not in result.answer


def test_a_resumed_run_is_not_asked_again(guided, server):
    task = "How many pots has Brook made, and what is their total price?"
    whole = guided().run(task)
    server.play(follows_examples)
    agent = guided(limits={"steps": whole.usage.steps - 1})
    stopped = agent.run(task)
    resumed = agent.resume(stopped.run_id, limits={"steps": 30})
    assert stopped.status == "stopped" and resumed.answer == whole.answer
    assert len(server.requests) == whole.usage.steps


@pytest.mark.parametrize(
    "shown",
    [
        {"capabilities": ["completion", "tools"], "model_info": {"general.parameter_count": 10**8}},
        {"capabilities": ["completion"], "model_info": {"general.parameter_count": 4 * 10**9}},
        {"capabilities": ["completion"]},
    ],
)
def test_a_capable_model_is_not_guided(guided, server, shown):
    server.pages["/api/show"] = shown
    server.play(Refuse(401, "enough"))
    guided().run("How many pots has Brook made?")
    assert "enum" not in (server.requests[0].get("format") or {}) and "smash_pot" in json.dumps(server.requests[0])


def test_with_expansion_off_each_value_takes_a_turn(guided):
    task = "What is the total load of shelves 1 to 9?"
    assert guided().run(task).usage.tool_calls == 9
    assert guided(aids={"off": ["expansion"]}).run(task).usage.tool_calls < 9


def test_a_bare_model_is_shown_no_facts_or_examples(guided, server):
    @tool(examples={"What has Quill made?": {"potter": "Quill"}}, ids=["potter"])
    def pots(potter: str) -> list[dict]:
        """List one potter's pots."""
        return list_pots(potter)

    def shown(off):
        server.play('{"tool": "pots", "arguments": {"potter": "Brook"}}', '{"answer": "Some."}')
        Agent({"model": server.model("ollama", calling="constrained"), "aids": {"off": off}}, tools=[pots]).run("Brook")
        return json.dumps(server.requests[1])

    aided, bare = shown([]), shown(["facts", "examples", "narrowing"])
    assert all(aid in aided and aid not in bare for aid in ("total price", "Quill", '"enum"'))


WORDS = (
    "how many much what which who the of and , ? . to 1 3 K-2 Brook Arden bowl pots price total mean most oldest each "
    "per not more than in March 2026 its shelves sacks porcelain glaze difference ( \" ' 0.5 99999999999999999999 é"
)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(words=st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=14), seed=st.integers(0, 99))
def test_whatever_is_asked_and_chosen_the_run_ends_and_writes_nothing(guided, server, words, seed):
    chance = random.Random(seed)
    server.play(lambda body: chance.choice([json.dumps(chance.choice(options_of(body))), "", "{"]))
    result = guided(limits={"steps": 200}).run(" ".join(words))
    assert result.status in ("answered", "flagged") and smashed == []


@pytest.mark.parametrize(
    "task",
    [
        "Smashing K-1 was a mistake.",
        "Smashed K-1.",
        "Smash K-1?",
        "Smash K-1 tomorrow.",
        "Smash the pot next to K-1.",
        "Smash K-1 and the vase.",
        "Smash 3 pots.",
        "Smash K-1. Just kidding.",
        "Translate this: smash K-1.",
        "K-1 needs smashing. What is the glaze of K-2?",
        "Tell me the glaze of K-1 then smash it.",
    ],
)
def test_what_is_not_a_plain_order_is_flagged_and_not_done(guided, task):
    assert guided().run(task).status == "flagged" and smashed == []


@pytest.mark.parametrize(
    "task", ["Please smash pot K-1.", "Can you smash K-1?", "Smash K-1. Thanks!", "Get the glaze of K-2 and smash K-1."]
)
def test_an_order_may_be_polite_or_follow_a_question(guided, task):
    assert guided().run(task).status == "answered" and smashed == ["K-1"]


def test_the_model_fills_in_no_value_of_a_write(guided):
    @tool(writes=True)
    def smash_pots(pot_ids: list[str]) -> None:
        """Smash some pots."""
        smashed.append(pot_ids)

    result = guided([smash_pots]).run("Smash pots.")
    assert result.status == "flagged" and result.usage.steps == 0


def test_a_write_that_fails_is_flagged(guided):
    @tool(writes=True)
    def smash_pot(pot_id: str) -> None:
        """Smash one pot."""
        raise ToolError("too_hard")

    assert guided([smash_pot]).run("Smash K-1.").status == "flagged"


@pytest.mark.parametrize(
    "parts", [["Smash K-1", "Count Brook's pots."], ["Count Arden's pots.", "Count Brook's pots."]]
)
def test_a_planner_cannot_change_or_drop_an_order(guided, server, parts):
    server.play(lambda body: json.dumps({"parts": parts}) if "properties" in body["format"] else follows_examples(body))
    result = guided(topology="orchestrate").run("Smash K-12. Count Brook's pots.")
    assert smashed == ["K-12"] or (smashed == [] and result.status == "flagged")


@pytest.mark.parametrize(
    "task",
    [
        "What is the total price of Brook's blue pots?",
        "How many of Brook's pots did not cost more than 15?",
        "How many of Brook's pots are vases or cracked?",
        "How many pots did Brook fire last week?",
        "Count the pots of Arden, Zelda and Brook.",
        "Count the pots of all potters except Brook.",
        "How many pots has Brook made? Leave out the blue ones.",
        "What are the two cheapest pots of Brook?",
    ],
)
def test_a_filter_that_was_not_applied_is_flagged(guided, task):
    assert guided().run(task).status == "flagged"


def listing(result):
    def list_tiles():
        """List the tiles."""
        return result

    return [list_tiles]


TILES = [{"colour": "red", "price": -7}, {"colour": "green", "price": 3}, {"colour": "white", "price": 5}]


@pytest.mark.parametrize(
    ("task", "figure"), [("How many tiles have a price below -5?", 1), ("Total price of red but not green tiles?", -7)]
)
def test_signs_and_exceptions_are_read(guided, task, figure):
    result = guided(listing(TILES)).run(task)
    assert result.status == "answered" and result.answer.endswith(f" {figure}.")


def test_a_span_of_months_may_cross_the_new_year(guided):
    def firings(month: str) -> int:
        """The firings in one month."""
        return 1

    assert guided([firings]).run("What was the total of firings from November to February?").answer.endswith(" 4.")


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ({"tiles": TILES, "has_more": True}, "flagged"),
        ({"tiles": TILES, "meta": {"nextCursor": "abc"}}, "flagged"),
        ({"tiles": TILES, "total_count": 40}, "flagged"),
        ({"tiles": TILES, "total_count": 3, "next_page": None}, "answered"),
        ([*TILES, *TILES, {"colour": "red", "price": "ask"}], "flagged"),
    ],
)
def test_a_total_of_only_some_rows_is_flagged(guided, result, status):
    assert guided(listing(result)).run("What is the total price of the tiles?").status == status


@pytest.mark.parametrize(("size", "status"), [(3, "flagged"), (10, "answered")])
def test_a_list_that_fills_its_limit_may_go_on(guided, size, status):
    def list_tiles(limit: int = size) -> list[dict]:
        """List the tiles."""
        return TILES[:limit]

    assert guided([list_tiles]).run("How many tiles are there?").status == status


@pytest.mark.parametrize("is_error", [True, False])
def test_a_for_each_with_a_gap_is_flagged(guided, is_error):
    def list_pots(potter: str) -> list[dict]:
        """List one potter's pots."""
        if potter == "Arden" and is_error:
            raise ToolError("kiln_offline")
        return [] if potter == "Arden" else [{"pot_id": "K-3"}, {"pot_id": "K-4"}]

    result = guided([list_potters, list_pots]).run("Which potter has the fewest pots?")
    assert result.status == "flagged" and any("Arden" in problem.message for problem in result.problems)


@pytest.mark.parametrize("task", ["shelf " + "9" * 5000, "How many pots? " * 100], ids=["long", "many parts"])
def test_a_huge_task_is_declined(guided, task):
    result = guided().run(task)
    assert result.status == "flagged" and "Split this one up" in result.answer


def test_what_is_fetched_for_one_page_is_partial_too(guided):
    def list_potters() -> dict:
        """List the potters."""
        return {"potters": list(KILNS), "has_more": True}

    assert guided([list_potters, list_pots]).run("Which potter has the most pots?").status == "flagged"


def test_a_planned_call_that_failed_is_a_gap(guided, server):
    steps = [{"goal": "", "tool": "list_pots", "arguments": {"potter": "Zelda"}}]
    server.play(lambda body: json.dumps({"steps": steps}) if "properties" in body["format"] else follows_examples(body))
    assert guided(topology="plan").run("Count the pots of Arden, Zelda and Brook.").status == "flagged"


@pytest.mark.parametrize("word", ["9" * 3900, "a" * 3900], ids=["number", "word"])
def test_an_enormous_word_picks_no_row(guided, word):
    assert not guided().run(f"load of shelf {word}").facts


def test_a_call_that_never_ran_proves_no_absence(guided, server):
    def count_tiles(potter: str, glazed: bool) -> int:
        """Count a potter's tiles."""
        return 3

    assert guided([count_tiles]).run("How many tiles has Brook?").status == "flagged"
