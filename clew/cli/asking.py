"""Asking the person at the terminal what a run waits for."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from clew.cli.progress import Progress
from clew.cli.reporting import say
from clew.cli.terminal import printable
from clew.config.texts.problems import exact_call
from clew.errors import ConfigError
from clew.evidence import loose_json
from clew.plain import to_json, to_text
from clew.result import PendingCall, Result

if TYPE_CHECKING:
    from clew.agent import Agent

Read = Callable[[str, str], str]
"""Takes a prompt, and a text to start from if it can edit one. Raises EOFError."""


def read_line(prompt: str, _: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line


def settled(result: Result, agent: "Agent", progress: Progress, read: Read, **given: Any) -> Result:
    """Go on with a run for as long as it waits, and the person answers."""
    while result.pending and result.status == "waiting":
        progress.stop()
        try:
            decision = _decision(result.pending, read)
        except EOFError:
            decision = None
        if decision is None:
            break
        try:
            result = agent.resume(result.run_id, **given, **decision)
        except ConfigError as error:
            if "arguments" not in decision:
                raise
            say(str(error), "yellow")
    return result


def _decision(pending: list[PendingCall], read: Read) -> dict[str, Any] | None:
    """A word on the first waiting call, or on all. None leaves them waiting."""
    call = pending[0]
    if call.why == "question":
        print(printable(f"\n{to_text(call.question)}"), file=sys.stderr)
        reply = read("Your reply, or nothing for later: ", "").strip()
        return {"call": call.id, "reply": reply} if reply else None
    question = "Run it?" if call.why == "approval" else "It was interrupted, and may have happened. Run it again?"
    print(printable(f"\n{exact_call(call)}\n{question}"), file=sys.stderr)
    are_alike = len(pending) > 1 and all(each.why == "approval" for each in pending)
    more = "[e]dit, " * (call.why == "approval") + f"[a]ll {len(pending):,}, " * are_alike
    while True:
        word, _, note = (
            read(f"[y]es or [n]o, each perhaps with a note to the model, {more}or [l]ater: ", "").strip().partition(" ")
        )
        word = word.lower().rstrip(",:.")
        if word in ("y", "yes", "n", "no"):
            return {"call": call.id, "approve": word[0] == "y", "note": note}
        if word in ("l", "later"):
            return None
        if word in ("a", "all") and are_alike and (verdict := _on_all(pending, read)) is not None:
            return {"approve": verdict, "note": note}
        if word in ("e", "edit") and call.why == "approval":
            changes = loose_json.parse(note or read("Arguments: ", to_json(call.arguments)))
            if isinstance(changes, dict):
                return {"call": call.id, "approve": True, "arguments": call.arguments | changes}
            say("That is not a JSON object.", "yellow")


def _on_all(pending: list[PendingCall], read: Read) -> bool | None:
    """Show the person every call that one word would settle, and ask for that word."""
    print(printable("\n".join(map(exact_call, pending))), file=sys.stderr)
    return {"y": True, "n": False}.get(read("Run them all? [y]es or [n]o: ", "").strip().lower()[:1])
