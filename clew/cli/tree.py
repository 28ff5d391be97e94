"""A timeline in the terminal: a tree, with each span's duration and its place in the run."""

import sys
from collections.abc import Iterator

from rich.text import Text

from clew.cli.terminal import STATUS_COLOURS, console, plain_text, print_columns, print_result
from clew.plain import shorten
from clew.views.timeline.spans import Span, Step, Timeline
from clew.views.timeline.words import duration, overview

_KIND_COLOURS = {"step": "blue", "call": "cyan", "check": "green", "worker": "magenta", "note": "dim"}
_MOST_FAILED = 5
_PROMPT_WIDTH, _TIME_WIDTH = 7, 7


def print_tree(timeline: Timeline, unfolded: bool = False) -> None:
    out = console()
    status = plain_text(timeline.status, STATUS_COLOURS[timeline.status])
    out.print(plain_text(f"Run {timeline.ledger.run_id}  ", "bold") + status)
    out.print(plain_text(shorten(timeline.ledger.main.task, 400)), soft_wrap=True)
    out.print(plain_text(" · ".join(overview(timeline)) + "\n", "dim"), soft_wrap=True)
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
    """Each span, after the lines that join it to its parent. The top level has none."""
    for span in spans:
        branch, below = ("└ ", "  ") if span is spans[-1] else ("├ ", "│ ")
        yield "" if indent is None else indent + branch, span
        troubled = [child for child in span.children if child.state == "problem"][:_MOST_FAILED]
        shown = troubled if span.is_folded and not unfolded else span.children
        yield from _branches(shown, "" if indent is None else indent + below, unfolded)


def _bar(span: Span, seconds: float, width: int) -> str:
    first, last = (round(moment / (seconds or 1) * width) for moment in (span.start, span.end))
    return " " * min(first, width - 1) + ("━" * (last - first) or "·")
