"""clew send: give a run a message, which its model reads before any further call."""

from argparse import ArgumentParser, Namespace

from clew.cli.options import config_of, task_of
from clew.inputs import send
from clew.ledger.store import open_store


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew send`."""
    parser.add_argument("task", metavar="TEXT", help="the message, or - to read it from standard input")


def main(args: Namespace) -> int:
    """Leave the message in the store."""
    config = config_of(args)
    print(f"Sent to {send(open_store(config.store), args.id, task_of(args), config)}.")
    return 0
