"""This module builds the graph from the plain loop's nodes, those that the topologies add, and its entry and exits."""

import functools
import hashlib
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, cast

from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.config import get_config
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from clew.calling.prompts.fit import DoesNotFit
from clew.errors import RunFailed
from clew.graph import wait
from clew.graph.invocation import NO_RECURSION_LIMIT, Graph, current_invocation
from clew.graph.messages import Chat, new_messages
from clew.graph.request import Decide
from clew.graph.routing import next_node, workers_due
from clew.graph.state import Input, Output, State
from clew.ledger.entries import MAIN, End, Halt
from clew.ledger.lane import STEERED, Lane
from clew.ledger.store import Store
from clew.models.faults import Down, ModelFault
from clew.nodes import compat
from clew.nodes.answer import answer
from clew.nodes.asking import Unusable
from clew.nodes.budget import Halted
from clew.nodes.check import check
from clew.nodes.compact import compact
from clew.nodes.propose import propose
from clew.nodes.run import Run
from clew.nodes.verify import verify
from clew.result import Result
from clew.threads import together
from clew.topology import WORK, View, topologies

Node = Callable[[Run, Lane], Awaitable[None]]
"""A node does one step of a lane's work, and appends the outcome to the ledger."""


async def _compact(run: Run, lane: Lane) -> None:
    own = run.config.topologies(of_workers=not lane.leads)
    in_use = topologies(own if lane.parent else (*run.config.topologies(), *own))
    await compact(run, lane, [*dict.fromkeys(note for each in in_use for note in each.notes(View(run, lane)))])


async def _answer(run: Run, lane: Lane) -> None:
    in_use = [] if lane.halt else topologies(run.config.topologies(of_workers=not lane.leads))
    await answer(run, lane, [work for each in in_use for work in each.undone(View(run, lane))])


async def _added(node: Callable[[View], Awaitable[None]], run: Run, lane: Lane) -> None:
    """Run a topology's node. One that records nothing would be sent to again, for ever."""
    before = len(run.ledger.entries)
    await node(View(run, lane))
    if len(run.ledger.entries) == before:
        raise Halted("failed", f"The topology's node {next_node(run, lane)} recorded nothing.")


_LOOP: dict[str, Node] = {"compact": _compact, "propose": propose, "verify": verify, "check": check}
# These edges are only for the drawing. A resumed run may begin at any node, and a limit may end it at any.
_LOOP_EDGES = {
    "begin": ["compact"],
    "compact": ["propose"],
    "propose": ["verify", "check", "compact", "answer"],
    "verify": ["compact", WORK, "answer"],
    WORK: ["verify"],
    "check": ["compact", "answer"],
    "answer": ["wait", END],
    "wait": ["verify"],
}

Step = Callable[[State], Awaitable[Any]]


class Runs(Protocol):
    """The graph opens its runs through this interface. A run is locked for as long as it is open."""

    @property
    def store(self) -> Store:
        """The store that holds the runs."""

    def begun(self, run_id: str | None, chat: Chat) -> AbstractAsyncContextManager[Run]:
        """Open a new run for a conversation, or reopen the one that has this id."""

    def reopened(self, run_id: str, decide: Decide = ...) -> AbstractAsyncContextManager[Run]:
        """Open a stored run, and record the decisions that `decide` returns."""


def build(runner: Runs, main: Sequence[str], saver: BaseCheckpointSaver[Any] | None) -> Graph:
    """Build the graph for the run's topologies. The workers' graphs are built when they are first needed."""
    graph = _Steps(runner).wired(main, StateGraph(State, input_schema=Input, output_schema=Output))
    compiled = graph.compile(saver, name="clew")
    compiled.__class__ = Graph  # `compile` has no way to name the class
    return cast(Graph, compiled)


