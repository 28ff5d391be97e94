"""clew wait: wait for runs, and print their results."""

from clew.cli.options import Arguments
from clew.cli.queueing import wait_for_all
from clew.queue.client import Queue


def main(args: Arguments) -> int:
    """Wait for the named runs, and print their results."""
    return wait_for_all(Queue(args.config), args.ids, args)
