"""clew chat: talk with the agent. Each turn is a run that follows up the one before."""

import functools
import os
import select
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit import PromptSession, prompt
from prompt_toolkit.history import History

from clew.agent import runner_of
from clew.cli.foreground import agent_of, resolve_pending
from clew.cli.options import RUN_ID, Arguments
from clew.cli.progress import Progress
from clew.cli.reporting import command_line, say, send_traces, summary
from clew.cli.terminal import print_result
from clew.errors import ConfigError, RunError
from clew.result import Result
from clew.threads import wait_for


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew chat`."""
    parser.add_argument("--continue", dest="follows", metavar="ID", help=f"take a chat up again: {RUN_ID}")


def main(args: Arguments) -> None:
    """Hold a chat on the terminal until the user ends it."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ConfigError("clew chat needs a terminal. In a script, use clew run --continue.")
    chat = _Chat(args)
    try:
        chat.talk()
    finally:
        if chat.latest:
            say(f"To go on: {command_line(args, 'chat', '--continue', chat.latest)}")
        send_traces()


class _Chat:
    def __init__(self, args: Arguments) -> None:
        self.args, self.progress = args, Progress()
        self.agent = agent_of(args, self.progress)
        self.latest: str | None = None
        """The id of the latest turn's run, answered or not. `--continue` reopens the chat from it."""
        self.answered: str | None = None
        self.typed = ""

    def talk(self) -> None:
        session: PromptSession[str] = PromptSession()
        if self.args.follows:
            self._reopen(self.args.follows, session.history)
        say("A line that you type during a turn steers it. Ctrl-C stops a turn, and Ctrl-D ends the chat.")
        while True:
            try:
                typed, self.typed = self.typed, ""
                task = session.prompt("\n> ", default=typed)
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if task.strip():
                self._turn(functools.partial(self._begin, task))
            elif unfinished := self.latest != self.answered and self.latest:
                self._resume(unfinished)

    def _begin(self, task: str) -> Result:
        dropped = self.latest if self.latest != self.answered else None
        start = runner_of(self.agent).start
        return wait_for(start(task, follows=self.answered, settings=self.args.flags, replaces=dropped))

    def _reopen(self, name: str, history: History) -> None:
        store = self.args.open_store()
        ledger = store.open(store.find(name))
        for task in (*(earlier.task for earlier in ledger.main.earlier), ledger.main.task):
            history.append_string(task)
        say(f"> {ledger.main.task}", "bold")
        ends = (each for each in reversed(ledger.entries[: ledger.main.began]) if each.kind == "end" and not each.lane)
        self.answered = next((each.result.run_id for each in ends if store.has(each.result.run_id)), None)
        self._resume(ledger.run_id)

    def _resume(self, run_id: str) -> None:
        self.latest = run_id
        self._turn(lambda: self.agent.resume(run_id, settings=self.args.flags))

    @contextmanager
    def _steering(self) -> Iterator[None]:
        """Send the run each line that is typed during the block. One that comes too late starts the next prompt."""
        done, self.progress.run_id = threading.Event(), None

        def listen() -> None:
            while not done.wait(0.05) and os.name == "posix":
                if self.progress.run_id and select.select([sys.stdin], [], [], 0)[0]:
                    line = os.read(sys.stdin.fileno(), 65536).decode(errors="replace").strip()
                    try:
                        self.agent.send(self.progress.run_id, line) if line else None
                    except RunError:
                        self.typed = f"{self.typed} {line}".strip()

        (listener := threading.Thread(target=listen, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            listener.join()

    def _turn(self, begin: Callable[[], Result]) -> None:
        try:
            with self._steering():
                result = begin()
            result = resolve_pending(result, self.agent, self.progress, prompt, self.args)
        except KeyboardInterrupt:
            self.progress.stop()
            self.latest = self.progress.run_id or self.latest
            say("\nStopped.", "yellow")
        else:
            self.progress.stop()
            print_result(result, sys.stdout, with_facts=False)
            say(summary(result))
            self.latest = result.run_id
            self.answered = result.run_id if result.status in ("answered", "flagged") else self.answered
        if self.latest != self.answered:
            say("Enter goes on with this turn. Anything else drops it from the chat, but undoes no write.", "yellow")
