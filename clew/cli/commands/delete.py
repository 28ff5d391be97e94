"""clew delete: delete runs."""

from argparse import ArgumentParser

from clew.cli.options import Arguments
from clew.cli.terminal import age_of
from clew.errors import ConfigError

_UNDER_WAY = ("queued", "running")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew delete`."""
    parser.add_argument("ids", metavar="ID", nargs="*", help="a run's whole id")
    parser.add_argument("--older-than", type=float, metavar="DAYS", help="every run that began longer ago than this")


def main(args: Arguments) -> None:
    """Delete the named runs, and the idle runs that are older than `--older-than`."""
    if not args.ids and args.older_than is None:
        raise ConfigError("Name the runs to delete, or give --older-than DAYS.")
    store = args.open_store()
    idle = [run for run in store.runs() if run.status not in _UNDER_WAY] if args.older_than is not None else []
    for run_id in dict.fromkeys([*args.ids, *(run.id for run in idle if age_of(run) > args.older_than * 86400)]):
        store.delete(run_id)
        print(f"Deleted {run_id}.")
