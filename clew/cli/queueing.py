"""Helpers for the commands that use the queue."""

import json
import sys
import threading

from clew.cli.options import Arguments
from clew.cli.reporting import command_line, report, say
from clew.config import load
from clew.queue.client import Queue
from clew.queue.submitted import queued_settings
from clew.result import Result

_QUIET_SECONDS = 2


def is_submitted(args: Arguments) -> bool:
    """Return whether the named run was submitted to the queue."""
    store = args.open_store()
    return queued_settings(store.open(store.find(args.id, strict=True))) is not None


def hand_back(args: Arguments) -> int:
    """Return a submitted run to the queue, and print its result or, with `--no-wait`, its id."""
    queue = Queue(args.config)
    run_id = queue.resume(args.id, **args.decision(), settings=settings_to_send(args))
    return print_ids([run_id], args) if args.no_wait else report(_result(queue, run_id, args), args, sys.stdout)


def settings_to_send(args: Arguments) -> load.Settings:
    """Return the flags' settings without the store, which a queued run does not carry."""
    return {key: value for key, value in args.flags.items() if key != "store"}


def print_ids(run_ids: list[str], args: Arguments) -> int:
    """Print one run id on each line, and return the exit code 0."""
    for run_id in run_ids:
        print(json.dumps({"run_id": run_id}) if args.json else run_id)
    return 0


def wait_for_all(queue: Queue, run_ids: list[str], args: Arguments) -> int:
    """Print each result, in order. The exit code is that of the first run that was not answered."""
    codes = [report(_result(queue, run_id, args), args, sys.stdout, indent=None) for run_id in run_ids]
    return next(filter(None, codes), 0)


def _result(queue: Queue, run_id: str, args: Arguments) -> Result:
    notice = threading.Timer(_QUIET_SECONDS, say, [f"Waiting for the workers to finish {run_id}."])
    notice.start()
    try:
        return queue.result(run_id)
    except KeyboardInterrupt:
        say(f"\nThe run goes on. To wait again: {command_line(args, 'wait', run_id)}", "yellow")
        raise
    finally:
        notice.cancel()
