"""clew fork: go on from an earlier step, as a new run."""

from argparse import ArgumentParser

from clew.cli.foreground import run_in_foreground
from clew.cli.options import RUN_ID, Arguments


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew fork`."""
    parser.add_argument("parent", metavar="ID", help=RUN_ID)
    parser.add_argument("--at", type=int, required=True, metavar="STEP", help="the last step to keep, or 0 for none")
    parser.add_argument("--id", help="an id for the new run")


def main(args: Arguments) -> int:
    """Fork the run, and run the fork in the foreground."""
    settings = args.flags
    return run_in_foreground(args, lambda agent: agent.fork(args.parent, at=args.at, new_id=args.id, settings=settings))
