"""A worker in a thread of the test."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from clew import Worker


@contextmanager
def at_work(agent, prepare=lambda worker: None, **options):
    worker = Worker(agent, **options)
    prepare(worker)
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(worker.run)
        try:
            yield worker
        finally:
            worker.stop()
            working.result()
