"""The entry point, its parser and its exit codes. Each command imports what it needs, so that help is quick."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Container, Sequence
from importlib import import_module

from clew.errors import ClewError, StoreError
from clew.version import __version__

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130
COMMANDS = {
    "run": "run a task",
    "chat": "talk with the agent, each turn a follow-up run",
    "resume": "go on with a run",
    "send": "give a run a message, which its model reads before any further call",
    "fork": "go on from an earlier step, as a new run",
    "runs": "list the runs, newest first",
    "show": "show a run as a tree with timings",
    "trace": "send a stored run to LangSmith",
    "diff": "show what a run changed in its folder",
    "undo": "take back what a run changed in its folder",
    "delete": "delete runs",
    "notes": "list or delete the notes that runs have left",
    "graph": "print the routes in use, as Mermaid",
    "doctor": "say what is wrong with a set-up, and how to mend it",
    "eval": "run and grade a suite of tasks, as one batch",
    "batches": "list the batches, newest first",
    "report": "show a batch, without running anything",
    "compare": "say whether a difference is beyond noise",
    "submit": "queue runs for the workers, and print their ids",
    "wait": "wait for runs, and print their results",
    "cancel": "stop runs, wherever they are at work",
    "worker": "carry out queued runs until stopped",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or else on the process's command line, and return its exit code."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Most of what a command allocates is its imports. They hold no garbage, so collect rarely, and not at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    words = sys.argv[1:] if argv is None else argv
    try:
        args = parser(in_full=words[:1]).parse_args(words)
        from clew.cli.options import Arguments

        code: int | None = args.command(Arguments(**vars(args), owns_process=argv is None))
        sys.stdout.flush()
    except ClewError as error:
        from clew.cli.terminal import print_error

        print_error(error)
        return FAILED if isinstance(error, StoreError) else MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `clew runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code or 0


def parser(in_full: Container[str] = COMMANDS) -> argparse.ArgumentParser:
    """Build the argument parser. Only the commands named in `in_full` are imported and get their flags."""
    about = "An agent that keeps its task and checks its answers by code."
    top = argparse.ArgumentParser(prog="clew", description=about)
    top.add_argument("--version", action="version", version=f"clew {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False)
        if name in in_full:
            from clew.cli.options import add_common

            module = import_module(f"clew.cli.commands.{name}")
            add_common(command, name)
            if hasattr(module, "add_arguments"):
                module.add_arguments(command)
            command.set_defaults(command=module.main)
    return top
