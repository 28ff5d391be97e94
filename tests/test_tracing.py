"""Traces, as the real LangSmith SDK sends them to a collector on loopback."""

import asyncio
import functools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TypedDict

import command
import langsmith
import pytest
from collector import TENANT, Collector
from command import start
from inspected import ANSWER, STOCK, TASK, both, get_stock, script
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph
from langsmith.anonymizer import create_anonymizer
from server import Refuse, Say, calls

import clew
from clew import Agent, tool
from clew.cli.main import main
from clew.testing import call
from clew.views.tracing import trace
from clew.views.tracing.outbox import flush

KEY = "collector-key-0123456789"
ASK = ("propose", ["ScriptedModel"])
LOOK = ("verify", ["get_stock", "get_stock"])
FINISH = ["compact", ASK, "check", "answer"]
WORK = ["compact", ASK, ("verify", ["get_stock"]), *FINISH]
TREES = {
    "loop": ["compact", ASK, LOOK, *FINISH],
    "plan": [("plan", ["ScriptedModel"]), LOOK, *FINISH],
    "reflect": ["compact", ASK, LOOK, "compact", ASK, "check", ("critique", ["ScriptedModel"]), "answer"],
    "orchestrate": [("split", ["ScriptedModel"]), ("worker w1", WORK), ("worker w2", WORK), "gather", *FINISH],
}


@pytest.fixture
def collector():
    """Switched on by the standard variables, which LangGraph's own tracer would obey too."""
    with Collector() as started:
        os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_ENDPOINT=started.url, LANGSMITH_API_KEY=KEY)
        forget_variables()
        yield started
        sent()
    forget_variables()


def forget_variables():
    langsmith.utils.get_env_var.cache_clear()
    langsmith.run_trees._CLIENT = None


def sent():
    """Wait for clew's client, and for the default one in case anything went through it."""
    flush()
    if default := langsmith.run_trees._CLIENT:
        default.flush(timeout=5)


def model_flags(server):
    return ["--model", "openai:m", "--set", f"model.base_url={server.url}/v1"]


@pytest.mark.parametrize("topology", TREES)
def test_a_run_is_one_readable_tree(scripted, collector, topology):
    agent = scripted(*script(topology), tools=[get_stock], topology=topology)
    result = agent.run(TASK)
    sent()
    assert collector.tree(None) == [("clew", TREES[topology])]
    (root,) = collector.roots
    assert (root["inputs"], root["outputs"]["answer"]) == ({"task": TASK}, ANSWER)
    for span in collector.spans.values():
        assert span["trace_id"] == root["id"] and span["end_time"] and not span.get("error")
        assert span["extra"]["metadata"]["thread_id"] == result.run_id
    asked = collector.of_type("llm")
    prompts = [[message["content"] for message in span["inputs"]["messages"]] for span in asked]
    assert sorted(prompts) == sorted([message.text for message in r.messages] for r in agent.script.requests)
    assert sum(span["outputs"]["usage_metadata"]["total_tokens"] for span in asked) == result.usage.tokens
    assert {span["inputs"]["sku"]: span["outputs"]["result"]["units"] for span in collector.of_type("tool")} == STOCK
    ratings = collector.ratings(root)
    assert (ratings["status"]["value"], ratings["check.numbers"]["score"]) == ("answered", 1)
    assert ("check.critic" in ratings) == (topology == "reflect")
    assert collector.keys == {KEY}


def test_a_model_span_holds_what_the_server_got(server, collector):
    server.play(calls("get_stock", sku="A-100"), Say("A-100 has 1,240 units.", cached=7))
    Agent({"model": server.model(prices={"input": 1, "output": 2})}, tools=[get_stock]).run(TASK)
    sent()
    first, second = collector.of_type("llm")
    wire = server.requests[1]
    assert second["inputs"]["tools"] == wire["tools"]
    assert [m["content"] for m in second["inputs"]["messages"]] == [m["content"] or "" for m in wire["messages"]]
    assert first["outputs"]["choices"][0]["message"]["tool_calls"][0]["function"]["name"] == "get_stock"
    usage, tokens = second["extra"]["metadata"]["usage_metadata"], server.count_tokens(wire)
    assert (usage["input_tokens"], usage["input_token_details"]) == (tokens, {"cache_read": 7})
    assert usage["total_cost"] == pytest.approx((tokens + 20) / 1e6)


