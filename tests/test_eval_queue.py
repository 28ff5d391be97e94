"""clew eval on PostgreSQL: by itself, and spread over workers."""

import gc
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from command import eventually, sql, start, wait_until
from crew import at_work
from server import Refuse, Say
from test_evals import KEY, RIGHT, WRONG, clew, write_suite  # noqa: F401 (clew is a fixture)

from clew import Agent
from clew.cli.commands.worker import _take_evaluations
from clew.evals.suite import load_suite
from clew.ledger.store import open_store
from clew.queue import batch

# ruff: noqa: F811

LEFT = "SELECT 1 FROM records UNION ALL SELECT 1 FROM procrastinate_jobs"


def worker_with(*suites, **settings):
    """As `clew worker` does, in a thread."""
    agent = Agent(settings)
    return at_work(agent, lambda worker: _take_evaluations(worker, agent.config, list(suites)), concurrency=1)


@contextmanager
def worker_process(*words, **options):
    process = start("worker", "--concurrency", "1", *words, **options)
    try:
        yield
    finally:
        process.kill()
        process.communicate()


@pytest.mark.slow
def test_two_workers_share_a_batch_and_it_says_what_they_had(clew, server, database, monkeypatch):
    both = threading.Barrier(2, timeout=90)  # each takes one run at a time
    server.play(*[lambda body: (both.wait(), RIGHT)[1]] * 2, RIGHT)
    monkeypatch.delenv("CLEW_MODEL")
    for name in "ab":
        Path(name).mkdir()
        Path(name, "agent.toml").write_text(f'model = {{ name = "openai:{name}", api_key = "{KEY}" }}')
    for words in ("init", "-c user.name=a -c user.email=a@example.com commit --allow-empty -m first"):
        subprocess.run(["git", *words.split()], cwd="a", check=True, capture_output=True)
    commit = subprocess.check_output(["git", "describe", "--always"], cwd="a", text=True).strip()
    words = ("-c", "agent.toml", "--suite", "../shop.toml")
    cells = "--vary model.calling=auto,native --set aids.off=['examples'] --set checks.off=['ids']"
    with worker_process(*words, cwd="a"), worker_process(*words, cwd="b"):
        monkeypatch.setenv("CLEW_MODEL", "openai:mine")
        done = clew(f"eval shop.toml --queue --repeats 2 --id spread --json {cells}")
    report = done.json
    assert [run["outcome"] for run in report["runs"]] == ["right"] * 4 and sql(LEFT) == []
    assert {(each["config"]["model"]["name"], each["commit"]) for each in report["workers"]} == {
        ("openai:a", commit),
        ("openai:b", None),
    }
    assert all(words in " ".join(report["warnings"]) for words in ("differ in model.name.", "commit is not known"))
    assert {body["model"] for body in server.requests} == {"a", "b"} and "not used: model.name" in done.err
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"} and KEY not in done.out
    ran = open_store(database).open(report["runs"][-1]["run_id"]).settings
    assert (ran["aids"]["off"], ran["checks"]["off"], ran["model"]["calling"]) == (["examples"], ["ids"], "native")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--model openai:a --model openai:b", "model.name cannot be sent through the queue"),
        ("--set tools.python=code.py", "tools.python cannot be sent through the queue"),
        ("--store runs.db", "The queue needs PostgreSQL"),
    ],
)
def test_what_a_worker_may_not_run_is_refused_before_it_is_queued(clew, database, words, message):
    assert message in clew(f"eval shop.toml --queue {words}", code=2).err
    assert clew("batches --json").json == []


