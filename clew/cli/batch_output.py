"""The output of a batch: its progress, and its report on a terminal, as JSON, as a page and in LangSmith."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rich import progress
from rich.console import Console
from rich.text import Text

from clew.cli.options import Arguments
from clew.cli.reporting import EXIT_CODES, command_line, say
from clew.cli.terminal import STATUS_COLOURS, console, plain_text, print_line, table
from clew.errors import ConfigError
from clew.evals import report_words as words
from clew.evals.batch import Batch, Record
from clew.evals.page import write_pages
from clew.evals.report import Report, report_of
from clew.plain import shorten
from clew.views.timeline.words import counted, duration

_MOST_FAILURES = 60
_OUTCOME_COLOURS = STATUS_COLOURS | {"right": "green", "silently_wrong": "red", "failed": "magenta"}


@contextmanager
def batch_progress(batch: Batch, show_holdout: bool) -> Iterator[Callable[[Record], None]]:
    """Show a progress bar if standard error is a terminal, and yield a function that reports one finished run."""
    out, plan = console(sys.stderr), batch.plan
    size = (counted(len(plan.cells), "cell"), counted(len(plan.tasks), "task"), counted(batch.repeats, "repeat"))
    print_line(out, f"Batch {plan.id}: {' × '.join(size)}, {counted(len(batch.missing), 'run')} to do", "dim")
    if plan.queued and batch.missing:
        say("Waiting for the workers. If no run ends, check that `clew worker` is running on this store.")
    for warning in batch.code_warnings:
        print_line(out, warning, "yellow")
    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=out,
        speed_estimate_period=3600,  # a run can take minutes
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task("", total=batch.planned, completed=len(batch.records))

    def show(record: Record) -> None:
        line = f"{len(batch.records)}/{batch.planned}  {record.cell}"
        if batch.shows(record.task, show_holdout):
            run = f"{record.task}, seed {record.seed}  {record.run_id or 'no run'}  {duration(record.usage.seconds)}"
            print_line(out, f"{line}  {run}  {record.outcome.replace('_', ' ')}", _OUTCOME_COLOURS[record.outcome])
        else:
            print_line(out, f"{line}  a holdout task", "dim")
        bar.advance(task)

    with bar:
        yield show


def check_outputs(args: Arguments) -> None:
    """Check `--html` and `--upload`, so that a mistake shows before hours of runs and not after them."""
    if args.html is not None and (Path(args.html).is_dir() or not Path(args.html).parent.is_dir()):
        raise ConfigError(f"--html must name a file in a folder that exists, not {args.html!r}.")
    if args.upload:
        from clew.views.tracing.destination import Destination

        destination = Destination.of(args.config.langsmith)
        if not destination.key and not destination.url:
            raise ConfigError("--upload needs a key. Set LANGSMITH_API_KEY.")


def output_report(batch: Batch, args: Arguments, out: TextIO) -> int:
    """Print, write and upload the batch's report as the flags ask, and return the exit code."""
    shown = report_of(batch, args.show_holdout)
    if args.json:
        print(shown.model_dump_json(indent=2, ensure_ascii=True), file=out)
    else:
        _print_report(shown, console(out))
    out.flush()
    if args.html is not None:
        write_pages(shown, Path(args.html), args.config.store)
        say(f"Wrote {Path(args.html).absolute().as_uri()}")
    if not args.upload:
        return 0
    from clew.evals.upload import UploadError, upload

    try:
        for link in upload(shown, args.config):
            say(f"Experiment: {link}")
    except UploadError as error:
        say(f"clew: {error} To try again: {command_line(args, 'report', shown.id, '--upload')}", "red")
        return EXIT_CODES["failed"]
    return 0


def _print_report(shown: Report, out: Console) -> None:
    print_line(out, " · ".join([f"Batch {shown.id}", *words.overview(shown)]), "bold")
    for title, scores in words.splits(shown).items():
        print_table(out, words.outcomes(title, scores))
        print_table(out, words.efficiency(scores))
    if shown.by_task:
        print_table(out, words.by_task(shown))
    if shown.scores:
        print_line(out, f"\n{words.LEGEND}", "dim")
    _print_failures(out, shown)
    notes = [(finding, "") for finding in words.findings(shown)] + [(words.HIDDEN, "dim")] * bool(shown.hidden_runs)
    for index, (note, style) in enumerate([*notes, *((warning, "yellow") for warning in shown.warnings)]):
        print_line(out, note if index else f"\n{note}", style)


def _print_failures(out: Console, shown: Report) -> None:
    # They are picked by seed, so that a list which is cut short still has every task and cell.
    failures = sorted(shown.failures, key=lambda run: run.seed)
    if failures:
        print_line(out, "\nFailing runs (clew show ID)", "bold")
    for run in sorted(failures[:_MOST_FAILURES], key=shown.failures.index):
        where = ", ".join([run.task, *[run.cell] * (len(shown.cells) > 1), f"seed {run.seed}"])
        outcome = plain_text(run.outcome.replace("_", " "), _OUTCOME_COLOURS[run.outcome])
        line = plain_text(f"{run.run_id or 'no run':8}  {where}  ") + outcome + plain_text(f": {shorten(run.why, 240)}")
        out.print(line, soft_wrap=True)
    if len(failures) > _MOST_FAILURES:
        print_line(out, f"and {len(failures) - _MOST_FAILURES:,} more, in --json and --html", "dim")


def print_table(out: Console, figures: words.Table) -> None:
    """Print a table of a report or a comparison."""
    out.print()
    if figures.title:
        print_line(out, figures.title, "bold")
    grid = table(*figures.headers)
    grid.collapse_padding = True
    for column in grid.columns:
        column.overflow = "fold"  # in a narrow terminal no digit may be cut off
    for row in figures.rows:
        parts = ([plain_text(figure.text), plain_text(figure.aside, "dim")] for figure in row)
        grid.add_row(*(Text(" ").join(filter(None, part)) for part in parts))
    out.print(grid)
