"""Tasks to submit, and reading a file of them."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clew.config import load
from clew.config.files import decode
from clew.errors import ConfigError
from clew.inputs import task_entry, valid_id
from clew.ledger.entries import Task
from clew.queue.submitted import allowed_in_queue

MOST_BYTES = 20_000_000
MOST_TASKS = 10_000

_KEYS = ("task", "id", "settings")
_STARTS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*"')
_NEXT = re.compile(r"\S")
_FORMS = "Give one task a line, or JSON Lines."


@dataclass
class Submission:
    """A validated task that is ready to be queued."""

    run_id: str | None
    task: Task
    settings: load.Settings

    @classmethod
    def of(cls, given: object, common: Mapping[str, Any]) -> "Submission":
        """Validate a task, given as a text or as a record of `task` and optionally `id` and `settings`."""
        record = {"task": given} if isinstance(given, str) else given
        if not isinstance(record, Mapping) or not isinstance(record.get("task"), str):
            raise ConfigError('A task must be text, or a record such as {"task": "Count the orders."}.')
        if unknown := [key for key in record if key not in _KEYS]:
            raise ConfigError(f"A task has no {unknown[0]!r}. Its keys are: {', '.join(_KEYS)}.")
        run_id, settings = record.get("id"), record.get("settings") or {}
        if type(run_id) not in (str, int, type(None)) or not isinstance(settings, Mapping):
            raise ConfigError("A task's id must be text, and its settings a record.")
        chosen = None if run_id is None else str(run_id)
        return cls(valid_id(chosen), task_entry(record["task"]), allowed_in_queue(load.merge(common, settings)))


def read_tasks(name: str) -> list[Any]:
    """Read tasks, as lines of text or as JSON, from a file or from standard input if the name is `-`."""
    path, source = Path(name), "Standard input" if name == "-" else name
    try:
        with sys.stdin.buffer if name == "-" else path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {name}: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise ConfigError(f"{source} is larger than {MOST_BYTES // 10**6} MB. Submit it in parts.")
    # Concatenated files have byte order marks in the middle, and a DOS file ends with Ctrl-Z.
    text = re.sub("^\ufeff+|\x1a\\s*\\Z", "", decode(data), flags=re.M)
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")) or path.suffix.lower() in (".csv", ".tsv"):
        raise ConfigError(f"{source} is not plain text. {_FORMS}")
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or _STARTS_AS_JSON.match(text)
    tasks = list(_records(text, source) if is_json else filter(None, map(str.strip, text.split("\n"))))
    if not 0 < len(tasks) <= MOST_TASKS:
        raise ConfigError(f"{source} holds {len(tasks):,} tasks, and must hold from 1 to {MOST_TASKS:,}. {_FORMS}")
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
