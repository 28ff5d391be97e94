"""clew submit, wait and cancel, and the resume of a submitted run."""

import json
import sys
import threading
from argparse import Namespace

from clew.cli.options import config_of, flags, task_of
from clew.cli.reporting import command_line, report, say
from clew.config import load
from clew.errors import ConfigError, RunError
from clew.queue.carried import carried_by
from clew.queue.client import Queue
from clew.queue.tasks import read_tasks
from clew.result import Result
from clew.store import open_store

_QUIET_SECONDS = 2


def submit(args: Namespace) -> int:
    if args.file is not None and args.id is not None:
        raise ConfigError('--id names one run. In a file, write {"task": ..., "id": ...} on each line.')
    queue = Queue(config_of(args))
    if args.file is None:
        run_ids = [queue.submit(task_of(args), run_id=args.id, settings=_carried(args))]
    else:
        run_ids = queue.submit_many(read_tasks(args.file), settings=_carried(args))
    return _wait_for_all(queue, run_ids, args) if args.wait else _print_ids(run_ids, args)


def wait(args: Namespace) -> int:
    return _wait_for_all(Queue(config_of(args)), args.ids, args)


def cancel(args: Namespace) -> int:
    queue, mistakes = Queue(config_of(args)), []
    for run_id in args.ids:
        try:
            result = queue.cancel(run_id)
        except RunError as error:  # one wrong id must not leave the other runs at work
            mistakes.append(str(error))
            continue
        is_cancelled = result.reason == "cancelled"
        print(f"Cancelled {result.run_id}." if is_cancelled else f"{result.run_id} had ended, as {result.status}.")
        for problem in result.problems if is_cancelled else ():
            say(problem.message, "yellow")
    if mistakes:
        raise RunError("\n".join(mistakes))
    return 0


def is_submitted(args: Namespace) -> bool:
    store = open_store(config_of(args).store)
    return carried_by(store.open(store.find(args.id, strict=True))) is not None


def hand_back(args: Namespace) -> int:
    queue = Queue(config_of(args))
    run_id = queue.resume(
        args.id, approve=args.approve, call=args.call, note=args.note, reply=args.reply, settings=_carried(args)
    )
    return _print_ids([run_id], args) if args.no_wait else report(_result(queue, run_id, args), args, sys.stdout)


def _carried(args: Namespace) -> load.Settings:
    return {key: value for key, value in flags(args).items() if key != "store"}


def _print_ids(run_ids: list[str], args: Namespace) -> int:
    for run_id in run_ids:
        print(json.dumps({"run_id": run_id}) if args.json else run_id)
    return 0


def _wait_for_all(queue: Queue, run_ids: list[str], args: Namespace) -> int:
    """Print each result, in order. The exit code is that of the first run that was not answered."""
    codes = [report(_result(queue, run_id, args), args, sys.stdout, indent=None) for run_id in run_ids]
    return next(filter(None, codes), 0)


def _result(queue: Queue, run_id: str, args: Namespace) -> Result:
    notice = threading.Timer(_QUIET_SECONDS, say, [f"Waiting for the workers to finish {run_id}."])
    notice.start()
    try:
        return queue.result(run_id)
    except KeyboardInterrupt:
        say(f"\nThe run goes on. To wait again: {command_line(args, 'wait', run_id)}", "yellow")
        raise
    finally:
        notice.cancel()
