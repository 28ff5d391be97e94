"""Submitting, awaiting, approving and cancelling."""

import asyncio
import json
import os
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import command
import pytest
from command import clew, eventually, log, sql
from crew import at_work
from server import Refuse, calls
from shop import LOOK_UP_ALL, RIGHT, TASK

from clew import Agent, ConfigError, Queue, RunError, tool
from clew.cli.main import main
from clew.queue import batch
from clew.queue.worker import add_handler
from clew.testing import call


@pytest.fixture
def queue(database):
    return Queue()


def statuses():
    return {run.id: run.status for run in Agent().runs()}


def test_a_submitted_run_is_listed_and_then_carried_out_with_its_own_limits(scripted, shop, queue):
    assert queue.submit(TASK, run_id="job", settings={"limits": {"steps": 1}}) == "job"
    assert statuses() == {"job": "queued"}
    with pytest.raises(TimeoutError):
        queue.result("job", timeout=0)
    with pytest.raises(RunError, match="queued for the workers"):
        Agent().resume("job")
    agent = scripted(LOOK_UP_ALL, RIGHT, tools=shop.tools)
    with at_work(agent):
        assert queue.result("job").reason == "steps"
        with pytest.raises(ConfigError, match="keeps the topology"):
            queue.resume("job", settings={"topology": "plan"})
        assert queue.result(queue.resume("job", limits={"steps": 5}, settings={"topology": "loop"})).answer == RIGHT
    assert (len(shop.ran), statuses()) == (3, {"job": "answered"})
    with pytest.raises(RunError, match="not submitted"):
        queue.resume(agent.fork("job", at=1).run_id)


