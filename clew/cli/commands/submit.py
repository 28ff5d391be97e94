"""clew submit: queue runs for the workers, and print their ids."""

import json
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clew.cli.options import Arguments, add_repeatable
from clew.cli.queueing import print_ids, settings_to_send, wait_for_all
from clew.config.files import decode
from clew.errors import ConfigError
from clew.queue.client import Queue

_MOST_BYTES = 20_000_000
_MOST_TASKS = 10_000
_STARTS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*"')
_NEXT = re.compile(r"\S")
_FORMS = "Give one task a line, or JSON Lines."


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew submit`."""
    tasks = parser.add_mutually_exclusive_group(required=True)
    tasks.add_argument("task", metavar="TASK", nargs="?", help="the task in words, or - to read it from standard input")
    tasks.add_argument("--file", metavar="FILE", help="one task a line, or JSON Lines; - is standard input")
    parser.add_argument("--id", help="an id for the run")
    parser.add_argument("--topology", metavar="NAME", help="a built-in topology")
    add_repeatable(parser, "--set", "KEY=VALUE", help="a harmless setting, such as limits.steps=40")
    parser.add_argument("--wait", action="store_true", help="wait for the results, and print them")


def main(args: Arguments) -> int:
    """Queue the tasks, and print their ids or, with `--wait`, their results."""
    if args.file is not None and args.id is not None:
        raise ConfigError('--id names one run. In a file, write {"task": ..., "id": ...} on each line.')
    queue = Queue(args.config)
    if args.file is None:
        run_ids = [queue.submit(args.read_task(), run_id=args.id, settings=settings_to_send(args))]
    else:
        run_ids = queue.submit_many(_read_tasks(args.file), settings=settings_to_send(args))
    return wait_for_all(queue, run_ids, args) if args.wait else print_ids(run_ids, args)


def _read_tasks(name: str) -> list[Any]:
    """Read tasks, as lines of text or as JSON, from a file or from standard input if the name is `-`."""
    path, source = Path(name), "Standard input" if name == "-" else name
    try:
        with sys.stdin.buffer if name == "-" else path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {name}: {error.strerror}.") from None
    if len(data) > _MOST_BYTES:
        raise ConfigError(f"{source} is larger than {_MOST_BYTES // 10**6} MB. Submit it in parts.")
    # Concatenated files have byte order marks in the middle, and a DOS file ends with Ctrl-Z.
    text = re.sub("^\ufeff+|\x1a\\s*\\Z", "", decode(data), flags=re.M)
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")) or path.suffix.lower() in (".csv", ".tsv"):
        raise ConfigError(f"{source} is not plain text. {_FORMS}")
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or _STARTS_AS_JSON.match(text)
    tasks = list(_records(text, source) if is_json else filter(None, map(str.strip, text.split("\n"))))
    if not 0 < len(tasks) <= _MOST_TASKS:
        raise ConfigError(f"{source} holds {len(tasks):,} tasks, and must hold from 1 to {_MOST_TASKS:,}. {_FORMS}")
    return tasks


def _records(text: str, source: str) -> Iterator[Any]:
    """Yield the JSON values in a text, however they are laid out. For a list, yield its items."""
    decoder, end = json.JSONDecoder(), 0
    while start := _NEXT.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise ConfigError(f"{source}, line {error.lineno}, is not valid JSON: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise ConfigError(f"{source} holds JSON that is nested too deeply, or a number that is too long.") from None
        yield from value if isinstance(value, list) else [value]
