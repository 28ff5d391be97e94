"""Kill a 50-step run with writes at random moments, until it ends. `python tests/chaos.py KILLS [SEED]` runs it."""

import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

from command import processes

from clew import Agent, RunError, tool
from clew.testing import ScriptedModel, call

LETTERS = 49
ANSWER = "Every letter is sent."


def reply(request):
    sent = max(map(int, re.findall(r"\br(\d+)\b", request.text)), default=0) // 2
    return [call("weigh", letter=sent), call("send", letter=sent)] if sent < LETTERS else ANSWER


def attempt(folder, store, delay):
    """Start or resume the run, and die without warning after `delay` seconds."""
    os.setsid()  # as a shell would, so that no other test's orphan is taken for its child
    post = folder / "post"

    def weigh(letter: int) -> str:
        """Weigh a letter."""
        return "light"

    @tool(confirm=lambda letter: str(letter) in post.read_text().split())
    def send(letter: int) -> str:
        """Send a letter."""
        time.sleep(0.003)
        with post.open("a") as box:
            box.write(f"{letter}\n")
        time.sleep(0.003)
        return "sent"

    config = {"store": store, "limits": {"steps": LETTERS + 1}}
    agent = Agent(config, model=ScriptedModel(reply), tools=[weigh, send])
    if delay is not None:
        killer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
        killer.daemon = True
        killer.start()
    try:
        result = agent.resume(folder.name)
    except RunError:
        result = agent.run("Send the letters.", run_id=folder.name)
    assert (result.status, result.answer, result.usage.steps) == ("answered", ANSWER, LETTERS + 1), result


def survive(root, store, kills, seed):
    """Returns how many runs it took to use up the kills. Each must end right, with every write made once."""
    chance, runs = random.Random(seed), 0
    while kills:
        folder = root / f"run-{runs}"
        folder.mkdir()
        (folder / "post").touch()
        while True:
            delay = chance.uniform(0, 0.4) if kills else None
            process = processes.Process(target=attempt, args=(folder, store, delay))
            process.start()
            process.join()
            if process.exitcode != -signal.SIGKILL:
                break
            kills -= 1
        assert process.exitcode == 0
        assert (folder / "post").read_text().split() == [str(letter) for letter in range(LETTERS)]
        runs += 1
    return runs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        runs = survive(Path(scratch), f"{scratch}/runs.db", int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
    print(f"{sys.argv[1]} kills over {runs} runs: each ended with the same answer, and no write was doubled.")
