"""`langgraph dev`, the server behind LangGraph Studio, with this repository's langgraph.json."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from command import TOOLS, log
from inspected import program
from server import calls

from clew import Agent


@pytest.fixture
def launch(server, tmp_path):
    """The command that starts the server, and its port."""
    shutil.copy(Path(__file__).parent.parent / "langgraph.json", tmp_path)
    (tmp_path / "tools.py").write_text(TOOLS)
    model = f"CLEW_MODEL=openai:m\nCLEW_MODEL__BASE_URL={server.url}/v1\n"
    (tmp_path / ".env").write_text(model + """CLEW_TOOLS__PYTHON='["tools.py"]'""")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ.update(LANGGRAPH_CLI_NO_ANALYTICS="1", LANGGRAPH_NO_VERSION_CHECK="true")
    langgraph = program("langgraph", required_by="CLEW_TEST_EXTRAS")
    return [langgraph, "dev", "--no-browser", "--no-reload", "--port", str(port)], port


@pytest.fixture
def studio(launch, tmp_path):
    (command, port), log = launch, tmp_path / "studio.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "--allow-blocking"], stdout=output, stderr=output, start_new_session=True
        ) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as api,
    ):
        try:
            give_up = time.monotonic() + 180
            while not is_up(api):
                assert process.poll() is None and time.monotonic() < give_up, log.read_text()
                time.sleep(0.2)
            yield api
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def is_up(api):
    try:
        return api.get("/ok").is_success
    except httpx.TransportError:
        return False


def test_a_server_that_could_not_run_it_says_so_at_once(launch):
    done = subprocess.run(launch[0], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=180)
    assert "Start the server as `langgraph dev --allow-blocking`" in done.stdout


def test_each_topology_loads_and_completes_a_run(studio, server):
    assistants = {
        found["graph_id"]: found["assistant_id"] for found in studio.post("/assistants/search", json={}).json()
    }
    own_nodes = {"loop": set(), "plan": {"plan"}, "reflect": {"critique"}, "orchestrate": {"split"}}
    assert assistants.keys() == own_nodes.keys()
    work = [calls("calculate", expression="6 * 7"), "It is 42."]
    scripts = {
        "loop": work,
        "plan": [json.dumps({"steps": []}), *work],
        "reflect": [*work, json.dumps({"verdict": "pass", "problems": []})],
        "orchestrate": [json.dumps({"parts": ["Multiply.", "Multiply again."]}), "It is 6 * 7 = 42."],
    }
    thread = studio.post("/threads", json={}).json()["thread_id"]
    for topology, assistant in assistants.items():
        nodes = {node["id"] for node in studio.get(f"/assistants/{assistant}/graph").json()["nodes"]}
        assert nodes & {"plan", "critique", "split"} == own_nodes[topology]
        form = studio.get(f"/assistants/{assistant}/schemas").json()["input_schema"]
        assert list(form["properties"]) == ["task", "messages"]
        server.play(*scripts[topology])
        run = {"assistant_id": assistant, "input": {"task": "What is 6 times 7?"}}
        state = studio.post(f"/threads/{thread}/runs/wait", json=run).json()
        assert "result" in state, state
        assert state["result"]["status"] == "answered" and "42" in state["result"]["answer"], state["result"]
        newest = Agent().runs()[0]
        assert (newest.id, newest.topology) == (state["result"]["run_id"], topology)


def test_a_chat_of_two_turns_with_an_approval(studio, server):
    server.play("Hello, Anna.", calls("erase", name="a"), "It is erased.")
    thread = studio.post("/threads", json={}).json()["thread_id"]

    def send(**run):
        return studio.post(f"/threads/{thread}/runs/wait", json={"assistant_id": "loop", **run}).json()

    send(input={"messages": [{"role": "user", "content": "I am Anna."}]})
    [paused] = send(input={"messages": [{"role": "user", "content": "Erase a."}]})["__interrupt__"]
    assert (paused["value"]["action_requests"][0]["args"], log()) == ({"name": "a"}, [])
    messages = send(command={"resume": {"decisions": [{"type": "approve"}]}})["messages"]
    assert [each["type"] for each in messages] == ["human", "ai", "human", "ai", "tool", "ai"]
    assert (messages[-1]["content"], log()) == ("It is erased.", ["a"]) and "I am Anna." in str(server.requests[-1])
