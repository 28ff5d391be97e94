"""`Agent.graph`, where a LangGraph user would put the graph of langchain's `create_agent`."""

import asyncio

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from server import Refuse, Say, calls
from shop import LOOK_UP_ALL, RIGHT, TASK, WRONG

from clew import Agent, ConfigError, RunFailed
from clew.testing import call

THREAD = {"configurable": {"thread_id": "t"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def ask(text):
    return {"messages": [HumanMessage(text)]}


def inside_a_parent(agent, saver=None):
    parent = StateGraph(MessagesState).add_node("clew", agent.graph).add_edge(START, "clew")
    return parent.compile(saver or InMemorySaver())


def with_a_saver(agent):
    return agent.graph.copy({"checkpointer": InMemorySaver()})


placed = pytest.mark.parametrize("place", [inside_a_parent, with_a_saver])


@pytest.mark.parametrize("given", [ask(TASK), {"task": TASK}])
def test_it_takes_messages_or_a_task_and_adds_the_calls_and_the_checked_answer(scripted, shop, given):
    state = scripted(LOOK_UP_ALL, WRONG, RIGHT, tools=shop.tools).graph.invoke(given)
    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "tool", "tool", "ai"]
    assert state["messages"][-1].text == state["result"]["answer"] == RIGHT


def test_no_task_is_an_error(scripted):
    with pytest.raises(ConfigError, match="task"):
        scripted("Hello.").graph.invoke({"messages": [AIMessage("Hello.")]})


def test_a_system_message_becomes_instructions(scripted):
    agent = scripted("Hallo.")
    agent.graph.invoke({"messages": [SystemMessage("Speak German."), HumanMessage("Greet.")]})
    assert "Speak German." in agent.script.requests[0].messages[0].text


@placed
def test_a_later_turn_has_the_earlier_results_as_evidence(scripted, shop, place):
    agent = scripted(LOOK_UP_ALL, RIGHT, "B-200 has 375 units.", tools=shop.tools)
    graph = place(agent)
    graph.invoke(ask(TASK), THREAD)
    messages = graph.invoke(ask("And B-200 alone?"), THREAD)["messages"]
    assert (messages[-1].text, len(messages), len(shop.ran)) == ("B-200 has 375 units.", 8, 3)
    assert [run.status for run in agent.runs()] == ["answered"] * 2


@placed
@pytest.mark.parametrize(("word", "ran"), [("approve", ["discard B-200"]), ("reject", [])])
def test_an_approval_pauses_the_graph_and_no_write_is_made_twice(scripted, shop, place, word, ran):
    agent = scripted(call("reorder", sku="A-100"), call("discard", sku="B-200"), "Done.", tools=shop.tools)
    graph = place(agent)
    [paused] = graph.invoke(ask("Reorder A-100 and discard B-200."), THREAD)["__interrupt__"]
    assert [(each["name"], each["args"]) for each in paused.value["action_requests"]] == [("discard", {"sku": "B-200"})]
    assert "__interrupt__" not in graph.invoke(Command(resume={"decisions": [{"type": word}]}), THREAD)
    assert (shop.ran, len(agent.runs())) == (["reorder A-100", *ran], 1)


@placed
def test_one_approval_is_not_taken_for_the_next(scripted, shop, place):
    graph = place(scripted(call("discard", sku="A-100"), call("discard", sku="B-200"), "Done.", tools=shop.tools))
    graph.invoke(ask("Discard A-100 and B-200."), THREAD)
    graph.invoke(APPROVE, THREAD)
    assert "__interrupt__" in graph.invoke(None, THREAD) and shop.ran == ["discard A-100"]


def test_a_resume_that_is_no_decision_asks_again(scripted, shop):
    graph = inside_a_parent(scripted(call("discard", sku="A-100"), "Done.", tools=shop.tools))
    graph.invoke(ask("Discard A-100."), THREAD)
    [paused] = graph.invoke(Command(resume="no"), THREAD)["__interrupt__"]
    assert "decisions" in paused.value["error"] and shop.ran == []
    assert graph.invoke(APPROVE, THREAD)["messages"][-1].text == "Done."


def test_with_no_checkpointer_a_run_that_waits_is_resumed_by_its_id(scripted, shop):
    agent = scripted(call("discard", sku="A-100"), "Done.", tools=shop.tools)
    result = agent.graph.invoke({"task": "Discard A-100."})["result"]
    assert (result["status"], agent.resume(result["run_id"], approve=True).status) == ("waiting", "answered")


def test_a_failed_run_stops_the_parent_and_goes_on_where_it_was(server, shop):
    server.play(calls("reorder", sku="A-100"), Refuse(401, "who?"), "Done.")
    saver = InMemorySaver()
    before, after = (inside_a_parent(Agent({"model": server.model()}, tools=shop.tools), saver) for _ in range(2))
    with pytest.raises(RunFailed, match="401"):
        before.invoke(ask("Reorder A-100."), THREAD)
    assert (after.invoke(None, THREAD)["messages"][-1].text, shop.ran) == ("Done.", ["reorder A-100"])


def ask_user(about: str) -> str:
    """Ask the user."""
    return f"{about}: {interrupt(about)}"


def test_each_of_two_tools_questions_gets_its_own_reply(scripted):
    turn = [call("ask_user", about="colour"), call("ask_user", about="size")]
    graph = inside_a_parent(scripted(turn, "Noted.", tools=[ask_user]))
    state = graph.invoke(ask("Take the order."), THREAD)
    for _ in turn:
        state = graph.invoke(Command(resume={"colour": "red", "size": "big"}[state["__interrupt__"][0].value]), THREAD)
    assert [each.text for each in state["messages"] if each.type == "tool"] == ["colour: red", "size: big"]


def test_a_tools_question_makes_a_plain_run_wait_for_a_reply(scripted):
    agent = scripted(call("ask_user", about="colour"), "Noted.", tools=[ask_user])
    assert [(each.why, each.question) for each in agent.run("Ask.", run_id="job").pending] == [("question", "colour")]
    assert agent.resume("job", reply="red").status == "answered" and "colour: red" in agent.script.requests[1].text


def test_tokens_are_streamed_and_the_answer_keeps_their_id(server, shop):
    server.play(Say(calls=[(each["name"], each["args"]) for each in LOOK_UP_ALL]), RIGHT)
    graph = Agent({"model": server.model()}, tools=shop.tools).graph
    streamed = list(graph.stream(ask(TASK), stream_mode=["messages", "values"]))
    words = [part[0] for mode, part in streamed if mode == "messages" and part[0].type != "tool" and part[0].text]
    assert len(words) > 1 and "".join(word.text for word in words) == RIGHT
    assert {word.id for word in words} == {streamed[-1][1]["messages"][-1].id}


def test_the_callers_callbacks_see_each_tool_once(scripted, shop):
    class Watcher(BaseCallbackHandler):
        def on_tool_start(self, about, *args, inputs, **more):
            seen.append(inputs["sku"])

    seen = []
    scripted(LOOK_UP_ALL, RIGHT, tools=shop.tools).graph.invoke(ask(TASK), {"callbacks": [Watcher()]})
    assert sorted(seen) == ["A-100", "B-200", "C-300"]


def test_threads_run_at_once_and_stay_apart(scripted):
    graph = inside_a_parent(scripted(lambda request: request.messages[-1].text.upper()))

    async def chat(name):
        return (await graph.ainvoke(ask(name), {"configurable": {"thread_id": name}}))["messages"][-1].text

    async def both():
        return await asyncio.gather(chat("ann"), chat("bob"))

    assert asyncio.run(both()) == ["ANN", "BOB"]
