"""Running the clew command as a user does."""

import atexit
import gc
import json
import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import postgres

from clew.cli.main import main

# For tests that go through many processes: each starts with clew imported.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        "clew.agent",
        "clew.testing",
        "clew.models.providers.openai",
        "openai.resources.chat",
        "clew.queue.worker",
        "clew.queue.jobs",
        "clew.ledger.store.postgres.checkpoints",
    ]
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


class Forked:
    """The command as a real process, with Popen's interface. It is forked with clew imported, which saves seconds."""

    def __init__(self, words):
        (out, its_out), (err, its_err) = processes.Pipe(duplex=False), processes.Pipe(duplex=False)
        self._process = processes.Process(target=_run, args=(words, dict(os.environ), its_out, its_err))
        self._process.start()
        self.pid = self._process.pid
        self.stdout, self.stderr = (os.fdopen(os.dup(end.fileno())) for end in (out, err))
        for end in (out, its_out, err, its_err):
            end.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.returncode is not None, "the command has not ended"
        return self.returncode

    def communicate(self, timeout=None):
        pool = ThreadPoolExecutor(2)
        texts = [pool.submit(_drained, stream) for stream in (self.stdout, self.stderr)]
        pool.shutdown(wait=False)
        self.wait(timeout)
        return tuple(text.result(timeout) for text in texts)

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.communicate()


def _drained(stream):
    if stream.closed:
        return ""
    with stream:
        return stream.read()


def _run(words, environment, out, err):
    gc.freeze()  # a collection would touch, and so copy, every page of the parent
    os.environ.clear()
    os.environ.update(environment)
    for end, number in ((out, 1), (err, 2)):
        os.dup2(end.fileno(), number)
        end.close()
    sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", buffering=1, closefd=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["clew", *words]
    try:
        sys.exit(main())
    finally:
        atexit._run_exitfuncs()


def start(*words, **options):
    """Start the command. With any of Popen's options, such as `env`, it gets an interpreter of its own."""

    def restore_ctrl_c():  # a background job inherits "ignore"
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    if not options:
        return Forked(words)
    usual = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "preexec_fn": restore_ctrl_c}
    command = [sys.executable, "-P", "-m", "clew", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **usual | options)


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
