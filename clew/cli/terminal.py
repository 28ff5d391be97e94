"""Writing to a terminal. Text from tasks, tools and models is never taken as markup or as escape codes."""

import contextlib
import os
import re
import sys
from collections.abc import Container, Iterable, Iterator
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from clew.plain import shorten, to_json
from clew.result import Result

STATUS_COLOURS = {
    "answered": "green",
    "queued": "cyan",
    "running": "cyan",
    "failed": "red",
    **dict.fromkeys(("flagged", "stopped", "waiting", "interrupted"), "yellow"),
}

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MOST_FACTS = 30


def printable(text: str) -> str:
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], text.replace("\r\n", "\n"))


def plain_text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def console(file: TextIO | None = None) -> Console:
    file = file or sys.stdout
    return Console(file=file, markup=False, emoji=False, highlight=False, width=None if file.isatty() else 200)


def table(*headers: str) -> Table:
    return Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def print_columns(out: Console, rows: Iterable[list[Text]], widths: list[int], right: Container[int] = ()) -> None:
    """Each row on one line, its cells cut to fit. For thousands of rows, this is many times faster than a table."""
    for row in rows:
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            cell.truncate(width, overflow="ellipsis")
            cell.align("right" if index in right else "left", width)
        line = Text("  ").join(row)
        line.rstrip()
        out.print(line, soft_wrap=True)


def print_result(result: Result) -> None:
    """On a terminal, Markdown with the checked figures under it. In a pipe, the answer alone."""
    if not sys.stdout.isatty():
        print(printable(result.answer))
        return
    from rich.markdown import Markdown

    out = console()
    text = result.answer
    if result.output is not None:
        out.print_json(data=result.output, ensure_ascii=not to_json(result.output).isprintable())
        text = text.removeprefix(to_json(result.output))
    # Markdown would swallow anything in angle brackets outside code, and decode &#27; into an escape code.
    shown = re.sub(r"(```.*?```|`[^`\n]*`)|([<&])", lambda m: m[1] or f"\\{m[2]}", printable(text), flags=re.S)
    out.print(Markdown(shown, hyperlinks=False))
    if result.facts:
        facts = table("Checked", "In the evidence", "Is", "From")
        for fact in result.facts[:_MOST_FACTS]:
            ids = ", ".join(fact.results) if len(fact.results) < 4 else f"{fact.results[0]}…{fact.results[-1]}"
            cells = (fact.text, fact.value, fact.label, f"{ids} {fact.field}")
            facts.add_row(*(plain_text(shorten(cell, 60)) for cell in cells))
        if len(result.facts) > _MOST_FACTS:
            facts.caption = f"and {len(result.facts) - _MOST_FACTS} more, in --json"
        out.print()
        out.print(facts)


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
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
