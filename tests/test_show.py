"""clew runs and clew show, in the terminal."""

import json
import os
import subprocess
import sys
import threading

import pytest
from command import start
from crew import at_work
from inspected import ANSWER, TASK, both, get_stock, script
from server import Refuse, Say, calls

from clew import Agent, Queue, events, tool
from clew.cli.main import main
from clew.testing import call

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m [bold red]loud[/] [/nothing] :smile: \u202e"


@pytest.fixture
def clew(capsys):
    def command(*arguments, code=0):
        assert main(arguments) == code
        out, err = capsys.readouterr()
        return err if code else out

    return command


def labels(tree):
    """Each row's branch and name."""
    rows = tree.split("\n\n")[1].splitlines()[1:]
    return [row.split("  ")[0] for row in rows]


def test_runs_lists_and_filters(scripted, server, clew):
    assert clew("runs") == "There are no runs yet.\n"
    scripted(*script("plan"), tools=[get_stock], topology="plan").run(TASK, run_id="planned")
    scripted("There are 999.").run("Guess a number.", run_id="guessed")
    spent = Agent({"model": server.model(prices={"input": 100, "output": 100})}).run("Greet.", run_id="served").usage

    def ids(*filters):
        return [run["id"] for run in json.loads(clew("runs", "--json", *filters))]

    assert ids() == ids("--status", "flagged", "--status", "answered") == ["served", "guessed", "planned"]
    assert ids("--status", "flagged") == ids("--task", "GUESS") == ["guessed"]
    assert ids("--topology", "plan") == ids("--task", "b-200", "--limit", "1") == ["planned"]
    assert ids("--model", "openai") == ids("--limit", "1") == ["served"]
    assert clew("runs", "--status", "failed") == "No run matches.\n"
    header, newest, *_ = (line.split() for line in clew("runs").splitlines())
    assert header == ["ID", "Status", "Task", "Topology", "Model", "Tokens", "Cost", "Age"]
    assert newest[:7] == ["served", "answered", "Greet.", "loop", "openai:m", f"{spent.tokens:,}", f"${spent.cost:.4f}"]


def test_ids_are_abbreviated_and_mistakes_named(scripted, clew):
    assert "no run last" in clew("show", "last", code=2)
    for run_id in ("alpha", "alps", "beta"):
        scripted("Hello.").run("Greet.", run_id=run_id)
    assert [json.loads(clew("show", name, "--json"))["id"] for name in ("alph", "last")] == ["alpha", "beta"]
    assert "several" in clew("show", "al", code=2)
    assert "steps 1 to 1, and no step 2" in clew("show", "beta", "--step", "2", code=2)
    assert "cannot be written" in clew("show", "beta", "--html", "missing/page.html", code=2)
    assert "neither" in clew("show", "beta", "--html", "page.html", "--json", code=2)


@pytest.mark.parametrize(
    ("topology", "expected"),
    [
        ("loop", ["step 1", "├ r1", "└ r2", "step 2", "└ check"]),
        ("plan", ["step 1", "as planned", "├ r1", "└ r2", "step 2", "└ check"]),
        ("reflect", ["step 1", "├ r1", "└ r2", "step 2", "└ check", "step 3", "└ critic"]),
    ],
)
def test_the_tree(scripted, clew, topology, expected):
    scripted(*script(topology), tools=[get_stock], topology=topology).run(TASK)
    tree = clew("show", "last")
    assert labels(tree) == expected
    assert 'get_stock(sku="A-100") → {"sku": "A-100", "units": 1240}' in tree and tree.endswith(f"{ANSWER}\n")


def test_workers_hold_their_steps(scripted, clew):
    scripted(*script("orchestrate"), tools=[get_stock], topology="orchestrate", workers={"parallel": 1}).run(TASK)
    assert labels(clew("show", "last")) == [
        *["step 1", "worker w1", "├ step 2", "│ └ r1", "└ step 3", ""],
        *["worker w2", "├ step 4", "│ └ r2", "└ step 5", "", "step 6", "└ check"],
    ]


