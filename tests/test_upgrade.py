"""What earlier releases stored still opens and resumes. The fixtures stand for users' stores: never regenerate them."""

import json
import shutil
from pathlib import Path

import command
import pytest
from command import log, sql
from server import calls

from clew import Agent, StoreError
from clew.cli.main import main
from clew.evals.suite import load_suite

FIXTURES = Path(__file__).parent / "fixtures"
MORE_TOOLS = '''
def get_stock(sku: str) -> dict:
    """The stock of one item."""
    return {"sku": sku, "units": 1240}
'''


@pytest.fixture
def opened(server):
    def open_store(name):
        shutil.copy(FIXTURES / f"store-{name}.db", "runs.db")
        command.set_up(server)
        Path("tools.py").write_text(command.TOOLS + MORE_TOOLS)
        Path("release").touch()
        server.play("Handled.")
        return Agent("agent.toml")

    return open_store


@pytest.mark.parametrize(
    ("store", "run_id", "before", "options", "ran"),
    [
        ("1", "finished", "answered", {}, []),
        ("1", "stopped", "stopped", {"limits": {"steps": 9}}, []),
        ("1", "waiting", "waiting", {"approve": True}, ["b"]),
        ("1", "killed", "interrupted", {}, ["slow"]),
        ("1", "workers", "waiting", {"approve": True}, ["a", "b"]),
        ("80dc042", "guided-asking", "interrupted", {}, []),
        ("80dc042", "switched-off", "stopped", {"limits": {"steps": 9}}, []),
        ("80dc042", "repeats", "waiting", {"approve": True}, ["b"]),
        ("80dc042", "in-flight", "interrupted", {}, ["slow"]),
    ],
)
def test_a_run_resumes(opened, store, run_id, before, options, ran):
    agent = opened(store)
    assert {run.id: run.status for run in agent.runs()}[run_id] == before
    result = agent.resume(run_id, **options)
    assert (result.status, result.answer, log()) == ("answered", "Handled.", ran)


@pytest.mark.parametrize("store", ["1", "80dc042"])
def test_every_run_is_shown_and_followed_up_and_no_stored_entry_changes(opened, store, capfd):
    agent, stored = opened(store), sql("SELECT * FROM entries")
    for run in agent.runs():
        assert main(["show", run.id]) == main(["show", run.id, "--html", "run.html"]) == 0
        capfd.readouterr()
        assert main(["show", run.id, "--json"]) == 0
        shown = json.loads(capfd.readouterr().out)["entries"]
        bodies = [json.loads(body) for id, _, body in stored if id == run.id]
        assert [each.get("settings") for each in shown] == [each.get("settings") for each in bodies]
        if run.status == "answered":
            assert agent.run("Go on.", follows=run.id).status == agent.fork(run.id, at=0).status == "answered"
    assert set(stored) <= set(sql("SELECT * FROM entries"))


def test_a_guided_run_keeps_its_answer_and_goes_on_as_constrained(opened, server):
    opened("80dc042")
    agent = Agent({"tools": {"python": ["tools.py"]}, "model": server.model("ollama")})
    assert agent.resume("guided").answer == "The units (A-100) are 1240."
    assert agent.resume("guided-asking").status == "answered" and "anyOf" in server.requests[0]["format"]


def test_a_reply_that_accounted_for_a_figure_stands_for_its_draft(opened, server):
    agent = opened("80dc042")
    result = agent.resume("accounted", settings={"checks": {"mode": "report"}})
    assert result.answer.startswith("The stock is 1,240 units, and it is worth 6,914.") and not server.requests


def test_an_item_that_was_taken_for_anothers_twin_is_asked_about(opened):
    agent = opened("80dc042")
    assert [each.id for each in agent.resume("job", approve=True).pending] == ["r2.3"]
    assert (agent.resume("job", approve=True).status, log()) == ("answered", ["a", "a", "b"])


def test_an_unmarked_call_that_was_in_flight_is_not_run_again(opened):
    agent = opened("80dc042")
    Path("tools.py").write_text(command.TOOLS.replace("@tool(reads=True)\n", ""))
    assert (agent.resume("in-flight").status, log()) == ("flagged", [])


def test_a_write_of_an_old_conversation_is_still_known(opened, server):
    agent = opened("80dc042")
    server.play(calls("send", name="a"), "Handled.")
    assert "made before" in agent.run("Send a.", follows="second").answer and log() == []


def test_a_batch_with_retired_settings_is_reported_and_resumed_under_the_same_key(server, monkeypatch, capfd):
    Path("shop.toml").write_text(
        '[[tasks]]\nid = "nuts"\nsplit = "tuning"\ntask = "Count 1240 nuts."\nparts.units.number = 1240\n'
    )
    Path("runs.db.evals").mkdir()
    shutil.copy(FIXTURES / "batch-80dc042.jsonl", "runs.db.evals/old.jsonl")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    server.play("There are 1240 nuts.")
    resume, file = ["eval", "shop.toml", "--resume", "old", "--repeats", "2"], Path("runs.db.evals/old.jsonl")
    assert (main(["compare", "old"]), main(resume)) == (0, 2) and "new batch" in capfd.readouterr().err  # a new grader
    file.write_text(file.read_text().replace("a3a2722e5a59", load_suite("shop.toml").key_hash))
    assert main(resume) == 0
    capfd.readouterr()
    assert main(["report", "old", "--json"]) == 0
    report = json.loads(capfd.readouterr().out)
    assert [run["outcome"] for run in report["runs"]] == ["right"] * 4 and "guided" in json.dumps(report["cells"])


def test_a_run_of_a_later_format_is_refused(scripted):
    scripted("Done.").run("Do it.", run_id="job")
    sql("UPDATE entries SET body = json_set(body, '$.format', 99) WHERE seq = 1")
    with pytest.raises(StoreError, match="newer clew"):
        Agent().resume("job")


def test_a_follow_up_stores_only_its_own_entries_and_outlives_what_it_follows(scripted, store):
    agent = scripted("Noted.")
    for name, before in (("one", None), ("two", "one"), ("three", "two"), ("other", "one")):
        agent.run(f"Remember {name}.", run_id=name, follows=before)
    assert len({count for (count,) in sql("SELECT count(*) FROM entries GROUP BY run")}) == 1
    agent.delete("two")
    agent.delete("one")
    for name, words in (("three", ["one", "two", "three"]), ("other", ["one", "other"])):
        agent.run("Go on.", follows=name)
        assert all(f"Remember {word}." in agent.script.requests[-1].text for word in words)
