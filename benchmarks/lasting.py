"""Steering and sleep, with a scripted model: `python benchmarks/lasting.py [POSTGRESQL_URL]`.

The URL is that of an empty database. Without one, only steering on SQLite is measured.
"""

import multiprocessing
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from clew import Agent, Queue, Worker, tool
from clew.testing import Request, ScriptedModel, call

TRIES, SLEEPERS, SECONDS = 10, 1000, 30


def job(store: str, run_id: str, starts: Any) -> None:
    """Make 10,000 writes of 5 ms each, and report when each starts."""

    @tool(writes=True)
    def pay(customer: int) -> str:
        """Pay one customer."""
        starts.put(time.time())
        time.sleep(0.005)
        return "paid"

    @tool(reads=True)
    def customers() -> list[int]:
        """The customers."""
        return list(range(10_000))

    model = ScriptedModel(call("customers"), call("for_each", items="r1", tool="pay"), "I stopped.")
    assert Agent({"store": store}, model=model, tools=[customers, pay]).run("Pay them.", run_id=run_id).answer
    starts.put(None)


def steering(store: str) -> float:
    """The longest time, in ms, from the call of `send` to the start of a job's last call in another process."""
    fresh, sender, delays = multiprocessing.get_context("spawn"), Agent({"store": store}), []
    sender.runs()  # so that opening the store is not timed
    for number in range(TRIES):
        starts = fresh.Queue()
        (process := fresh.Process(target=job, args=(store, f"job{number}", starts))).start()
        for _ in range(100):
            starts.get(timeout=120)
        began = time.time()
        sender.send(f"job{number}", "Stop.")
        delays.append(max([began, *iter(starts.get, None)]) - began)
        process.join()
    return 1000 * max(delays)


def waking(store: str) -> str:
    """Have two workers put runs to sleep and wake them. Fail unless each woke once, and none early."""
    slept: dict[str, float] = {}
    woken, lateness = Counter[str](), []

    def reply(request: Request) -> Any:
        task = request.messages[1].text
        if "It is now" not in request.text:
            slept[task] = time.time()
            return call("sleep", seconds=SECONDS)
        woken[task] += 1
        lateness.append(time.time() - slept[task] - SECONDS)
        return "Awake."

    agent = Agent({"store": store, "tools": {"sleep": True}, "limits": {"idle": 0}}, model=ScriptedModel(reply))
    began, workers = time.monotonic(), [Worker(agent), Worker(agent)]
    Queue({"store": store}).submit_many([f"Sleeper {number}." for number in range(SLEEPERS)])
    with ThreadPoolExecutor() as threads:
        running = [threads.submit(worker.run) for worker in workers]
        while woken.total() < SLEEPERS and time.monotonic() - began < 900:
            time.sleep(1)
        time.sleep(5)  # for any second waking to show
        for worker in workers:
            worker.stop()
        for each in running:
            each.result()
    statuses = Counter(run.status for run in agent.runs() if run.task.startswith("Sleeper"))
    assert statuses == {"answered": SLEEPERS} and set(woken.values()) == {1} and min(lateness) >= 0, statuses
    return f"{len(woken):,} runs each woke once, {min(lateness):.1f} s to {max(lateness):.0f} s after their time."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for place in (str(Path(folder) / "runs.db"), *sys.argv[1:]):
            kind = "PostgreSQL" if "://" in place else "SQLite"
            print(f"{kind}: the last call began at most {steering(place):.0f} ms after `send` was called.", flush=True)
    for url in sys.argv[1:]:
        print(waking(url))
