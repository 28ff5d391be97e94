"""One measurement, made in a process that holds one harness and nothing else."""

import asyncio
import functools
import gc
import multiprocessing
import resource
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.cost.harnesses import HARNESSES
from benchmarks.cost.model import ScriptedServer, Traffic
from benchmarks.cost.work import RESULTS, TASK, WARM_UP, Job, answer


@dataclass
class Trial:
    answers: list[str] = field(default_factory=list)
    cpu: float = 0
    seconds: float = 0
    stored: int = 0
    cpu_at: list[float] = field(default_factory=list)
    memory_at: list[int] = field(default_factory=list)
    """The CPU time so far and the process's peak resident size, at each call of the tool."""
    traffic: Traffic = field(default_factory=Traffic)


class Contender(ProcessPoolExecutor):
    """A harness in a process of its own, so that neither the model's work nor another harness counts against it."""

    def __init__(self, name: str, server: ScriptedServer) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"))
        self.name, self._server = name, server

    def measure(self, job: Job, runs: int = 1, reply_seconds: float = 0) -> Trial:
        """Raises unless each run read each page, showed the model all of it, and passed the answer on untouched."""
        traffic = self._server.play(job, reply_seconds)
        trial = self.submit(_run, self.name, self._server.url, job, runs).result()
        pages = runs * (job.steps - 1)
        done = (trial.answers, len(trial.cpu_at), traffic.whole_results, traffic.requests)
        if done != (wanted := ([answer(job.steps - 1)] * runs, pages, pages, pages + runs)):
            raise RuntimeError(f"{self.name} did not do {job}. Answers, calls, results, requests: {done}, not {wanted}")
        trial.traffic = traffic
        return trial


def _run(name: str, url: str, job: Job, runs: int) -> Trial:
    with tempfile.TemporaryDirectory() as folder:
        return _loop().run_until_complete(_measure(name, url, job, runs, Path(folder, "store.db")))


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the process, because langchain-openai keeps its connections for as long."""
    return asyncio.new_event_loop()


async def _measure(name: str, url: str, job: Job, runs: int, store: Path) -> Trial:
    def read_page(page: int) -> object:
        """Read one page of the order book."""
        trial.cpu_at.append(time.process_time() - cpu)
        trial.memory_at.append(peak_memory())
        return RESULTS[job.kind](page)

    trial, cpu = Trial(), 0.0
    async with HARNESSES[name](url, read_page, store) as solve:
        await solve(WARM_UP)
        gc.collect()
        trial, stored, began, cpu = Trial(), _size(store), time.monotonic(), time.process_time()
        trial.answers = await asyncio.gather(*(solve(TASK) for _ in range(runs)))
        trial.cpu, trial.seconds = time.process_time() - cpu, time.monotonic() - began
    trial.stored = _size(store) - stored
    return trial


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _size(store: Path) -> int:
    """With whatever is still in its write-ahead log."""
    with closing(sqlite3.connect(store)) as db:
        return int(db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0])