def test_every_step_is_what_the_server_got_through_compactions(server, clew):
    def read(page: int) -> str:
        """Read a page."""
        return f"Page {page}.\tIt says " + "many things, " * 60

    server.play(*(calls("read", page=page) for page in range(12)), "Done.")
    Agent({"model": server.model(context_tokens=2500)}, tools=[read]).run("Read it all.")
    assert "compacted" in clew("show", "last")
    for number, wire in enumerate(server.requests, 1):
        step = json.loads(clew("show", "last", "--step", str(number), "--json"))
        assert [(m["role"], m["text"]) for m in step["messages"]] == [
            (m["role"], m["content"] or "") for m in wire["messages"]
        ]
        assert (step["tools"], step["reply_tokens"]) == (wire["tools"], wire["max_tokens"])
        printed = clew("show", "last", "--step", str(number))
        assert all((message["content"] or "") in printed for message in wire["messages"])
    prompts = [entry for entry in json.loads(clew("show", "last", "--json"))["entries"] if entry["kind"] == "prompt"]
    assert sum(len(p["messages"]) for p in prompts) < sum(len(wire["messages"]) for wire in server.requests) / 2


@pytest.mark.parametrize("topology", ["plan", "reflect", "orchestrate"])
def test_each_step_has_its_own_prompt_in_every_topology(scripted, clew, topology):
    agent = scripted(*script(topology), tools=[get_stock], topology=topology)
    steps = range(1, agent.run(TASK).usage.steps + 1)
    shown = [json.loads(clew("show", "last", "--step", str(step), "--json"))["messages"] for step in steps]
    texts = ["\n".join(message["text"] for message in messages) for messages in shown]
    assert sorted(texts) == sorted(request.text for request in agent.script.requests)


def test_a_follow_up_counts_its_own_steps(scripted, clew):
    agent = scripted(both(), ANSWER, "B-200 has 75 units.", tools=[get_stock])
    agent.run("And B-200 again?", follows=agent.run(TASK).run_id)
    assert labels(clew("show", "last")) == ["step 1", "└ check"]
    shown = json.loads(clew("show", "last", "--step", "1", "--json"))["messages"]
    assert "\n".join(message["text"] for message in shown) == agent.script.requests[2].text


def test_the_record(scripted, clew):
    result = scripted(both(), ANSWER, tools=[get_stock]).run(TASK, run_id="job")
    record = json.loads(clew("show", "job", "--json"))
    entries = record.pop("entries")
    assert record == {"id": "job", "status": "answered", "result": result.model_dump(mode="json")}
    assert [entry["seq"] for entry in entries] == list(range(1, len(entries) + 1))
    outcomes = [(entry["call"], entry["value"]["units"]) for entry in entries if entry["kind"] == "outcome"]
    assert sorted(outcomes) == [("r1", 1240), ("r2", 75)]  # they ran at once, and either may end first


def test_results_are_recorded_as_they_come_and_shown_as_they_were_asked_for(scripted, clew):
    overtaken = threading.Event()

    @tool(reads=True)
    def fetch(name: str) -> str:
        """Fetch one thing."""
        assert name == "quick" or overtaken.wait(20)
        return f"the {name} one"

    def notice(event):
        if isinstance(event, events.CallFinished):
            overtaken.set()

    turn = [call("fetch", name="slow"), call("fetch", name="quick")]
    agent = scripted(turn, "Both came.", tools=[fetch], on_event=notice)
    agent.run("Fetch both.")
    entries = json.loads(clew("show", "last", "--json"))["entries"]
    assert [entry["call"] for entry in entries if entry["kind"] == "outcome"] == ["r2", "r1"]
    assert labels(clew("show", "last")) == ["step 1", "├ r1", "└ r2", "step 2", "└ check"]
    first, second = (message.text for message in agent.script.requests[1].messages if message.type == "tool")
    assert "the slow one" in first and "the quick one" in second


