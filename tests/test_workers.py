"""Workers that are stopped, killed, frozen or blocked."""

import asyncio
import dataclasses
import logging
import os
import signal
import threading
from pathlib import Path

import command
import pytest
from command import eventually, log, processes, sql
from crew import at_work
from fleet import endure
from server import Refuse, calls

from clew import Agent, ClewError, ConfigError, Queue, RunError, StoreError, Worker, tool
from clew.queue.claimed import ClaimedJob, HandedBack
from clew.queue.jobs import TRIES
from clew.testing import ScriptedModel, call


@pytest.mark.slow
def test_runs_with_writes_outlast_a_kill_a_freeze_and_a_crash_of_postgres(postgres, tmp_path):
    figures = endure(tmp_path, postgres, runs=27, dead_after=6)
    assert figures["writes doubled"] == 0 and figures["taken over"] >= 2 and figures["waited for a person"] >= 1


def test_sigterm_lets_the_step_finish_and_hands_the_run_back(server, database):
    command.set_up(server)
    server.play(calls("send", name="slow"), "Sent.")
    queue = Queue()
    queue.submit_many([{"task": "Send it.", "id": "job"}, "Do it."])
    worker = command.start("worker", "-c", "agent.toml", "--concurrency", "1", "--grace", "90")
    command.wait_until(log, worker)
    worker.terminate()
    while "Stopping" not in (line := worker.stderr.readline()):
        assert line
    Path("release").touch()
    worker.communicate(timeout=90)
    assert (worker.returncode, [run.status for run in Agent().runs()]) == (0, ["queued", "queued"])
    with at_work(Agent("agent.toml")):
        result = queue.result("job")
    assert (result.status, result.usage.steps, log()) == ("answered", 2, ["slow"])


def test_stopping_cuts_no_write_short_among_the_parts_of_a_split_run(scripted, database):
    sent, stopping = [], threading.Event()

    @tool(writes=True)
    async def send(name: str) -> str:
        """Send it. The second takes until after the first one's part has stopped."""
        sent.append(name)
        await asyncio.to_thread(stopping.wait, 90)
        await asyncio.sleep(1 if name == "b" else 0)
        return "sent"

    def reply(request):
        if "<result" in request.text:
            return "Sent."
        return call("send", name="a" if "First letter." in request.text else "b")

    agent, queue = scripted('{"parts": ["First letter.", "Second letter."]}', reply, tools=[send]), Queue()
    with at_work(agent, grace=90) as worker:
        queue.submit("Send both.", run_id="job", settings={"topology": "orchestrate"})
        eventually(lambda: len(sent) == 2)
        worker.stop()
        stopping.set()
    with at_work(agent):
        assert (queue.result("job").status, sorted(sent)) == ("answered", ["a", "b"])


def test_a_write_that_outlasts_the_grace_waits_for_a_person(server, database):
    command.set_up(server)
    server.play(calls("send", name="slow"), "Sent.")
    queue = Queue()
    with at_work(Agent("agent.toml"), grace=0):
        queue.submit("Send it.", run_id="job")
        eventually(log)
    with at_work(Agent("agent.toml")):
        assert [pending.why for pending in queue.result("job").pending] == ["uncertain"]
    Path("release").touch()
    assert "send" in queue.cancel("job").problems[0].message and log() == ["slow"]


def work_until_poisoned(store, folder):
    @tool(reads=True)
    def explode() -> str:
        """Kill the process, the first two times with a neighbour at work."""
        if len(list(folder.glob("death-*"))) < 2:
            eventually((folder / f"neighbour-{os.getpid()}").exists)
        (folder / f"death-{os.getpid()}").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    @tool(reads=True)
    def linger() -> str:
        """Stay until the second death."""
        (folder / f"neighbour-{os.getpid()}").touch()
        if len(list(folder.glob("death-*"))) < 2:
            threading.Event().wait()
        return "done"

    def reply(request):
        if "<result" in request.text:
            return "Done."
        return call("explode" if "Blow up." in request.text else "linger")

    agent = Agent({"store": store}, model=ScriptedModel(reply), tools=[explode, linger])
    Worker(agent, dead_after=2).run()


@pytest.mark.slow
def test_a_run_that_kills_its_workers_is_given_up_and_its_neighbour_is_not(database, tmp_path):
    queue = Queue()
    poison, neighbour = queue.submit_many(["Blow up.", "Stay."])
    for is_last in (False, False, False, True):
        worker = processes.Process(target=work_until_poisoned, args=(database, tmp_path), daemon=True)
        worker.start()
        if not is_last:
            worker.join(90)
            assert worker.exitcode == -signal.SIGKILL
    try:
        given_up, other = queue.result(poison, timeout=90), queue.result(neighbour, timeout=90)
    finally:
        worker.kill()
    assert (given_up.status, other.status) == ("failed", "answered") and "given up after 3 workers" in given_up.reason


