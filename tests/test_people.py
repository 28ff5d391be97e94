"""clew in a service, with a person in the loop."""

import base64
import json
import os
import pty
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import command
import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from server import Refuse, Say, calls

from clew import Agent, ConfigError, RunError, events, tool
from clew.testing import ScriptedModel, call

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(200))
REFUND = call("refund", order="A1", amount=400)
THREAD = {"configurable": {"thread_id": "t"}}


def refunder(paid, approve=True):
    @tool(writes=True, approve=approve)
    def refund(order: str, amount: float, runtime: ToolRuntime) -> str:
        """Refund an order."""
        paid.append((runtime.context, amount) if runtime.context else amount)
        return "refunded"

    return refund


def under_a_parent(agent):
    return StateGraph(MessagesState).add_node("clew", agent.graph).add_edge(START, "clew").compile(InMemorySaver())


def test_a_context_reaches_tools_and_predicates_and_must_come_again_on_resume(scripted):
    paid = []
    agent = scripted(REFUND, "Done.", tools=[refunder(paid, lambda runtime: runtime.context != "owner-77")])
    waiting = agent.run("Refund 400 on A1.", context="clerk-31")
    with pytest.raises(ConfigError, match="context"):
        agent.resume(waiting.run_id, approve=True)
    assert agent.resume(waiting.run_id, approve=True, context="clerk-31").status == "answered"
    assert paid == [("clerk-31", 400)]
    assert not any(b"clerk-31" in file.read_bytes() for file in Path().glob("runs.db*") if file.is_file())


def test_the_graph_passes_its_context_also_to_a_langchain_tool_in_a_specialist(scripted):
    @langchain_tool
    def whoami(runtime: ToolRuntime) -> str:
        """The caller's name."""
        return runtime.context["name"]

    specialist = scripted(call("whoami"), lambda request: request.messages[-1].text.split("\n")[1], tools=[whoami])
    lead = scripted(call("desk", task="Who am I?"), "Done.", tools=[specialist.as_tool("desk", "Knows people.")])
    state = lead.graph.invoke({"task": "Who am I?"}, context={"name": "Noor"})
    assert state["messages"][-2].text == "Noor"


def test_an_edited_call_is_validated_told_to_the_model_and_not_made_twice(scripted):
    paid, same = [], call("refund", order="A1", amount=83)
    agent = scripted(REFUND, same, "I refunded 83.", tools=[refunder(paid, lambda amount: amount > 100)])
    run_id = agent.run("Refund 400 on A1.").run_id
    for wrong in ({"order": "A1", "amount": "some"}, {"amount": 83}):
        with pytest.raises(ConfigError, match="still waits"):
            agent.resume(run_id, approve=True, arguments=wrong)
    with pytest.raises(ConfigError, match="go with an approval"):
        agent.resume(run_id, approve=False, arguments=same["args"])
    assert (agent.resume(run_id, approve=True, arguments=same["args"]).status, paid) == ("answered", [83])
    assert 'changed the arguments to {"order": "A1", "amount": 83}' in agent.script.requests[1].text


def test_the_graphs_interrupt_takes_an_edit_and_a_reply(scripted):
    paid, ask = [], call("ask_user", question="Why?")
    agent = scripted(REFUND, ask, "Done.", tools=[refunder(paid)], settings={"tools": {"ask": True}})
    graph = under_a_parent(agent)
    graph.invoke({"messages": [HumanMessage("Refund 400 on A1.")]}, THREAD)
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": {"order": "A1", "amount": 83}}}
    assert graph.invoke(Command(resume={"decisions": [edit]}), THREAD)["__interrupt__"][0].value == "Why?"
    assert [message.text for message in graph.invoke(Command(resume="Broken."), THREAD)["messages"][-2:]] == [
        "Broken.",
        "Done.",
    ]
    assert paid == [83]


def test_the_command_takes_arguments_and_a_reply(server):
    server.play(calls("erase", name="a"), calls("ask_user", question="Which year?"), "It was 1987.")
    command.set_up(server)
    waiting = command.result_of("run", "-c", "agent.toml", "--set", "tools.ask=true", "Erase a.")
    asking = command.clew("resume", waiting["run_id"], "--approve", "--arguments", '{"name": "b"}')
    assert (command.log(), "--reply TEXT" in asking.stderr) == (["b"], True)
    assert command.result_of("resume", waiting["run_id"], "--reply", "1987")["status"] == "answered"


def test_a_resume_streams_its_words_without_the_thinking(server):
    server.play(calls("refund", order="A1", amount=400), "<think>Is it done?</think>It is done.")
    agent = Agent({"model": server.model()}, tools=[refunder([])])
    run_id = agent.run("Refund 400 on A1.").run_id
    seen = list(agent.stream_resume(run_id, approve=True))
    assert "".join(each.text for each in seen if isinstance(each, events.Token)) == "It is done."
    assert [each.result.answer for each in agent.stream_resume(run_id)] == ["It is done."]


