"""clew wait: wait for runs, and print their results."""

from argparse import ArgumentParser, Namespace

from clew.cli.options import RUN_ID, add_common, config_of
from clew.cli.queueing import wait_for_all
from clew.queue.client import Queue


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew wait`."""
    add_common(parser, settings=False)
    parser.add_argument("ids", metavar="ID", nargs="+", help=RUN_ID)


def main(args: Namespace) -> int:
    """Wait for the named runs, and print their results."""
    return wait_for_all(Queue(config_of(args)), args.ids, args)
