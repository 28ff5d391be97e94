"""What hosted services ask of a client, through their real client packages and a server on loopback."""

import json
import os
from itertools import pairwise
from pathlib import Path

import pytest
from command import clew
from langchain_openai import ChatOpenAI
from server import Page, Refuse, Say, calls
from shop import RIGHT, STOCK, TASK

from clew import Agent, ConfigError, events
from clew.config import load

KEY = "key-5f1c9a7e42b8d3"
THOUGHT = "dGhvdWdodA=="  # Gemini's client takes only base64
LOOK_UP_ALL = Say(calls=[("get_stock", {"sku": sku}) for sku in STOCK], thought=THOUGHT)
KEYS = {"anthropic": "ANTHROPIC_API_KEY", "azure_openai": "AZURE_OPENAI_API_KEY", "google_genai": "GOOGLE_API_KEY"}
by_name = pytest.mark.parametrize("provider", KEYS)
every = pytest.mark.parametrize("provider", ["openai", "ollama", *KEYS])


@pytest.fixture
def agent(server, shop):
    return lambda provider="openai", **model: Agent(
        {"model": server.model(provider, api_key=KEY, **model)}, tools=shop.tools
    )


@every
def test_thinking_is_sent_back_also_after_a_resume(server, agent, provider):
    server.play(LOOK_UP_ALL, Refuse(401, "who?"), RIGHT)
    assert agent(provider).run(TASK, run_id="job").status == "failed"
    assert agent(provider).resume("job").answer == RIGHT
    assert [THOUGHT in json.dumps(body) for body in server.requests] == [False, True, True]
    assert any(KEY in value for value in server.headers[0].values())


def test_each_prompt_extends_the_one_before_and_ends_with_the_results(server, agent):
    server.play(*(calls("get_stock", sku=sku) for sku in STOCK), RIGHT)
    agent().run(TASK)
    for before, after in pairwise(server.requests):
        assert after["messages"][: len(before["messages"])] == before["messages"] and after["tools"] == before["tools"]
        assert [each["role"] for each in after["messages"][-2:]] == ["assistant", "tool"]


def test_a_model_that_needs_the_responses_api_gets_it(server, agent):
    server.play(Refuse(400, "Function tools are not supported here. Use /v1/responses."), LOOK_UP_ALL, RIGHT)
    result = agent().run(TASK)
    assert (result.answer, result.usage.steps, server.paths[1:]) == (RIGHT, 2, ["/v1/responses"] * 2)
    assert THOUGHT in json.dumps(server.requests[2]["input"])


@pytest.mark.parametrize(
    ("refusal", "mended"),
    [
        ("max_tokens is too large: 25000. This model takes at most 4096.", {"max_tokens": 4096}),
        ("Unsupported parameter 'max_tokens'. Use 'max_completion_tokens'.", {"max_completion_tokens": 25_000}),
    ],
)
def test_a_refused_reply_limit_is_mended_once_for_the_run(server, agent, refusal, mended):
    server.play(Refuse(400, refusal), LOOK_UP_ALL, RIGHT)
    assert agent(context_tokens=200_000).run(TASK).answer == RIGHT
    assert [{name: body[name] for name in body if "max_" in name} for body in server.requests[1:]] == [mended] * 2


@pytest.mark.parametrize(
    ("provider", "finish"), [("openai", "content_filter"), ("anthropic", "refusal"), ("google_genai", "safety")]
)
def test_a_filtered_reply_is_no_answer(server, agent, provider, finish):
    server.play(Say("The stock is", finish=finish))
    result = agent(provider).run(TASK)
    assert result.status == "failed" and finish in result.reason


@pytest.mark.parametrize(
    "broken",
    [Say("The stock is", finish="insufficient_system_resource"), Page({"error": {"code": 502, "message": "upstream"}})],
)
def test_a_reply_that_broke_behind_a_200_is_asked_for_again(server, agent, broken):
    server.play(broken, "Hello.")
    result = agent().run("Greet.")
    assert (result.answer, result.usage.steps) == ("Hello.", 1)


def test_a_retry_delay_in_the_body_is_honoured(server):
    server.play(Refuse(429, 'Quota exceeded. {"retryDelay": "37s"}'))
    seen = Agent({"model": server.model(), "limits": {"seconds": 2}}).stream("Greet.")
    assert any(isinstance(event, events.Notice) and "in 37.0 s" in event.text for event in seen)


@pytest.mark.parametrize(
    "wording",
    [
        "prompt is too long: 9000 tokens > 4000 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (4000).",
        "Your input exceeds the context window of this model.",
    ],
)
def test_an_overflow_shrinks_the_window_however_it_is_worded(server, agent, wording):
    server.play(Refuse(400, wording), "Hello.")
    assert agent().run("Greet.").answer == "Hello."
    assert server.requests[1]["max_tokens"] < server.requests[0]["max_tokens"]


