"""The loop topology is the plain loop, to which the other topologies add."""

from clew.topologies.topology import Topology

TOPOLOGY = Topology("loop")
