"""Telling the user how a run ended, and how to resume it."""

import shlex
import sys
from pathlib import Path
from typing import TextIO

from clew.cli.options import Arguments
from clew.cli.terminal import console, print_line, print_result
from clew.config import load
from clew.config.secrets import without_password
from clew.config.settings import Limits
from clew.result import Result

EXIT_CODES = {"answered": 0, "failed": 1, "flagged": 3, "stopped": 4, "waiting": 5}

_DECIDING = {
    "approval": " --approve (or --deny)",
    "uncertain": " --happened if it did (or --approve to run it again, or --deny to go on without)",
    "time": " (or clew resume --due), once its time has come",
    "question": " --reply TEXT",
}


def say(text: str, style: str = "dim") -> None:
    """Print a line on standard error."""
    print_line(console(sys.stderr), text, style)


def report(result: Result, args: Arguments, out: TextIO, indent: int | None = 2) -> int:
    """Print the result, and return its exit code."""
    if args.json:
        print(result.model_dump_json(indent=indent, ensure_ascii=True), file=out)
    else:
        if out.isatty():
            say("")
        print_result(result, out)
    out.flush()
    say(f"\n{summary(result)}")
    more = {"stopped": "", "failed": ""}
    if result.status == "stopped" and result.reason in Limits.model_fields:
        limits = load.validate(args.open_store().open(result.run_id).settings).limits
        more["stopped"] = f" --set limits.{result.reason}={2 * getattr(limits, result.reason or '') or 100:.10g}"
    if result.pending:
        more["waiting"] = _DECIDING[min(result.pending, key=lambda each: each.why == "time").why]
    if result.status in more:
        say(f"To go on: {command_line(args, 'resume', result.run_id)}{more[result.status]}", "yellow")
    return EXIT_CODES[result.status]


def command_line(args: Arguments, *words: str) -> str:
    """Return a `clew` command that the user can copy, with the flags that select the current store."""
    config = ["-c", args.source] if args.source and Path(args.source).is_file() else []
    is_given = args.store or any(pair.startswith("store=") for pair in args.set)
    store = ["--store", without_password(str(args.config.store))] if is_given else []
    return shlex.join(["clew", *words, *config, *store])


def send_traces() -> None:
    """Wait briefly for unsent traces, and print their links."""
    if outbox := sys.modules.get("clew.views.tracing.outbox"):  # it is only imported for a run that is traced
        for link in outbox.flush():
            say(f"Trace: {link}")


def summary(result: Result) -> str:
    """Return one line with a run's status, id and usage."""
    usage = result.usage
    counts = f"steps {usage.steps}, calls {usage.tool_calls}, tokens {usage.tokens:,}"
    cost = f", ${usage.cost:.4f}" if usage.cost else ""
    return f"{result.status}: run {result.run_id}, {counts}{cost}, {usage.seconds:.1f} s"
