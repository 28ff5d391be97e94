"""Limits, repeats and bad replies."""

import threading

import pytest
from langchain_core.messages import AIMessage
from server import Say, calls
from shop import LOOK_UP_ALL, RIGHT, TASK, page_turner

from clew import Agent, ConfigError, tool
from clew.testing import call


@pytest.mark.parametrize(("limit", "low"), [("steps", 3), ("tool_calls", 2), ("tokens", 4000)])
def test_a_stopped_run_says_what_it_found_and_goes_on_under_a_higher_limit(scripted, shop, limit, low):
    agent = scripted(*page_turner(6), tools=shop.tools, limits={limit: low})
    stopped = agent.run("Read the manual.", run_id="job")
    assert (stopped.status, stopped.reason) == ("stopped", limit)
    assert getattr(stopped.usage, limit) <= low and f"limits.{limit}" in stopped.answer and "Page 0" in stopped.answer
    assert agent.resume("job").usage.steps == stopped.usage.steps
    assert agent.resume("job", limits={limit: low * 100}).status == "answered"
    assert shop.ran == list(range(6))


def test_cost_counts_cached_tokens_at_their_own_price(server):
    server.count_tokens = lambda body: 1000
    server.play(Say("Done.", cached=600))
    model = server.model(prices={"input": 2, "cached_input": 0.5, "output": 10})
    assert Agent({"model": model}).run("Do it.").usage.cost == pytest.approx((400 * 2 + 600 * 0.5 + 10 * 10) / 1e6)


def test_the_cost_limit_is_never_passed(server, shop):
    server.play(lambda body: calls("read_page", page=len(server.requests)))
    config = {"model": server.model(prices={"input": 10, "output": 10}), "limits": {"cost": 0.05}}
    result = Agent(config, tools=shop.tools).run("Read the manual.")
    assert (result.status, result.reason) == ("stopped", "cost") and 0.02 < result.usage.cost <= 0.05


def test_a_cost_limit_needs_a_price(server):
    agent = Agent({"model": server.model(), "limits": {"cost": 1}})
    with pytest.raises(ConfigError, match=r"model\.prices"):
        agent.run("Do it.")
    assert agent.runs() == []


def test_time_counts_across_resumes(scripted):
    release = threading.Event()

    @tool(reads=True)
    def wait() -> str:
        """Wait for the report."""
        release.wait(30)
        return "ready"

    agent = scripted(call("wait"), "It is ready.", tools=[wait], limits={"seconds": 1.5})
    assert agent.run("Get the report.", run_id="job").reason == "seconds"
    release.set()
    assert agent.resume("job").reason == "seconds"
    assert agent.resume("job", limits={"seconds": 60}).status == "answered"


def test_a_repeat_with_the_same_result_is_told_so_until_the_model_is_stopped(scripted, shop):
    agent = scripted(call("get_stock", sku="A-100"), tools=shop.tools)
    result = agent.run(TASK)
    assert (result.reason, shop.ran, result.usage.steps) == ("repeats", ["A-100"] * 5, 5)
    assert "You already made this call, as r1" in agent.script.requests[2].text


def test_a_repeated_failure_is_told_so(scripted, shop):
    agent = scripted(call("get_stock", sku="a"), call("get_stock", sku="a"), "I could not find it.", tools=shop.tools)
    assert (agent.run(TASK).status, shop.ran) == ("answered", ["a", "a"])
    assert "You already made this call, as r1" in agent.script.requests[2].text


def test_repeats_beside_new_work_do_not_stop_a_run(scripted, shop):
    turns = [[call("get_stock", sku="A-100"), call("read_page", page=page)] for page in range(7)]
    assert scripted(*turns, "Done.", tools=shop.tools).run(TASK).status == "answered"


@pytest.mark.parametrize(
    "bad",
    [
        "",
        "<think>Let me see",
        "Let me look that up.",
        "I will call get_stock for each of them.",
        AIMessage("There are", response_metadata={"finish_reason": "length"}),
        call("get_price", sku="A-100"),
        call("get_stock", colour="red"),
    ],
)
def test_a_bad_reply_is_sent_back(scripted, shop, bad):
    result = scripted(bad, LOOK_UP_ALL, RIGHT, tools=shop.tools).run(TASK)
    assert (result.answer, len(shop.ran)) == (RIGHT, 3)


def test_cut_off_replies_stop_the_run_until_they_may_be_longer(server):
    server.play(lambda body: Say("Well,", finish="length") if body["max_tokens"] < 500 else "Done.")
    agent = Agent({"model": server.model(), "limits": {"reply_tokens": 100}})
    assert agent.run("Do it.", run_id="job").reason == "reply_tokens"
    assert agent.resume("job", limits={"reply_tokens": 500}).status == "answered"


def test_a_promise_that_keeps_coming_is_no_answer(scripted, shop):
    result = scripted("I will call get_stock for each of them.", tools=shop.tools).run(TASK)
    assert (result.status, result.problems[0].check) == ("flagged", "reply")
