"""The command: its output, its exit codes and its messages."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import command
import pytest
from command import clew, log, result_of
from server import Say, calls

from clew import Agent


def test_piped_output_is_the_answer_alone_and_progress_goes_to_stderr(server):
    command.set_up(server)
    server.play(calls("read", name="a"), "It is **done** [red]\x1b[2J.")
    done = clew("run", "-c", "agent.toml", "--set", "checks.off=['numbers', 'literals']", "Read a.")
    assert (done.returncode, done.stdout) == (0, "It is **done** [red]\\x1b[2J.\n")
    assert 'r1 read(name="a")' in done.stderr and "tokens so far" in done.stderr


def test_a_question_over_a_folder_then_a_follow_up_a_fork_and_a_deletion(server):
    handbook = str(Path(__file__).parents[1] / "examples/handbook")
    answer = "Up to 140 euros (travel/hotels.md)."
    server.play(calls("search_docs", query="hotel"), answer, "Yes, 140 euros.", "It is 150 euros.")
    model = ("--model", "openai:m", "--set", f"model.base_url={server.url}/v1")
    assert result_of("run", *model, "--docs", handbook, "--id", "job", "What may a hotel cost?")["answer"] == answer
    assert result_of("run", "--continue", "job", "Really?")["status"] == "answered"
    assert clew("fork", "job", "--at", "1", "--id", "other").returncode == 3
    assert clew("delete", "other").returncode == clew("delete", "--older-than", "1").returncode == 0
    assert [run["task"] for run in result_of("runs")] == ["Really?", "What may a hotel cost?"]


def test_a_stopped_run_prints_how_to_go_on_and_resumes_from_any_folder(server, tmp_path):
    command.set_up(server, "limits.steps = 1")
    server.play(calls("read", name="a"), "Done.")
    stopped = clew("run", "-c", "agent.toml", "--id", "job", "Read a.")
    assert stopped.returncode == 4 and "--set limits.steps=" in stopped.stderr
    (tmp_path / "elsewhere").mkdir()
    assert clew("resume", "job", "--set", "limits.steps=5", cwd="elsewhere").stdout == "Done.\n"


def test_a_terminal_is_asked_for_each_approval(server):
    command.set_up(server)
    server.play(Say(calls=[("erase", {"name": "a"}), ("erase", {"name": "b"})]), "Done.")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"yes\nwhat\nn we need it\n")
    process = command.start("run", "-c", "agent.toml", "--json", "Erase a and b.", stdin=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    try:
        while chunk := os.read(keyboard, 4096):
            shown += chunk
    except OSError:  # how Linux ends a terminal
        pass
    os.close(keyboard)
    assert (json.loads(process.communicate(timeout=60)[0])["status"], log()) == ("flagged", ["a"])
    assert b'erase(name="b")' in shown and "we need it" in json.dumps(server.requests[1])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("run", "--docs", "nowhere", "Do it."), "nowhere does not exist"),
        (("run", "--set", "limits.stepz=3", "Do it."), "Did you mean steps?"),
        (("resume", "nonesuch"), "no run nonesuch"),
    ],
)
def test_a_mistake_is_one_message_and_exit_2(words, cause):
    done = clew(*words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and cause in done.stderr
    assert Agent().runs() == []


def test_doctor_passes_a_good_set_up(server):
    command.set_up(server)
    done = clew("doctor", "-c", "agent.toml")
    assert done.returncode == 0 and "Tools: read, send, erase" in done.stdout and not server.requests


def test_doctor_names_each_fault_and_its_cure(server):
    Path("tools.py").write_text("from clew import tool\n@tool\ndef mute(): ...")
    server.pages["/api/show"] = lambda body: {"capabilities": ["tools"]} if body["model"] == "m" else None
    Path("agent.toml").write_text(
        f'tools.python = "tools.py"\ncritic.model = "ollama:absent"\nplanner.model = "openai:m"\n'
        f'[model]\nname = "ollama:m"\nbase_url = "{server.url}"\ncontext_tokens = 700\n'
    )
    done = clew("doctor", "-c", "agent.toml")
    for fault in ("mute has no description", "window is too small", "ollama pull absent", "Cannot reach"):
        assert fault in done.stdout
    assert done.returncode == 1


def test_a_resume_keeps_the_runs_flags_and_takes_what_changed_in_the_file(server):
    command.set_up(server, "limits.steps = 1")
    server.play(calls("read", name="a"), "Done.")
    assert clew("run", "-c", "agent.toml", "--model", "openai:big", "--id", "job", "Read a.").returncode == 4
    command.set_up(server, "limits.steps = 5")
    assert clew("resume", "job", "-c", "agent.toml").returncode == 0
    assert clew("run", "--continue", "job", "--model", "openai:m", "And?").returncode == 0
    assert [body["model"] for body in server.requests] == ["big", "big", "m"]


def test_a_terminal_gets_typed_output_with_what_a_check_put_under_it(server):
    Path("checks.py").write_text(
        "from clew import Appendix\ndef check_it(draft, evidence): return Appendix('**Noted**')"
    )
    command.set_up(server, 'output = {type = "object"}\nchecks.python = "checks.py"')
    server.play('{"colour": "red"}')
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-m", "clew", "run", "-c", "agent.toml", "Pick."], stdout=terminal, check=False
    )
    shown = os.read(screen, 4096).decode()
    os.close(screen), os.close(terminal)
    assert done.returncode == 0 and '"colour"' in shown and "**Noted**" in shown