class _Steps:
    """These are the functions that LangGraph runs. Any may come first, and acts only if the ledger says it is next."""

    def __init__(self, runner: Runs) -> None:
        self._runner = runner
        self._worker_graph = functools.cache(self._compiled_for_workers)

    def _compiled_for_workers(self, names: tuple[str, ...]) -> CompiledStateGraph[Any]:
        return self.wired(names, StateGraph(State)).compile(checkpointer=False, name="worker")

    def wired(self, names: Sequence[str], graph: StateGraph[Any]) -> StateGraph[Any]:
        in_use = topologies(tuple(names))
        nodes = _LOOP | {name: functools.partial(_added, node) for each in in_use for name, node in each.nodes.items()}
        steps: dict[str, Step] = {name: self._as_step(name, _within_limits(node)) for name, node in nodes.items()}
        steps = {"begin": self._begin, **steps, "answer": self._as_step("answer", _answer), "wait": self._wait}
        edges = [_LOOP_EDGES, *(each.edges for each in in_use)]
        for name, step in (steps | {WORK: self._work}).items():
            targets = tuple(dict.fromkeys(target for each in edges for target in each.get(name, ())))
            graph.add_node(name, compat.with_blocking_twin(step, name), destinations=targets)
        return graph.add_edge(START, "begin")

    async def _enter(self, state: State) -> tuple[Run, Lane]:
        run = await current_invocation.get().enter(lambda: self._runner.reopened(state["run_id"]))
        lane = run.ledger.lanes[state.get("lane", MAIN)]
        return run.of(lane), lane

    async def _begin(self, state: State) -> Command[str]:
        def begun() -> AbstractAsyncContextManager[Run]:
            place = compat.has_checkpointer() and compat.place_in_thread()
            run_id = hashlib.sha256(place.encode()).hexdigest()[:16] if place else None
            return self._runner.begun(run_id, Chat.of(state))

        await current_invocation.get().enter(begun)  # under `Agent.run` the run is already open, so none begins
        return _to_next_node(*await self._enter(state))

    def _as_step(self, name: str, act: Node) -> Step:
        async def step(state: State) -> Command[str]:
            run, lane = await self._enter(state)
            if next_node(run, lane) == name and not lane.result:
                run.ledger.enter(lane.name, name)
                await act(run, lane)
            return _to_end(run, lane, state) if name == "answer" and lane.result else _to_next_node(run, lane)

        return step

    async def _work(self, state: State) -> Command[str]:
        """Run workers through this same graph, a few at a time. The ledger is their only checkpoint."""
        run, lane = await self._enter(state)
        whole = current_invocation.get().run
        assert whole
        due = deque(workers_due(run, lane) if next_node(run, lane) == WORK else ())

        async def serve() -> None:
            while due:
                await self._run_worker(whole.of(worker := due.popleft()), worker)
                if worker.stops_others:
                    due.clear()

        await together(serve() for _ in range(run.config.workers.parallel))
        return _to_next_node(run, lane)

    async def _run_worker(self, run: Run, worker: Lane) -> None:
        if not worker.turns and run.is_steered():  # thousands may be left, and the graph would take a minute over them
            result = Result(run_id=run.ledger.run_id, status="stopped", reason=STEERED)
            halt = Halt(status="stopped", reason=STEERED)
            return run.ledger.append(worker.name, halt, End(result=result), may_wait=True)
        graph = self._worker_graph(run.config.topologies(of_workers=not worker.leads))
        config: Any = {"run_name": f"worker {worker.name}", "recursion_limit": NO_RECURSION_LIMIT}
        state = _pointer(run) | {"lane": worker.name}
        await graph.ainvoke(state, merge_configs(get_config(), config, {"configurable": compat.UNSAVED}))
        return run.forget(worker)

    async def _wait(self, state: State) -> Command[str]:
        invocation, run_id = current_invocation.get(), state["run_id"]
        await invocation.leave()
        decisions = wait.ask(self._runner.store.open(run_id), state["held"])
        await compat.forget_resume_value(invocation.is_blocking)
        run = await invocation.enter(lambda: self._runner.reopened(run_id, lambda now: wait.still_due(decisions, now)))
        return _to_next_node(run, run.ledger.main)


def _pointer(run: Run) -> State:
    return State(run_id=run.ledger.run_id, cursor=len(run.ledger.entries))


def _to_next_node(run: Run, lane: Lane) -> Command[str]:
    return Command(update=_pointer(run), goto=next_node(run, lane))


def _to_end(run: Run, lane: Lane, state: State) -> Command[str]:
    """End the graph. Under a caller's checkpointer, a waiting run pauses it instead, and a failed run raises."""
    result, update = lane.result, _pointer(run)
    assert result
    if lane.is_worker or current_invocation.get().by_runner:
        return Command(update=update, goto=END)
    if result.status == "failed" and compat.has_checkpointer():
        raise RunFailed(f"Run {result.run_id} failed, and can be resumed. {result.reason}")
    if result.status == "waiting" and compat.has_checkpointer():
        return Command(update=update | {"held": wait.to_ask(run.ledger)}, goto="wait")
    update |= State(result=result.model_dump(mode="json"), messages=list(new_messages(run.ledger, state)))
    return Command(update=update, goto=END)


def _within_limits(act: Node) -> Node:
    """Wrap a node so that it keeps to the time limit, and records a Halt instead of raising."""

    async def guarded(run: Run, lane: Lane) -> None:
        try:
            async with run.budget.in_time():
                await act(run, lane)
        except Halted as halted:
            run.ledger.append(lane.name, Halt(status=halted.status, reason=halted.reason, outage=halted.outage))
        except (ModelFault, DoesNotFit, Unusable) as fault:
            run.ledger.append(lane.name, Halt(status="failed", reason=str(fault), outage=isinstance(fault, Down)))

    return guarded
