"""What is particular to a PostgreSQL store. test_durability.py runs on it too."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import command
import pytest
from collector import Collector
from command import clew, eventually, sql
from postgres import PASSWORD, pgbouncer
from server import calls
from shop import LOOK_UP_ALL, RIGHT, TASK

from clew import Agent, ConfigError, Queue, RunError, StoreError, tool
from clew.testing import ScriptedModel, call

OWNERS = "SELECT pid FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory' AND datname = "
OWNERS += "current_database()"


def cut_off_the_owner():
    sql(f"SELECT pg_terminate_backend(pid, 60000) FROM ({OWNERS}) AS owners")


def test_runs_resume_fork_follow_up_and_are_deleted_alike(scripted, shop, store):
    agent = scripted(LOOK_UP_ALL, RIGHT, tools=shop.tools, limits={"steps": 1})
    assert agent.run(TASK, run_id="job").status == "stopped"
    assert agent.resume("last", limits={"steps": 9}).answer == RIGHT
    assert agent.fork("jo", at=1, new_id="twin").answer == RIGHT
    assert agent.run("Say it again.", follows="job", run_id="more").answer == RIGHT
    assert len(shop.ran) == 3
    with pytest.raises(RunError, match="is taken"):
        agent.run(TASK, run_id="job")
    agent.delete("twin")
    assert [(run.id, run.status) for run in agent.runs()] == [("more", "answered"), ("job", "answered")]
    assert sorted(sql("SELECT thread_id FROM checkpoints")) == [("job",), ("more",)]


def test_nuls_and_broken_unicode_are_kept(scripted, store):
    def read() -> str:
        """Read it."""
        return "a\0b \ud800 100% ?"

    agent = scripted(call("read"), "It has a \0 in it.", tools=[read])
    assert agent.run("Read \0 and \udfff, 100%s?", run_id="job").status == "answered"
    assert Agent().resume("job").answer == "It has a \0 in it."
    assert "a\0b \ufffd 100% ?" in agent.script.requests[-1].text and "100%s?" in agent.runs()[0].task
    with pytest.raises(RunError, match="There is no run"):
        agent.resume("j\0\ud800")


def test_the_password_is_neither_stored_nor_printed(server, database):
    command.set_up(server)
    server.play(calls("erase", name=f"{database} and {PASSWORD}"), calls("erase", name="a"))
    ran = clew("run", "-c", "agent.toml", "--store", database, f"Use {PASSWORD}.")
    assert ran.returncode == 5 and "--store postgresql://clew@127.0.0.1" in ran.stderr
    assert PASSWORD not in ran.stdout + ran.stderr + str(sql("SELECT * FROM entries, runs, checkpoints"))


def test_the_password_is_in_neither_a_workers_log_nor_its_traces(server, database):
    command.set_up(server)
    server.play(calls("send", name=database), f"It is {PASSWORD}.")
    queue = Queue()
    with Collector() as collector:
        tracing = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": collector.url, "LANGSMITH_API_KEY": "key"}
        worker = command.start("worker", "-c", "agent.toml", "--store", database, env=os.environ | tracing)
        try:
            queue.result(queue.submit(f"Send {database}."), timeout=90)
        finally:
            worker.terminate()
            printed = "".join(worker.communicate(timeout=90))
    assert collector.roots and PASSWORD not in printed + collector.everything + str(sql("SELECT * FROM entries, runs"))


@pytest.mark.parametrize(
    ("login", "query", "message"),
    [
        ("clew:hunter2", "", "postgresql://clew@127.0.0.1.* cannot be used.*refused"),
        ("clew", "?password=hunter2&sslmode=disable", r"runs\?sslmode=disable cannot be used"),
        ("clew:hunter2%zz", "", "write % as %25"),
        ("clew:a@hunter2", "", "@ as %40"),
        ("clew:a/hunter2", "", "/ as %2F"),
        ("clew:hunter2", "?colour=red", "libpq's parameters"),
    ],
)
def test_an_unreachable_or_misspelt_address_is_named_without_its_password(isolated, login, query, message):
    with pytest.raises((StoreError, ConfigError), match=message) as raised:
        Agent({"store": f"postgresql://{login}@{isolated.removeprefix('http://')}/runs{query}"}).runs()
    assert "hunter2" not in str(raised.value) and raised.value.__cause__ is None


def test_libpqs_keywords_are_not_taken_for_a_file(isolated, tmp_path):
    with pytest.raises(ConfigError, match="postgresql://USER") as raised:
        Agent({"store": f"host=127.0.0.1 port={isolated.rpartition(':')[2]} password=hunter2"}).runs()
    assert "hunter2" not in str(raised.value) and not list(tmp_path.glob("host=*"))


def test_a_missing_extra_says_what_to_install(isolated, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    for door in (lambda config: Agent(config).runs(), Queue):
        with pytest.raises(ConfigError, match=r'pip install "\.\[postgres\]"'):
            door({"store": isolated.replace("http", "postgresql")})


def test_a_newer_format_and_a_narrow_encoding_are_refused(postgres, database):
    Agent().runs()
    sql("UPDATE formats SET version = 99")
    with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        Agent().runs()
    with pytest.raises(StoreError, match="UTF8"):
        Agent({"store": postgres.database("ENCODING LATIN1 TEMPLATE template0")}).runs()


def test_a_pooler_is_refused_in_transaction_mode_only(scripted, postgres):
    if not pgbouncer():
        (pytest.fail if os.getenv("CI") else pytest.skip)("PgBouncer is not installed")
    with postgres.pooler("session") as url:
        assert scripted("Done.", store=url).run("Do it.").status == "answered"
    with postgres.pooler("transaction") as url, pytest.raises(ConfigError, match="transaction mode"):
        scripted("Done.", store=url).run("Do it.")


def test_many_first_starts_at_once_set_the_schema_up_once(scripted, database):
    together = threading.Barrier(6)

    def start(_):
        together.wait()
        Queue().submit("Do it.")
        return scripted("Done.").run("Do it.").status

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(start, range(6))) == ["answered"] * 6
    assert len(Agent().runs()) == 12


def test_an_owner_that_lost_its_connection_starts_no_write(scripted, shop, database):
    def think(request):
        cut_off_the_owner()
        return call("reorder", sku="A-100")

    agent = scripted(think, call("reorder", sku="A-100"), "Ordered.", tools=shop.tools)
    failed = agent.run("Order A-100.", run_id="job")
    assert (failed.status, shop.ran) == ("failed", []) and "cannot be used" in failed.reason
    assert (agent.resume("job").status, shop.ran) == ("answered", ["reorder A-100"])


def write_late(store, folder):
    @tool(confirm=lambda: False)
    def send() -> str:
        """Send it."""
        (folder / "begun").touch()
        eventually((folder / "release").exists)
        (folder / "sent").touch()
        return "sent"

    Agent({"store": store}, model=ScriptedModel(call("send"), "Sent."), tools=[send]).run("Send it.", run_id="job")


def test_not_there_settles_nothing_while_the_last_owner_may_still_write(scripted, database, tmp_path):
    sent = []

    @tool(confirm=lambda: (tmp_path / "sent").exists())
    def send() -> str:
        """Send it."""
        sent.append("again")
        return "sent"

    owner = command.processes.Process(target=write_late, args=(database, tmp_path), daemon=True)
    owner.start()
    eventually((tmp_path / "begun").exists)
    cut_off_the_owner()
    agent = scripted("Sent.", tools=[send])
    assert [pending.why for pending in agent.resume("job").pending] == ["uncertain"]
    (tmp_path / "release").touch()
    owner.join()
    assert (agent.resume("job").status, sent) == ("answered", [])


def test_a_server_that_says_nothing_fails_the_run_and_hangs_nothing(scripted, database):
    backends = []

    def think(request):
        backends.extend(pid for (pid,) in sql(OWNERS))
        os.kill(backends[0], signal.SIGSTOP)
        return "Done."

    try:
        result = scripted(think, store=f"{database}?connect_timeout=4").run("Do it.")
    finally:
        os.kill(backends[0], signal.SIGCONT)
    assert result.status == "failed" and "said nothing for 4 seconds" in result.reason


@pytest.mark.parametrize("words", [("runs",), ("show", "last")])
def test_looking_at_a_sqlite_store_imports_nothing_heavy(scripted, words):
    scripted("Done.").run("Do it.")
    imports = clew(*words, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "sqlite3" in imports and not [name for name in ("psycopg", "langgraph", "langchain") if name in imports]
