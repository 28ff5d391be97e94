"""clew send: give a run a message, which its model reads before any further call."""

from argparse import ArgumentParser

from clew.cli.options import Arguments
from clew.inputs import send


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew send`."""
    parser.add_argument("task", metavar="TEXT", help="the message, or - to read it from standard input")


def main(args: Arguments) -> None:
    """Leave the message in the store."""
    print(f"Sent to {send(args.open_store(), args.id, args.read_task(), args.config)}.")
