"""Live progress on standard error: a line for each step and call, and below them the draft or a for_each's bar."""

import sys
import time
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from clew import events
from clew.cli.terminal import console, plain_text, print_line
from clew.config.texts.problems import call_text
from clew.plain import shorten

_DRAFT_LINES = 12
_LINE_EVERY = 10
"""Without a terminal, the seconds between two lines about a for_each."""


@dataclass
class _ForEach:
    first: events.ItemFinished
    latest: events.ItemFinished
    began: float
    failed: int = 0
    printed_at: float = 0.0

    def __str__(self) -> str:
        now, new = self.latest, self.latest.done - self.first.done
        left = (time.monotonic() - self.began) / new * (now.total - now.done) if new else 0
        spent = f"${now.usage.cost:.2f}" if now.usage.cost else f"{now.usage.tokens:,} tokens"
        time_left = f"{left:.0f} s left" if left < 100 else f"{left / 60:.0f} min left"
        failed = f"{self.failed:,} failed" if self.failed else ""
        parts = (f"{now.done:,} of {now.total:,}", failed, spent, time_left if left else "")
        return f"{now.id}  {', '.join(filter(None, parts))}"


class Progress:
    """An event listener that prints a run's progress on standard error."""

    def __init__(self) -> None:
        self.run_id: str | None = None
        self.wants_tokens = sys.stderr.isatty()
        self._console = console(sys.stderr)
        self._running: dict[str, str] = {}
        self._for_eaches: dict[str, _ForEach] = {}
        self._draft = ""
        self._spinner = Spinner("dots")
        self._live = Live(console=self._console, transient=True, get_renderable=self._live_view)

    def stop(self) -> None:
        """Remove the live display. The next event starts it again."""
        self._live.stop()
        self._draft, self._running, self._for_eaches = "", {}, {}

    def say(self, text: str, style: str = "dim") -> None:
        """Print a line above the live display."""
        print_line(self._console, text, style)

    def __call__(self, event: events.Event) -> None:
        who = f"{event.worker} " if event.worker else ""
        is_in_for_each = "." in getattr(event, "id", "") or (event.worker and "for_each" in self._running.values())
        match event:
            case events.Started():
                self.run_id = event.run_id
            case events.Notice():
                self._draft = ""  # the request may be retried
                self.say(f"{who}{event.text}", "yellow")
            case events.Steered():
                self.say(f"Message: {shorten(event.text, 200)}", "yellow")
            case events.Token():
                self._draft += event.text
            case events.ItemFinished():
                self._advance(event)
            case _ if is_in_for_each:
                pass
            case events.ModelReplied():
                purpose = "" if event.purpose == "propose" else f" ({event.purpose})"
                spent = f"{event.seconds:.1f} s, {event.usage.tokens:,} tokens so far"
                self.say(f"{who}step {event.usage.steps}{purpose}  {spent}")
                self._draft = ""
            case events.CallStarted():
                self._running[event.id] = event.tool
            case events.CallFinished():
                self._finish(event, who)
            case events.Checked(sent_back=True):
                for problem in event.problems[:5]:
                    self.say(f"{who}  draft sent back: {shorten(problem.message, 240)}", "yellow")
        if sys.stderr.isatty() and not isinstance(event, events.Finished | events.Notice):
            self._live.start()

    def _finish(self, event: events.CallFinished, who: str) -> None:
        self._running.pop(event.id, None)
        if job := self._for_eaches.pop(event.id, None):
            self.say(f"{who}  {job}", "yellow" if job.failed else "cyan")
        is_ok = event.status == "ok"
        ending = f"{event.seconds:.2f} s" if is_ok else f"{event.status}: {shorten(event.error, 120)}"
        self.say(f"{who}  {event.id} {call_text(event, 90)}  {ending}", "cyan" if is_ok else "yellow")

    def _advance(self, event: events.ItemFinished) -> None:
        now = time.monotonic()
        job = self._for_eaches.setdefault(event.id, _ForEach(event, event, now, printed_at=now))
        job.latest, job.failed, self._running[event.id] = event, job.failed + event.failed, "for_each"
        if not sys.stderr.isatty() and now - job.printed_at > _LINE_EVERY:
            job.printed_at = now
            self.say(f"  {job}")

    def _live_view(self) -> RenderableType:
        """Build the live display. Rich calls this from another thread, so it iterates over copies."""
        bars = Table.grid(padding=(0, 1))
        for job in list(self._for_eaches.values()):
            bars.add_row(ProgressBar(job.latest.total, job.latest.done, width=30), plain_text(str(job), "dim"))
        lines = plain_text(self._draft[-4000:], "italic").wrap(self._console, self._console.width)
        doing = ", ".join(dict.fromkeys(list(self._running.values()))) or "waiting for the model"
        self._spinner.update(text=plain_text("drafting, not checked yet" if self._draft else doing, "dim"))
        return Group(*(lines[-_DRAFT_LINES:] if self._draft else ()), *([bars] if bars.rows else ()), self._spinner)
