"""The Agent as a program uses it."""

import asyncio
import contextlib
import operator
import threading
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph
from pydantic import BaseModel
from shop import LOOK_UP_ALL, RIGHT, TASK, WRONG, page_turner

from clew import Agent, ConfigError, RunError, events, tool
from clew.testing import ScriptedModel, call


def test_a_model_that_behaves_takes_two_steps(scripted, shop):
    result = scripted(LOOK_UP_ALL, RIGHT, tools=shop.tools).run(TASK)
    assert (result.status, result.answer, result.usage.steps, result.usage.tool_calls) == ("answered", RIGHT, 2, 3)
    [fact] = result.facts
    assert (fact.text, fact.value, fact.label, fact.results) == ("1,701", "1701", "total units", ["r1", "r2", "r3"])


def test_a_wrong_draft_goes_back_with_the_right_value(scripted, shop):
    agent = scripted(LOOK_UP_ALL, WRONG, RIGHT, tools=shop.tools)
    assert agent.run(TASK).answer == RIGHT
    assert "They give the total units: 1701" in agent.script.requests[2].text


def test_a_draft_that_stays_wrong_is_flagged_after_two_more_tries(scripted, shop):
    result = scripted(LOOK_UP_ALL, WRONG, tools=shop.tools).run(TASK)
    assert (result.status, result.usage.steps, [p.text for p in result.problems]) == ("flagged", 4, ["1,650"])
    assert result.problems[0].message in result.answer


def test_the_blocking_call_works_inside_a_running_loop(scripted):
    async def notebook():
        return scripted("Hello.").run("Greet me.")

    assert asyncio.run(notebook()).answer == "Hello."


def test_an_async_tool_can_run_another_agent(scripted):
    async def delegate() -> str:
        """Ask a colleague."""
        return scripted("Blue.").run("Name a colour.").answer

    agent = scripted(call("delegate"), "Done.", tools=[delegate])
    assert agent.run("Ask.").status == "answered" and "Blue." in agent.script.requests[1].text


def test_one_agent_runs_many_tasks_at_once(scripted):
    meeting = threading.Barrier(8, timeout=20)

    def meet() -> str:
        """Wait for the others."""
        meeting.wait()
        return "met"

    def reply(request):
        return request.messages[1].text if "\nmet\n" in request.text else call("meet")

    agent, tasks = scripted(reply, tools=[meet]), [f"Say {letter}." for letter in "abcdefgh"]

    async def all_of_them():
        return await asyncio.gather(*map(agent.arun, tasks))

    assert [result.answer for result in asyncio.run(all_of_them())] == tasks


def test_events_tell_the_run_in_order(scripted, shop):
    seen = list(scripted(call("get_stock", sku="A-100"), "It has 1,240.", tools=shop.tools).stream("Stock of A-100?"))
    assert [type(event) for event in seen] == [
        events.Started,
        events.ModelReplied,
        events.CallStarted,
        events.CallFinished,
        events.Token,
        events.ModelReplied,
        events.Checked,
        events.Finished,
    ]
    assert (seen[3].value, seen[-1].result.status) == ({"sku": "A-100", "units": 1240}, "answered")


def test_leaving_a_stream_leaves_a_run_that_resumes(scripted):
    release = threading.Event()

    @tool(reads=True)
    def wait() -> str:
        """Wait."""
        release.wait(20)
        return "over"

    agent = scripted(call("wait"), "Done.", tools=[wait])
    stream = agent.stream("Wait.", run_id="job")
    next(event for event in stream if isinstance(event, events.CallStarted))
    stream.close()
    release.set()
    assert [run.status for run in agent.runs()] == ["interrupted"]
    assert agent.resume("job").status == "answered"


def test_the_graph_streams_its_nodes(scripted, shop):
    graph = scripted(LOOK_UP_ALL, RIGHT, tools=shop.tools).graph

    async def updates():
        return [update async for update in graph.astream({"task": TASK})]

    seen = asyncio.run(updates())
    order = ["begin", "compact", "propose", "verify", "compact", "propose", "check", "answer"]
    assert [name for update in seen for name in update] == order
    assert seen[-1]["answer"]["result"]["answer"] == RIGHT


def test_the_graph_is_a_node_of_another(scripted, shop):
    class Outer(TypedDict):
        task: str
        result: dict
        log: Annotated[list, operator.add]

    agent = scripted(LOOK_UP_ALL, RIGHT, tools=shop.tools)
    outer = StateGraph(Outer).add_node("agent", agent.graph).add_edge(START, "agent")
    outer.add_node("report", lambda state: {"log": [state["result"]["status"]]}).add_edge("agent", "report")
    assert asyncio.run(outer.compile().ainvoke({"task": TASK}))["log"] == ["answered"]
    assert agent.resume("last").answer == RIGHT


def test_a_follow_up_has_the_evidence_and_a_budget_of_its_own(scripted, shop):
    agent = scripted(LOOK_UP_ALL, RIGHT, "B-200 has 375 units.", tools=shop.tools, limits={"steps": 2})
    first = agent.run(TASK)
    second = agent.run("And the second one alone?", follows=first.run_id)
    assert (second.status, second.usage.steps, len(shop.ran)) == ("answered", 1, 3)
    assert RIGHT in agent.script.requests[2].text
    assert agent.resume(first.run_id).answer == RIGHT


