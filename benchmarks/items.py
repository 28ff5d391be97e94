"""What a job over many items costs, with a scripted model: `python benchmarks/items.py`.

Each measurement has a process of its own, and fails unless all of its work was done.
"""

import multiprocessing
import operator
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from clew import Agent, tool
from clew.testing import ScriptedModel, call

TICKETS, ROWS = 300, 1_000_000
BODY = "The invoice shows a charge that I do not know, and nobody has answered my earlier message about it. " * 10


@tool(reads=True)
def get_ticket(id: int) -> dict[str, Any]:
    """One ticket."""
    return {"id": id, "team": ("billing", "search")[id % 2], "minutes": id % 91}


def in_turn(*replies: Any) -> Callable[[Any], Any]:
    """A script that also holds in a new process."""
    return lambda request: replies[sum(message.type == "ai" for message in request.messages)]


def desk(folder: Path, count: int, get: Callable[..., Any] = get_ticket, code: bool = False) -> Agent:
    @tool(reads=True)
    def list_tickets() -> list[int]:
        """The tickets' ids."""
        return list(range(count))

    program = call("run_code", code=f"sum(t['minutes'] for t in [{get.__name__}(id=id) for id in r1])")
    job = program if code else call("for_each", items="r1", tool=get.__name__)
    script = in_turn(call("list_tickets"), job, "That is all.")
    return Agent(
        {"store": folder / "runs.db", "tools": {"code": code}}, model=ScriptedModel(script), tools=[list_tickets, get]
    )


def as_one_job(folder: Path, count: int, code: bool = False) -> tuple[float, float]:
    """CPU seconds, with those of a program's sandbox, and the process's peak memory in MB."""
    desk(folder, 20, code=code).run("Warm up.")
    began = sum(os.times()[:4])
    result = desk(folder, count, code=code).run("Read the tickets.")
    assert (result.status, result.usage.tool_calls) == ("answered", count + 2)
    return sum(os.times()[:4]) - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


class Tickets(TypedDict):
    count: int
    rows: Annotated[list[Any], operator.add]


def by_send(folder: Path, count: int) -> float:
    builder = StateGraph(Tickets)
    builder.add_node("get", lambda state: {"rows": [get_ticket(state["count"])]})
    builder.add_conditional_edges(START, lambda state: [Send("get", {"count": id}) for id in range(state["count"])])
    with SqliteSaver.from_conn_string(str(folder / "send.db")) as saver:
        graph = builder.compile(saver)
        for size in (20, count):
            began = time.process_time()
            state = graph.invoke({"count": size, "rows": []}, {"configurable": {"thread_id": str(size)}})
    assert len(state["rows"]) == count
    return time.process_time() - began


def die_near_the_end(folder: Path, count: int, code: bool) -> None:
    @tool(reads=True)
    def get(id: int) -> dict[str, Any]:
        """One ticket."""
        return get_ticket(id) if id < count - 50 else os._exit(0)

    desk(folder, count, get, code).run("Read the tickets.", run_id="job")


def until_the_next_item(folder: Path, count: int, code: bool) -> float:
    starts = []

    @tool(reads=True)
    def get(id: int) -> dict[str, Any]:
        """One ticket."""
        starts.append(time.monotonic())
        return get_ticket(id)

    began = time.monotonic()
    assert desk(folder, count, get, code).resume("job").status == "answered" and len(starts) < 100
    return starts[0] - began


def group_by(folder: Path) -> float:
    rows = (f"{id},region {id % 7},{id % 500}.25\n" for id in range(ROWS))
    (folder / "orders.csv").write_text("id,region,amount\n" + "".join(rows))
    model = ScriptedModel(
        call("sql", query="select sum(n) from (select count(*) n from 'orders.csv' group by region)"), "Ok."
    )
    agent = Agent({"store": folder / "runs.db", "tools": {"files": folder}}, model=model)
    began = time.monotonic()
    assert agent.run("Count the orders.").status == "answered" and str(ROWS) in model.requests[-1].text
    return time.monotonic() - began


def tokens_by_workers(folder: Path) -> int:
    @tool(reads=True)
    def list_tickets() -> list[int]:
        """The tickets' ids."""
        return list(range(TICKETS))

    @tool(reads=True)
    def read_ticket(id: int) -> str:
        """One ticket's text."""
        return BODY

    lead = in_turn(call("list_tickets"), call("for_each", items="r1", task="Triage ticket {{item}}."), "That is all.")

    def script(request: Any) -> Any:
        *opening, id = request.messages[1].text.rstrip(".").split()
        return (in_turn(call("read_ticket", id=int(id)), "Billing.") if "Triage" in opening else lead)(request)

    result = Agent({"store": folder / "runs.db"}, model=ScriptedModel(script), tools=[list_tickets, read_ticket]).run(
        "Go on."
    )
    assert (result.status, result.usage.steps) == ("answered", 2 * TICKETS + 3)
    return result.usage.tokens


def tokens_one_by_one() -> int:
    """The least that a loop which sends its whole history can spend: no ids, tools or answers are counted."""
    turn = [
        AIMessage("", tool_calls=[{"name": "read_ticket", "args": {"id": 1}, "id": "c"}]),
        ToolMessage(BODY, tool_call_id="c"),
    ]
    return sum(count_tokens_approximately([HumanMessage("Go on."), *turn * done]) for done in range(TICKETS + 1))


def main() -> None:
    fresh = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as root, ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:

        def measure(work: Callable[..., Any], *arguments: Any, folder: Path | None = None) -> Any:
            return pool.submit(work, folder or Path(tempfile.mkdtemp(dir=root)), *arguments).result()

        def resume(code: bool) -> Any:
            folder = Path(tempfile.mkdtemp(dir=root))
            (killed := fresh.Process(target=die_near_the_end, args=(folder, 10_000, code))).start()
            killed.join()
            return measure(until_the_next_item, 10_000, code, folder=folder)

        (few, _), (some, _), (many, memory) = (measure(as_one_job, count) for count in (1000, 2000, 10_000))
        send = measure(by_send, 2000)
        (program, its_memory), resuming, replaying = measure(as_one_job, 10_000, True), resume(False), resume(True)
        workers, loop = measure(tokens_by_workers), tokens_one_by_one()
        print(f"""\
| | Aim | Measured |
|---|---|---|
| CPU of 2,000 calls, against LangGraph's `Send` with `SqliteSaver` | 0.5x | {some / send:.2f}x ({some:.1f} s) |
| CPU of 10,000 calls, against 1,000 | 12x | {many / few:.1f}x ({many:.1f} s) |
| Memory for 10,000 calls | 500 MB | {memory:.0f} MB |
| From the resume of such a run to its next item | 3 s | {resuming:.1f} s |
| CPU of a program of 10,000 calls, against `for_each` | 1.5x | {program / many:.2f}x ({program:.1f} s) |
| Memory for that program | 300 MB | {its_memory:.0f} MB |
| From its resume to its next new call | 3 s | {replaying:.1f} s |
| A group-by over a CSV of a million rows | 3 s | {measure(group_by):.1f} s |
| Tokens for 300 tickets of 1 KB by a worker each, against one loop | 0.1x | {workers / loop:.3f}x ({workers:,}) |""")


if __name__ == "__main__":
    main()
