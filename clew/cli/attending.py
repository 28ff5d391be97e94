"""Seeing a run through on a terminal, for `run`, `resume` and `fork`."""

import sys
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from clew.cli.options import config_of, flags
from clew.cli.progress import Progress
from clew.cli.reporting import command_line, report, send_traces
from clew.cli.terminal import printable, reserved_stdout
from clew.config import load
from clew.config.texts.problems import exact_call
from clew.plain import to_text
from clew.result import Result

if TYPE_CHECKING:
    from clew.agent import Agent


def attend(args: Namespace, begin: Callable[["Agent"], Result]) -> int:
    """See a run through: show its progress, ask the person what it waits for, and print its result."""
    from clew.agent import Agent  # late, since handing a run back to the workers needs no LangGraph

    progress = Progress()
    # Flags belong to the run and not to the agent, so that a resume with the same file does not undo them.
    agent = Agent(load.load(args.config, {"store": config_of(args).store}), on_event=progress)
    try:
        with reserved_stdout(args.owns_process) as out:
            result = begin(agent)
            while result.pending and result.status == "waiting" and sys.stdin.isatty() and sys.stderr.isatty():
                progress.stop()
                if (decision := _ask(result)) is None:
                    break
                result = agent.resume(result.run_id, call=result.pending[0].id, settings=flags(args), **decision)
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


def _ask(result: Result) -> dict[str, Any] | None:
    """A person's word on the first waiting call, with a note for the model. None leaves it waiting."""
    call = result.pending[0]
    if call.why == "question":
        print(
            printable(f"\n{to_text(call.question)}\nYour reply, or nothing for later: "),
            end="",
            file=sys.stderr,
            flush=True,
        )
        return {"reply": reply} if (reply := sys.stdin.readline().strip()) else None
    question = "Run it?" if call.why == "approval" else "It was interrupted, and may have happened. Run it again?"
    print(printable(f"\n{exact_call(call)}\n{question}"), file=sys.stderr)
    while True:
        print("[y]es or [n]o, each perhaps with a note to the model, or [l]ater: ", end="", file=sys.stderr, flush=True)
        word, _, note = (sys.stdin.readline() or "later").strip().partition(" ")
        word = word.lower().rstrip(",:.")
        if word in ("y", "yes", "n", "no"):
            return {"approve": word[0] == "y", "note": note}
        if word in ("l", "later"):
            return None
