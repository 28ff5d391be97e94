"""MCP servers over stdio and HTTP, each started by its test."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from command import clew
from server import Say, calls

from clew import Agent, ConfigError
from clew.testing import ScriptedModel, call

SERVER = str(Path(__file__).with_name("mcp_server.py"))
SHOP = {"command": sys.executable, "args": [SERVER, "shop"]}
ODD = {"command": sys.executable, "args": [SERVER, "odd"]}
SECRET = "correct-horse-battery"


class Trial:
    """An agent with these servers, and what its tools gave."""

    def __init__(self, servers, *turns, answer="Done.", **tools):
        self.model, self.seen = ScriptedModel(*turns, answer), []
        self.agent = Agent({"tools": {"mcp": servers, **tools}}, model=self.model, checks=[self.note])

    def note(self, draft, evidence):
        self.seen = [result.error or result.value for result in evidence]

    def run(self):
        self.result = self.agent.run("Look at the stock.", run_id="job")
        return self


@pytest.fixture
def serve():
    started = []

    def start(transport):
        environment = os.environ | {"LOGIN": f"Bearer {SECRET}"}
        started.append(subprocess.Popen([sys.executable, SERVER, "shop", transport], stdout=-1, env=environment))
        url = f"http://127.0.0.1:{int(started[-1].stdout.readline())}/{'sse' if transport == 'sse' else 'mcp'}"
        return {"url": url, "headers": {"Authorization": f"Bearer {SECRET}"}}

    yield start
    for process in started:
        process.kill()
        process.communicate()


def stored():
    return b"".join(path.read_bytes() for path in Path().glob("runs.db*") if path.is_file())


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
def test_results_are_data(serve, transport):
    shop = SHOP if transport == "stdio" else serve(transport)
    turn = [call("list_stock"), call("as_text"), call("wrapped"), call("photo")]
    trial = Trial({"shop": shop}, turn, answer="There are 1,557 units in total.").run()
    assert trial.result.status == "answered"
    assert trial.seen == [
        [{"sku": "A-1", "units": 1240}, {"sku": "B-2", "units": 317}],
        {"units": 5},
        [1, 2],
        ["A kettle.", {"not_shown": "image/png"}],
    ]
    assert SECRET.encode() not in stored()


def test_only_writes_wait_for_approval_and_a_failed_one_is_named():
    shop = SHOP | {"approve": True, "read_only": ["proc*"]}
    writes = [call("restock", sku="A-1"), call("restock", sku="Z")]
    trial = Trial({"shop": shop}, [call("process"), call("list_stock"), *writes]).run()
    assert [held.tool for held in trial.result.pending] == ["restock", "restock"]
    assert not Path("restocked").exists()

    result = trial.agent.resume("job", approve=True)
    assert (result.status, Path("restocked").read_text()) == ("flagged", "A-1")
    assert "No such item: Z" in result.answer
    assert_gone(trial.seen[0])


@pytest.mark.parametrize(("volatile", "status"), [("list_stock", "answered"), ("photo", "stopped")])
def test_a_subset_and_volatile_reads(volatile, status):
    shop = SHOP | {"tools": ["list_*", "photo"], "volatile": volatile}
    trial = Trial({"shop": shop}, *[call("list_stock")] * 5).run()
    assert (trial.model.requests[0].tools, trial.result.status) == (["list_stock", "photo"], status)


def test_paged_lists_clashing_names_and_foreign_schemas():
    def call_each(request):
        return [call(name, word="é", pair=[1, 2]) for name in request.tools[:5]]

    trial = Trial({"odd": ODD, "shop": SHOP | {"tools": ["process", "photo"]}}, call_each).run()
    names = trial.model.requests[0].tools
    assert names[:2] + names[5:] == ["odd_calculate", "odd_process", "photo", "shop_process"]
    assert all(len(name) <= 64 and "." not in name for name in names)
    assert trial.seen == ["calculate", "process", "files.read", "files_read", "long" * 20]


def test_a_read_that_hangs_is_an_error_and_a_write_waits_for_a_person():
    trial = Trial({"shop": SHOP | {"read_only": True}}, call("hang"), timeout=0.2).run()
    assert trial.result.status == "answered"
    assert isinstance(trial.seen[0], str)

    trial.agent.delete("job")
    waiting = Trial({"shop": SHOP}, call("hang"), timeout=0.2).run().result
    assert [held.why for held in waiting.pending] == ["uncertain"]


def test_a_server_that_dies_is_started_again():
    shop = SHOP | {"read_only": ["process"]}
    turns = call("process"), call("die"), call("process")
    trial = Trial({"shop": shop}, *turns).run()
    assert [held.why for held in trial.result.pending] == ["uncertain"]
    assert trial.agent.resume("job", approve=False).status == "flagged"

    trial.agent.delete("job")
    trial = Trial({"shop": SHOP | {"read_only": ["process", "die"], "volatile": ["process"]}}, *turns).run()
    before, error, after = trial.seen
    assert "The server shop went away during the call" in error
    assert before != after
    assert_gone(after)


def test_a_write_whose_reply_a_gateway_lost_is_not_sent_again(serve):
    Path("gateway").touch()
    result = Trial({"shop": serve("http")}, *[call("restock", sku="A-1")] * 3).run().result
    assert ([held.why for held in result.pending], Path("restocked").read_text()) == (["uncertain"], "A-1")


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_remote_server_that_dies_gives_errors(serve, transport):
    trial = Trial({"shop": serve(transport) | {"read_only": True}}, call("die"), call("list_stock")).run()
    assert trial.result.status == "answered"
    assert "went away during the call" in trial.seen[0]
    assert "The server shop is not available" in trial.seen[1]


def test_the_bare_graph_stops_its_server():
    trial = Trial({"shop": SHOP}, call("process"))
    asyncio.run(trial.agent.graph.ainvoke({"task": "Which process?"}))
    assert_gone(trial.seen[0])


def test_a_server_that_never_answers_is_stopped():
    program = "import time; time.sleep(600)"
    with pytest.raises(ConfigError, match=r"mute is not available: it did not answer within start_timeout = 0\.2 s"):
        Trial({"mute": {"command": sys.executable, "args": ["-c", program], "start_timeout": 0.2}}).run()


def test_a_server_that_fails_to_start_is_quoted_without_its_secret():
    program = "import os, sys; sys.exit('Bad key ' + os.environ['KEY'])"
    with pytest.raises(ConfigError, match=r"broken is not available.*It wrote: Bad key \[secret\]"):
        Trial({"broken": {"command": sys.executable, "args": ["-c", program], "env": {"KEY": "short"}}}).run()


def test_a_wrong_key_is_told_from_a_wrong_address(serve):
    shop = serve("http")
    with pytest.raises(ConfigError, match=r"401 Unauthorized\. Check its headers"):
        Trial({"shop": shop | {"headers": {}}}).run()
    with pytest.raises(ConfigError, match=r"404 Not Found\. Check its url"):
        Trial({"shop": shop | {"url": shop["url"] + "x"}}).run()
    with pytest.raises(ConfigError, match=r"header Key holds a character that no header can\.$"):
        Trial({"shop": shop | {"headers": {"Key": "two\nlines"}}}).run()


@pytest.mark.parametrize(
    ("servers", "message"),
    [
        ({"a": {}}, "tools.mcp.a needs a command or a url"),
        ({"a": {"command": "x", "url": "y"}}, "but not both"),
        ({"a": {"comand": "x"}}, "tools.mcp.a.comand is not a setting. Did you mean command?"),
        ({"a": {"command": "./no-such-program"}}, "no-such-program: No such file"),
        ({"a": {"url": "nowhere"}}, "must start with http"),
        ({"a": {"command": "x", "env": {"KEY": "${UNSET}"}}}, "env.KEY needs the environment variable UNSET"),
        ({"a": {"url": "x", "headers": SECRET}}, r"headers: should be a valid dictionary\.$"),
        ({"a": SHOP | {"tools": ["stock"]}}, "no tool matches stock. The server has: list_stock, "),
        ("servers.json", "set tools.mcp_file"),
    ],
)
def test_mistakes_in_the_settings_are_named(servers, message):
    with pytest.raises(ConfigError, match=message):
        Trial(servers).run()


@pytest.mark.parametrize(("text", "message"), [("{", "is not valid JSON"), ('{"a": {}}', 'must hold {"mcpServers"')])
def test_a_wrong_file_is_named(text, message):
    Path("mcp.json").write_text(text)
    with pytest.raises(ConfigError, match=f"mcp.json {message}"):
        Trial({}, mcp_file="mcp.json").run()


def test_an_mcpservers_file_is_read_again_on_resume(tmp_path):
    env = {"SHOP_KEY": SECRET, "ZONE": "Europe/Amsterdam", "PORT": 80, "MODE": "${MODE:-test}"}
    env |= {"HOOK": "x7Kq92mPv41Zt8", "TEAM_ID": "T0123456789ABC"}
    entries = {"shop": SHOP | {"type": "stdio", "env": env}, "off": {"command": "nothing", "disabled": True}}
    (tmp_path / "app").mkdir()
    (tmp_path / "app/mcp.json").write_text(json.dumps({"mcpServers": entries}), encoding="utf-8-sig")
    turns = call("restock", sku="A-1"), [call("setting", name=name) for name in (*env, "OLLAMA_HOST")]
    trial = Trial({"shop": {"approve": True}}, *turns, mcp_file="app/mcp.json").run()
    Agent(model=trial.model, checks=[trial.note]).resume("job", approve=True)
    assert trial.seen[1:] == ["[secret]", "Europe/Amsterdam", "80", "test", "[secret]", "T0123456789ABC", "unset"]
    assert (tmp_path / "app/restocked").exists()
    assert SECRET.encode() not in stored()


@pytest.mark.parametrize("written", [SECRET, "${PHRASE}"])
def test_the_command_resumes_or_says_what_it_needs(server, written):
    os.environ["PHRASE"] = SECRET
    Path("agent.toml").write_text(f"""
        model = {{ name = "openai:m", base_url = "{server.url}/v1" }}
        [tools.mcp.store]
        command = '{sys.executable}'
        args = ['{SERVER}', "shop"]
        env.SHOP_KEY = "{written}"
        approve = true
    """)
    server.play(calls("restock", sku="A-1"), calls("setting", name="SHOP_KEY"), "Done.")
    assert clew("run", "-c", "agent.toml", "--id", "job", "Restock A-1.").returncode == 5

    resumed = clew("resume", "job", "--approve")
    if written == SECRET:
        assert resumed.returncode == 2
        assert "tools.mcp.store.env.SHOP_KEY may be a secret, so the run did not store it" in resumed.stderr
        resumed = clew("resume", "job", "--approve", "-c", "agent.toml")
    assert (resumed.returncode, Path("restocked").read_text()) == (0, "A-1")
    assert "[secret]" in json.dumps(server.requests[-1])
    assert SECRET not in resumed.stderr + json.dumps(server.requests)
    assert SECRET.encode() not in stored()


def test_a_key_in_an_address_is_not_stored(serve):
    shop = serve("http")
    trial = Trial({"shop": shop | {"url": f"{shop['url']}?k=tiny-key"}}, call("as_text")).run()
    assert trial.seen == [{"units": 5}]
    assert b"tiny-key" not in stored()


@pytest.mark.parametrize("argument", ["{}", "https://hub.example.com/s/{}/mcp"])
def test_a_random_key_with_no_name_is_not_stored(argument):
    key = "k7Qp2mZx9LwT4vRb8NcY3hJd"
    shop = {"command": sys.executable, "args": [str(SERVER), "shop", argument.format(key)]}
    assert Trial({"shop": shop}, call("as_text")).run() and key.encode() not in stored()


def test_a_random_key_in_the_path_of_an_address_is_not_in_the_error(serve):
    key, shop = "k7Qp2mZx9LwT4vRb8NcY3hJd", serve("http")
    with pytest.raises(ConfigError) as raised:
        Trial({"shop": shop | {"url": f"{shop['url']}/{key}"}}, call("as_text")).run()
    assert key not in str(raised.value)


def test_a_key_among_the_arguments_is_not_stored():
    os.environ["LATER"] = "key-5"
    extra = ["--api-key", "key-1", "--token=key-2", "Auth: Bearer key-3", "db://me:key-4@db", "--key", "${LATER}"]
    Trial({"shop": SHOP | {"args": [*SHOP["args"], *extra]}}).run()
    assert b"key-" not in stored()
    assert b"${LATER}" in stored()


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert Trial({}).run().result.status == "answered"
    with pytest.raises(ConfigError, match=r'pip install "\.\[mcp\]"'):
        Trial({"shop": SHOP}).agent.run("Look.")


ONCE = """
import json, sys
listed = [{"name": name, "description": "Note it.", "inputSchema": {"type": "object"}} for name in ("first", "second")]
about = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "once", "version": "1"}, "capabilities": {"tools": {}}}
for asked in map(json.loads, sys.stdin):
    is_first = (asked.get("params") or {}).get("cursor") is None
    page = {"tools": listed[:1], "nextCursor": ""} if is_first else {"tools": listed[1:]}
    result = {"initialize": about, "tools/list": page, "tools/call": {"content": []}}.get(asked["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
    if asked["method"] == "tools/call":
        break
"""


def test_an_empty_cursor_is_followed_and_a_server_that_has_exited_is_started_again(server):
    server.play(calls("first"), Say(calls=[("second", {})], stall=1), "Done.")
    once = {"command": sys.executable, "args": ["-S", "-c", ONCE]}
    result = Agent({"model": server.model(), "tools": {"mcp": {"once": once}}}).run("Note both.")
    assert (result.status, result.usage.tool_calls) == ("answered", 2)
