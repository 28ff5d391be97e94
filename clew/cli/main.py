"""The command line: its grammar, and its exit codes. Each command imports what it needs, so that help is quick."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from clew.errors import ClewError, StoreError
from clew.version import __version__

TOPOLOGIES = ("loop", "plan", "reflect", "orchestrate")
STATUSES = ("answered", "flagged", "stopped", "waiting", "failed", "running", "interrupted")
FAILED, MISTAKE, INTERRUPTED = 1, 2, 130


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="clew", description="An agent that keeps its task and checks its answers by code."
    )
    top.add_argument("--version", action="version", version=f"clew {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, module: str, summary: str, *, settings: bool = True, json: bool = True
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False)
        sub.set_defaults(command=(module, name), set=[], model=None, topology=None, docs=None)
        sub.add_argument("-c", "--config", metavar="FILE_OR_PRESET", help="a TOML file, or a preset's name")
        sub.add_argument("--store", metavar="FILE", help="the file that holds the runs")
        if settings:
            sub.add_argument("--model", metavar="NAME", help="openai:NAME, ollama:NAME or local:HUB_ID_OR_FOLDER")
            sub.add_argument("--topology", choices=TOPOLOGIES, help="the routes through the graph")
            sub.add_argument("--docs", metavar="DIR", help="a folder of documents to search and read")
            sub.add_argument("--set", metavar="KEY=VALUE", action="append", help="any setting, such as limits.steps=40")
        if json:
            sub.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")
        return sub

    run_id = "a run's id, its beginning, or `last`"
    run = command("run", "running", "run a task")
    run.add_argument("task", metavar="TASK", help="the task in words, or - to read it from standard input")
    run.add_argument("--id", help="an id for the run")
    run.add_argument("--continue", dest="follows", metavar="ID", help="ask a follow-up to that run, with its evidence")

    resume = command("resume", "running", "go on with a run")
    resume.add_argument("id", metavar="ID", help=run_id)
    verdict = resume.add_mutually_exclusive_group()
    verdict.add_argument("--approve", action="store_const", const=True, help="run the calls that wait")
    verdict.add_argument("--deny", action="store_const", const=False, dest="approve", help="do not run them")
    resume.add_argument("--call", metavar="CALL", help="settle only this call, such as r3")
    resume.add_argument("--note", default="", help="what the model is told with a denial")

    fork = command("fork", "running", "go on from an earlier step, as a new run")
    fork.add_argument("parent", metavar="ID", help=run_id)
    fork.add_argument(
        "--at", type=int, required=True, metavar="STEP", help="the last step to keep; 0 keeps only the task"
    )
    fork.add_argument("--id", help="an id for the new run")

    runs = command("runs", "listing", "list the runs, newest first", settings=False)
    runs.add_argument("--status", choices=STATUSES, action="append", help="only runs with this status; can be repeated")
    runs.add_argument("--topology", dest="with_topology", choices=TOPOLOGIES, help="only runs with this topology")
    runs.add_argument(
        "--model", dest="in_model", metavar="TEXT", default="", help="only if the model's name holds this"
    )
    runs.add_argument("--task", dest="in_task", metavar="TEXT", default="", help="only if the task holds this")
    runs.add_argument("--limit", type=_positive, metavar="N", help="only the newest N")

    show = command("show", "showing", "show a run as a tree with timings", settings=False)
    show.add_argument("id", metavar="ID", help=run_id)
    show.add_argument("--step", type=_positive, metavar="N", help="print what the model was sent at that step")
    show.add_argument("--html", metavar="FILE", help="write the run as one self-contained page")

    delete = command("delete", "listing", "delete runs", settings=False, json=False)
    delete.add_argument("ids", metavar="ID", nargs="*", help="a run's whole id")
    delete.add_argument("--older-than", type=float, metavar="DAYS", help="every run that began longer ago than this")

    command("graph", "diagram", "print the routes in use, as Mermaid", json=False)
    command("doctor", "doctor", "say what is wrong with a set-up, and how to mend it", json=False)
    return top


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    module, name = args.command
    try:
        code: int = getattr(importlib.import_module(f"clew.cli.{module}"), name)(args)
        sys.stdout.flush()
    except ClewError as error:
        from clew.cli.terminal import printable

        print(f"clew: {printable(str(error))}", file=sys.stderr)
        return FAILED if isinstance(error, StoreError) else MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `clew runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code
