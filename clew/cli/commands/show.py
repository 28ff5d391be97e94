"""clew show: show a run as a tree with timings."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.text import Text

from clew.cli.options import Arguments, positive
from clew.cli.terminal import STATUS_COLOURS, console, plain_text, print_columns, print_line, print_result, printable
from clew.errors import ConfigError, RunError
from clew.plain import shorten, to_json
from clew.views.timeline.page import page
from clew.views.timeline.spans import Span, Step, Timeline
from clew.views.timeline.words import duration, message_text, message_title

_KIND_COLOURS = {"step": "blue", "call": "cyan", "check": "green", "worker": "magenta", "note": "dim"}
_MOST_FAILED = 5
_PROMPT_WIDTH, _TIME_WIDTH = 7, 7


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew show`."""
    parser.add_argument("--step", type=positive, metavar="N", help="print what the model was sent at that step")
    parser.add_argument("--items", action="store_true", help="list every item of a for_each, and not only failed ones")
    parser.add_argument("--html", metavar="FILE", help="write the run as one self-contained page")


def main(args: Arguments) -> None:
    """Show the run as a tree, as JSON or as a page, or show one step's request."""
    if args.html is not None and (args.json or args.step):
        raise ConfigError("--html writes the whole run, and goes with neither --json nor --step.")
    store = args.open_store()
    run_id = store.find(args.id)
    # The lock is checked before the ledger is read, so a run that ends in between is not shown as interrupted.
    status = "running" if store.is_owned(run_id) else "queued" if run_id in store.queued() else "interrupted"
    timeline = Timeline(store.open(run_id), status)
    if args.html is not None:
        _write_page(timeline, Path(args.html))
    elif args.json:
        print(json.dumps(_request(timeline, _step(timeline, args.step)) if args.step else _record(timeline), indent=2))
    elif args.step:
        _print_request(timeline, _step(timeline, args.step))
    else:
        _print_tree(timeline, args.items)


def _write_page(timeline: Timeline, path: Path) -> None:
    try:
        path.write_text(page(timeline), "utf-8")
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
    print(printable(f"Wrote {path.absolute().as_uri()}"))


def _step(timeline: Timeline, number: int) -> Step:
    if number > len(timeline.steps):
        has = f"the steps 1 to {len(timeline.steps)}, and no step {number}" if timeline.steps else "no steps"
        raise RunError(f"Run {timeline.ledger.run_id} has {has}.")
    return timeline.steps[number - 1]


def _record(timeline: Timeline) -> dict[str, Any]:
    return {
        "id": timeline.ledger.run_id,
        "status": timeline.status,
        "result": timeline.result and timeline.result.model_dump(mode="json"),
        "entries": [entry.model_dump(mode="json") for entry in timeline.ledger.entries],
    }


def _request(timeline: Timeline, step: Step) -> dict[str, Any]:
    request = timeline.request(step)
    return {
        "step": step.number,
        "messages": [message.model_dump(mode="json") for message in request.messages],
        "tools": request.tools,
        "shape": request.shape,
        "reply_tokens": request.reply_tokens,
        "reply": step.reply and step.reply.model_dump(mode="json"),
    }


def _print_request(timeline: Timeline, step: Step) -> None:
    request, out = timeline.request(step), console()
    about = [
        f"Step {step.number} of run {timeline.ledger.run_id}",
        step.prompt.lane and f"worker {step.prompt.lane}",
        request.purpose,
        step.reply.model if step.reply else "no reply",
        f"{step.tokens:,} of {request.window:,} tokens",
        f"up to {request.reply_tokens:,} for the reply",
    ]
    print_line(out, " · ".join(filter(None, about)), "bold")
    parts = [("tools", "\n".join(map(to_json, request.tools)))] if request.tools else []
    parts += [("reply schema", to_json(request.shape))] if request.shape else []
    parts += [(message_title(message), message_text(message)) for message in request.messages]
    for title, text in parts:
        out.print(plain_text(f"\n── {title} ──", "cyan"))
        print(printable(text))


def _print_tree(timeline: Timeline, unfolded: bool) -> None:
    out = console()
    status = plain_text(timeline.status, STATUS_COLOURS[timeline.status])
    out.print(plain_text(f"Run {timeline.ledger.run_id}  ", "bold") + status)
    print_line(out, shorten(timeline.ledger.main.task, 400))
    print_line(out, " · ".join(timeline.overview()) + "\n", "dim")
    bar_width = min(30, out.width // 6)
    widths = [max(20, out.width - _PROMPT_WIDTH - _TIME_WIDTH - bar_width - 6), _PROMPT_WIDTH, _TIME_WIDTH, bar_width]
    rows = [[Text(header, "dim") for header in ("", "prompt", "time", "")]]
    for branch, span in _branches(timeline.spans, None, unfolded):
        colour = "yellow" if span.state == "problem" else _KIND_COLOURS[span.kind]
        summary = plain_text(shorten(span.summary, 300), "yellow" if span.state == "problem" else "")
        label = Text.assemble((branch, "dim"), plain_text(span.name, colour), "  ", summary)
        tokens = Text(f"{span.about.tokens:,}" if isinstance(span.about, Step) else "", "dim")
        time = Text(duration(span.end - span.start) if span.timed else "")
        rows.append([label, tokens, time, Text(_bar(span, timeline.seconds, bar_width) if span.timed else "", colour)])
    print_columns(out, rows, widths, right={1, 2})
    if timeline.result:
        out.print()
        print_result(timeline.result, sys.stdout)


def _branches(spans: list[Span], indent: str | None, unfolded: bool) -> Iterator[tuple[str, Span]]:
    """Yield each span with the tree lines that join it to its parent. Top-level spans have none."""
    for span in spans:
        branch, below = ("└ ", "  ") if span is spans[-1] else ("├ ", "│ ")
        yield "" if indent is None else indent + branch, span
        troubled = [child for child in span.children if child.state == "problem"][:_MOST_FAILED]
        shown = troubled if span.is_folded and not unfolded else span.children
        yield from _branches(shown, "" if indent is None else indent + below, unfolded)


def _bar(span: Span, seconds: float, width: int) -> str:
    first, last = (round(moment / (seconds or 1) * width) for moment in (span.start, span.end))
    return " " * min(first, width - 1) + ("━" * (last - first) or "·")
