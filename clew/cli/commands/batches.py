"""clew batches: list the batches, newest first."""

import json
from typing import Any

from clew.cli.options import Arguments
from clew.cli.terminal import console, plain_text, print_error, table
from clew.errors import ClewError
from clew.evals.batch import Batch
from clew.evals.batch_files import BatchStore
from clew.plain import shorten


def main(args: Arguments) -> None:
    """List the batches. A damaged one is reported and skipped."""
    batch_store, found = BatchStore(args.config.store), []
    for batch_id in batch_store.ids():
        try:
            found.append(_summary(batch_store.open(batch_id)))
        except ClewError as error:
            print_error(error)
    if args.json:
        print(json.dumps(found, indent=2))
    elif found:
        listing = table("ID", "Status", "Suite", "Runs", "Cells", "Commit", "Began")
        for each in found:
            runs, cells = f"{each['done']:,} of {each['planned']:,}", shorten(", ".join(each["cells"]), 50)
            began = each["began"][:16].replace("T", " ")
            row = (each["id"], each["status"], each["suite"], runs, cells, ", ".join(each["commits"]), f"{began} UTC")
            listing.add_row(*map(plain_text, row))
        console().print(listing)
    else:
        print("There are no batches yet.")


def _summary(batch: Batch) -> dict[str, Any]:
    return {
        "id": batch.plan.id,
        "status": batch.status,
        "suite": batch.plan.suite,
        "done": len(batch.records),
        "planned": batch.planned,
        "cells": [cell.name for cell in batch.plan.cells],
        "commits": batch.commits,
        "began": batch.starts[0].began.isoformat(),
    }
