"""clew undo: take back what a run changed in its folder."""

from clew.agent import Agent
from clew.cli.options import Arguments
from clew.cli.terminal import printable


def main(args: Arguments) -> None:
    """Put back the files that the run's file tools changed, and name them."""
    undone = Agent(args.config).undo(args.id)
    print(printable("\n".join(f"Put back {name}." for name in undone)) or "There is nothing to put back.")
