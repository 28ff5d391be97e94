"""The model seam, over real HTTP."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from command import clew
from openai.resources.chat import AsyncCompletions
from server import HANG_UP, Refuse, Say, calls, text_of
from shop import RIGHT, STOCK, TASK

from clew import Agent, ConfigError, events, tool

LOOK_UP_ALL = Say(calls=[("get_stock", {"sku": sku}) for sku in STOCK])
KEY = "sk-test-5f1c9a7e42b8"
both = pytest.mark.parametrize("provider", ["openai", "ollama"])


def notices(seen):
    return " ".join(event.text for event in seen if isinstance(event, events.Notice))


@both
def test_a_run_and_its_usage(server, shop, provider):
    server.play(LOOK_UP_ALL, RIGHT)
    result = Agent({"model": server.model(provider)}, tools=shop.tools).run(TASK)
    assert (result.answer, result.usage.output_tokens) == (RIGHT, 20)
    assert result.usage.input_tokens == sum(map(server.count_tokens, server.requests))


def test_ollama_is_told_the_window_and_to_refuse_a_longer_prompt(server):
    server.pages["/api/show"]["model_info"] = {"general.architecture": "x", "x.context_length": 2048}
    Agent({"model": {"name": "ollama:m", "base_url": server.url.removeprefix("http://") + "/v1"}}).run("Do it.")
    [body] = server.requests
    assert (body["options"], body["truncate"], body["shift"]) == ({"num_ctx": 2048, "num_predict": 512}, False, False)


@pytest.mark.parametrize(
    "pages",
    [
        {"/v1/models": {"data": [{"id": "m", "max_model_len": 2000}]}},
        {"/props": {"default_generation_settings": {"n_ctx": 2000}}},
        {"/api/v0/models": {"data": [{"id": "m", "loaded_context_length": 2000}]}},
    ],
)
def test_the_window_is_learned_from_a_compatible_server(server, pages):
    server.pages |= pages
    Agent({"model": server.model()}).run("Do it.")
    assert server.requests[0]["max_tokens"] == 500


@both
@pytest.mark.parametrize("trouble", [Refuse(429, "slow down"), Refuse(503, "busy"), HANG_UP, Say("late", stall=20)])
def test_an_outage_is_tried_again_and_is_no_step(server, provider, trouble):
    server.play(trouble, "Done.")
    result = Agent({"model": server.model(provider, timeout=2)}).run("Do it.")
    assert (result.answer, result.usage.steps, len(server.requests)) == ("Done.", 1, 2)


@both
def test_retry_after_is_honoured(server, provider):
    server.play(Refuse(429, "slow down", {"Retry-After": "40"}))
    seen = list(Agent({"model": server.model(provider), "limits": {"seconds": 2}}).stream("Do it."))
    assert "in 40.0 s" in notices(seen) and len(server.requests) == 1


@both
@pytest.mark.parametrize(("status", "tries"), [(400, 1), (401, 1), (500, 2)])
def test_there_is_one_retry_layer_and_no_secret_is_kept(server, provider, status, tries):
    server.play(Refuse(status, f"no good: {KEY}"))
    agent = Agent({"model": server.model(provider, api_key=KEY, retries=1)})
    result = agent.run(f"Use {KEY}.", run_id="job")
    assert (result.status, len(server.requests), server.headers[0]["Authorization"]) == (
        "failed",
        tries,
        f"Bearer {KEY}",
    )
    assert str(status) in result.reason and KEY not in result.model_dump_json()
    server.play("Done.")
    assert agent.resume("job").status == "answered" and server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())


@pytest.mark.parametrize("bad", [Refuse(500, "error parsing tool call: raw='{'"), Say("The the the", finish=None)])
def test_ollama_failing_on_its_own_models_reply_is_a_bad_reply(server, bad):
    server.play(bad, "Done.")
    result = Agent({"model": server.model("ollama")}).run("Do it.")
    assert (result.answer, result.usage.steps) == ("Done.", 2) and "could not be used" in text_of(server.requests[1])


@both
def test_an_unreachable_server_is_named(isolated, provider):
    result = Agent({"model": {"name": f"{provider}:m", "retries": 0}}).run("Do it.")
    assert result.status == "failed" and "Cannot reach" in result.reason and isolated in result.reason


def test_a_model_that_is_not_pulled_is_named(server):
    del server.pages["/api/show"]
    assert "`ollama pull m`" in Agent({"model": server.model("ollama")}).run("Do it.").reason


def test_openai_itself_needs_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(ConfigError, match="OPENAI_API_KEY"):
        Agent({"model": "openai:gpt-5.4-mini"}).run("Do it.")


def test_the_best_model_of_a_running_ollama_is_picked(server, monkeypatch):
    can = {"embed": ["embedding"], "plain": ["completion"]}
    sizes = {"embed": "7B", "plain": "12B", "tiny": "494M", "good": "7.6B", "huge": "70B"}
    listed = [{"name": name, "details": {"parameter_size": size}} for name, size in sizes.items()]
    server.pages["/api/tags"] = {
        "models": [*listed, {"name": "far", "remote_host": "x", "details": {"parameter_size": "9B"}}]
    }
    server.pages["/api/show"] = lambda body: {"capabilities": can.get(body["model"], ["completion", "tools"])}
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    agent = Agent()
    assert "Using ollama:good: Ollama is running" in notices(agent.stream("Do it."))
    assert (server.requests[0]["model"], agent.runs()[0].model) == ("good", "ollama:good")


def test_with_no_ollama_a_key_picks_openai(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert "OPENAI_API_KEY is set" in notices(Agent().stream("Do it.")) and len(server.requests) == 1


def under_schema(*replies):
    """Replies that a constrained server could give: each must fit the request's schema."""

    def checked(reply):
        def give(body):
            schema = body.get("format") or body["response_format"]["json_schema"]["schema"]
            assert not body.get("tools")
            return (
                json.dumps(reply)
                if jsonschema.Draft202012Validator(schema).is_valid(reply)
                else Refuse(400, f"illegal: {reply}")
            )

        return give

    return [checked(reply) for reply in replies]


