"""clew runs: list the runs, newest first."""

import json
from argparse import ArgumentParser

from rich.text import Text

from clew.cli.options import Arguments, positive
from clew.cli.terminal import STATUS_COLOURS, age_of, console, plain_text, print_columns
from clew.plain import shorten
from clew.result import RunSummary

STATUSES = ("answered", "flagged", "stopped", "waiting", "failed", "queued", "running", "interrupted")
_HEADERS = ("ID", "Status", "Task", "Topology", "Model", "Tokens", "Cost", "Age")
_TASK, _MODEL = _HEADERS.index("Task"), _HEADERS.index("Model")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew runs`."""
    parser.add_argument("--status", choices=STATUSES, action="append", help="only with this status; can be repeated")
    parser.add_argument("--topology", dest="with_topology", metavar="NAME", help="only runs with this topology")
    parser.add_argument("--model", dest="in_model", metavar="TEXT", default="", help="only if the model holds this")
    parser.add_argument("--task", dest="in_task", metavar="TEXT", default="", help="only if the task holds this")
    parser.add_argument("--limit", type=positive, metavar="N", help="only the newest N")


def main(args: Arguments) -> None:
    """List the runs that match the filters."""
    every = args.open_store().runs()
    found = [run for run in every if _matches(run, args)][: args.limit]
    if args.json:
        print(json.dumps([run.model_dump(mode="json") for run in found], indent=2))
    elif found:
        _print_table(found)
    else:
        print("No run matches." if every else "There are no runs yet.")


def _matches(run: RunSummary, args: Arguments) -> bool:
    return (
        run.status in (args.status or [run.status])
        and args.with_topology in (None, run.topology)
        and args.in_model.casefold() in run.model.casefold()
        and args.in_task.casefold() in run.task.casefold()
    )


def _print_table(found: list[RunSummary]) -> None:
    """Print one line for each run. A narrow terminal shortens the task and the model, but never the id."""
    rows = [[plain_text(header, "bold") for header in _HEADERS], *map(_cells, found)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    out = console()
    room = out.width - sum(widths) - 2 * (len(widths) - 1) + widths[_TASK] + widths[_MODEL]
    widths[_MODEL] = min(widths[_MODEL], max(8, room // 3, room - widths[_TASK]))
    for row in rows[1:]:
        if row[_MODEL].cell_len > widths[_MODEL]:  # drop the provider and the publisher first
            row[_MODEL] = Text(row[_MODEL].plain.partition(":")[2].rpartition("/")[2])
    widths[_TASK] = min(widths[_TASK], max(12, room - widths[_MODEL]))
    print_columns(out, rows, widths, right={5, 6, 7})


def _cells(run: RunSummary) -> list[Text]:
    cost = "" if run.cost is None else f"${run.cost:.4f}" if run.cost else "$0"
    status = f"due {run.due.astimezone():%Y-%m-%d %H:%M}" if run.due else run.status
    cells = (run.id, status, shorten(run.task, 100), run.topology, run.model, f"{run.tokens:,}", cost, _age(run))
    texts = [plain_text(cell) for cell in cells]
    texts[1].style = STATUS_COLOURS[run.status]
    return texts


def _age(run: RunSummary) -> str:
    seconds = age_of(run)
    size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= pair[0]), (1, "s"))
    return f"{int(seconds // size)} {unit}"
