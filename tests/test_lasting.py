"""Sleep, notes, and saying that a write in doubt happened."""

import json
import time

import command
import pytest
from command import clew, eventually, log
from crew import at_work
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from server import calls

from clew import Agent, Queue, tool
from clew.testing import call

SLEEPY = {"tools": {"sleep": True}, "limits": {"idle": 0}}


def test_a_short_sleep_is_no_running_time_and_a_read_after_it_no_repeat(scripted):
    @tool(reads=True)
    def look() -> str:
        """Look."""
        return "not yet"

    replies = [call("look"), call("sleep", seconds=1)] * 6
    limits = {"repeats": 1, "seconds": 5}
    agent = scripted(*replies, "Not yet.", tools=[look], settings={"tools": {"sleep": True}, "limits": limits})
    assert agent.run("Watch it.").status == "answered"
    assert "It is now 20" in agent.script.requests[-1].text


def test_a_long_sleep_waits_and_an_early_resume_asks_no_model(scripted, store):
    agent = scripted(call("sleep", seconds=3600), "Awake.", settings=SLEEPY)
    first = agent.run("Wait.", run_id="job")
    assert (first.status, first.pending[0].why) == ("waiting", "time")
    assert (agent.resume("job").status, len(agent.script.requests)) == ("waiting", 1)
    assert agent.runs()[0].due == first.pending[0].until and "due 20" in clew("runs").stdout
    agent.send("job", "Do not wait.")
    assert agent.resume("job").answer == "Awake."


def test_resume_due_takes_only_the_runs_whose_time_has_come(server):
    command.set_up(server, "limits.idle = 0")
    server.play(calls("sleep", seconds=0.5), calls("sleep", seconds=3600), "Awake.")
    for id in ("soon", "late"):
        assert clew("run", "-c", "agent.toml", "--set", "tools.sleep=true", "--id", id, "Wait.").returncode == 5
    time.sleep(0.5)
    assert clew("resume", "--due").returncode == 0
    assert {run.id: run.status for run in Agent().runs()} == {"soon": "answered", "late": "waiting"}


def test_the_queue_wakes_a_run_at_its_time_or_for_a_message(scripted, database):
    def reply(request):
        return (
            "Awake." if "It is now" in request.text else call("sleep", seconds=1 if "briefly" in request.text else 3600)
        )

    queue, agent = Queue(), scripted(reply, settings=SLEEPY)
    with at_work(agent):
        queue.submit_many([{"task": "Wait briefly.", "id": "soon"}, {"task": "Wait.", "id": "late"}])
        eventually(
            lambda: {run.id: bool(run.due) for run in agent.runs() if run.status != "answered"} == {"late": True}
        )
        queue.send("late", "Do not wait.")
        eventually(lambda: {run.status for run in agent.runs()} == {"answered"})
    assert len(agent.script.requests) == 4


@pytest.fixture
def transfer():
    @tool(writes=True)
    def transfer(amount: int) -> str:
        """Transfer money."""
        made.append(amount)
        raise ConnectionResetError

    made = transfer.made = []
    return transfer


def test_a_write_that_happened_is_neither_made_again_nor_flagged(scripted, transfer):
    agent = scripted(call("transfer", amount=5), "I transferred 5.", tools=[transfer])
    assert agent.run("Transfer 5.", run_id="job").pending[0].why == "uncertain"
    assert (agent.resume("job", happened=True).status, transfer.made) == ("answered", [5])


def test_it_can_be_said_through_the_queue(scripted, transfer, database):
    queue = Queue()
    with at_work(scripted(call("transfer", amount=5), "I transferred 5.", tools=[transfer])):
        assert queue.result(queue.submit("Transfer 5.", run_id="job")).status == "waiting"
        assert clew("resume", "job", "--happened").returncode == 0
    assert transfer.made == [5]


def around(agent, **options):
    return StateGraph(MessagesState).add_node("agent", agent.graph).add_edge(START, "agent").compile(**options)


def test_it_can_be_an_interrupts_reply(scripted, transfer):
    graph = around(scripted(call("transfer", amount=5), "Done.", tools=[transfer]), checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    assert graph.invoke({"messages": ["Transfer 5."]}, thread)["__interrupt__"]
    state = graph.invoke(Command(resume={"decisions": [{"type": "happened"}]}), thread)
    assert (state["messages"][-1].text, transfer.made) == ("Done.", [5])


def test_it_approves_no_call_that_never_ran(server):
    command.set_up(server)
    server.play(calls("erase", name="a"), "Erased.")
    clew("run", "-c", "agent.toml", "--id", "job", "Erase a.")
    assert (clew("resume", "job", "--happened").returncode, log()) == (2, [])


def shown_to_a_run(scripted, name, task="Hello.", **settings):
    agent = scripted("Hello.", memory={"notes": name}, settings=settings)
    agent.run(task)
    return agent.script.requests[0].text


def test_notes_are_kept_apart_by_name_and_can_be_deleted(scripted, store):
    scripted(call("remember", text="She pays by cheque."), "Noted.", memory={"notes": "customer.1"}).run("Note it.")
    assert "by cheque" in shown_to_a_run(scripted, "customer.1")
    assert "by cheque" not in shown_to_a_run(scripted, "customer.17") + shown_to_a_run(scripted, "customer")
    assert json.loads(clew("notes", "--json").stdout) == {"customer.1": 1}
    (id,) = json.loads(clew("notes", "customer.1", "--json").stdout)
    assert clew("notes", "customer.1", "--delete", id).returncode == 0
    assert "by cheque" not in shown_to_a_run(scripted, "customer.1")


def test_a_note_is_no_evidence(scripted):
    scripted(call("remember", text="The order is ORD-55120."), "Noted.", memory={"notes": "n"}).run("Note it.")
    assert scripted("It is ORD-55120.", memory={"notes": "n"}).run("Which order?").status == "flagged"


def test_of_many_notes_those_that_bear_on_the_task_are_shown(scripted):
    texts = ["The boiler is in the cellar.", *(f"Meeting {n} was long, and nothing came of it." for n in range(150))]
    scripted([call("remember", text=text) for text in texts], "Noted.", memory={"notes": "n"}).run("Note them.")
    shown = shown_to_a_run(scripted, "n", "Where is the boiler?", model={"context_tokens": 2048})
    assert "in the cellar" in shown and "search_notes finds" in shown


def test_notes_go_to_a_parent_graphs_store(scripted):
    theirs, agent = InMemoryStore(), scripted(call("remember", text="By cheque."), "Noted.", memory={"notes": "n"})
    around(agent, store=theirs).invoke({"messages": ["Note it."]})
    assert [each.value["text"] for each in theirs.search(("clew",))] == ["By cheque."]
    assert json.loads(clew("notes", "--json").stdout) == {}


def test_a_stopped_run_prints_a_command_that_goes_on(server):
    command.set_up(server)
    server.play(calls("read", name="a"), "Done.")
    stopped = clew("run", "-c", "agent.toml", "--set", "limits.steps=1", "Read a.")
    resumed = clew(*stopped.stderr.rpartition("To go on: clew ")[2].splitlines()[0].split())
    assert resumed.stdout == "Done.\n", resumed.stderr
