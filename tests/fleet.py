"""Queue runs with writes on three workers. Kill one, freeze and wake one, and crash PostgreSQL once.

`python tests/fleet.py RUNS` runs it. Writes are counted in a file that the tools append to, not in the ledger.
"""

import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from command import wait_until
from postgres import Postgres
from server import ModelServer, calls, text_of

from clew import Agent, Queue

WRITES = ("send", "stamp", "send")
ANSWER = "Every letter is out."
TOOLS = '''
import os
import time
from pathlib import Path
from clew import tool

HERE = Path(__file__).parent

def _post(letter):
    while (HERE / f"hold-{os.getpid()}").exists():
        (HERE / f"holding-{os.getpid()}").touch()
        time.sleep(0.02)
    time.sleep(0.02)
    with open(HERE / "post", "a") as box:
        box.write(letter + "\\n")
    time.sleep(0.02)
    return "out"

@tool(confirm=lambda letter: letter in (HERE / "post").read_text().split())
def send(letter: str) -> str:
    """Send a letter, which can be looked up afterwards."""
    return _post(letter)

@tool(writes=True)
def stamp(letter: str) -> str:
    """Stamp a letter, which cannot."""
    return _post(letter)
'''


def reply(body):
    text = text_of(body)
    customer, done = re.search(r"customer-\d+", text)[0], text.count("<result id=")
    return calls(WRITES[done], letter=f"{customer}/{done}") if done < len(WRITES) else ANSWER


def start_worker(folder, url, dead_after):
    words = ["worker", "-c", folder / "agent.toml", "--store", url, "--concurrency=4", f"--dead-after={dead_after}"]
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
        worker = subprocess.Popen([sys.executable, "-P", "-m", "clew", *words], stderr=log)
    worker.log = Path(log.name)
    return worker


def endure(folder, postgres, runs, dead_after):
    """Returns the figures, once every run has been found to end as it must."""
    url, post = postgres.database(), folder / "post"
    post.touch()
    (folder / "tools.py").write_text(TOOLS)
    with ExitStack() as stack:
        server = stack.enter_context(ModelServer())
        server.play(reply)
        model = f'[model]\nname = "openai:m"\nbase_url = "{server.url}/v1"\n'
        (folder / "agent.toml").write_text(f'{model}[tools]\npython = ["tools.py"]\n')
        killed, frozen, steady = workers = [start_worker(folder, url, dead_after) for _ in range(3)]
        for worker in workers:
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        wait_until(lambda: all("Ready" in worker.log.read_text() for worker in workers), steady)

        def letters():
            return Counter(post.read_text().split())

        queue, began, customers = Queue({"store": url}), time.monotonic(), [f"customer-{n}" for n in range(runs)]
        thirds = [customers[first::3] for first in range(3)]  # so that each fault has runs left to strike

        def strike(victim, fault, names):
            """At the worst moment: the start of a write is on record, and its effect is yet to come."""
            for worker in workers:  # the others stay full, so that the victim gets its share
                (folder / f"hold-{worker.pid}").touch()
            (holding := folder / f"holding-{victim.pid}").unlink(missing_ok=True)
            queue.submit_many({"id": name, "task": f"Write to {name}."} for name in names)
            wait_until(holding.exists, victim)
            for worker in (worker for worker in workers if worker is not victim):
                (folder / f"hold-{worker.pid}").unlink()
            time.sleep(0.5)  # for the others to be anywhere in their runs
            fault()
            (folder / f"hold-{victim.pid}").unlink()

        strike(killed, killed.kill, thirds[0])
        strike(frozen, lambda: frozen.send_signal(signal.SIGSTOP), thirds[1])
        for name in thirds[0] + thirds[1]:  # the frozen worker's too
            queue.result(name, timeout=600)
        frozen.send_signal(signal.SIGCONT)
        strike(steady, postgres.crash, thirds[2])
        postgres.start()
        results = [queue.result(name, timeout=600) for name in customers]
        seconds = time.monotonic() - began

        wait_until(lambda: "taken over" in frozen.log.read_text(), frozen)
        waiting = [result for result in results if result.status == "waiting"]
        for result in results:
            if result in waiting:
                assert [call.why for call in result.pending] == ["uncertain"], result
            else:
                assert (result.status, result.answer) == ("answered", ANSWER), result
                assert all(letters()[f"{result.run_id}/{n}"] == 1 for n in range(len(WRITES))), result
        assert max(letters().values()) == 1, letters().most_common(3)

        # A person looks at the post, and lets each write that is not there run again.
        for result in waiting:
            queue.resume(result.run_id, approve=result.pending[0].arguments["letter"] not in letters())
        assert all(queue.result(result.run_id, timeout=600).status in ("answered", "flagged") for result in waiting)
        for worker in (frozen, steady):
            worker.terminate()
            assert worker.wait(120) == 0 and "Traceback" not in worker.log.read_text(), worker.log.read_text()
        assert letters() == Counter(f"{name}/{n}" for name in customers for n in range(len(WRITES)))
        assert len(Agent({"store": url}).runs()) == runs
        taken_over = sum(worker.log.read_text().count("lost its worker") for worker in workers)
        return {
            "answered": runs - len(waiting),
            "waited for a person": len(waiting),
            "taken over": taken_over,
            "writes": letters().total(),
            "writes doubled": letters().total() - len(letters()),
            "seconds": round(seconds),
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Postgres(fsync=True) as database_server:
        for name, figure in endure(Path(scratch), database_server, int(sys.argv[1]), dead_after=10).items():
            print(f"{name}: {figure}")
