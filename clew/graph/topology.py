"""What a topology is: nodes of its own, and when a lane goes to them instead of where the plain loop would."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clew.graph.run import Run
from clew.ledger.lane import Lane, unfinished
from clew.registry import TOPOLOGIES
from clew.result import Problem

Node = Callable[[Run, Lane], Awaitable[None]]
"""Does one step of a lane's work, and appends what came of it to the ledger."""

WORK = "work"
"""The node that takes each open worker's lane through the graph."""


class Undone(NamedTuple):
    """A piece of work that was not done."""

    problem: Problem
    was_due: bool = True
    """If so, it flags the result. Otherwise the model may have left it out by right, and the answer only lists it."""


@dataclass(frozen=True)
class Topology:
    name: str
    nodes: Mapping[str, Node] = field(default_factory=dict)
    edges: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The usual ways between its nodes and the loop's. They are only drawn: `route` decides."""
    route: Callable[[Run, Lane, str], str | None] = lambda run, lane, usual: None
    """Given `compact` or `answer`, where the plain loop would go, it names another node or None."""
    notes: Callable[[Run, Lane], list[str]] = lambda run, lane: []
    """What the lane's model is to be told."""
    undone: Callable[[Run, Lane], Iterable[Undone]] = lambda run, lane: ()
    """The work that the topology laid out and that was not done, for the lane's result."""


def topologies(names: Sequence[str]) -> list[Topology]:
    return [TOPOLOGIES[name] for name in names]


def workers_due(run: Run, lane: Lane) -> list[Lane]:
    """Those of the lane's open calls, or else those that its task was split among."""
    calls = lane.last_turn.open_calls if lane.last_turn else []
    return [worker for each in calls for worker in unfinished(each.workers)] or unfinished(run.ledger.workers)


def next_node(run: Run, lane: Lane) -> str:
    """It follows from the ledger alone, so a run goes on at the right node after any kill."""
    turn = lane.last_turn
    if lane.halt or lane.result:
        return "answer"
    if turn and turn.open_calls:
        return WORK if any(unfinished(record.workers) for record in turn.open_calls) else "verify"
    if turn and turn.is_draft and not turn.verdict:
        return "check"
    if lane.unsent:
        return "propose"
    usual = "answer" if turn and turn.is_draft and not turn.rejection else "compact"
    routes = (each.route(run, lane, usual) for each in topologies(run.config.topologies(of_workers=not lane.leads)))
    return next(filter(None, routes), usual)
