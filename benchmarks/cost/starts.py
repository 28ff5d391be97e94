"""What a command costs from a cold start, and which providers a run imports."""

import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.cost.model import ScriptedServer
from benchmarks.cost.report import Target, print_table
from benchmarks.cost.work import TASK, Job

_JOB = Job("prose", 20)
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
    create_agent(ChatOpenAI(model="m", api_key="none"), checkpointer=saver)
"""


def cold_starts(server: ScriptedServer, repeats: int) -> Iterator[Target]:
    server.play(_JOB)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tools.py").write_text(_TOOLS)
        Path(folder, "agent.toml").write_text(_CONFIG.format(url=server.url))
        clew, config = ["-m", "clew"], ["-c", f"{folder}/agent.toml", "--store", f"{folder}/runs.db"]
        run, baseline = [*clew, "run", *config, TASK], "create_agent, imported and built"
        light = {
            "`clew --help`": [*clew, "--help"],
            "`clew runs`": [*clew, "runs", *config],
            "`clew show`": [*clew, "show", "last", *config],
        }
        commands = {baseline: ["-c", _CREATE_AGENT], f"`clew run`, all of {_JOB.steps} steps": run, **light}
        imported = set(re.findall(r"\| +(\w+)$", _python("-X", "importtime", *run), re.M))
        rounds = [{name: _cpu(words) for name, words in commands.items()} for _ in range(repeats)]
    if "langchain_openai" not in imported:
        raise RuntimeError("The list of what `clew run` imports lacks the provider in use.")
    cpu = {name: median(taken[name] for taken in rounds) for name in commands}
    print_table("Cold starts", ["", "CPU s"], ([name, f"{seconds:.2f}"] for name, seconds in cpu.items()))
    yield from (Target(f"{name} against create_agent's start", cpu[name] / cpu[baseline], 0.2) for name in light)
    yield Target("Other providers' packages that `clew run` imports", len(imported & _OTHER_PROVIDERS), 0, "")


def _python(*words: str) -> str:
    """What a new process writes to standard error. Raises unless it succeeds."""
    return subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True).stderr


def _cpu(words: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _python(*words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
