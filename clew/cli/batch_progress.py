"""A batch's progress, on standard error."""

import sys

from rich import progress

from clew.cli.terminal import console, plain_text
from clew.evals.batch import Batch, Record
from clew.views.timeline.spans import counted
from clew.views.timeline.words import duration

OUTCOME_COLOURS = {
    "right": "green",
    "silently_wrong": "red",
    "flagged": "yellow",
    "stopped": "yellow",
    "failed": "magenta",
}


class BatchProgress:
    """A line for each run, and on a terminal a bar below them."""

    def __init__(self, batch: Batch, show_holdout: bool) -> None:
        self._batch, self._show_holdout = batch, show_holdout
        self._console = console(sys.stderr)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            speed_estimate_period=3600,  # a run can take minutes
            transient=True,
        )
        self._task = self._bar.add_task("", total=batch.planned, completed=len(batch.records))

    def __enter__(self) -> None:
        batch, plan = self._batch, self._batch.plan
        size = (counted(len(plan.cells), "cell"), counted(len(plan.tasks), "task"), counted(batch.repeats, "repeat"))
        self._say(f"Batch {plan.id}: {' × '.join(size)}, {counted(len(batch.missing), 'run')} to do")
        if plan.queued and batch.missing:
            self._say("Waiting for the workers. If no run ends, check that `clew worker` is running on this store.")
        for warning in batch.code_warnings:
            self._say(warning, "yellow")
        if sys.stderr.isatty():
            self._bar.start()

    def __exit__(self, *error: object) -> None:
        if sys.stderr.isatty():
            self._bar.stop()

    def _say(self, text: str, style: str = "dim") -> None:
        self._console.print(plain_text(text, style), soft_wrap=True)

    def show(self, record: Record) -> None:
        batch = self._batch
        line = f"{len(batch.records)}/{batch.planned}  {record.cell}"
        if batch.shows(record.task, self._show_holdout):
            run = f"{record.task}, seed {record.seed}  {record.run_id or 'no run'}  {duration(record.usage.seconds)}"
            self._say(f"{line}  {run}  {record.outcome.replace('_', ' ')}", OUTCOME_COLOURS[record.outcome])
        else:
            self._say(f"{line}  a holdout task")
        self._bar.advance(self._task)