def test_a_tool_that_blocks_the_event_loop_does_not_stop_the_heartbeat(scripted, database):
    beats = set()

    async def block() -> str:
        """Hold the loop until the worker has shown life thrice."""
        eventually(lambda: beats.update(sql("SELECT last_heartbeat FROM procrastinate_workers")) or len(beats) > 3)
        return "done"

    with at_work(scripted(call("block"), "Done.", tools=[block])):
        queue = Queue()
        assert queue.result(queue.submit("Block.")).status == "answered" and len(beats) > 3


def test_a_worker_whose_loop_stays_blocked_gives_its_runs_up_to_others(scripted, database):
    release = threading.Event()

    async def block() -> str:
        """Hold the loop."""
        release.wait(90)
        await asyncio.sleep(0)
        return "done"

    Queue().submit("Block.")
    try:
        with pytest.raises(ClewError, match="async tool that blocks"):
            Worker(scripted(call("block"), tools=[block], settings={"tools": {"timeout": 1}}), dead_after=2).run()
    finally:
        release.set()
    assert sql("SELECT worker_id FROM procrastinate_jobs") == [(None,)]


def test_a_worker_that_is_set_up_wrong_takes_no_run(database):
    Queue().submit("Do it.")
    with pytest.raises(ConfigError, match=r"absent\.py"):
        Worker(Agent({"tools": {"python": ["absent.py"]}})).run()
    assert [run.status for run in Agent().runs()] == ["queued"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda server, nobody: {"model": server.model(), "output": {"type": "string"}}, "object or an array"),
        (lambda server, nobody: {"model": {"base_url": server.url}}, "model.name must say"),
        (lambda server, nobody: {"model": server.model(base_url=nobody, retries=0)}, "Cannot reach"),
        (lambda server, nobody: {"model": server.model("ollama", base_url=nobody)}, "Cannot reach Ollama"),
        (lambda server, nobody: {"model": server.model(api_key="not-the-right-key")}, r"\[secret\].*Check the API key"),
    ],
    ids=["output", "no name", "no server", "no ollama", "wrong key"],
)
def test_a_worker_that_would_fail_every_run_does_not_start(server, database, isolated, settings, message):
    del server.pages["/v1/models"]
    server.play(Refuse(401, "not-the-right-key is unknown"))
    with pytest.raises(ConfigError, match=message), at_work(Agent(settings(server, isolated))):
        pass


def test_a_model_server_that_lists_no_models_will_do(server, database):
    del server.pages["/v1/models"]
    with at_work(Agent({"model": server.model()})):
        assert Queue().result(Queue().submit("Do it."), timeout=90).answer == "Done."


def test_a_worker_that_wakes_with_a_job_that_is_gone_leaves_the_run_alone(scripted, database):
    queue, worker = Queue(), Worker(scripted("Done."))
    queue.submit("Do it.", run_id="job")
    stale = queue._jobs.fetch(queue._jobs.heartbeat(None), ["run"])
    queue._jobs.requeue(stale)
    with queue._store.own("job"):  # its successor
        with pytest.raises(RunError, match="elsewhere"):
            worker._handlers["run"](ClaimedJob(stale))
        assert queue._store.is_owned("job")
    with pytest.raises(HandedBack):
        worker._handlers["run"](ClaimedJob(stale))
    assert [run.status for run in Agent().runs()] == ["queued"]


def test_a_reply_that_the_store_refuses_fails_the_run_and_is_not_asked_for_again(scripted, database):
    queue, agent = Queue(), scripted("Refuse this.")
    sql("ALTER TABLE entries ADD CHECK (strpos(body, 'Refuse this.') = 0)")
    with at_work(agent):
        result = queue.result(queue.submit("Do it."), timeout=90)
    assert (result.status, len(agent.script.requests)) == ("failed", 1) and "check constraint" in result.reason


def test_a_damaged_run_leaves_the_queue(scripted, database):
    queue = Queue()
    queue.submit("Do it.", run_id="job")
    sql("UPDATE entries SET body = '{' WHERE seq = 2")
    with at_work(scripted("Done.")), pytest.raises(StoreError, match="damaged"):
        queue.result("job", timeout=90)


def test_a_last_try_that_no_worker_serves_holds_up_no_run(database):
    jobs = Queue()._jobs
    worker = jobs.heartbeat(None)
    for kind in ("other", "run"):
        jobs.put(kind, {kind: None})
        jobs.requeue(dataclasses.replace(jobs.fetch(worker, [kind]), losses=TRIES - 1))
    assert jobs.fetch(worker, ["run"])


def test_a_worker_says_when_the_store_fails_it_from_the_start_and_when_it_is_back(scripted, database, caplog):
    def spoil(worker):
        sql("ALTER TABLE procrastinate_workers ADD CONSTRAINT closed CHECK (false)")

    with caplog.at_level(logging.INFO, "clew.worker"), at_work(scripted("Done."), spoil):
        eventually(lambda: "Trying again" in caplog.text)
        sql("ALTER TABLE procrastinate_workers DROP CONSTRAINT closed")
        eventually(lambda: "The store is back" in caplog.text)
    assert caplog.text.count("Trying again") == 1
