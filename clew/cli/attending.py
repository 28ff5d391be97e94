"""Seeing a run through on a terminal, for `run`, `resume` and `fork`."""

import sys
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from clew.cli.asking import read_line, settled
from clew.cli.options import config_of, flags
from clew.cli.progress import Progress
from clew.cli.reporting import command_line, report, send_traces
from clew.cli.terminal import reserved_stdout
from clew.config import load
from clew.result import Result

if TYPE_CHECKING:
    from clew.agent import Agent


def agent_of(args: Namespace, progress: Progress) -> "Agent":
    from clew.agent import Agent  # late, since handing a run back to the workers needs no LangGraph

    # Flags belong to the run and not to the agent, so that a resume with the same file does not undo them.
    return Agent(load.load(args.config, {"store": config_of(args).store}), on_event=progress)


def attend(args: Namespace, begin: Callable[["Agent"], Result]) -> int:
    """See a run through: show its progress, ask the person what it waits for, and print its result."""
    progress = Progress()
    agent = agent_of(args, progress)
    try:
        with reserved_stdout(args.owns_process) as out:
            result = begin(agent)
            if sys.stdin.isatty() and sys.stderr.isatty():
                result = settled(result, agent, progress, read_line, settings=flags(args))
            progress.stop()
            code = report(result, args, out)
    except KeyboardInterrupt:
        if progress.run_id:
            progress.say(f"\nInterrupted. To go on: {command_line(args, 'resume', progress.run_id)}", "yellow")
        progress.stop()
        send_traces()
        raise
    finally:
        progress.stop()
    send_traces()
    return code
