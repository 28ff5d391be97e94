"""clew diff: show what a run changed in its folder."""

import sys

from clew.cli.options import Arguments
from clew.cli.terminal import printable
from clew.tools.files.changes import Changes


def main(args: Arguments) -> None:
    """Print the changes of the run's file tools as a unified diff."""
    store = args.open_store()
    diff = Changes(store.changes_of(store.require(args.id))).diff()
    print(printable(diff) if sys.stdout.isatty() else diff, end="")
