"""clew report: show a batch, without running anything."""

import sys
from argparse import ArgumentParser

from clew.cli.batch_output import check_outputs, output_report
from clew.cli.options import BATCH_ID, Arguments, add_outputs
from clew.evals.batch_files import BatchStore


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew report`."""
    parser.add_argument("id", metavar="BATCH", help=BATCH_ID)
    add_outputs(parser)


def main(args: Arguments) -> int:
    """Print the report of a stored batch."""
    check_outputs(args)
    batch_store = BatchStore(args.config.store)
    return output_report(batch_store.open(batch_store.find(args.id)), args, sys.stdout)
