"""What a run keeps grows with its steps, and no faster."""

import sqlite3
from contextlib import closing

from shop import page_turner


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
