"""Live progress, on standard error."""

import sys

from clew import events
from clew.cli.terminal import console, plain_text
from clew.config.texts.problems import call_text
from clew.plain import shorten


class Progress:
    def __init__(self) -> None:
        self.run_id: str | None = None
        self._console = console(sys.stderr)
        self._spinner = self._console.status("")
        self._running: dict[str, str] = {}

    def stop(self) -> None:
        self._spinner.stop()

    def say(self, text: str, style: str = "dim") -> None:
        self._console.print(plain_text(text, style), soft_wrap=True)

    def __call__(self, event: events.Event) -> None:
        who = f"{event.worker} " if event.worker else ""
        match event:
            case events.Started():
                self.run_id = event.run_id
            case events.Notice():
                self.say(f"{who}{event.text}", "yellow")
            case events.ModelReplied():
                purpose = "" if event.purpose == "propose" else f" ({event.purpose})"
                spent = f"{event.seconds:.1f} s, {event.usage.tokens:,} tokens so far"
                self.say(f"{who}step {event.usage.steps}{purpose}  {spent}")
            case events.CallStarted():
                self._running[event.id] = event.tool
            case events.CallFinished():
                self._running.pop(event.id, None)
                ending = (
                    f"{event.seconds:.2f} s" if event.status == "ok" else f"{event.status} {shorten(event.error, 120)}"
                )
                self.say(
                    f"{who}  {event.id} {call_text(event, 90)}  {ending}", "cyan" if event.status == "ok" else "yellow"
                )
            case events.Checked(sent_back=True):
                for problem in event.problems[:5]:
                    self.say(f"{who}  sent back: {shorten(problem.message, 240)}", "yellow")
        if sys.stderr.isatty() and not isinstance(event, events.Finished) and not isinstance(event, events.Notice):
            doing = ", ".join(dict.fromkeys(self._running.values())) or "waiting for the model"
            self._spinner.update(plain_text(doing, "dim"))
            self._spinner.start()
