"""The plain loop, to which the other topologies add."""

from clew.topologies.topology import Topology

TOPOLOGY = Topology("loop")