def test_a_flagged_answer_is_no_evidence_for_its_follow_up(scripted, shop):
    agent = scripted(LOOK_UP_ALL, WRONG, tools=shop.tools)
    assert agent.run("Say it again.", follows=agent.run(TASK).run_id).status == "flagged"


def test_a_fork_goes_on_from_a_step_under_other_settings(scripted, shop):
    flagged = scripted(LOOK_UP_ALL, WRONG, tools=shop.tools).run(TASK, run_id="first")
    other = scripted(RIGHT, '{"verdict": "pass"}', tools=shop.tools)
    forked = other.fork("first", at=1, new_id="second", settings={"topology": "reflect"})
    assert (forked.status, forked.usage.steps, len(shop.ran)) == ("answered", 3, 3)
    assert other.resume("first") == flagged
    with pytest.raises(RunError, match="no step 9"):
        other.fork("first", at=9)


def test_a_fork_of_a_resumed_run_drops_its_stop(scripted, shop):
    agent = scripted(*page_turner(2), tools=shop.tools, limits={"steps": 1})
    agent.run("Read.", run_id="job")
    assert agent.fork("job", at=1, settings={"limits": {"steps": 9}}).status == "answered"


def test_a_raised_limit_stays_raised(scripted, shop):
    agent = scripted(
        call("read_page", page=1), call("discard", sku="A-100"), "Done.", tools=shop.tools, limits={"steps": 1}
    )
    assert agent.run("Discard A-100.", run_id="job").status == "stopped"
    assert agent.resume("job", limits={"steps": 9}).status == "waiting"
    assert agent.resume("job", approve=True).status == "answered"


def test_a_run_with_tools_from_code_needs_them_again(scripted, shop):
    scripted(*page_turner(3), tools=shop.tools, limits={"steps": 1}).run("Read.", run_id="job")
    with pytest.raises(ConfigError, match=r"tool get_stock.*from code"):
        Agent(model=ScriptedModel("Done.")).resume("job")


def test_run_ids(scripted):
    agent = scripted("Done.")
    agent.run("Do it.", run_id="job")
    for mistake, error in [
        (lambda: agent.run("Again.", run_id="job"), RunError),
        (lambda: agent.resume("nonesuch"), RunError),
        (lambda: agent.run("Do it.", run_id="../x y"), ConfigError),
        (lambda: agent.run("  "), ConfigError),
    ]:
        with pytest.raises(error):
            mistake()
    agent.delete("job")
    assert agent.runs() == []
    assert agent.run("Afresh.", run_id="job").usage.steps == 1


class Stock(BaseModel):
    total: int
    largest: str


def test_typed_output_is_validated_and_checked(scripted, shop):
    drafts = [
        "About 1,701.",
        '{"total": 1710, "largest": "A-100"}',
        '```json\n{"total": "1701", "largest": "A-100"}\n```',
    ]
    agent = scripted(LOOK_UP_ALL, *drafts, tools=shop.tools, output=Stock)
    result = agent.run(TASK, run_id="job")
    assert (result.status, result.output) == ("answered", Stock(total=1701, largest="A-100"))
    assert "does not fit its schema" in agent.script.requests[2].text
    assert '1710 in "total: 1710" is in no result' in agent.script.requests[3].messages[-1].text
    assert agent.resume("job").output == result.output


def test_output_that_never_fits_is_flagged(scripted):
    result = scripted("No idea.", output={"type": "object", "required": ["total"]}).run("Count.")
    assert (result.status, result.output, result.problems[0].check) == ("flagged", None, "output")


def test_own_checks_see_the_draft_and_the_evidence(scripted, shop):
    def names_every_sku(draft, evidence):
        return [f"{each.arguments['sku']} is missing." for each in evidence if each.arguments["sku"] not in draft]

    agent = scripted(LOOK_UP_ALL, "A-100 leads.", "A-100, B-200, C-300.", tools=shop.tools, checks=[names_every_sku])
    assert agent.run(TASK).status == "answered"
    assert "- B-200 is missing.\n- C-300 is missing." in agent.script.requests[2].text


@pytest.mark.parametrize("check", [lambda draft, evidence: False, lambda draft, evidence: 1 / 0])
def test_an_own_check_that_fails_or_crashes_is_no_pass(scripted, check):
    assert scripted("Done.", checks=[check]).run("Do it.").status == "flagged"


def test_a_built_in_check_can_be_switched_off(scripted, shop):
    agent = scripted(LOOK_UP_ALL, WRONG, tools=shop.tools, settings={"checks": {"off": ["numbers"]}})
    assert agent.run(TASK).status == "answered"


def test_leaving_the_graphs_stream_lets_go_of_the_run(scripted):
    agent = scripted("Hello.")

    async def first_update():
        async with contextlib.aclosing(agent.graph.astream({"task": "Greet me."})) as updates:
            return await anext(updates)

    asyncio.run(first_update())
    assert agent.resume("last").answer == "Hello."


def test_a_tool_that_is_cancelled_from_within_is_an_error_like_any_other(scripted):
    async def fetch() -> str:
        """Fetch."""
        raise asyncio.CancelledError

    assert scripted(call("fetch"), "I could not.", tools=[fetch]).run("Fetch.").status == "answered"
