"""clew diff: show what a run changed in its folder."""

import sys
from argparse import Namespace

from clew.cli.options import store_of
from clew.cli.terminal import printable
from clew.tools.files.changes import Changes


def main(args: Namespace) -> int:
    """Print the changes of the run's file tools as a unified diff."""
    store = store_of(args)
    diff = Changes(store.changes_of(store.require(args.id))).diff()
    print(printable(diff) if sys.stdout.isatty() else diff, end="")
    return 0
