"""The window: every request fits it, holds the task, and pairs its calls."""

import itertools
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from server import Refuse, Say, calls, text_of
from shop import page_turner

from clew import Agent
from clew.testing import call

TASK = "Read the manual, and keep the word HERON in mind."
KINDS = {
    "prose": "the clause holds ",
    "json": '{"a":[1,22,333]},',
    "code": "x[i]=f(y)*2;\n",
    "cjk": "東京の天気は晴れ。",
    "digits": "3141592653",
}


def dense_count(body):
    """As a small vocabulary counts: a token a digit, and more than one for a CJK character."""
    text = text_of(body) + json.dumps([m.get("tool_calls", "") for m in body["messages"]] + body.get("tools", []))
    cost = (1 if c.isdigit() else 1.6 if not c.isascii() else 0.25 if c.isalpha() or c == " " else 0.55 for c in text)
    return int(sum(cost))


def fetch(kind: str, repeats: int, serial: int) -> str:
    """Fetch some text."""
    return KINDS[kind] * repeats


a_call = st.tuples(st.sampled_from(list(KINDS)), st.sampled_from([0, 3, 40, 300, 5000]))
a_turn = st.one_of(
    st.lists(a_call, min_size=1, max_size=4), st.lists(a_call, min_size=30, max_size=30), st.just("x " * 3000)
)


@settings(max_examples=25)
@given(
    turns=st.lists(a_turn, max_size=10),
    window=st.integers(1400, 9000),
    policy=st.sampled_from(["digest", "trim"]),
    calling=st.sampled_from(["native", "constrained"]),
)
def test_any_history_fits_any_window(server, turns, window, policy, calling):
    def reply(number, turn):
        if isinstance(turn, str):
            return Say(turn, finish="length")
        return Say(
            calls=[
                ("fetch", {"kind": kind, "repeats": n, "serial": number * 100 + i}) for i, (kind, n) in enumerate(turn)
            ]
        )

    server.count_tokens = dense_count
    server.play(*(reply(*each) for each in enumerate(turns)), "Done.")
    model = server.model(context_tokens=window, calling=calling)
    config = {"model": model, "memory": {"policy": policy}, "limits": {"tool_calls": 999, "repeats": 99}}
    assert Agent(config, tools=[fetch]).run(TASK).status == "answered"
    for body in server.requests:
        assert dense_count(body) + body["max_tokens"] <= window
        assert (calling != "native" or TASK in body["messages"][1]["content"]) and TASK in text_of(body)[-1500:]
        asked = [call["id"] for message in body["messages"] for call in message.get("tool_calls", [])]
        assert asked == [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]


def turner(pages):
    return [*(calls("read_page", page=page) for page in range(pages)), "Done."]


def test_the_estimate_learns_from_reported_usage(server, shop):
    server.count_tokens = lambda body: len(text_of(body) + json.dumps(body["tools"])) * 2 // 3
    server.play(*turner(15))
    assert Agent({"model": server.model(context_tokens=6000)}, tools=shop.tools).run(TASK).status == "answered"
    assert all(server.count_tokens(body) + body["max_tokens"] <= 6000 for body in server.requests)


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        ("openai", "This model's maximum context length is 3000 tokens."),
        ("openai", "the request exceeds the available context size, try increasing it"),
        ("ollama", "the input length exceeds the context length"),
    ],
)
def test_an_overflow_shrinks_the_window_for_good(server, shop, provider, message):
    script, refused = iter(turner(20)), []

    def reply(body):
        if server.count_tokens(body) > 3000:
            refused.append(body)
            return Refuse(400, message)
        return next(script)

    server.play(reply)
    agent = Agent({"model": server.model(provider), "limits": {"steps": 14}}, tools=shop.tools)
    agent.run(TASK, run_id="job")
    assert agent.resume("job", limits={"steps": 30}).status == "answered"
    assert len(refused) == 1


def test_prompts_keep_their_prefix(scripted, shop):
    agent = scripted(*page_turner(50), tools=shop.tools, limits={"steps": 99})
    agent.run(TASK)
    texts = [request.text for request in agent.script.requests]
    kept = sum(len(os.path.commonprefix(pair)) for pair in itertools.pairwise(texts))  # noqa: RUF071
    assert kept / sum(map(len, texts)) > 0.7


@pytest.mark.parametrize(
    ("policy", "stands_in"),
    [("digest", "r1 read_page(page=0) → Page 0"), ("trim", "no longer shown"), ("summary", "It costs 77.")],
)
def test_under_each_policy_nothing_leaves_the_ledger(scripted, shop, policy, stands_in):
    script = iter([*page_turner(12)[:-1], call("recall", result="r1"), "It costs 77."])
    agent = scripted(
        lambda request: "It costs 77." if request.text.startswith("Summarise") else next(script),
        tools=shop.tools,
        memory={"policy": policy},
        settings={"model": {"context_tokens": 4096}, "checks": {"retries": 0}},
    )
    result = agent.run(TASK)
    assert any(stands_in in request.messages[1].text for request in agent.script.requests)
    assert "Page 0 begins" in agent.script.requests[-1].messages[-1].text
    assert result.status == "flagged"  # the model's own summary is no evidence


def test_a_task_that_cannot_fit_is_refused_with_the_cause(scripted):
    agent = scripted("Done.", settings={"model": {"context_tokens": 2048}})
    result = agent.run("word " * 3000, run_id="job")
    assert (result.status, agent.script.requests) == ("failed", []) and "model.context_tokens" in result.reason
    assert agent.resume("job", settings={"model": {"context_tokens": 16384}}).status == "answered"
