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
