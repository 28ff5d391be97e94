"""clew run: run a task."""

from argparse import ArgumentParser

from clew.cli.foreground import run_in_foreground
from clew.cli.options import Arguments, add_repeatable


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew run`."""
    parser.add_argument("task", metavar="TASK", help="the task in words, or - to read it from standard input")
    add_repeatable(parser, "--image", "FILE", help="a picture for the task; can be repeated")
    parser.add_argument("--id", help="an id for the run")
    parser.add_argument("--continue", dest="follows", metavar="ID", help="follow that run up, with its evidence")


def main(args: Arguments) -> int:
    """Run the task in the foreground."""
    task = args.read_task()
    return run_in_foreground(
        args,
        lambda agent: agent.run(task, run_id=args.id, follows=args.follows, settings=args.flags, images=args.image),
    )
