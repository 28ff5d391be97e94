"""The one graph. A topology only says which of its routes are in use."""

import asyncio
import functools
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any, Protocol, cast

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Send
from typing_extensions import TypedDict  # before Python 3.12, pydantic gives no schema for typing's

from clew.calling.prompts.fit import DoesNotFit
from clew.graph.budget import Halted
from clew.graph.routes import Routes, next_node
from clew.graph.run import Run
from clew.graph.state import State
from clew.ledger.entries import MAIN, Halt
from clew.ledger.lane import Lane
from clew.ledger.ledger import Ledger
from clew.models.faults import Down, ModelFault
from clew.nodes.answer import answer
from clew.nodes.check import check
from clew.nodes.compact import compact
from clew.nodes.critique import critique
from clew.nodes.plan import plan
from clew.nodes.propose import propose
from clew.nodes.split import gather, split
from clew.nodes.verify import verify
from clew.views.tracing.context import setting, untraced
from clew.views.tracing.trace import Trace

Node = Callable[[Run, Lane], Awaitable[None]]

NODES: dict[str, Node] = {
    node.__name__: node for node in (compact, propose, verify, check, plan, critique, split, gather)
}
EDGES = {
    "begin": ["split", "plan", "compact"],
    "split": ["work", "plan", "compact"],
    "gather": ["work", "compact", "answer"],
    "plan": ["verify", "compact"],
    "compact": ["propose"],
    "propose": ["verify", "check", "compact", "answer"],
    "verify": ["compact", "plan", "answer"],
    "check": ["compact", "critique", "answer"],
    "critique": ["compact", "answer"],
}
"""The usual ways on from each node. Besides these, a resumed run begins anywhere, and a limit ends it from anywhere."""

# Limits are the run's own, kept in the ledger. LangGraph's would start afresh on each resume.
NO_RECURSION_LIMIT = 10**9


_entered: ContextVar[dict[Ledger, Callable[[], Awaitable[None]]]] = ContextVar("entered")
"""How to let go of each run that the current call of the graph has entered."""


class Input(TypedDict):
    """What the graph takes when it is called directly. LangGraph Studio makes its form from this."""

    task: str


class Graph(CompiledStateGraph[State, None, State, State]):
    """However it is called, it lets go of its run at the end, and keeps LangChain's own tracer out of it."""

    async def astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        chunks = cast(AsyncGenerator[Any, None], super().astream(*args, **kwargs))
        entered: dict[Ledger, Callable[[], Awaitable[None]]] = {}
        try:
            while True:
                with untraced(), setting(_entered, entered):  # not around the yield, where the caller's own code runs
                    chunk = await anext(chunks)
                yield chunk
        except StopAsyncIteration:
            return
        finally:
            with untraced():
                await chunks.aclose()
            for leave in entered.values():
                await leave()


class Host(Protocol):
    """Holds the runs in progress."""

    traces: dict[Ledger, Trace]

    async def enter(self, state: State) -> Run:
        """The state's run, which is started here if the graph was called directly."""

    async def leave(self, run: Run) -> None:
        """Let go of a run that `enter` started."""


def build(
    host: Host, routes: Routes, workers: Routes, checkpointer: BaseCheckpointSaver[Any] | None, takes: type = Input
) -> Graph:
    in_use = {"plan": routes.plan, "critique": routes.reflect} | dict.fromkeys(
        ("split", "work", "gather"), routes.orchestrate
    )
    graph = StateGraph(State, input_schema=takes)

    def add(name: str, act: Node) -> None:
        async def node(state: State) -> Command[str]:
            run = await host.enter(state)
            lane = run.ledger.lanes[state.get("lane", MAIN)]
            trace = host.traces.get(run.ledger)
            if not lane.is_worker:
                _entered.get()[run.ledger] = functools.partial(host.leave, run)
            with trace.node(name, lane) if trace and act is not _nothing else nullcontext():
                await act(run, lane)
            update = State(run_id=run.ledger.run_id, cursor=len(run.ledger.entries))
            if lane.result:
                return Command(update=update | {"result": lane.result.model_dump(mode="json")}, goto=END)
            return Command(update=update, goto=_way_on(run, lane, routes))

        ways = tuple(way for way in EDGES.get(name, [END]) if in_use.get(way, True))
        graph.add_node(name, node, destinations=ways)

    add("begin", _nothing)
    for name, act in NODES.items():
        if in_use.get(name, True):
            add(name, _within_limits(act))
    add("answer", answer)
    graph.add_edge(START, "begin")
    if routes.orchestrate:
        # It inherits the checkpointer. With none, LangGraph would still wait for a checkpoint, and crash.
        worker = build(host, workers, Routes(), checkpointer=None, takes=State)

        async def work(state: State) -> None:
            run = await host.enter(state)
            lane, trace = run.ledger.lanes[state["lane"]], host.traces.get(run.ledger)
            async with run.worker_slots:
                with trace.worker(lane) if trace else nullcontext():
                    await worker.ainvoke(
                        state, {"run_name": f"worker {lane.name}", "recursion_limit": NO_RECURSION_LIMIT}
                    )

        graph.add_node("work", work)
        graph.add_edge("work", "gather")
    compiled = graph.compile(checkpointer, name="clew")
    compiled.__class__ = Graph  # `compile` has no way to name the class
    return cast(Graph, compiled)


def _way_on(run: Run, lane: Lane, routes: Routes) -> str | list[Send]:
    if (name := next_node(run, lane, routes)) != "work":
        return name
    open_lanes = (worker.name for worker in run.ledger.workers if worker.result is None)
    return [Send("work", State(run_id=run.ledger.run_id, lane=name)) for name in open_lanes]


async def _nothing(run: Run, lane: Lane) -> None:
    pass


def _within_limits(act: Node) -> Node:
    """A node that, instead of raising, records why its lane cannot go on."""

    async def guarded(run: Run, lane: Lane) -> None:
        deadline = asyncio.timeout(run.budget.seconds_left)
        try:
            if run.budget.seconds_left <= 0:
                raise Halted("stopped", "seconds")
            async with deadline:
                await act(run, lane)
        except TimeoutError:
            if not deadline.expired():
                raise
            run.ledger.append(lane.name, Halt(status="stopped", reason="seconds"))
        except Halted as halted:
            run.ledger.append(lane.name, Halt(status=halted.status, reason=halted.reason, outage=halted.outage))
        except (ModelFault, DoesNotFit) as fault:
            run.ledger.append(lane.name, Halt(status="failed", reason=str(fault), outage=isinstance(fault, Down)))

    return guarded
