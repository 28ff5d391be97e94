"""Writing to a terminal. Text from tasks, tools and models is never taken as markup or as escape codes."""

import contextlib
import os
import re
import sys
from collections.abc import Container, Iterable, Iterator
from datetime import UTC, datetime
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from clew.config.texts.problems import NOT_VERIFIED
from clew.plain import shorten, to_json
from clew.result import Result, RunSummary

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
    """Escape the control characters in a text, so that it cannot send commands to the terminal."""
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], text.replace("\r\n", "\n"))


def plain_text(text: str, style: str = "") -> Text:
    """Return the text for Rich to print, with its control characters escaped."""
    return Text(printable(text), style)


def console(file: TextIO | None = None) -> Console:
    """Return a Rich console that interprets no markup. It writes to standard output by default."""
    file = file or sys.stdout
    return Console(file=file, markup=False, emoji=False, highlight=False, width=None if file.isatty() else 200)


def print_line(out: Console, text: str, style: str = "") -> None:
    """Print a text in one style, and leave wrapping to the terminal."""
    out.print(plain_text(text, style), soft_wrap=True)


def print_error(error: Exception) -> None:
    """Print an error's message on standard error."""
    print(f"clew: {printable(str(error))}", file=sys.stderr)


def age_of(run: RunSummary) -> float:
    """Return the seconds since the run was created."""
    return (datetime.now(UTC) - run.created).total_seconds()


def table(*headers: str) -> Table:
    """Return an empty table in the style that all commands use."""
    return Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def print_columns(out: Console, rows: Iterable[list[Text]], widths: list[int], right: Container[int] = ()) -> None:
    """Print each row on one line, its cells cut to fit. For thousands of rows, this is far faster than a table."""
    for row in rows:
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            cell.truncate(width, overflow="ellipsis")
            cell.align("right" if index in right else "left", width)
        line = Text("  ").join(row)
        line.rstrip()
        out.print(line, soft_wrap=True)


def print_result(result: Result, file: TextIO, with_facts: bool = True) -> None:
    """Print the answer. On a terminal, also print its sources and its checked figures."""
    if not file.isatty():
        print(printable(result.answer), file=file)
        return
    out = console(file)
    text = result.answer
    if result.output is not None:
        out.print_json(data=result.output, ensure_ascii=not to_json(result.output).isprintable())
        text = text.removeprefix(to_json(result.output))
    print_line(out, text)
    if result.sources:
        print_line(out, f"\nSources: {', '.join(result.sources)}")
    if result.unverified:
        print_line(out, "\n" + NOT_VERIFIED + "; ".join(result.unverified), "dim")
    if result.facts and with_facts:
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
def reserved_stdout(until_exit: bool) -> Iterator[TextIO]:
    """Yield standard output for the result, and send what tools and their child processes print to standard error.

    Args:
        until_exit: Keep redirecting after the block, since threads and exit handlers may print until the process ends.
    """
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace") as reserved:
        os.dup2(2, 1)
        try:
            yield reserved
        finally:
            sys.stdout.flush()
            if not until_exit:
                os.dup2(reserved.fileno(), 1)
