"""clew run, resume and fork."""

import contextlib
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from clew.agent import Agent
from clew.cli.options import config_of, flags
from clew.cli.progress import Progress
from clew.cli.terminal import print_result, printable
from clew.config import load
from clew.config.files import decode
from clew.config.texts.problems import call_text
from clew.result import Result

EXIT_CODES = {"answered": 0, "failed": 1, "flagged": 3, "stopped": 4, "waiting": 5}


def run(args: Namespace) -> int:
    task = decode(sys.stdin.buffer.read()) if args.task == "-" else args.task
    return _attend(args, lambda agent: agent.run(task, run_id=args.id, follows=args.follows, settings=flags(args)))


def resume(args: Namespace) -> int:
    decision = {"approve": args.approve, "call": args.call, "note": args.note}
    return _attend(args, lambda agent: agent.resume(args.id, settings=flags(args), **decision))


def fork(args: Namespace) -> int:
    return _attend(args, lambda agent: agent.fork(args.parent, at=args.at, new_id=args.id, settings=flags(args)))


def _attend(args: Namespace, begin: Callable[[Agent], Result]) -> int:
    """See a run through: show its progress, ask the person what it waits for, and print its result."""
    progress = Progress()
    # Flags belong to the run and not to the agent, so that a resume with the same file does not undo them.
    agent = Agent(load.load(args.config, {"store": config_of(args).store}), on_event=progress)

    def resume_command(run_id: str) -> str:
        where = ["-c", args.config] if args.config and Path(args.config).is_file() else []
        store = (
            []
            if not (args.store or any(pair.startswith("store=") for pair in args.set))
            else ["--store", str(agent.config.store)]
        )
        return shlex.join(["clew", "resume", run_id, *where, *store])

    try:
        with _stdout_to_stderr():
            result = begin(agent)
            while result.pending and result.status == "waiting" and sys.stdin.isatty() and sys.stderr.isatty():
                progress.stop()
                if (decision := _ask(result)) is None:
                    break
                result = agent.resume(
                    result.run_id,
                    approve=decision[0],
                    call=result.pending[0].id,
                    note=decision[1],
                    settings=flags(args),
                )
    except KeyboardInterrupt:
        if progress.run_id:
            progress.say(f"\nInterrupted. To go on: {resume_command(progress.run_id)}", "yellow")
        progress.stop()
        _send_traces(progress)
        raise
    finally:
        progress.stop()
    if args.json:
        print(result.model_dump_json(indent=2, ensure_ascii=True))
    else:
        if sys.stdout.isatty():
            progress.say("")
        print_result(result)
    sys.stdout.flush()
    progress.say(f"\n{_summary(result)}")
    more = {"waiting": " --approve (or --deny)", "stopped": f" --set limits.{result.reason}=MORE", "failed": ""}
    if result.status in more:
        progress.say(f"To go on: {resume_command(result.run_id)}{more[result.status]}", "yellow")
    _send_traces(progress)
    return EXIT_CODES[result.status]


def _send_traces(progress: Progress) -> None:
    if outbox := sys.modules.get("clew.tracing.outbox"):  # it is only imported for a run that is traced
        for link in outbox.flush():
            progress.say(f"Trace: {link}")


def _ask(result: Result) -> tuple[bool, str] | None:
    """A person's word on the first waiting call, with a note for the model. None leaves it waiting."""
    call = result.pending[0]
    question = "Run it?" if call.why == "approval" else "It was interrupted, and may have happened. Run it again?"
    print(printable(f"\n{call_text(call, 10**6)}\n{question}"), file=sys.stderr)
    while True:
        print("[y]es, [n]o, [n] followed by a note to the model, or [l]ater: ", end="", file=sys.stderr, flush=True)
        word, _, note = (sys.stdin.readline() or "later").strip().partition(" ")
        word = word.lower().rstrip(",:.")
        if word in ("y", "yes", "n", "no"):
            return word[0] == "y", note
        if word in ("l", "later"):
            return None


def _summary(result: Result) -> str:
    usage = result.usage
    counts = f"steps {usage.steps}, calls {usage.tool_calls}, tokens {usage.tokens:,}"
    cost = f", ${usage.cost:.4f}" if usage.cost else ""
    return f"{result.status}: run {result.run_id}, {counts}{cost}, {usage.seconds:.1f} s"


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keep what tools and their child processes print out of the result."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
