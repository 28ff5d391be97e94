"""Running an agent in the foreground: showing its progress, and asking the user about the calls that wait."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from clew.cli.options import Arguments
from clew.cli.progress import Progress
from clew.cli.reporting import command_line, report, say, send_traces
from clew.cli.terminal import printable, reserved_stdout
from clew.config import load
from clew.config.texts.problems import exact_call
from clew.errors import ConfigError
from clew.evidence import loose_json
from clew.plain import to_json, to_text
from clew.result import PendingCall, Result

if TYPE_CHECKING:
    from clew.agent import Agent

Read = Callable[..., str]
"""Reads a line, as `prompt_toolkit.prompt(message, default=...)` does. It raises EOFError at the end of input."""


def agent_of(args: Arguments, progress: Progress) -> "Agent":
    """Build the agent from the config file, with `progress` as its listener."""
    from clew.agent import Agent  # imported late, since returning a run to the queue needs no LangGraph

    # Flags belong to the run and not to the agent, so that a resume with the same file does not undo them.
    return Agent(load.load(args.source, {"store": args.config.store}), on_event=progress)


def run_in_foreground(args: Arguments, begin: Callable[["Agent"], Result]) -> int:
    """Start a run with `begin`, show its progress, ask about pending calls, and return the exit code."""
    progress = Progress()
    agent = agent_of(args, progress)
    try:
        with reserved_stdout(args.owns_process) as out:
            result = begin(agent)
            if sys.stdin.isatty() and sys.stderr.isatty():
                result = resolve_pending(result, agent, progress, read_line, args)
            progress.stop()
            return report(result, args, out)
    except KeyboardInterrupt:
        if progress.run_id:
            progress.say(f"\nInterrupted. To go on: {command_line(args, 'resume', progress.run_id)}", "yellow")
        raise
    finally:
        progress.stop()
        send_traces()


def read_line(prompt: str, default: str = "") -> str:
    """Prompt, and read a line. Without a line editor, `default` cannot be offered."""
    return input(prompt)


def resolve_pending(result: Result, agent: "Agent", progress: Progress, read: Read, args: Arguments) -> Result:
    """Ask the user about pending calls and resume the run, until it ends or the user puts a call off."""
    while result.pending and result.status == "waiting" and not result.due:
        progress.stop()
        try:
            decision = _ask_decision([each for each in result.pending if not each.until], read)
        except EOFError:
            break
        if decision is None:
            break
        try:
            result = agent.resume(result.run_id, settings=args.flags, **decision)
        except ConfigError as error:
            if "arguments" not in decision:
                raise
            say(str(error), "yellow")
    return result


def _ask_decision(pending: list[PendingCall], read: Read) -> dict[str, Any] | None:
    """Ask about the first pending call, or all. Return arguments for `resume`, or None to leave them waiting."""
    call = pending[0]
    if call.why == "question":
        print(printable(f"\n{to_text(call.question)}"), file=sys.stderr)
        reply = read("Your reply, or nothing for later: ").strip()
        return {"call": call.id, "reply": reply} if reply else None
    question = "Run it?" if call.why == "approval" else "It was interrupted, and may have happened. Run it again?"
    print(printable(f"\n{_shown(call)}\n{question}"), file=sys.stderr)
    are_alike = len(pending) > 1 and all(each.why == "approval" for each in pending)
    more = {"approval": "[e]dit, ", "uncertain": "it [h]appened, "}.get(call.why, "")
    if are_alike:
        more += f"[a]ll {len(pending):,}, "
    while True:
        reply = read(f"[y]es or [n]o, each perhaps with a note to the model, {more}or [l]ater: ")
        word, _, note = reply.strip().partition(" ")
        word = word.lower().rstrip(",:.")
        if word in ("y", "yes", "n", "no"):
            return {"call": call.id, "approve": word[0] == "y", "note": note}
        if word in ("h", "happened") and call.why == "uncertain":
            return {"call": call.id, "happened": True, "note": note}
        if word in ("l", "later"):
            return None
        if word in ("a", "all") and are_alike and (verdict := _confirm_all(pending, read)) is not None:
            return {"approve": verdict, "note": note}
        if word in ("e", "edit") and call.why == "approval":
            changes = loose_json.parse(note or read("Arguments: ", default=to_json(call.arguments)))
            if isinstance(changes, dict):
                return {"call": call.id, "approve": True, "arguments": call.arguments | changes}
            say("That is not a JSON object.", "yellow")


def _confirm_all(pending: list[PendingCall], read: Read) -> bool | None:
    """Show every pending call, and ask whether to approve or deny them all. None means neither."""
    print(printable("\n".join(map(_shown, pending))), file=sys.stderr)
    return {"y": True, "n": False}.get(read("Run them all? [y]es or [n]o: ").strip().lower()[:1])


def _shown(call: PendingCall) -> str:
    return f"{exact_call(call)}\n{call.diff}".rstrip()
