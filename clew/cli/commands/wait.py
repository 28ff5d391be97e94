"""clew wait: wait for runs, and print their results."""

from argparse import Namespace

from clew.cli.options import config_of
from clew.cli.queueing import wait_for_all
from clew.queue.client import Queue


def main(args: Namespace) -> int:
    """Wait for the named runs, and print their results."""
    return wait_for_all(Queue(config_of(args)), args.ids, args)