def test_a_run_in_another_process_is_cancelled_and_can_be_resumed(server, store):
    server.play(calls("read", name="slow"), "Done.")
    command.set_up(server)
    process = command.start("run", "-c", "agent.toml", "--id", "job", "--json", "Read it.")
    command.wait_until(command.log, process)
    agent = Agent()
    agent.cancel("job")
    assert (json.loads(process.communicate()[0])["reason"], process.returncode) == ("cancelled", 4)
    Path("release").touch()
    assert agent.resume("job").status == "answered"
    with pytest.raises(RunError, match="There is no run"):
        agent.cancel("other")


def test_the_command_and_a_listener_can_cancel_too(server):
    server.play(Say("Too late.", stall=60))
    agent = Agent({"model": server.model()})
    running = ThreadPoolExecutor(1).submit(agent.run, "Greet me.", run_id="job")
    command.eventually(lambda: server.requests)
    assert command.clew("cancel", "job").stdout == "Cancelled job.\n"
    assert running.result().status == "stopped"

    def stop(event):
        return isinstance(event, events.ModelReplied) and watched.cancel(event.run_id)

    server.play(calls("refund", order="A1", amount=1), Say("Too late.", stall=60))
    watched = Agent({"model": server.model()}, tools=[refunder([], False)], on_event=stop)
    assert watched.run("Refund 1 on A1.").reason == "cancelled"


def test_a_specialist_has_its_own_tools_and_instructions_and_its_calls_are_evidence(scripted, shop):
    def lead(draft):
        model = ScriptedModel(call("get_stock", sku="A-100"), "There are plenty.")
        stock = Agent({"instructions": "You keep the stock."}, model=model, tools=shop.tools).as_tool(
            "stock", "Counts."
        )
        agent = scripted(call("stock", task="Count A-100."), draft, tools=[stock])
        return agent.run("How many A-100 are there?"), agent.script.requests[0], model.requests[0]

    result, its_own, theirs = lead("There are 1,240 units.")
    assert (result.status, result.usage.steps, result.facts[0].results) == ("answered", 4, ["r2"])
    assert (its_own.tools, "get_stock" in theirs.tools) == (["stock"], True)
    assert "You keep the stock." in theirs.text and "How many" not in theirs.text
    assert lead("There are 1,420 units.")[0].status == "flagged"


def depot(units, shipped, writes=False):
    @tool(writes=writes)
    def stock(sku: str) -> int:
        """The units of an article."""
        shipped.append(units)
        return units

    return stock


def ask_both(scripted, first, second, draft="Done."):
    asked = call("north", task="A-100?"), call("south", task="A-100?")
    tools = [first.as_tool("north", "One depot."), second.as_tool("south", "Another.")]
    return scripted(*asked, draft, tools=tools).run("See to A-100 in both depots.")


@pytest.mark.parametrize("writes", [False, True])
def test_two_specialists_tools_of_one_name_are_two_tools(scripted, writes):
    ran = []
    both = (scripted(call("stock", sku="A-100"), "Fine.", tools=[depot(units, ran, writes)]) for units in (512, 730))
    result = ask_both(scripted, *both, draft="North has 512 units and south has 730, so 1,242 in all.")
    assert (ran, result.status) == ([512, 730], "answered")


def test_a_write_that_two_specialists_share_is_made_once(scripted):
    ran = []
    shared = depot(512, ran, writes=True)
    ask_both(scripted, *(scripted(call("stock", sku="A-100"), "Fine.", tools=[shared]) for _ in range(2)))
    assert ran == [512]


def test_specialists_with_one_folder_share_its_tools(scripted, tmp_path):
    models = [ScriptedModel(call("write_file", path="a.txt", content="A"), "Fine.") for _ in range(2)]
    result = ask_both(scripted, *(Agent({"tools": {"files": tmp_path}}, model=model) for model in models))
    assert ((tmp_path / "a.txt").read_text(), result.usage.tool_calls) == ("A", 3)


@pytest.mark.parametrize(
    "read", [call("read_file", path="stock.csv"), call("sql", query="select units from 'stock.csv'")]
)
def test_each_specialist_reads_its_own_folder(scripted, tmp_path, read):
    models = {}
    for units in ("512", "730"):
        (tmp_path / units).mkdir()
        (tmp_path / units / "stock.csv").write_text(f"units\n{units}\n")
        models[units] = ScriptedModel(read, "Fine.")
    ask_both(scripted, *(Agent({"tools": {"files": tmp_path / units}}, model=m) for units, m in models.items()))
    assert all(units in model.requests[-1].messages[-1].text for units, model in models.items())


def test_a_specialists_approval_and_its_denied_write_are_its_callers(scripted, shop):
    specialist = scripted(call("discard", sku="A-100"), "Fine.", tools=shop.tools)
    agent = scripted(call("stock", task="Discard A-100."), "Fine.", tools=[specialist.as_tool("stock", "Keeps stock.")])
    waiting = agent.run("Discard A-100.")
    result = agent.resume(waiting.run_id, approve=False)
    assert ([each.tool for each in waiting.pending], result.status, shop.ran) == (["discard"], "flagged", [])
    assert 'discard(sku="A-100") was denied' in result.answer