def test_calls_have_their_times_and_errors(scripted, collector):
    scripted([*both(), call("get_stock", sku="C-300"), call("get_stock")], ANSWER, tools=[get_stock]).run(TASK)
    sent()
    by_sku = {span["inputs"].get("sku"): span for span in collector.of_type("tool")}
    began, ended = ([datetime.fromisoformat(by_sku[sku][end]) for sku in STOCK] for end in ("start_time", "end_time"))
    assert max(began) < min(ended)
    assert (by_sku["C-300"]["error"], by_sku["C-300"]["outputs"]["hint"]) == ("sku_not_found", "Try A-100.")
    assert by_sku[None]["outputs"]["status"] == "refused"


def test_metadata_tells_runs_apart(scripted, collector, tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    scripted("Hello.").run("Greet.", run_id="one")
    (tmp_path / "file").write_text("a")
    git("init"), git("add", "file"), git("commit", "-m", "a")
    (tmp_path / "file").write_text("b")
    scripted("Hello.", langsmith={"project": "other"}).run("Greet again.")
    scripted("Hello.", limits={"steps": 3}).run("Greet.")
    sent()
    one, two, three = (root["extra"]["metadata"] for root in collector.roots)
    assert one | {"config_hash": ""} == {
        "thread_id": "one",
        "clew_run_id": "one",
        "clew_version": clew.__version__,
        "topology": "loop",
        "model": "ScriptedModel",
        "config_hash": "",
        "ls_agent_type": "root",
    }
    assert two["revision_id"] == git("rev-parse", "--short", "HEAD") + "-dirty"
    assert one["config_hash"] == two["config_hash"] != three["config_hash"]
    assert [root["session_name"] for root in collector.roots] == ["default", "other", "default"]


def test_each_check_that_ran_is_rated(scripted, collector):
    def polite(draft, evidence):
        return None

    settings = {"checks": {"off": ["quotations"]}}
    scripted(both(), "A-100 has 999 units.", tools=[get_stock], checks=[polite], settings=settings).run(TASK)
    sent()
    ratings = collector.ratings(collector.roots[0])
    assert {key for key, given in ratings.items() if not given["score"]} == {"status", "check.numbers"}
    assert "999" in ratings["check.numbers"]["comment"] and ratings["status"]["value"] == "flagged"
    assert "check.polite" in ratings and "check.quotations" not in ratings
    assert {given["session_id"] for given in ratings.values()} == {collector.projects["default"]["id"]}


def test_resumes_share_a_thread(scripted, collector):
    agent = scripted(both(), ANSWER, tools=[tool(approve=True)(functools.partial(get_stock))])
    agent.resume(agent.run(TASK, run_id="job").run_id, approve=True)
    sent()
    assert [root["extra"]["metadata"]["thread_id"] for root in collector.roots] == ["job", "job"]
    assert [collector.ratings(root)["status"]["value"] for root in collector.roots] == ["waiting", "answered"]
    assert collector.tree(collector.roots[1]) == [LOOK, *FINISH]


def test_runs_at_once_do_not_mix(scripted, collector):
    agent = scripted(lambda request: ANSWER if "1240" in request.text else both(), tools=[get_stock])

    async def three():
        await asyncio.gather(*(agent.arun(TASK) for _ in range(3)))

    asyncio.run(three())
    sent()
    assert collector.tree(None) == [("clew", TREES["loop"])] * 3


SECRETS = ["kept-in-a-variable-1234", "ghp_" + "a1" * 18, "hunter2-in-a-field", KEY]


def leaky_agent(scripted, **settings):
    os.environ.update(SHOP_TOKEN=SECRETS[0], LANGSMITH_NOTE="a private note")

    def read_settings() -> dict:
        """Read the settings."""
        deep = {"text": f"{SECRETS[0]} {SECRETS[1]} {KEY}", "password": SECRETS[2]}
        for _ in range(30):
            deep = {"in": deep}
        return deep

    def crash() -> None:
        """Fail."""
        raise OSError(f"no access with {SECRETS[1]}")

    replies = [call("read_settings"), call("crash")], f'It says "the key {SECRETS[1]} is not in there at all".'
    return scripted(*replies, tools=[read_settings, crash], **settings)


def through_run(agent, task):
    agent.run(task)


def through_graph(agent, task):
    asyncio.run(agent.graph.ainvoke({"task": task}))


def through_events(agent, task):
    async def drain():
        return [event async for event in agent.graph.astream_events({"task": task}, version="v2")]

    assert any(event["event"] == "on_chat_model_end" for event in asyncio.run(drain()))


@pytest.mark.parametrize("begin", [through_run, through_graph, through_events])
def test_secrets_are_masked_however_a_run_begins(scripted, collector, begin):
    begin(leaky_agent(scripted), f"Check {SECRETS[0]} and {SECRETS[1]}.")
    sent()
    assert [root["name"] for root in collector.roots] == ["clew"]
    assert "no access with" in collector.everything
    assert [secret for secret in [*SECRETS, "a private note"] if secret in collector.everything] == []


def test_encoded_data_is_cut_and_not_searched_for_ever(scripted, collector):
    def download() -> str:
        """Download."""
        return f"data: {'aB3-' * 50_000} {SECRETS[1]}"

    scripted(call("download"), "Done.", tools=[download]).run("Download.")
    sent()
    result = collector.of_type("tool")[0]["outputs"]["result"]
    assert result.startswith(f"data: {'aB3-' * 25}[199,900 more characters] ") and SECRETS[1] not in result


@pytest.mark.parametrize("by_variables", [True, False])
def test_inputs_and_outputs_can_be_hidden(scripted, collector, by_variables):
    if by_variables:
        os.environ.update(LANGSMITH_HIDE_INPUTS="true", LANGSMITH_HIDE_OUTPUTS="true")
    settings = {} if by_variables else {"hide_inputs": True, "hide_outputs": True}
    replies = [*both(), call("get_stock", sku="C-300")], "A-100 has 999 units."
    scripted(*replies, tools=[get_stock], langsmith=settings).run(TASK)
    sent()
    assert [words for words in ("A-100", "units", "sku_not_found") if words in collector.everything] == []
    assert collector.of_type("llm")[0]["extra"]["metadata"]["usage_metadata"]["input_tokens"] > 0
    assert collector.ratings(collector.roots[0])["check.numbers"]["score"] == 0


def test_what_a_tool_traces_goes_under_its_call(scripted, collector):
    @langsmith.traceable
    def query(text):
        return SECRETS[1]

    def search(text: str) -> str:
        """Search."""
        return RunnableLambda(str.upper, name="chain").invoke(text) + query(text)

    scripted(call("search", text="x"), "Done.", tools=[search]).run("Search.")
    sent()
    assert collector.tree(None) == [("clew", ["compact", ASK, ("verify", [("search", ["chain", "query"])]), *FINISH])]
    assert SECRETS[1] not in collector.everything


def test_a_run_within_another_graph_goes_under_it(scripted, collector):
    class Job(TypedDict, total=False):
        task: str
        result: dict

    outer = StateGraph(Job).add_node("agent", scripted("Hello.").graph).add_edge(START, "agent").compile(name="app")
    assert asyncio.run(outer.ainvoke({"task": "Greet."}))["result"]["answer"] == "Hello."
    sent()
    assert collector.tree(None) == [("app", [("agent", [("clew", FINISH)])])]


@pytest.mark.parametrize("begin", [through_run, through_graph])
def test_the_setting_wins_over_the_variable(scripted, collector, begin):
    begin(
        scripted(*script("orchestrate"), tools=[get_stock], topology="orchestrate", langsmith={"enabled": False}), TASK
    )
    sent()
    assert collector.bodies == []


def test_config_alone_switches_it_on_and_its_key_is_not_stored(scripted, tmp_path):
    with Collector() as collector:
        scripted("Hello.", langsmith={"enabled": True, "base_url": collector.url, "api_key": KEY}).run("Greet.")
        sent()
        assert (collector.tree(None), collector.keys) == ([("clew", FINISH)], {KEY})
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.glob("runs.db*") if file.is_file())


