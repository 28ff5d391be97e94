"""The rules of hosted services that an ordinary tool, setting or long run would break."""

import json
import os
from typing import Literal

import pytest
from genai_prices import Usage, calc_price
from langchain_core.tools import StructuredTool
from server import ModelServer, Page, Refuse, Say, calls

from clew import Agent, tool
from clew.models.http import route_to
from clew.models.prices import Tokens, find_listing

WHOLE = "Only in a fume hood."


@pytest.fixture
def agent(server):
    return lambda provider="openai", tools=(), **model: Agent(
        {"model": server.model(provider, api_key="key", **model)}, tools=tools
    )


@tool(reads=True)
def list_orders() -> list:
    """Every order."""
    return [{"id": f"O-{n}", "state": "packed"} for n in range(3000)]


def test_in_a_large_window_each_request_extends_the_one_before_with_the_same_tools(server, agent):
    server.play(calls("list_orders"), "There are 77,123.", "They are packed.")
    assert agent(tools=[list_orders], context_tokens=200_000).run("How are the orders?").status == "answered"
    first, second, third = server.requests
    assert first["tools"] == second["tools"] == third["tools"] and len(first["tools"]) == 5
    assert third["messages"][: len(second["messages"])] == second["messages"]


def test_built_in_tools_leave_room_for_128_of_the_users_own(server, agent):
    own = [StructuredTool.from_function(list_orders, name=f"list_{n}") for n in range(127)]
    server.play(calls("list_7"), "They are packed.")
    agent(tools=own, context_tokens=200_000).run("How are the orders?")
    assert [len(body["tools"]) for body in server.requests] == [128, 128]


def test_claude_is_asked_to_drop_thinking_that_no_longer_fits(server, agent):
    server.play(Refuse(400, 'Invalid `signature`. Remove the block, or set it to "drop_block".'), WHOLE)
    assert agent("anthropic").run("Can I mix them?").answer == WHOLE
    assert server.requests[1]["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert "thinking-binding-controls" in server.headers[1]["anthropic-beta"]
    assert server.requests[1]["system"][0]["cache_control"] == {"type": "ephemeral"}


CLAUDE_BEGINS = [
    {
        "type": "message_start",
        "message": {
            "id": "m",
            "role": "assistant",
            "model": "m",
            "content": [],
            "usage": {"input_tokens": 1, "output_tokens": 1},
        },
    },
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "It is safe"}},
]


@pytest.mark.parametrize(
    ("provider", "events"),
    [
        ("anthropic", CLAUDE_BEGINS),
        ("anthropic", [*CLAUDE_BEGINS, {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}]),
        ("google_genai", [{"candidates": [{"content": {"role": "model", "parts": [{"text": "It is safe"}]}}]}]),
        ("openai", [{"error": {"type": "server_error", "message": "Sorry"}}]),
    ],
)
def test_a_stream_that_breaks_off_is_tried_again_and_is_no_answer(server, agent, provider, events):
    server.play(Page(events))
    result = list(agent(provider, retries=1).stream("Can I mix them?"))[-1].result
    assert (result.status, len(server.requests)) == ("failed", 2), result.reason


@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(400, "You have reached your API usage limits."),
        Refuse(402, "Pay."),
        Refuse(429, "Wait.", {"Retry-After": "86400"}),
    ],
)
def test_a_fallback_takes_over_from_a_spent_account(server, agent, refusal):
    server.play(refusal)
    with ModelServer() as other:
        assert agent("anthropic", fallbacks=[other.model()]).run("Hello.").status == "answered"


def test_a_long_prompt_has_the_prices_of_its_tier():
    cost, name = find_listing("gemini-3.1-pro-preview", provider="google").cost, "gemini-3.1-pro-preview"
    bill = calc_price(Usage(input_tokens=300_000, output_tokens=20), name, provider_id="google").total_price
    assert cost(Tokens(300_000, 20)) == pytest.approx(float(bill)) and cost(Tokens(300_000, 0)) > 5 * cost(
        Tokens(100_000, 0)
    )


def test_names_and_choices_that_a_service_refuses_are_mapped_both_ways(server, agent):
    given, schema = [], {"type": "object", "properties": {"filter[state]": {"type": "string"}}}
    find = StructuredTool(name="find", description="Find.", args_schema=schema, func=lambda **a: given.append(a))
    server.play(calls("find", filter_state_="open"), WHOLE)
    agent("anthropic", [find]).run("Find them.")
    assert [*server.requests[0]["tools"][0]["input_schema"]["properties"]] == ["filter_state_"]

    def turn(level: Literal[1, 2]) -> None:
        """Turn it."""
        given.append(level)

    turn.__name__ = "3d_turn"
    server.play(calls("_3d_turn", level=2), WHOLE)
    agent("google_genai", [turn]).run("Turn it to 2.")
    assert given == [{"filter[state]": "open"}, 2]
    assert '"3d_turn"' not in json.dumps(server.requests) and '"enum"' not in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("provider", "refusal", "sent"),
    [
        ("openai", "'reasoning_effort' does not support 'none'. Use 'minimal'.", '"reasoning_effort": "minimal"'),
        ("anthropic", '"thinking.type.disabled" is not supported.', '"effort": "low"'),
    ],
)
def test_a_model_that_always_reasons_gets_the_least_that_it_takes(server, agent, provider, refusal, sent):
    server.play(Refuse(400, refusal), Say(WHOLE))
    assert agent(provider, reasoning="off").run("Hello.").answer == WHOLE and sent in json.dumps(server.requests[1])


def test_azures_v1_address(server, agent):
    agent("azure_openai", base_url=f"{server.url}/openai/v1/").run("Hello.")
    assert server.paths == ["/openai/v1/chat/completions"]


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_proxy_settings_give_one_route_and_break_nothing(agent, isolated, provider):
    os.environ.update(http_proxy=isolated, no_proxy="10.0.0.0/8,fd00::/8,.inside.test")
    assert agent(provider).run("Hello.").status == "answered"
    hosts = ("10.1.2.3", "[fd00::1]:80", "a.inside.test", "outside.test")
    assert [route_to(f"http://{host}")["proxy"] for host in hosts] == [None, None, None, isolated]
