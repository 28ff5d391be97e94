"""Kill runs with writes at random moments, until they end: `python tests/chaos.py KILLS [SEED [ITEMS [PROGRAM]]]`.

A run makes its 49 writes step by step or, with ITEMS, that many in one `for_each`, or if PROGRAM is 1, in one program.
"""

import functools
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


def reply_for_items(request):
    steps = [call("list_letters"), call("for_each", items="r1", tool="send"), ANSWER]
    return steps[sum(message.type == "ai" for message in request.messages)]


def reply_with_a_program(request):
    steps = [call("list_letters"), call("run_code", code="for each in r1:\n    send(letter=each)"), ANSWER]
    return steps[sum(message.type == "ai" for message in request.messages)]


def attempt(folder, store, delay, from_the_start, items, in_a_program):
    """Start or resume the run, and die without warning `delay` seconds after the start, or after the first write."""
    os.setsid()  # as a shell would, so that no other test's orphan is taken for its child
    post = folder / "post"

    @functools.cache
    def light_the_fuse():
        if delay is not None:
            killer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
            killer.daemon = True
            killer.start()

    @tool(reads=True)
    def weigh(letter: int) -> str:
        """Weigh a letter."""
        return "light"

    @tool(reads=True)
    def list_letters() -> list:
        """The letters to send."""
        return list(range(items))

    @tool(confirm=lambda letter: str(letter) in post.read_text().split())
    def send(letter: int) -> str:
        """Send a letter."""
        light_the_fuse()
        time.sleep(0.003)
        with post.open("a") as box:
            box.write(f"{letter}\n")
        time.sleep(0.003)
        return "sent"

    config = {"store": store, "limits": {"steps": LETTERS + 1}, "tools": {"code": in_a_program}}
    model, read, steps = (reply_for_items, list_letters, 3) if items else (reply, weigh, LETTERS + 1)
    agent = Agent(config, model=ScriptedModel(reply_with_a_program if in_a_program else model), tools=[read, send])
    if from_the_start:
        light_the_fuse()
    try:
        result = agent.resume(folder.name)
    except RunError:
        result = agent.run("Send the letters.", run_id=folder.name)
    assert (result.status, result.answer, result.usage.steps) == ("answered", ANSWER, steps), result


def survive(root, store, kills, seed, items=0, in_a_program=False):
    """Returns how many runs it took to use up the kills. Each must end right, with every write made once."""
    chance, runs = random.Random(seed), 0
    while kills:
        folder = root / f"run-{runs}"
        folder.mkdir()
        (folder / "post").touch()
        while True:
            delay = chance.uniform(0, 0.4) if kills else None
            from_the_start = chance.random() < 0.25  # on a busy machine, all such kills fall before any work
            process = processes.Process(
                target=attempt, args=(folder, store, delay, from_the_start, items, in_a_program)
            )
            process.start()
            process.join()
            if process.exitcode != -signal.SIGKILL:
                break
            kills -= 1
        assert process.exitcode == 0
        sent = [int(letter) for letter in (folder / "post").read_text().split()]
        assert (sorted(sent) if items else sent) == list(range(items or LETTERS))
        runs += 1
    return runs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kills, seed, items, program = map(int, [*sys.argv[1:], 0, 0, 0][:4])
        runs = survive(Path(scratch), f"{scratch}/runs.db", kills, seed, items, bool(program))
    print(f"{sys.argv[1]} kills over {runs} runs: each ended with the same answer, and no write was doubled.")
