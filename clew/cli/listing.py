"""clew runs and delete."""

import json
from argparse import Namespace
from datetime import UTC, datetime

from rich.text import Text

from clew.cli.options import config_of
from clew.cli.terminal import STATUS_COLOURS, console, plain_text, print_columns
from clew.errors import ConfigError
from clew.plain import shorten
from clew.result import RunSummary
from clew.store import open_store

_HEADERS = ("ID", "Status", "Task", "Topology", "Model", "Tokens", "Cost", "Age")
_UNDER_WAY = ("queued", "running")
_TASK, _MODEL = _HEADERS.index("Task"), _HEADERS.index("Model")


def runs(args: Namespace) -> int:
    every = open_store(config_of(args).store).runs()
    found = [run for run in every if _matches(run, args)][: args.limit]
    if args.json:
        print(json.dumps([run.model_dump(mode="json") for run in found], indent=2))
    elif found:
        _print_table(found)
    else:
        print("No run matches." if every else "There are no runs yet.")
    return 0


def _matches(run: RunSummary, args: Namespace) -> bool:
    return (
        run.status in (args.status or [run.status])
        and args.with_topology in (None, run.topology)
        and args.in_model.casefold() in run.model.casefold()
        and args.in_task.casefold() in run.task.casefold()
    )


def _print_table(found: list[RunSummary]) -> None:
    """One line a run. In a narrow terminal the task and the model give way, and never the id."""
    rows = [[plain_text(header, "bold") for header in _HEADERS], *map(_cells, found)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    out = console()
    room = out.width - sum(widths) - 2 * (len(widths) - 1) + widths[_TASK] + widths[_MODEL]
    widths[_MODEL] = min(widths[_MODEL], max(8, room // 3, room - widths[_TASK]))
    for row in rows[1:]:
        if row[_MODEL].cell_len > widths[_MODEL]:  # the provider and the publisher say the least
            row[_MODEL] = Text(row[_MODEL].plain.partition(":")[2].rpartition("/")[2])
    widths[_TASK] = min(widths[_TASK], max(12, room - widths[_MODEL]))
    print_columns(out, rows, widths, right={5, 6, 7})


def _cells(run: RunSummary) -> list[Text]:
    cost = "" if run.cost is None else f"${run.cost:.4f}" if run.cost else "$0"
    cells = (run.id, run.status, shorten(run.task, 100), run.topology, run.model, f"{run.tokens:,}", cost, _age(run))
    texts = [plain_text(cell) for cell in cells]
    texts[1].style = STATUS_COLOURS[run.status]
    return texts


def delete(args: Namespace) -> int:
    if not args.ids and args.older_than is None:
        raise ConfigError("Name the runs to delete, or give --older-than DAYS.")
    store = open_store(config_of(args).store)
    idle = [run for run in store.runs() if run.status not in _UNDER_WAY] if args.older_than is not None else []
    for run_id in dict.fromkeys([*args.ids, *(run.id for run in idle if _seconds(run) > args.older_than * 86400)]):
        store.delete(run_id)
        print(f"Deleted {run_id}.")
    return 0


def _seconds(run: RunSummary) -> float:
    return (datetime.now(UTC) - run.created).total_seconds()


def _age(run: RunSummary) -> str:
    seconds = _seconds(run)
    size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= pair[0]), (1, "s"))
    return f"{int(seconds // size)} {unit}"
