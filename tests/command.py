"""Running the clew command as a user does."""

import json
import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import postgres

# For tests that go through many processes: each starts with clew imported.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["clew.agent", "clew.testing", "clew.queue.worker", "clew.queue.jobs", "clew.ledger.store.postgres.checkpoints"]
)

TOOLS = '''
import time
from pathlib import Path
from clew import tool

HERE = Path(__file__).parent

def _work(name):
    with open(HERE / "log", "a") as log:
        log.write(name + "\\n")
    while name.startswith("slow") and not (HERE / "release").exists():
        time.sleep(0.02)
    return "done"

@tool(reads=True)
def read(name: str) -> str:
    """Read one file."""
    print("chatter")
    return _work(name)

@tool(writes=True)
def send(name: str) -> str:
    """Send one letter."""
    return _work(name)

@tool(writes=True, approve=True)
def erase(name: str) -> str:
    """Erase one file."""
    return _work(name)
'''


def set_up(server, more=""):
    Path("tools.py").write_text(TOOLS)
    model = f'[model]\nname = "openai:m"\nbase_url = "{server.url}/v1"\n'
    Path("agent.toml").write_text(f'{more}\n{model}[tools]\npython = ["tools.py"]\n')


def start(*words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **options):
    def restore_ctrl_c():  # a background job inherits "ignore"
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-P", "-m", "clew", *words]
    options.setdefault("preexec_fn", restore_ctrl_c)
    return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, text=True, **options)


def clew(*words, timeout=120, **options):
    process = start(*words, **options)
    out, err = process.communicate(timeout=timeout)
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def result_of(*words):
    return json.loads(clew(*words, "--json").stdout)


def log():
    return sorted(Path("log").read_text().split()) if Path("log").exists() else []


def wait_until(condition, process):
    deadline = time.monotonic() + 90
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.kill() or process.communicate()
        time.sleep(0.02)


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def sql(query):
    """Run a statement on the test's store, of either kind."""
    if "://" in (place := os.environ["CLEW_STORE"]):
        return postgres.sql(place, query)
    with closing(sqlite3.connect(place)) as store, store:
        return store.execute(query).fetchall()


def stored(text):
    """How many entries of the store hold a text."""
    return sum(text in body for (body,) in sql("SELECT body FROM entries"))
