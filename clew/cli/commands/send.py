"""clew send: give a run a message, which its model reads before any further call."""

from argparse import ArgumentParser, Namespace

from clew.cli.options import config_of, store_of, task_of
from clew.inputs import send


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew send`."""
    parser.add_argument("task", metavar="TEXT", help="the message, or - to read it from standard input")


def main(args: Namespace) -> int:
    """Leave the message in the store."""
    print(f"Sent to {send(store_of(args), args.id, task_of(args), config_of(args))}.")
    return 0