def action(name, **arguments):
    return {"tool": name, "arguments": arguments}


def test_a_model_with_no_tool_calling_is_constrained_and_checked(server, shop):
    server.pages["/api/show"] = {"capabilities": ["completion"]}
    look_ups = [action("get_stock", sku=sku) for sku in STOCK]
    server.play(*under_schema(*look_ups, {"answer": "It is 1,710 in total."}, {"answer": "It is 1,701 in total."}))
    result = Agent({"model": server.model("ollama")}, tools=shop.tools).run(TASK)
    assert (result.status, result.answer) == ("answered", "It is 1,701 in total.")


def test_constrained_ids_are_those_that_are_known(server):
    def find() -> list:
        """List the accounts."""
        return [{"account": "north"}, {"account": "south"}]

    @tool(ids=["account"], examples={"What does east hold?": {"account": "east"}})
    def balance(account: str) -> int:
        """One account's balance."""
        return 412

    server.play(*under_schema(action("find"), action("balance", account="south"), {"answer": {"balance": 412}}))
    output = {"type": "object", "properties": {"balance": {"type": "integer"}}}
    agent = Agent({"model": server.model(calling="constrained")}, tools=[find, balance], output=output)
    assert agent.run("What does the second account hold?").output == {"balance": 412}
    first, second = (json.dumps(body["response_format"]) for body in server.requests[:2])
    assert '"const": "balance"' not in first and '"enum": ["north", "south"]' in second
    assert "What does east hold?" in text_of(server.requests[0])


@pytest.mark.parametrize("sku", ["B-7", "A1", "7", "A-100", "@scope/name"])
def test_a_constrained_model_may_choose_any_id_of_the_task(server, sku):
    @tool(ids=["sku"])
    def stock(sku: str) -> str:
        """One item's stock."""
        return "plenty"

    server.play(*under_schema(action("stock", sku=sku), {"answer": "Yes."}))
    result = Agent({"model": server.model(calling="constrained")}, tools=[stock]).run(f"Is any {sku} left?")
    assert (result.status, result.usage.tool_calls) == ("answered", 1)


def test_a_server_that_takes_neither_tools_nor_a_schema_still_works(server, shop):
    script = iter([json.dumps(action("get_stock", sku="A-100")), '{"answer": "It has 1,240 units."}'])

    def reply(body):
        if "tools" in body:
            return Refuse(400, "this model does not support tools")
        return Refuse(400, "response_format is unknown") if "response_format" in body else next(script)

    server.play(reply)
    assert Agent({"model": server.model()}, tools=shop.tools).run(TASK).answer == "It has 1,240 units."
    assert len(server.requests) == 4


def test_a_call_in_a_cut_off_reply_never_runs(server, shop):
    server.play(Say(calls=calls("reorder", sku="A-100").calls, finish="length"), "I could not.")
    Agent({"model": server.model()}, tools=shop.tools).run(TASK)
    assert shop.ran == []


@both
def test_a_run_imports_only_the_provider_in_use(server, provider):
    model = server.model(provider)
    words = ["run", "--model", model["name"], "--set", f"model.base_url={model['base_url']}", "Do it."]
    done = clew(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.M))
    providers = {"openai", "langchain_openai", "ollama", "langchain_ollama", "mistralrs", "huggingface_hub"}
    assert (done.returncode, imported & providers) == (0, {provider, f"langchain_{provider}"})


def test_messages_reach_the_server_without_the_sdk_walking_over_them(server, shop, monkeypatch):
    """That takes a private method of ChatOpenAI, and a long run would only get slower if it went away."""
    create, seen = AsyncCompletions.create, []
    monkeypatch.setattr(AsyncCompletions, "create", lambda self, **given: seen.append(given) or create(self, **given))
    server.play(calls("get_stock", sku="A-100"), "It has 1,240 units.")
    Agent({"model": server.model()}, tools=shop.tools).run(TASK)
    assert [given["messages"] for given in seen] == [[], []]
    assert [m["role"] for m in server.requests[1]["messages"]] == ["system", "user", "assistant", "tool"]


def test_a_run_on_a_server_of_ones_own_does_not_go_on_at_openai(server, monkeypatch):
    server.play("Hello.")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    first = Agent(model="openai:m").run("Greet.")
    monkeypatch.delenv("OPENAI_BASE_URL")  # with no key either, no request could be sent
    with pytest.raises(ConfigError, match="used the server in OPENAI_BASE_URL"):
        Agent(model="openai:m").run("Again.", follows=first.run_id)
    assert Agent({"model": server.model()}).run("Again.", follows=first.run_id).status == "answered"
