"""clew graph: print the routes in use, as Mermaid."""

from clew.agent import Agent
from clew.cli.options import Arguments


def main(args: Arguments) -> None:
    """Print the edges of the agent's graph as a Mermaid flowchart."""
    drawn = Agent(args.config).graph.get_graph()
    print("flowchart LR")
    for edge in drawn.edges:
        if "__start__" not in (edge.source, edge.target) and "__end__" not in (edge.source, edge.target):
            print(f"  {edge.source} --> {edge.target}")
