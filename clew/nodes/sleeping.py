"""This module runs `sleep`. A short one passes in the process, and a long one frees it until the run is resumed."""

import asyncio
import time
from datetime import datetime

from langgraph.runtime import get_runtime

from clew.ledger.entries import Held, Outcome, Started
from clew.ledger.lane import CallRecord
from clew.nodes.run import Run

_POLL_SECONDS = 0.1


async def sleep(run: Run, record: CallRecord) -> None:
    """Wait until the call's time has come or a person sends a message, or else hold the call until that time."""
    id, ledger = record.call.id, run.ledger
    if not record.started:
        ledger.append(record.lane, Started(call=id, reads=True, volatile=True))
    assert record.started
    until = record.started.at + record.call.arguments["seconds"]
    with run.budget.paused():
        while (left := until - time.time()) > 0 and not run.is_steered():
            if left > run.config.limits.idle and not record.held:
                ledger.append(record.lane, Held(call=id, why="time", until=until))
            if record.held or get_runtime().drain_requested:
                return
            await asyncio.sleep(min(left, _POLL_SECONDS))
    now = datetime.now().astimezone().isoformat(" ", "seconds")
    ledger.append(record.lane, Outcome(call=id, status="ok", value=f"It is now {now}.", slept=True))