def test_a_worker_runs_only_the_suites_that_it_has_itself(clew, server, database):
    order = {"suite": "shop.toml", "key_hash": load_suite("shop.toml").key_hash, "task": "nuts", "seed": 1}
    with worker_with():
        assert "It has no suite shop. Start every" in clew("eval shop.toml --queue", code=2).err
        forged = {0: order | {"settings": {}}, 1: order | {"settings": {"tools": {"python": ["code.py"]}}}}
        path, tools = sorted(batch.map_on_workers(database, batch.EVAL, forged, "forged"), key=lambda done: done.index)
        assert "no suite shop.toml" in path.record["error"] and "cannot be sent" in tools.record["error"]
        assert server.requests == []
        assert clew("eval site --queue --task search --repeats 1 --json").json["config"]["model"]["name"] == "openai:m"
    with worker_with("shop.toml"):
        write_suite("nuts", "bolts")
        assert "Its suite shop has the key" in clew("eval shop.toml --queue", code=2).err
    assert sql(LEFT) == [] and len(clew("batches --json").json) == 1


def test_a_bundled_suite_is_not_offered_the_workers_own_tools(clew, server, database):
    with worker_with(tools={"files": ".", "shell": "unattended"}):
        clew("eval site --queue --task search --repeats 1")
    offered = {each["function"]["name"] for each in server.requests[0]["tools"]}
    assert "search_docs" in offered and "write_file" not in offered


def test_a_workers_outage_stops_the_batch_and_counts_against_nobody(clew, server, database):
    server.play(RIGHT, Refuse(503, "Down."))
    with worker_with("shop.toml"):
        err = clew("eval shop.toml --queue --repeats 3 --id night", code=1).err
    assert "clew eval --resume night" in err and "Down" in err and sql(LEFT) == []
    assert "Give --concurrency to those" in clew("eval --resume night --concurrency 2", code=2).err
    server.play(RIGHT)
    with worker_with("shop.toml"):
        assert clew("eval --resume night --json").json["scores"][0]["counts"]["right"] == 3


def test_ctrl_c_withdraws_the_jobs_and_after_a_kill_a_resume_collects_them(clew, server, database, monkeypatch):
    def interrupt(seconds):
        assert len(sql(LEFT)) == 3
        signal.raise_signal(signal.SIGTERM)  # the command takes it as it does Ctrl-C

    with monkeypatch.context() as patch:
        patch.setattr(batch, "time", SimpleNamespace(sleep=interrupt))
        assert "--resume night" in clew("eval shop.toml --queue --repeats 3 --id night", code=130).err
    assert sql(LEFT) == []
    process = start("eval", "--resume", "night")
    wait_until(lambda: len(sql(LEFT)) == 3, process)
    process.kill()
    process.communicate()
    with worker_with("shop.toml"):
        eventually(lambda: not sql("SELECT 1 FROM procrastinate_jobs"))
        runs = clew("eval --resume night --repeats 4 --json").json["runs"]
    assert ([run["seed"] for run in runs], len(server.requests), sql(LEFT)) == ([1, 2, 3, 4], 4, [])


def test_a_run_that_kills_its_workers_counts_as_crashed(clew, database, monkeypatch):
    monkeypatch.setattr("clew.queue.jobs.TRIES", 0)
    with worker_with("shop.toml"):
        (run,) = clew("eval shop.toml --queue --repeats 1 --json").json["runs"]
    assert run["outcome"] == "failed" and "it was given up" in run["why"]


def test_a_worker_does_not_import_the_evaluations():
    code = "import sys, clew.cli.commands.worker; sys.exit('clew.evals' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_plain_batch_works_on_postgres_and_lets_its_connections_go(clew, server, database):
    connections = []
    count = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    server.play(lambda body: (connections.extend(*sql(count)), WRONG)[1])
    gc.disable()
    try:
        clew("eval shop.toml --repeats 8 --concurrency 1 --id plain --html page.html")
    finally:
        gc.enable()
    assert len(list(Path("page.html.runs").iterdir())) == 8 and max(connections) < 7
    assert "began without --queue" in clew("eval --resume plain --queue", code=2).err


def test_a_store_that_fails_in_a_run_is_no_wrong_run(clew, server, database):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    server.play(RIGHT, lambda body: (sql(f"SELECT pg_terminate_backend(pid, 60000) {others}"), Say(RIGHT))[1], RIGHT)
    assert "cannot be used" in clew("eval shop.toml --repeats 2 --concurrency 1 --id cut", code=1).err
    assert clew("eval --resume cut --json").json["scores"][0]["counts"]["right"] == 2
