"""clew compare: say whether a difference is beyond noise."""

from argparse import ArgumentParser

from clew.cli.batch_output import print_table
from clew.cli.options import BATCH_ID, Arguments
from clew.cli.terminal import console, print_line
from clew.errors import ConfigError
from clew.evals import compare as comparing
from clew.evals import report_words as words
from clew.evals.batch_files import BatchStore


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew compare`."""
    parser.add_argument("a", metavar="A", help=f"{BATCH_ID}; for one cell, add a colon and its name or number")
    parser.add_argument("b", metavar="B", nargs="?", help="likewise; unset, the cells of A are held against its first")


def main(args: Arguments) -> None:
    """Compare the named batches or cells, and print the differences."""
    batch_store = BatchStore(args.config.store)

    def sides(name: str) -> list[comparing.Side]:
        batch_id, _, cell = name.partition(":")
        batch = batch_store.open(batch_store.find(batch_id))
        return [comparing.Side(batch, each) for each in ([batch.plan.cell(cell)] if cell else batch.plan.cells)]

    if args.b is None and ":" in args.a:
        raise ConfigError(f"{args.a} is one cell. Name another cell, or a batch, to compare it with.")
    a = sides(args.a)
    found = comparing.compare(comparing.within(a[0].batch) if args.b is None else comparing.between(a, sides(args.b)))
    if args.json:
        print(found.model_dump_json(indent=2, ensure_ascii=True))
        return
    out = console()
    for warning in found.warnings:
        print_line(out, warning, "yellow")
    for comparison in found.comparisons:
        print_table(out, words.changes(comparison))
        print_line(out, "\n".join(["", *words.verdicts(comparison)]))
