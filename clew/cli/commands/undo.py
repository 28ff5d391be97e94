"""clew undo: take back what a run changed in its folder."""

from argparse import Namespace

from clew.agent import Agent
from clew.cli.options import config_of
from clew.cli.terminal import printable


def main(args: Namespace) -> int:
    """Put back the files that the run's file tools changed, and name them."""
    undone = Agent(config_of(args)).undo(args.id)
    print(printable("\n".join(f"Put back {name}." for name in undone)) or "There is nothing to put back.")
    return 0
