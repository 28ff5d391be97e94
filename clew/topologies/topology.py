"""What a topology is: nodes of its own, and when a lane goes to them instead of where the plain loop would."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from clew.ledger.lane import Lane
from clew.nodes.answer import Undone
from clew.nodes.run import Run
from clew.registry import TOPOLOGIES

Node = Callable[[Run, Lane], Awaitable[None]]
"""Does one step of a lane's work, and appends what came of it to the ledger."""

WORK = "work"
"""The node that takes each open worker's lane through the graph."""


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
