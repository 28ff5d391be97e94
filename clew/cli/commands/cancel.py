"""clew cancel: cancel submitted runs."""

from argparse import ArgumentParser, Namespace

from clew.cli.flags import RUN_ID, add_common
from clew.cli.options import config_of
from clew.cli.reporting import say
from clew.errors import RunError
from clew.queue.client import Queue


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser, settings=False, json=False)
    parser.add_argument("ids", metavar="ID", nargs="+", help=RUN_ID)


def main(args: Namespace) -> int:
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