def test_an_overflow_lowers_the_reply_limit_of_a_model_that_was_passed_in_code(server):
    server.play(lambda body: Refuse(400, "context length exceeded") if body["max_completion_tokens"] > 4000 else "Hi.")
    model = ChatOpenAI(base_url=f"{server.url}/v1", api_key=KEY, model="m", max_tokens=8000)
    assert Agent({"limits": {"seconds": 30}}, model=model).run("Greet.").answer == "Hi."


@pytest.mark.parametrize(
    ("provider", "level", "sent"),
    [
        ("openai", "low", '"reasoning_effort": "low"'),
        ("azure_openai", "off", '"reasoning_effort": "none"'),
        ("ollama", "off", '"think": false'),
        ("anthropic", "high", '"effort": "high"'),
        ("anthropic", "off", '"thinking": {"type": "disabled"}'),
        ("google_genai", "off", 'budget": 0'),
    ],
)
def test_reasoning_is_said_in_each_services_words(server, agent, provider, level, sent):
    server.pages["/api/show"]["capabilities"].append("thinking")
    agent(provider, reasoning=level).run("Greet.")
    assert sent in json.dumps(server.requests[0]).lower()


@every
def test_extra_body_reaches_the_request(server, agent, provider):
    agent(provider, extra_body={"options": {"mine": 7}}).run("Greet.")
    assert server.requests[0]["options"]["mine"] == 7
    assert provider != "ollama" or "num_ctx" in server.requests[0]["options"]


def test_a_switch_named_store_in_extra_body_holds_after_a_resume(server, agent):
    server.play(Refuse(401, "who?"), "Hello.")
    given = load.from_pairs(["model.extra_body.store=false"])["model"]
    assert agent(**given).run("Greet.", run_id="job").status == "failed"
    assert agent().resume("job").status == "answered"
    assert [body["store"] for body in server.requests] == [False, False]


def test_anthropics_cache_is_marked_and_its_writes_and_reads_are_priced(server, agent):
    server.play(Say("Hello.", cached=2000))
    usage = agent("anthropic", prices={"input": 4, "output": 20, "cached_input": 1, "cache_write": 5}).run("Hi.").usage
    assert server.requests[0]["cache_control"] == {"type": "ephemeral"}
    assert (usage.input_tokens, usage.cost) == (3100, pytest.approx((100 * 4 + 1000 * 5 + 2000 * 1 + 10 * 20) / 1e6))


def test_geminis_thinking_counts_as_output(agent):
    assert agent("google_genai").run("Greet.").usage.output_tokens == 40


@by_name
def test_a_service_by_name_has_one_retry_layer(server, agent, provider):
    server.play(Refuse(503, "busy"))
    assert (agent(provider, retries=1).run("Greet.").status, len(server.requests)) == ("failed", 2)


@by_name
def test_a_missing_key_is_named(server, provider):
    with pytest.raises(ConfigError, match=KEYS[provider]):
        Agent({"model": server.model(provider)}).run("Greet.")


@by_name
def test_doctor_tries_a_service_by_name(server, provider):
    os.environ[KEYS[provider]] = KEY
    Path("agent.toml").write_text(f'[model]\nname = "{provider}:m"\nbase_url = "{server.url}"\n')
    lacking = clew("doctor", "-c", "agent.toml")
    assert lacking.returncode == 1 and "404" in lacking.stdout and KEY not in lacking.stdout
    listings = ("/v1/models/m", "/v1beta/models/m", "/openai/models?api-version=2025-04-01-preview")
    server.pages |= {path: {"id": "m"} for path in listings}
    assert f"Model: {provider}:m calls tools" in clew("doctor", "-c", "agent.toml").stdout


def test_a_run_goes_on_with_a_fallback_which_is_not_sent_the_others_thinking(server, agent):
    server.play(LOOK_UP_ALL, Refuse(503, "busy"), RIGHT)
    result = agent(retries=0, fallbacks=[server.model("anthropic", api_key=KEY)]).run(TASK)
    assert (result.answer, server.paths[-1]) == (RIGHT, "/v1/messages")
    assert THOUGHT not in json.dumps(server.requests[-1])


def test_a_mistake_in_the_request_is_not_hidden_by_a_fallback(server, agent):
    server.play(Refuse(401, "who?"), "Hello.")
    assert agent(fallbacks=["openai:other"]).run("Greet.").status == "failed"


def test_a_langchain_model_with_fallbacks_is_taken(server, isolated):
    down, up = (ChatOpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0) for url in (isolated, server.url))
    assert Agent({"model": {"retries": 0}}, model=down.with_fallbacks([up])).run("Greet.").answer == "Done."


@pytest.mark.parametrize("text", ["007", "1.10", "true", '{"a": 1}'])
def test_ollamas_string_arguments_stay_as_written(server, text):
    got = []

    def note(text: str) -> None:
        """Take a note."""
        got.append(text)

    server.play(calls("note", text=text), "Noted.")
    Agent({"model": server.model("ollama")}, tools=[note]).run("Take it down.")
    assert got == [text]