def camera() -> dict:
    """What the door camera sees."""
    return {"door": "front", "frame": PNG}


def test_pictures_reach_a_model_that_sees_and_are_kept_once(server):
    Path("door.png").write_bytes(PNG)
    server.play(calls("camera"), "Done.")
    server.count_tokens = lambda body: 100
    Agent({"model": server.model()}, tools=[camera]).run("Is this the door?", images=["door.png", PNG])
    _, task, _, result, after = server.requests[1]["messages"]
    link = {"url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"}
    assert (task["content"][0]["image_url"], after["content"][1]["image_url"]) == (link, link)
    assert '"frame": "[a picture]"' in result["content"]
    assert command.stored(base64.b64encode(PNG).decode()) == 1


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_a_model_that_cannot_see_is_told_that_there_was_a_picture(server, provider):
    server.play(lambda body: Refuse(400, "image input is not supported") if "image_url" in str(body) else "Done.")
    result = Agent({"model": server.model(provider)}).run("What is this?", images=[PNG])
    assert result.status == "answered" and "you cannot see" in server.requests[-1]["messages"][1]["content"]


@pytest.mark.parametrize(
    ("image", "said"), [("none.png", "No such file"), (b"text", "no PNG"), (PNG * 60_000, "10 MB")], ids=range(3)
)
def test_a_bad_picture_is_named(scripted, image, said):
    with pytest.raises(ConfigError, match=said):
        scripted("Done.").run("What is this?", images=[image])


@contextmanager
def chat(*words):
    """expect(text, keys) waits until the terminal has shown a text, and then types."""
    main, other = pty.openpty()
    options = {
        "stdin": other,
        "stdout": other,
        "stderr": other,
        "env": os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
    }
    process = subprocess.Popen(
        ["setsid", "-cw", "env", "--default-signal=INT", sys.executable, "-m", "clew", "chat", *words], **options
    )
    os.close(other)
    unread = b""

    def expect(text, keys=""):
        nonlocal unread
        while text.encode() not in unread:
            assert select.select([main], [], [], 90)[0], unread
            unread += os.read(main, 4096)
        unread = unread.partition(text.encode())[2]
        os.write(main, keys.encode())

    try:
        yield expect
        assert process.wait(30) == 0
    finally:
        process.kill()
        os.close(main)


def test_a_line_that_is_typed_during_a_turn_steers_it(server):
    server.play(Say(calls=[("send", {"name": "slow"}), ("send", {"name": "b"})]), "I stopped.")
    command.set_up(server)
    with chat("-c", "agent.toml") as expect:
        expect(">", "Send both.\r")
        command.eventually(command.log)
        expect("send", "Leave b out.\r")
        command.eventually(lambda: command.sql("SELECT 1 FROM runs WHERE inbox != ''"))
        Path("release").touch()
        expect("answered: run")
        expect(">", "\x04")
        expect("To go on")
    assert command.log() == ["slow"] and "Leave b out." in json.dumps(server.requests[-1])


def test_a_person_says_at_the_prompt_that_an_interrupted_write_happened(server):
    server.play(calls("send", name="slow"), "It is sent.")
    command.set_up(server)
    with command.start("run", "-c", "agent.toml", "Send it.") as process:
        command.wait_until(command.log, process)
        process.kill()
    with chat("--continue", "last") as expect:
        expect("[h]appened", "h\r")
        expect("answered: run")
        expect(">", "\x04")
        expect("To go on")
    assert command.log() == ["slow"]


def test_a_chat_with_an_edit_a_question_a_stopped_turn_and_a_second_sitting(server):
    asking, stalling = calls("ask_user", question="Which colour?"), Say("Never.", stall=120)
    server.play(
        "Hello there.", calls("erase", name="a"), asking, "It is erased.", stalling, "Still here.", "Welcome back."
    )
    command.set_up(server)
    with chat("-c", "agent.toml", "--set", "tools.ask=true") as expect:
        expect(">", "Greet me.\r")
        expect("answered: run")
        expect(">", "Erase a.\r")
        expect("[l]ater:", 'e {"name": "b"}\r')
        expect("for later:", "Blue.\r")
        expect("answered: run")
        expect(">", "Think for long.\r")
        command.eventually(lambda: len(server.requests) == 5)
        expect("waiting for the model", "\x03")
        expect("undoes no write")
        expect(">", "Are you there?\r")
        expect("answered: run")
        expect(">", "\x04")
        expect("clew chat --continue")
    assert command.log() == ["b"]
    with chat("--continue", "last") as expect:
        expect("Ctrl-D ends")
        expect(">", "\x1b[A\r")  # the line before, from the first sitting
        expect("answered: run")
        expect(">", "\x04")
        expect("To go on")
    said = [each["content"] for each in server.requests[-1]["messages"] if each["role"] == "user"]
    assert said == ["Greet me.", "Erase a.", "Are you there?", "Are you there?"]
