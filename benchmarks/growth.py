"""Whether time and memory grow faster than the job, with a scripted model: `python benchmarks/growth.py`.

Each job runs at its usual size and at ten times that, in a process of its own.
"""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from items import get_ticket, in_turn

from clew import Agent, tool
from clew.testing import ScriptedModel, call


def agent_for(folder: Path, script: Callable[[Any], Any], *tools: Any) -> Agent:
    def forgetful(request: Any) -> Any:
        model.requests.clear()  # they are no part of clew's memory
        return script(request)

    model = ScriptedModel(forgetful)
    limits = {"steps": 10**6, "tool_calls": 10**6, "items": 10**6, "tokens": 10**9}
    settings = {"store": folder / "runs.db", "limits": limits, "model": {"context_tokens": 8192}}
    return Agent(settings, model=model, tools=[get_ticket, *tools])


def steps(folder: Path, count: int) -> None:
    replies = iter([*(call("get_ticket", id=id) for id in range(count - 1)), "That is all."])
    result = agent_for(folder, lambda request: next(replies)).run("Read the tickets.")
    assert (result.status, result.usage.steps) == ("answered", count)


def items(folder: Path, count: int) -> None:
    @tool(reads=True)
    def list_tickets() -> list[int]:
        """The tickets' ids."""
        return list(range(count))

    script = in_turn(call("list_tickets"), call("for_each", items="r1", tool="get_ticket"), "That is all.")
    result = agent_for(folder, script, list_tickets).run("Read the tickets.")
    assert (result.status, result.usage.tool_calls) == ("answered", count + 2)


def turns(folder: Path, count: int) -> None:
    said = ((call("get_ticket", id=id), f"It took {get_ticket(id)['minutes']} minutes.") for id in range(count))
    replies, last = iter([reply for pair in said for reply in pair]), None
    agent = agent_for(folder, lambda request: next(replies))
    for id in range(count):
        result = agent.run(f"How long did ticket {id} take?", follows=last)
        assert result.status == "answered"
        last = result.run_id


def measured(job: Callable[[Path, int], None], count: int) -> tuple[float, float]:
    """CPU seconds, and the MB by which the process's peak memory grew."""
    with tempfile.TemporaryDirectory() as folder:
        job(Path(folder), 3)
        memory, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        job(Path(folder), count)
        return time.process_time() - began, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024


def main() -> None:
    print("| | CPU s | At a tenth of the size | Added MB | At a tenth |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for job, count in ((steps, 2000), (items, 100_000), (turns, 500)):
            (cpu, memory), (less_cpu, less_memory) = pool.map(measured, [job] * 2, [count, count // 10])
            print(f"| {count:,} {job.__name__} | {cpu:.1f} | {less_cpu:.1f} | {memory:.0f} | {less_memory:.0f} |")


if __name__ == "__main__":
    main()
