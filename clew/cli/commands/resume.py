"""clew resume: go on with a run."""

from argparse import ArgumentParser
from datetime import UTC, datetime

from clew.cli.foreground import run_in_foreground
from clew.cli.options import RUN_ID, Arguments, json_object
from clew.cli.queueing import hand_back, is_submitted
from clew.cli.reporting import EXIT_CODES
from clew.cli.terminal import print_error
from clew.errors import ClewError, ConfigError
from clew.ledger.store import is_postgres


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew resume`."""
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?", help=RUN_ID)
    which.add_argument("--due", action="store_true", help="every sleeping run whose time has come, one after another")
    verdict = parser.add_mutually_exclusive_group()
    verdict.add_argument("--approve", action="store_const", const=True, help="run the calls that wait")
    verdict.add_argument("--deny", action="store_const", const=False, dest="approve", help="do not run them")
    verdict.add_argument("--happened", action="store_true", help="say that the write in doubt did take effect")
    verdict.add_argument("--reply", metavar="TEXT", help="answer the question that a tool asked")
    parser.add_argument("--call", metavar="CALL", help="settle only this call, such as r3")
    parser.add_argument("--arguments", metavar="JSON", type=json_object, help="with --approve, its new arguments")
    parser.add_argument("--note", default="", help="what the model is told with the approval or the denial")
    parser.add_argument("--no-wait", action="store_true", help="hand a submitted run back to the workers, and return")


def main(args: Arguments) -> int:
    """Resume the run in the foreground, or return it to the queue if it was submitted."""
    if args.due:
        return _resume_due(args)
    if is_postgres(args.config.store) and is_submitted(args):
        return hand_back(args)
    if args.no_wait:
        raise ConfigError("--no-wait is for a run that was submitted to the workers.")
    return run_in_foreground(args, lambda agent: agent.resume(args.id, settings=args.flags, **args.decision()))


def _resume_due(args: Arguments) -> int:
    """Resume the runs that are due, other than the queue's own. Return the first exit code that needs a person."""
    store, codes = args.open_store(), []
    due = {run.id: run.due for run in store.runs() if run.due and run.due <= datetime.now(UTC)}
    for run_id in sorted(due.keys() - store.queued(), key=due.__getitem__):
        try:
            code = main(Arguments(**vars(args) | {"id": run_id, "due": False, "owns_process": False}))
        except ClewError as error:  # it must not keep the others asleep
            print_error(error)
            code = 0 if store.is_owned(run_id) else 1
        result = store.open(run_id).main.result
        codes.append(0 if result and result.due and code == EXIT_CODES["waiting"] else code)
    return next(filter(None, codes), 0)
