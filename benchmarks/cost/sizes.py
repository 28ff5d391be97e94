"""What size costs: one very large result, and the resume of a long run. Each measurement has a process of its own."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from benchmarks.cost.model import ScriptedServer
from benchmarks.cost.report import Target, print_table
from benchmarks.cost.steps import LONG, VERY_LONG
from benchmarks.cost.trial import peak_memory
from benchmarks.cost.work import RESULTS, TASK, Job, Kind, answer, orders

T = TypeVar("T")

_PAGES_IN_40_MB = 20_000


def large_result(server: ScriptedServer, repeats: int) -> Iterator[Target]:
    with tempfile.TemporaryDirectory() as folder:
        trials = [_in_new_process(_read_all, Path(folder, f"{trial}.db")) for trial in range(repeats)]
    seconds, before, peak = map(median, zip(*trials, strict=True))
    header = ["Seconds", "Memory MB before the run, with the records", "Memory MB at the peak"]
    print_table("A result of 40 MB of records", header, [[f"{seconds:.1f}", f"{before:.0f}", f"{peak:.0f}"]])
    yield Target("Time for a result of 40 MB", seconds, 7.5, " s")
    yield Target("Memory for a result of 40 MB", peak, 468, " MB")


def _read_all(store: Path) -> tuple[float, float, float]:
    from clew import Agent
    from clew.testing import ScriptedModel, call

    book = [order for page in range(_PAGES_IN_40_MB) for order in orders(page)]

    def read_book() -> object:
        """Read the whole order book."""
        return book

    agent = Agent({"store": store}, model=ScriptedModel(call("read_book"), answer(7)), tools=[read_book])
    before, began = peak_memory(), time.monotonic()
    result = agent.run(TASK)
    if (result.status, result.answer) != ("answered", answer(7)):
        raise RuntimeError(f"The large result led to {result}")
    return time.monotonic() - began, before / 1e6, peak_memory() / 1e6


def resumes(server: ScriptedServer, repeats: int) -> Iterator[Target]:
    def seconds(kind: Kind, steps: int) -> str:
        server.play(Job(kind, steps + 10))
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "runs.db")
            _in_new_process(_until_stopped, server.url, store, kind, steps)
            return f"{_in_new_process(_until_stopped, server.url, store, kind, steps + 5):.1f}"

    rows = [[kind, seconds(kind, LONG), seconds(kind, VERY_LONG)] for kind in RESULTS]
    print_table("Seconds from a resume to its next call", ["", f"{LONG} steps", f"{VERY_LONG:,} steps"], rows)
    yield from ()


def _until_stopped(url: str, store: Path, kind: Kind, steps: int) -> float:
    """Take the store's run, or a new one, to a limit of steps. Gives the time until its first call."""
    import langchain_openai  # noqa: F401 (importing is no part of a resume)

    from clew import Agent

    calls = []

    def read_page(page: int) -> object:
        """Read one page of the order book."""
        calls.append(time.monotonic())
        return RESULTS[kind](page)

    model = {"name": "openai:m", "base_url": url, "api_key": "none", "context_tokens": 8192}
    settings: dict[str, Any] = {"model": model, "store": store}
    settings["limits"] = {"steps": 10**9, "tool_calls": steps, "tokens": 10**9}
    is_begun, agent, began = store.exists(), Agent(settings, tools=[read_page]), time.monotonic()
    result = agent.resume("long") if is_begun else agent.run(TASK, run_id="long")
    if (result.status, result.usage.tool_calls) != ("stopped", steps):
        raise RuntimeError(f"A run of {steps} calls led to {result}")
    return calls[0] - began


def _in_new_process(work: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
