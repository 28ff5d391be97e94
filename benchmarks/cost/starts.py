"""What a command costs from a cold start, and which providers a run imports."""

import compileall
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.cost.model import ScriptedServer
from benchmarks.cost.report import Target, print_table
from benchmarks.cost.work import TASK, Job

_JOB = Job("prose", 2)
_PEER, _OWN = "create_agent, to its first request", "`clew run`, to its first request"
_OTHER_PROVIDERS = {"langchain_ollama", "ollama", "mistralrs", "huggingface_hub"}
_TOOLS = '''
from benchmarks.cost import work

def read_page(page: int) -> str:
    """Read one page of the order book."""
    return work.prose(page)
'''
_CONFIG = """
store = "runs.db"
model = {{ name = "openai:m", base_url = "{url}", api_key = "none", context_tokens = 8192 }}
tools.python = ["tools.py"]
"""
_CREATE_AGENT = """
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver

with SqliteSaver.from_conn_string(":memory:") as saver:
    agent = create_agent(ChatOpenAI(model="m", base_url="{url}", api_key="none"), [read_page], checkpointer=saver)
    agent.invoke({{"messages": [("user", "{task}")]}}, {{"configurable": {{"thread_id": "1"}}}})
"""


def cold_starts(server: ScriptedServer, repeats: int) -> Iterator[Target]:
    server.play(_JOB)
    # An install compiles a package, as it did the peer's. A checkout may never have been.
    compileall.compile_dir(Path(__file__).parents[2] / "clew", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tools.py").write_text(_TOOLS)
        Path(folder, "agent.toml").write_text(_CONFIG.format(url=server.url))
        clew, config = ["-m", "clew"], ["-c", f"{folder}/agent.toml", "--store", f"{folder}/runs.db"]
        run, peer = [*clew, "run", *config, TASK], ["-c", _TOOLS + _CREATE_AGENT.format(url=server.url, task=TASK)]
        light = {
            "`clew --help`": [*clew, "--help"],
            "`clew runs`": [*clew, "runs", *config],
            "`clew show`": [*clew, "show", "last", *config],
        }
        imported = set(re.findall(r"\| +(\w+)$", _python("-X", "importtime", *run), re.M))
        commands = {_PEER: peer, _OWN: run, **light}
        rounds = [{name: _seconds(server, words) for name, words in commands.items()} for _ in range(3 * repeats)]
    if "langchain_openai" not in imported:
        raise RuntimeError("The list of what `clew run` imports lacks the provider in use.")
    seconds = {name: median(taken[name] for taken in rounds) for name in commands}
    print_table("Cold starts", ["", "Seconds"], ([name, f"{each:.2f}"] for name, each in seconds.items()))
    for name, bound in {_OWN: 1, **dict.fromkeys(light, 0.2)}.items():
        yield Target(f"{name}, against create_agent", seconds[name] / seconds[_PEER], bound)
    yield Target("Other providers' packages that `clew run` imports", len(imported & _OTHER_PROVIDERS), 0, "")


def _python(*words: str) -> str:
    """What a new process writes to standard error. Raises unless it succeeds."""
    return subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True).stderr


def _seconds(server: ScriptedServer, words: list[str]) -> float:
    """Until a new process makes its first request, or if it makes none, until it ends."""
    traffic, began = server.play(_JOB), time.monotonic()
    _python(*words)
    return (traffic.began or time.monotonic()) - began
