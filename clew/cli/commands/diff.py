"""clew diff: show what a run changed in its folder."""

import sys
from argparse import ArgumentParser, Namespace

from clew.cli.options import RUN_ID, add_common, config_of
from clew.cli.terminal import printable
from clew.ledger.store import open_store
from clew.tools.files.changes import Changes


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of a command that takes one run."""
    add_common(parser, settings=False, json=False)
    parser.add_argument("id", metavar="ID", help=RUN_ID)


def main(args: Namespace) -> int:
    """Print the changes of the run's file tools as a unified diff."""
    store = open_store(config_of(args).store)
    diff = Changes(store.changes_of(store.require(args.id))).diff()
    print(printable(diff) if sys.stdout.isatty() else diff, end="")
    return 0