def test_a_key_alone_sends_and_loads_nothing(collector):
    del os.environ["LANGSMITH_TRACING"]
    program = """if True:
        import sys, clew, clew.testing
        clew.Agent(model=clew.testing.ScriptedModel("Hello.")).run("Greet.")
        assert "clew.views.tracing.outbox" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert collector.bodies == []


def test_a_program_flushes_when_it_exits(collector):
    program = "import clew, clew.testing as t; clew.Agent(model=t.ScriptedModel('Hello.')).run('Greet.'); 1 / 0"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 1
    assert collector.tree(None) == [("clew", FINISH)]
    assert collector.ratings(collector.roots[0])["status"]["value"] == "answered"


def test_the_command_links_to_the_trace_of_a_failure(server, collector):
    server.play(Refuse(401, "bad key"))
    out, err = start("run", "--json", *model_flags(server), "Greet.").communicate()
    assert json.loads(out)["status"] == "failed"
    (root,), (asked,) = collector.roots, collector.of_type("llm")
    assert f"/o/{TENANT}/projects/p/{collector.projects['default']['id']}/r/{root['id']}" in err.splitlines()[-1]
    assert "bad key" in root["error"] and "bad key" in asked["error"]
    assert asked["inputs"]["messages"] == server.requests[0]["messages"]


def test_ctrl_c_flushes(server, collector):
    asked = threading.Event()
    server.play(lambda body: asked.set() or Say(stall=600))
    process = start("run", *model_flags(server), "Greet.")
    assert asked.wait(120)
    process.send_signal(signal.SIGINT)
    assert "Trace: http" in process.communicate()[1] and process.returncode == 130
    assert collector.tree(None) == [("clew", ["compact", ("propose", ["no reply"])])]
    assert all(span["end_time"] for span in collector.spans.values())
    assert collector.ratings(collector.roots[0])["status"]["value"] == "interrupted"


@pytest.mark.parametrize("fault", ["refuses connections", "hangs", "rejects the key"])
def test_an_unreachable_langsmith_changes_nothing(server, collector, isolated, fault):
    collector.hangs, collector.refusal = fault == "hangs", 401
    if fault == "refuses connections":
        os.environ["LANGSMITH_ENDPOINT"] = isolated
    # The clock is read by the first exit handler to be registered, which is the last to run.
    program = """if True:
        import atexit, sys, time
        ended = []
        atexit.register(lambda: print(time.monotonic() - ended[0], file=sys.stderr))
        import clew.cli.reporting as reporting, clew.cli.main as cli
        printing = reporting.print_result
        reporting.print_result = lambda *what: (printing(*what), ended.append(time.monotonic()))
        sys.exit(cli.main())"""
    command = [sys.executable, "-c", program, "run", *model_flags(server), "Greet."]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "Done.\n") and float(done.stderr.splitlines()[-1]) < 3
    assert len([line for line in done.stderr.splitlines() if "langsmith" in line.lower()]) == 1, done.stderr
    assert "Traceback" not in done.stderr and "Trace: " not in done.stderr and KEY not in done.stderr


def test_a_mistake_in_langsmiths_variables_changes_nothing(scripted, collector, caplog):
    os.environ["LANGSMITH_TRACING_SAMPLING_RATE"] = "often"
    assert scripted("Hello.").run("Greet.").status == "answered"
    assert "not traced" in caplog.text


@pytest.mark.parametrize("how", ["span", "context", "process"])
def test_a_programs_own_client_gets_the_trace_under_its_rules(scripted, collector, how):
    def run():
        leaky_agent(scripted).run("Ask ida@example.org.")

    with Collector() as own:
        anonymizer = create_anonymizer([{"pattern": r"\w+@[\w.]+", "replace": "<email>"}])
        client = langsmith.Client(own.url, api_key=KEY, anonymizer=anonymizer)
        langsmith.configure(client=client if how == "process" else None)
        with langsmith.tracing_context(client=client if how == "context" else None):
            langsmith.traceable(run, client=client)() if how == "span" else run()
        sent(), client.flush(timeout=30)
    assert collector.spans == {} and own.of_type("llm") and "<email>" in own.everything
    assert "ida@" not in own.everything and SECRETS[1] not in own.everything


def test_a_trace_that_the_programs_client_does_not_sample_leaves_nothing(scripted, collector):
    client = langsmith.Client(tracing_sampling_rate=0)
    langsmith.traceable(lambda: scripted("Hello.").run("Greet."), client=client)()
    sent(), client.flush(timeout=30)
    assert (collector.spans, collector.feedback) == ({}, [])


def test_feedback_keeps_the_cheap_tier_and_a_call_has_one_id(scripted, collector):
    scripted(call("get_stock", sku="A-100"), "It has 1,240.", tools=[get_stock]).run(TASK)
    sent()
    assert {given["extend_trace_retention"] for given in collector.feedback} == {False}
    first, second = collector.of_type("llm")
    asked = first["outputs"]["choices"][0]["message"]["tool_calls"][0]["id"]
    answered = second["inputs"]["messages"][-1]["tool_call_id"], collector.of_type("tool")[0]["outputs"]["tool_call_id"]
    assert answered == (asked, asked)


def test_a_large_job_arrives_whole_in_uploads_and_traces_within_the_limits(scripted, collector, monkeypatch):
    monkeypatch.setattr(trace, "MOST_SPANS", 40)
    collector.most_bytes, collector.lag = 100_000, 0.05
    job = call("for_each", items=[f"item {n}" for n in range(20)], task="Read {{item}}.", needs_tools=False)
    scripted(job, "Read.", tools=[get_stock]).run("Read them.", run_id="job")
    sent()
    spans = collector.spans.values()
    assert sum(span["name"].startswith("worker") for span in spans) == 20 and all("end_time" in span for span in spans)
    assert max(Counter(span["trace_id"] for span in spans).values()) < 70
    assert [root["name"] for root in collector.roots][:2] == ["clew", "clew, part 2"]
    assert {span["extra"]["metadata"]["thread_id"] for span in spans} == {"job"}


def test_a_resume_ends_the_trace_of_a_killed_process(server, collector):
    command.set_up(server)
    server.play(calls("read", name="slow"), "Done.")
    process = start("run", "-c", "agent.toml", "--id", "job", "Read it.")
    command.wait_until(lambda: any(span["name"] == "read" for span in [*collector.spans.values()]), process)
    process.kill(), process.wait(), Path("release").touch()
    assert command.clew("resume", "job").returncode == 0
    assert all("end_time" in span for span in collector.spans.values())
    assert [root.get("error") for root in collector.roots] == ["Interrupted.", None]


def test_what_did_not_arrive_is_said_and_can_be_sent_again_a_week_later(scripted, collector, caplog, monkeypatch):
    collector.refusal = 403
    scripted(*script("orchestrate"), tools=[get_stock], topology="orchestrate").run(TASK, run_id="job")
    sent()
    assert "`clew trace job` sends it again" in caplog.text and collector.spans == {}

    collector.refusal, later = None, time.time() + 7 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert main(["trace", "job"]) == 0
    assert collector.tree(None) == [("clew", TREES["orchestrate"])]
    assert later - datetime.fromisoformat(collector.roots[0]["start_time"]).timestamp() < 86400


def test_a_users_topology_and_a_program_are_traced(scripted, collector):
    vote, code = Path(__file__).parents[1] / "examples/vote/vote.py", "get_stock(sku='A-100')['units']"
    reply = lambda request: "1240" if "<result id" in request.text else call("run_code", code=code)  # noqa: E731
    assert scripted(reply, tools=[get_stock], topology=str(vote), settings={"tools": {"code": True}}).run(TASK).facts
    sent()
    programs = [span for span in collector.of_type("tool") if span["name"] == "run_code"]
    below = [span["parent_run_id"] for span in collector.of_type("tool") if span["name"] == "get_stock"]
    assert [span["inputs"]["code"] for span in programs] == [code] * 3
    assert sorted(below) == sorted(span["id"] for span in programs)
    assert all(span["end_time"] for span in collector.spans.values())


def test_a_message_and_a_sleep_are_traced(scripted, collector):
    agent = scripted(call("sleep", seconds=3600), "Awake.", settings={"tools": {"sleep": True}})
    agent.run("Wait.", run_id="job")
    agent.send("job", "Do not wait.")
    agent.resume("job")
    sent()
    assert "sleep" in {span["name"] for span in collector.of_type("tool")}
    assert "Do not wait." in json.dumps([span.get("outputs") for span in collector.of_type("chain")])
