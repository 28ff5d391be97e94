"""clew report: show a batch, without running anything."""

import sys
from argparse import ArgumentParser, Namespace

from clew.cli.batch_output import check_outputs, present
from clew.cli.options import BATCH_ID, add_common, add_outputs, config_of
from clew.evals.batch_files import BatchStore


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser, settings=False)
    parser.add_argument("id", metavar="BATCH", help=BATCH_ID)
    add_outputs(parser)


def main(args: Namespace) -> int:
    check_outputs(args)
    batch_store = BatchStore(config_of(args).store)
    return present(batch_store.open(batch_store.find(args.id)), args, sys.stdout)