def test_the_commands_from_a_machine_that_has_no_tools(server, database):
    command.set_up(server)
    server.play(calls("erase", name="a"), "Erased.")
    assert clew("submit", "--id", "job", "Erase a.").stdout == "job\n"
    assert "queued" in clew("show", "job").stdout
    with at_work(Agent("agent.toml")):
        waiting = clew("wait", "job", "--json")
        assert (waiting.returncode, json.loads(waiting.stdout)["pending"][0]["tool"]) == (5, "erase")
        approved = clew("resume", "job", "--approve", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "clew.agent" not in approved.stderr  # so it was a worker that ran the tool
    assert (approved.returncode, approved.stdout, log()) == (0, "Erased.\n", ["a"])
    assert sql("SELECT count(*) FROM procrastinate_jobs") == [(0,)]


def test_the_async_twins(scripted, queue):
    async def use():
        run_ids = [await queue.asubmit("Do \0 it \ud800."), *await queue.asubmit_many(["One.", {"task": "Two."}])]
        return await asyncio.gather(*map(queue.aresult, run_ids))

    with at_work(scripted("Done.")):
        assert [result.answer for result in asyncio.run(use())] == ["Done."] * 3


@pytest.mark.parametrize(
    "settings",
    [
        {"tools": {"python": ["tools.py"]}},
        {"checks": {"python": ["checks.py"]}},
        {"checks": {"off": ["ids"]}},
        {"tools": {"npm": {}}},
        {"model": "local:folder"},
        {"workers": {"model": {"base_url": "http://127.0.0.1:1"}}},
        {"langsmith": {"project": "other"}},
        {"output": "schema.json"},
    ],
)
def test_settings_that_name_code_files_or_hosts_are_refused(queue, settings):
    with pytest.raises(ConfigError, match=r"Task 2: .* cannot be sent through the queue"):
        queue.submit_many(["Do it.", {"task": "Do it.", "settings": settings}])
    assert statuses() == {}


@pytest.mark.parametrize(("field", "status"), [("settings", "answered"), ("queued", "failed")])
def test_a_worker_loads_no_code_that_the_database_names(scripted, queue, field, status):
    Path("theirs.py").write_text("open('loaded', 'w').close()")
    queue.submit("Do it.", run_id="job")
    planted = json.dumps({field: {"tools": {"python": [str(Path("theirs.py").absolute())]}}})
    sql(f"UPDATE entries SET body = (body::jsonb || '{planted}')::text WHERE seq = 1")
    with at_work(scripted("Done.")):
        assert queue.result("job").status == status
    assert not Path("loaded").exists()


def test_a_batch_with_a_taken_id_queues_nothing(queue):
    queue.submit("Do it.", run_id="b")
    with pytest.raises(RunError, match="b is taken"):
        queue.submit_many([{"task": "Do it.", "id": id} for id in "abc"])
    with pytest.raises(ConfigError, match="Several tasks have the id a"):
        queue.submit_many([{"task": "Do it.", "id": "a"}] * 2)
    assert queue.submit_many([]) == [] and statuses() == {"b": "queued"}
    Agent().delete("b")
    assert sql("SELECT count(*) FROM procrastinate_jobs") == [(0,)]


def test_an_id_that_is_drawn_twice_is_drawn_again(scripted, queue, monkeypatch):
    drawn = iter(digit * 8 for digit in "aababc")
    monkeypatch.setattr(secrets, "token_hex", lambda size: next(drawn))
    assert queue.submit_many(["One.", "Two."]) == ["a" * 8, "b" * 8]
    assert scripted("Done.").run("Three.").run_id == "c" * 8


def test_of_two_who_submit_one_id_at_once_the_second_is_told_that_it_is_taken(queue):
    rival = Queue()
    with ThreadPoolExecutor(1) as thread, queue._store.shared.transaction():
        queue.submit("Do it.", run_id="job")
        second = thread.submit(rival.submit, "Do it.", run_id="job")
        eventually(lambda: queue._store.shared.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
    with pytest.raises(RunError, match="job is taken"):
        second.result()


def test_a_run_that_still_has_a_job_is_not_resumed_beside_the_workers(scripted, queue):
    queue.cancel(queue.submit("Do it.", run_id="job"))
    queue._jobs.put("run", {"job": None})  # as when a worker dies just after it has recorded the end
    with pytest.raises(RunError, match="queued for the workers"):
        scripted("Done.").resume("job")


def test_a_wrong_id_does_not_spare_the_other_runs_their_cancellation(queue, capsys):
    queue.submit("Do it.", run_id="job")
    assert (main(["cancel", "absent", "job"]), statuses()) == (2, {"job": "failed"})
    assert "There is no run absent" in capsys.readouterr().err


def test_the_queue_needs_postgres():
    with pytest.raises(ConfigError, match="needs PostgreSQL"):
        Queue()


def test_cancelling_a_queued_a_waiting_and_a_finished_run(scripted, shop, queue):
    queued = queue.cancel(queue.submit("Discard A-100.", run_id="job"))
    assert (queued.status, queued.reason, queue.result("job")) == ("failed", "cancelled", queued)
    with at_work(scripted(call("discard", sku="A-100"), "Discarded.", tools=shop.tools)):
        assert queue.result(queue.resume("job")).status == "waiting"
        assert (queue.cancel("job").reason, shop.ran) == ("cancelled", [])
        assert queue.result(queue.resume("job", approve=True)).status == "answered"
    assert queue.cancel("job").status == "answered"


def test_a_question_and_an_edited_call_go_through_the_queue(scripted, shop, queue):
    replies = call("ask_user", question="Which?"), call("discard", sku="A-100"), "Discarded."
    with at_work(scripted(*replies, tools=shop.tools, settings={"tools": {"ask": True}})):
        assert queue.result(queue.submit("Discard one.", run_id="job")).pending[0].why == "question"
        assert queue.result(queue.resume("job", reply="A-100.")).pending[0].why == "approval"
        result = queue.result(queue.resume("job", approve=True, arguments={"sku": "B-200"}))
    assert (result.status, shop.ran) == ("answered", ["discard B-200"])


def test_cancelling_a_running_run_stops_it_and_frees_its_place(scripted, queue):
    begun = threading.Event()

    async def ponder() -> str:
        """Take for ever."""
        begun.set()
        await asyncio.Event().wait()

    with at_work(scripted(call("ponder"), "Done.", tools=[ponder]), concurrency=1):
        queue.submit("Ponder.", run_id="job")
        eventually(begun.is_set)
        assert statuses() == {"job": "running"}
        assert queue.cancel("job").reason == "cancelled"
        assert queue.result(queue.submit("Do it.")).answer == "Done."
    assert statuses()["job"] == "failed"


def test_cancelling_lets_a_write_in_flight_finish(scripted, queue):
    begun = threading.Event()

    @tool(writes=True)
    async def send() -> str:
        """Send it."""
        begun.set()
        while sql("SELECT 1 FROM procrastinate_jobs"):
            await asyncio.sleep(0.05)
        await asyncio.sleep(1.2)  # until after the worker has learnt of it
        return "sent"

    with at_work(scripted(call("send"), "Sent.", tools=[send])):
        queue.submit("Send it.", run_id="job")
        eventually(begun.is_set)
        assert (queue.cancel("job").problems, command.stored('"value":"sent"')) == ([], 1)


def test_a_cancelled_run_starts_no_more_writes_of_its_turn(scripted, queue):
    sent = []

    @tool(writes=True)
    async def send(name: str) -> str:
        """Send it."""
        sent.append(name)
        while name == "a" and not any(job.revoked for job in worker._claimed.values()):
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.05)
        return "sent"

    letters = [call("send", name=name) for name in "abc"]
    with at_work(scripted(letters, "Sent.", tools=[send], settings={"tools": {"parallel": 1}})) as worker:
        queue.submit("Send a, b and c.", run_id="job")
        eventually(lambda: sent)
        assert (queue.cancel("job").reason, sent) == ("cancelled", ["a"])
        assert (queue.result(queue.resume("job")).status, sent) == ("answered", ["a", "b", "c"])


TASKS = ["Count the orders.", "[urgent] Wie groß ist „Köln“?"]
LINES = "\n".join(TASKS)
RECORDS = [{"task": TASKS[0], "id": 7, "settings": {"limits": {"steps": 3}}}, {"task": TASKS[1]}]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("tasks.txt", f"\n {TASKS[0]}\t\r\n\r\n{TASKS[1]}\r\n".encode("utf-8-sig")),
        ("tasks.txt", LINES.encode("utf-16")),
        ("tasks", LINES.encode("cp1252")),
        ("tasks.jsonl", b"\r\n".join(json.dumps(record).encode("utf-8-sig") for record in RECORDS)),
        ("tasks.txt", json.dumps(RECORDS, indent=2).encode()),
        ("tasks.json", json.dumps(TASKS).encode()),
    ],
    ids=["windows", "utf-16", "cp1252", "joined", "pretty", "list"],
)
def test_a_file_of_tasks_reads_the_same_however_it_was_saved(database, capsys, name, data):
    Path(name).write_bytes(data)
    assert main(["submit", "--file", name]) == 0
    assert [(run.id, run.task) for run in Agent().runs()][::-1] == [
        *zip(capsys.readouterr().out.split(), TASKS, strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tasks.jsonl", '{"task": "One."}\n{"task": "Two.",}', "line 2, is not valid JSON"),
        ("tasks.jsonl", '{"task": "One."}\n{"task": "Two.", "limits": {}}', "Task 2: A task has no 'limits'"),
        ("tasks.jsonl", '{"prompt": "One."}', "Task 1: A task must be text"),
        ("tasks.csv", "id,task\n1,One.", "not plain text"),
        ("tasks.txt", "\n \n", "holds 0 tasks"),
        ("tasks.txt", "One.\n" * 10_001, "from 1 to 10,000"),
        ("tasks.txt", "x" * 20_000_001, "larger than 20 MB"),
    ],
    ids=["json", "key", "no task", "csv", "empty", "many", "large"],
)
def test_a_bad_file_of_tasks_is_refused_whole(database, capsys, name, text, message):
    Path(name).write_text(text)
    assert (main(["submit", "--file", name]), statuses()) == (2, {}) and message in capsys.readouterr().err


def test_a_batch_of_other_work_is_spread_and_gathered(scripted, database):
    invert = batch.handler_for(Agent().config, lambda item: {"is": 1 / item["n"]})
    with at_work(scripted("Done."), lambda worker: add_handler(worker, "invert", invert)):
        items = {index: {"n": n} for index, n in enumerate((2, 0, 4))}
        done = sorted(batch.map_on_workers(database, "invert", items, "three"), key=lambda each: each.index)
    assert [each.record for each in done] == [{"is": 0.5}, None, {"is": 0.25}] and "ZeroDivision" in done[1].error
    assert sql("SELECT 1 FROM records UNION SELECT 1 FROM procrastinate_jobs") == []


@pytest.mark.parametrize(("outage", "status", "requests"), [(60, "answered", 2), (0, "failed", 1)])
def test_a_run_stays_queued_while_its_model_is_down(server, queue, outage, status, requests):
    server.play(Refuse(503, "busy"), "Done.")
    with at_work(Agent({"model": server.model(retries=0)}), outage=outage):
        assert (queue.result(queue.submit("Do it.")).status, len(server.requests)) == (status, requests)
