"""What a run keeps grows with its steps, and no faster."""

import re
import sqlite3
from contextlib import closing

import pytest
from shop import page_turner

from clew import tool
from clew.testing import call


def ask_the_store(query):
    with closing(sqlite3.connect("runs.db")) as store:
        return store.execute(query).fetchall()


def test_the_ledger_grows_in_step_with_the_run(scripted, shop):
    for pages in (15, 60):
        agent = scripted(*page_turner(pages), tools=shop.tools, limits={"steps": 99})
        assert agent.run("Read the manual.", run_id=f"pages-{pages}").status == "answered"
    stored = dict(ask_the_store("SELECT run, sum(length(body)) FROM entries GROUP BY run"))
    assert stored["pages-60"] < 5 * stored["pages-15"]


def test_each_run_keeps_only_its_latest_checkpoint(scripted, shop):
    for run_id in ("first", "second"):
        scripted(*page_turner(5), tools=shop.tools).run("Read the manual.", run_id=run_id)
    assert ask_the_store("SELECT thread_id FROM checkpoints ORDER BY 1") == [("first",), ("second",)]
    assert (
        ask_the_store("SELECT * FROM writes WHERE checkpoint_id NOT IN (SELECT checkpoint_id FROM checkpoints)") == []
    )


def test_a_chat_goes_on_from_its_last_turn_as_it_would_from_the_store(scripted):
    agent, results = scripted(lambda request: "Yes."), []
    for task in ("One?", "Two?", "Three?"):
        results.append(agent.run(task, follows=results[-1].run_id if results else None))
    before = results[-1].model_copy(deep=True)
    agent.run("Four?", follows=before.run_id)
    agent.run("Four?", follows=before.run_id)  # this one has to read the store
    assert agent.script.requests[-1].text == agent.script.requests[-2].text and results[-1] == before


def test_a_follow_up_sees_the_run_that_now_has_the_id(scripted):
    agent, other = scripted("Yes."), scripted("Yes.")
    agent.run("About herons?", run_id="turn", follows=agent.run("Hello?").run_id)
    other.delete("turn")
    other.run("About otters?", run_id="turn")
    agent.run("More?", follows="turn")
    assert "otters" in agent.script.requests[-1].text and "herons" not in agent.script.requests[-1].text


@tool(reads=True)
def get_ticket(id: int) -> dict:
    """One ticket."""
    return {"code": f"TK-{id}x", "minutes": 1000 + 7 * id, "notes": [{"hours": id + n} for n in range(4)]}


def chat(agent, tasks, last=None):
    for task in tasks:
        result = agent.run(task, follows=last)
        last = result.run_id
    return result


def looks_up_and_answers(request):
    *_, asked = re.findall(r"Ticket (\d+)\?|Say: (.*)", request.text)
    if asked[1] or f"TK-{asked[0]}x" in request.text:
        return asked[1] or "Done."
    return call("get_ticket", id=int(asked[0]))


def test_a_chat_that_has_outgrown_the_window_keeps_its_prefix_and_its_latest_turns(scripted):
    agent = scripted(looks_up_and_answers, tools=[get_ticket], settings={"model": {"context_tokens": 8192}})
    chat(agent, [f"Ticket {id}?" for id in range(100, 140)])
    openings = [request.messages[1].text for request in agent.script.requests[-40:]]
    assert all("Earlier results" in text for text in openings) and len(set(openings)) <= 8
    for id, request in enumerate(agent.script.requests[3::2], 100):
        assert f"Ticket {id}?" in request.text and f"TK-{id}x" in request.text


def test_a_compacted_chat_reads_the_same_from_memory_and_from_the_store(scripted):
    agent = scripted(looks_up_and_answers, tools=[get_ticket], settings={"model": {"context_tokens": 4096}})
    last = chat(agent, [f"Ticket {id}?" for id in range(100, 125)]).run_id
    for _ in range(2):
        agent.run("Say: 103 and more.", follows=last)
    assert agent.script.requests[-1].text == agent.script.requests[-2].text


@pytest.mark.parametrize(
    ("draft", "status"),
    [
        ("TK-101x took 1707 minutes.", "answered"),
        ("Its notes add up to 410 hours.", "answered"),
        ("You gave the code QZ-7741 and the sum 98,431.", "answered"),
        ("TK-101x took 1714 minutes.", "flagged"),
        ("TK-999x took long.", "flagged"),
    ],
)
def test_the_start_of_a_long_chat_is_still_evidence(scripted, draft, status):
    def script(request):
        return draft if "And so?" in request.text else looks_up_and_answers(request)

    tasks = ["Mine is QZ-7741, for 98431. Ticket 100?", *(f"Ticket {id}?" for id in range(101, 128)), "And so?"]
    assert chat(scripted(script, tools=[get_ticket]), tasks).status == status


def test_a_follow_up_counts_an_earlier_result_around_its_own_number(scripted):
    agent = scripted(call("get_ticket", id=500), "Done.", "Done.", "Done.", tools=[get_ticket])
    chat(agent, ["Look up ticket 500.", "Thanks.", "How many notes have over 502 hours?"])
    assert "notes with hours above 502 (id 500, TK-500x): 1" in agent.script.requests[-1].text


@tool(reads=True)
def get_shops() -> list:
    """The shops."""
    return [{"shop": shop, "sales": sales} for shop, sales in (("Leeds", 4312), ("York", 2825), ("Hull", 2000))]


@pytest.mark.parametrize(
    ("said", "draft"),
    [
        ("My lease starts on 2027-03-10 and ends on 2027-06-22.", "It lasts 104 days."),
        ("I run the Leeds shop, so only tell me about that one.", "Your total is 4,312."),
        ("1250/month", "Your rent is 1,250 a month."),
    ],
)
def test_what_the_user_said_many_turns_ago_still_supports_an_answer(scripted, said, draft):
    agent = scripted(*["Noted."] * 8, call("get_shops"), draft, tools=[get_shops])
    assert chat(agent, [said, *["Thanks."] * 7, "And so?"]).status == "answered"


@pytest.mark.parametrize(("count", "status"), [(17, "answered"), (27, "flagged")])
def test_a_result_that_has_left_the_prompt_is_counted_around_the_latest_number(scripted, count, status):
    @tool(reads=True)
    def get_orders() -> list:
        """The orders."""
        return [{"amount": 105 + 20 * n} for n in range(37)]

    later = [[call("get_ticket", id=id) for id in range(first, first + 6)] for first in range(900, 924, 6)]
    replies = call("get_orders"), *later, "Done.", "27 orders are over 300.", f"{count} orders are over 500."
    agent = scripted(*replies, tools=[get_orders, get_ticket], settings={"model": {"context_tokens": 4096}})
    result = chat(
        agent,
        [f"Read tickets {list(range(900, 924))}.", "How many orders are over 300?", "How many orders are over 500?"],
    )
    assert result.status == status


def test_a_larger_window_undoes_a_compaction(scripted):
    agent = scripted(looks_up_and_answers, tools=[get_ticket], settings={"model": {"context_tokens": 4096}})
    last = chat(agent, [f"Ticket {id}?" for id in range(100, 112)]).run_id
    assert "Earlier results" in agent.script.requests[-1].text
    agent.run("Say: Fine.", follows=last, settings={"model": {"context_tokens": 128_000}})
    assert agent.script.requests[-1].text.count('<result id="') == 12
