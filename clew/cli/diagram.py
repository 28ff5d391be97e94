"""clew graph."""

from argparse import Namespace

from clew.agent import Agent
from clew.cli.options import config_of


def graph(args: Namespace) -> int:
    drawn = Agent(config_of(args)).graph.get_graph()
    print("flowchart LR")
    for edge in drawn.edges:
        if "__start__" not in (edge.source, edge.target) and "__end__" not in (edge.source, edge.target):
            print(f"  {edge.source} --> {edge.target}")
    return 0