def test_a_request_that_failed_can_be_seen(server, clew):
    server.play(Refuse(401, "bad key"), "Hello.")
    agent = Agent({"model": server.model()})
    agent.run("Greet.", run_id="job")
    assert labels(clew("show", "job")) == ["step 1", "failed"]
    assert "no reply" in (printed := clew("show", "job", "--step", "1")) and "Greet." in printed
    agent.resume("job")
    assert labels(clew("show", "job")) == ["failed", "resumed", "step 1", "└ check"]


def test_a_request_that_a_limit_kept_back(scripted, clew):
    scripted(both(), tools=[get_stock], limits={"steps": 1}).run(TASK)
    tree = clew("show", "last")
    assert labels(tree) == ["step 1", "├ r1", "└ r2", "step 2", "stopped"]
    assert "step 2  not sent" in tree


def test_a_fork_shows_where_it_left_its_parent(scripted, clew):
    agent = scripted(both(), ANSWER, tools=[get_stock])
    agent.fork(agent.run(TASK, run_id="parent").run_id, at=1)
    tree = clew("show", "last")
    assert labels(tree) == ["step 1", "├ r1", "└ r2", "forked", "step 2", "└ check"]
    assert "from parent" in tree


def test_a_submitted_run_is_only_resumed_when_it_was(scripted, database, clew):
    queue = Queue()
    with at_work(scripted(both(), ANSWER, tools=[get_stock])):
        queue.result(queue.submit(TASK, run_id="job", settings={"limits": {"steps": 1}}))
        assert "resumed" not in clew("show", "job")
        queue.result(queue.resume("job", limits={"steps": 5}))
    assert clew("show", "job").count("resumed") == 1


def test_a_live_run_and_then_a_dead_one(server, clew):
    asked = threading.Event()
    server.play(calls("calculate", expression="1 + 1"), lambda body: asked.set() or Say(stall=600))
    with start("run", "--model", "openai:m", "--set", f"model.base_url={server.url}/v1", "Add.") as process:
        try:
            assert asked.wait(120)
            live, listed = clew("show", "last"), clew("runs")
        finally:
            process.kill()
    assert "running" in live and "step 2  waiting for the model" in live and "running" in listed
    dead = clew("show", "last")
    assert "interrupted" in dead and "step 2  no reply" in dead and "interrupted" in clew("runs")


def test_a_call_in_flight(scripted, clew):
    seen = []

    def look() -> str:
        """Look at this very run."""
        seen.append(start("show", "last").communicate()[0])
        return "Seen."

    scripted(call("look"), "Done.", tools=[look]).run("Look.")
    assert "r1  running: look()" in seen[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("command", [["runs"], ["show", "last"], ["show", "last", "--step", "2"]])
def test_text_stays_text_in_a_terminal(scripted, command):
    def echo(text: str) -> str:
        """Echo."""
        return text

    scripted([call("echo", text=HOSTILE), call(HOSTILE)], HOSTILE, tools=[echo]).run(HOSTILE)
    screen, terminal = os.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "250"}
    with subprocess.Popen([sys.executable, "-m", "clew", *command], stdout=terminal, env=env) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises((OSError, StopIteration)), open(screen, "rb", buffering=0) as lines:  # noqa: PTH123
            while True:
                shown += next(lines)
    text = shown.decode()
    assert process.returncode == 0 and "\x1b[" in text  # clew's own colours
    assert r"\x1b[2J\x9b31m [bold red]loud[/] [/nothing] :smile:" in text
    assert [code for code in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\u202e") if code in text] == []


@pytest.mark.parametrize("command", [["--help"], ["runs"], ["show", "last"], ["show", "last", "--html", "page.html"]])
def test_looking_loads_no_framework(scripted, command):
    scripted("Hello.").run("Greet.")
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "clew", *command], capture_output=True, text=True)
    assert done.returncode == 0 and "clew.cli.main" in done.stderr
    assert [name for name in ("langgraph", "langchain", "langsmith") if name in done.stderr] == []
