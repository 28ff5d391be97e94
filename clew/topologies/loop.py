"""The plain loop, to which the other topologies add."""

from clew.graph.topology import Topology

TOPOLOGY = Topology("loop")
