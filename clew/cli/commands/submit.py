"""clew submit: queue runs for the workers, and print their ids."""

from argparse import ArgumentParser, Namespace

from clew.cli.options import add_repeatable, config_of, task_of
from clew.cli.queueing import print_ids, settings_to_send, wait_for_all
from clew.errors import ConfigError
from clew.queue.client import Queue
from clew.queue.tasks import read_tasks


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew submit`."""
    tasks = parser.add_mutually_exclusive_group(required=True)
    tasks.add_argument("task", metavar="TASK", nargs="?", help="the task in words, or - to read it from standard input")
    tasks.add_argument("--file", metavar="FILE", help="one task a line, or JSON Lines; - is standard input")
    parser.add_argument("--id", help="an id for the run")
    parser.add_argument("--topology", metavar="NAME", help="a built-in topology")
    add_repeatable(parser, "--set", "KEY=VALUE", help="a harmless setting, such as limits.steps=40")
    parser.add_argument("--wait", action="store_true", help="wait for the results, and print them")


def main(args: Namespace) -> int:
    """Queue the tasks, and print their ids or, with `--wait`, their results."""
    if args.file is not None and args.id is not None:
        raise ConfigError('--id names one run. In a file, write {"task": ..., "id": ...} on each line.')
    queue = Queue(config_of(args))
    if args.file is None:
        run_ids = [queue.submit(task_of(args), run_id=args.id, settings=settings_to_send(args))]
    else:
        run_ids = queue.submit_many(read_tasks(args.file), settings=settings_to_send(args))
    return wait_for_all(queue, run_ids, args) if args.wait else print_ids(run_ids, args)
