"""Kills, races, and stores that go wrong."""

import json
import resource
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import command
import pytest
from chaos import survive
from command import clew, log, result_of
from server import Say, calls

from clew import Agent, StoreError

RUN = ("run", "-c", "agent.toml", "--id", "job", "Handle them.")


def in_the_middle(server, tool):
    """Start a run, and return when two of its calls have finished and the third is under way."""
    server.play(Say(calls=[(tool, {"name": name}) for name in ("a", "b", "slow")]), "Handled.")
    command.set_up(server)
    process = command.start(*RUN)
    command.wait_until(lambda: len(log()) == 3 and command.stored('"kind":"outcome"') == 2, process)
    return process


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_says_how_to_resume_and_only_the_read_in_flight_runs_again(server, store, how):
    process = in_the_middle(server, "read")
    process.send_signal(how)
    err = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "clew resume job" in err and "Traceback" not in err
    Path("release").touch()
    assert (result_of("resume", "job")["status"], log()) == ("answered", ["a", "b", "slow", "slow"])


def test_a_write_in_flight_at_a_kill_waits_for_a_person(server, store):
    process = in_the_middle(server, "send")
    intruder = clew("resume", "job")
    assert intruder.returncode == 2 and "elsewhere" in intruder.stderr
    assert [run.status for run in Agent().runs()] == ["running"]
    process.kill()
    process.communicate()
    command.eventually(lambda: [run.status for run in Agent().runs()] == ["interrupted"])
    assert Agent().resume("job").pending[0].why == "uncertain"
    result = Agent().resume("job", approve=False)
    assert (result.status, log()) == ("flagged", ["a", "b", "slow"]) and "nobody knows" in result.answer


@pytest.mark.slow
def test_a_long_run_with_writes_survives_kills_at_random_moments(tmp_path, store):
    assert survive(tmp_path, store, kills=20, seed=1) >= 1


def test_a_job_of_many_writes_survives_kills_at_random_moments(tmp_path, store):
    assert survive(tmp_path, store, kills=5, seed=1, items=200) >= 1


def test_many_processes_share_a_new_store(server, store):
    command.set_up(server)
    processes = [command.start("run", "-c", "agent.toml", "Do it.") for _ in range(4)]
    assert [process.communicate(timeout=120)[0] for process in processes] == ["Done.\n"] * 4
    assert len(Agent().runs()) == 4


def test_a_full_disk_fails_the_run_and_harms_no_other(server):
    command.set_up(server)
    Agent("agent.toml").run("Do it.", run_id="earlier")
    server.play(calls("read", name="a"), "x " * 400_000, "Done.")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    failed = clew(*RUN, "--json", preexec_fn=fill_the_disk)
    assert failed.returncode == 1 and "runs.db cannot be used" in json.loads(failed.stdout)["reason"]
    assert [Agent().resume(id).answer for id in ("earlier", "job")] == ["Done.", "Done."] and log() == ["a"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 99", "format 99.*Upgrade"),
        ("PRAGMA application_id = 5", "another program's"),
        ("UPDATE entries SET body = '{' WHERE seq = 3", "damaged"),
        ("DELETE FROM entries WHERE seq = 3", "damaged"),
        ("""UPDATE entries SET body = json_set(body, '$.__class__', 'os.system') WHERE seq = 3""", "damaged"),
    ],
)
def test_a_store_that_cannot_be_trusted_is_refused(scripted, damage, message):
    scripted("Done.").run("Do it.", run_id="job")
    with closing(sqlite3.connect("runs.db")) as store, store:
        store.execute(damage)
    with pytest.raises(StoreError, match=message):
        Agent().resume("job")


def test_a_file_that_is_no_store_is_left_alone():
    Path("runs.db").write_text("my notes " * 200)
    listing = clew("runs")
    assert (listing.returncode, Path("runs.db").read_text()) == (1, "my notes " * 200) and "runs.db" in listing.stderr


def test_a_damaged_checkpoint_loses_nothing(scripted, store):
    agent = scripted("", "Done.", limits={"steps": 1})
    agent.run("Do it.", run_id="job")
    command.sql("UPDATE checkpoints SET checkpoint = " + ("'{}'" if "://" in store else "x'c1'"))
    assert agent.resume("job", limits={"steps": 5}).answer == "Done."


def test_a_store_that_fails_on_resume_is_not_taken_for_the_old_result(scripted):
    agent = scripted("", "Done.", limits={"steps": 1})
    agent.run("Do it.", run_id="job")
    with closing(sqlite3.connect("runs.db")) as store:
        store.execute("CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    assert "disk is full" in agent.resume("job", limits={"steps": 5}).reason
