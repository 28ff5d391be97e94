"""clew resume: go on with a run."""

from argparse import ArgumentParser, Namespace

from clew.cli.foreground import run_in_foreground
from clew.cli.options import RUN_ID, add_common, config_of, decision_of, flags, json_object
from clew.errors import ConfigError
from clew.ledger.store import is_postgres


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew resume`."""
    add_common(parser)
    parser.add_argument("id", metavar="ID", help=RUN_ID)
    verdict = parser.add_mutually_exclusive_group()
    verdict.add_argument("--approve", action="store_const", const=True, help="run the calls that wait")
    verdict.add_argument("--deny", action="store_const", const=False, dest="approve", help="do not run them")
    verdict.add_argument("--reply", metavar="TEXT", help="answer the question that a tool asked")
    parser.add_argument("--call", metavar="CALL", help="settle only this call, such as r3")
    parser.add_argument(
        "--arguments", metavar="JSON", type=json_object, help="with --approve, what the call is to run with"
    )
    parser.add_argument("--note", default="", help="what the model is told with the approval or the denial")
    parser.add_argument("--no-wait", action="store_true", help="hand a submitted run back to the workers, and return")


def main(args: Namespace) -> int:
    """Resume the run in the foreground, or return it to the queue if it was submitted."""
    if is_postgres(config_of(args).store):
        from clew.cli import queueing

        if queueing.is_submitted(args):
            return queueing.hand_back(args)
    if args.no_wait:
        raise ConfigError("--no-wait is for a run that was submitted to the workers.")
    return run_in_foreground(args, lambda agent: agent.resume(args.id, settings=flags(args), **decision_of(args)))
