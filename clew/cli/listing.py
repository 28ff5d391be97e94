"""clew runs and delete."""

import json
from argparse import Namespace
from datetime import UTC, datetime

from clew.cli.options import config_of
from clew.cli.terminal import console, plain_text, table
from clew.errors import ConfigError
from clew.plain import shorten
from clew.result import RunSummary
from clew.store.sqlite import Store


def runs(args: Namespace) -> int:
    found = Store(config_of(args).store).runs()
    if args.json:
        print(json.dumps([run.model_dump(mode="json") for run in found], indent=2))
        return 0
    listing = table("ID", "Status", "Task", "Topology", "Model", "Tokens", "Cost", "Age")
    for run in found:
        cost = "" if run.cost is None else f"${run.cost:.4f}"
        cells = (run.id, run.status, shorten(run.task, 50), run.topology, run.model, f"{run.tokens:,}", cost, _age(run))
        listing.add_row(*map(plain_text, cells))
    console().print(listing if found else "There are no runs yet.")
    return 0


def delete(args: Namespace) -> int:
    if not args.ids and args.older_than is None:
        raise ConfigError("Name the runs to delete, or give --older-than DAYS.")
    store = Store(config_of(args).store)
    idle = [run for run in store.runs() if run.status != "running"] if args.older_than is not None else []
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
