"""This module defines what a topology is."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from clew.ledger.lane import Lane
from clew.nodes.answer import Undone
from clew.nodes.run import Run
from clew.registry import TOPOLOGIES

Node = Callable[[Run, Lane], Awaitable[None]]
"""A node does one step of a lane's work, and appends the outcome to the ledger."""

WORK = "work"
"""The name of the node that runs each unfinished worker through the graph."""


@dataclass(frozen=True)
class Topology:
    """A topology adds nodes to the plain loop, and says when a lane goes to them."""

    name: str
    nodes: Mapping[str, Node] = field(default_factory=dict)
    edges: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The usual edges between its nodes and the loop's. They are only for the drawing: `route` decides."""
    route: Callable[[Run, Lane, str], str | None] = lambda run, lane, usual: None
    """Given the plain loop's next node (`compact` or `answer`), this returns a node to go to instead, or None."""
    notes: Callable[[Run, Lane], list[str]] = lambda run, lane: []
    """This returns the notes to show the lane's model before its next turn."""
    undone: Callable[[Run, Lane], Iterable[Undone]] = lambda run, lane: ()
    """This returns the work that the topology planned and that was not done, for the lane's result."""


def topologies(names: Sequence[str]) -> list[Topology]:
    """Look up topologies by their names."""
    return [TOPOLOGIES[name] for name in names]
