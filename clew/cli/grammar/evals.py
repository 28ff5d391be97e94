"""The commands that evaluate."""

import argparse

from clew.cli.grammar.parts import TOPOLOGIES, Commands, command, positive

REPEATS, CONCURRENCY = 10, 4
_BATCH_ID = "a batch's id, its beginning, or `last`"


def add(commands: Commands) -> None:
    run = command(commands, "eval", "evaluating", "run and grade a suite of tasks, as one batch", settings=False)
    run.set_defaults(command=("evaluating", "evaluate"))  # a function named eval would hide Python's own
    run.add_argument("suite", metavar="SUITE", nargs="?", help="a suite's file, or the name of a bundled one")
    _add_matrix(run)
    run.add_argument("--task", metavar="ID", action="append", default=[], help="only this task; can be repeated")
    run.add_argument("--split", choices=("tuning", "holdout"), help="only the tasks with this tag")
    run.add_argument("--repeats", type=positive, metavar="N", help=f"runs of a task in each cell; {REPEATS} if unset")
    run.add_argument("--seed", type=positive, metavar="N", help="the seed of the first repeat; 1 if unset")
    where = run.add_mutually_exclusive_group()
    where.add_argument("--concurrency", type=positive, metavar="N", help=f"runs at once; {CONCURRENCY} if unset")
    where.add_argument("--queue", action="store_true", help="have the workers do the runs, with their own config")
    run.add_argument(
        "--predict", metavar="[CELL=]PERCENT", action="append", default=[], help="how many runs you expect to be right"
    )
    naming = run.add_mutually_exclusive_group()
    naming.add_argument("--id", help="an id for the batch")
    naming.add_argument("--resume", metavar="BATCH", help="go on with that batch; with --repeats, extend it")
    _add_outputs(run)

    command(commands, "batches", "batches", "list the batches, newest first", settings=False)

    report = command(commands, "report", "batches", "show a batch, without running anything", settings=False)
    report.add_argument("id", metavar="BATCH", help=_BATCH_ID)
    _add_outputs(report)

    compare = command(commands, "compare", "batches", "say whether a difference is beyond noise", settings=False)
    compare.add_argument("a", metavar="A", help=f"{_BATCH_ID}; for one cell, add a colon and its name or number")
    compare.add_argument("b", metavar="B", nargs="?", help="likewise; unset, the cells of A are held against its first")


def _add_matrix(run: argparse.ArgumentParser) -> None:
    each = "; repeat it for a cell each"
    run.add_argument("--model", dest="models", metavar="NAME", action="append", default=[], help=f"a model{each}")
    run.add_argument(
        "--topology", dest="topologies", choices=TOPOLOGIES, action="append", default=[], help=f"a topology{each}"
    )
    run.add_argument("--set", metavar="KEY=VALUE", action="append", help="any setting, for all cells")
    run.add_argument(
        "--vary", metavar="KEY=VALUE,VALUE", action="append", default=[], help="any setting, with a cell for each value"
    )
    run.add_argument("--cells", metavar="FILE", help="a TOML file with a table of settings for each cell")
    run.add_argument("--twice", action="store_true", help="run each cell twice, to measure the noise")


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FILE", help="also write a page, and beside it those of the failing runs")
    parser.add_argument("--show-holdout", action="store_true", help="show the runs of holdout tasks too")
    parser.add_argument("--upload", action="store_true", help="send the batch to LangSmith")
