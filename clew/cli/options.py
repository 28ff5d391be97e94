"""The flags that several commands share, and the settings that they stand for."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from functools import cached_property
from json import loads
from typing import Any

from clew import registry
from clew.config import load
from clew.config.files import decode
from clew.config.settings import Config
from clew.ledger.store import Store, open_store

CONFIG = "a TOML file, or a preset's name"
MODEL = "PROVIDER:NAME, such as openai:gpt-5.4-mini or ollama:qwen3:8b"
TOPOLOGY = f"loop, {', '.join(registry.TOPOLOGIES.names)}, or a Python file with your own"
RUN_ID = "a run's id, its beginning, or `last`"
BATCH_ID = "a batch's id, its beginning, or `last`"


class Arguments(Namespace):
    """A parsed command line, and what follows from it."""

    @property
    def flags(self) -> load.Settings:
        """The settings that the flags give. `--set` wins over the other flags."""
        tools = {key: value for key in ("docs", "files", "shell") if (value := getattr(self, key))}
        named = {"model": self.model, "topology": self.topology, "store": self.store, "tools": tools}
        named["checks"] = self.until and {"command": self.until}
        return load.merge({key: value for key, value in named.items() if value}, load.from_pairs(self.set))

    @cached_property
    def config(self) -> Config:
        """The config from the file, the environment and the flags."""
        return load.load(self.source, self.flags)

    def open_store(self) -> Store:
        """Open the store that the config names."""
        return open_store(self.config.store)

    def read_task(self) -> str:
        """Return the task, which is read from standard input if it is `-`."""
        return decode(sys.stdin.buffer.read()) if self.task == "-" else str(self.task)

    def decision(self) -> dict[str, Any]:
        """Return the user's decision on pending calls, as keyword arguments for `resume`."""
        return {key: getattr(self, key) for key in ("approve", "call", "note", "reply", "arguments", "happened")}


def add_common(parser: ArgumentParser, command: str) -> None:
    """Add the arguments that a command shares with others. Its module's `add_arguments`, if any, adds the rest."""
    parser.set_defaults(set=[], model=None, topology=None, docs=None, files=None, shell=False, until=None)
    parser.add_argument("-c", "--config", dest="source", metavar="FILE_OR_PRESET", help=CONFIG)
    parser.add_argument("--store", metavar="FILE_OR_URL", help="the SQLite file or PostgreSQL database of the runs")
    if command in ("run", "chat", "resume", "fork", "graph", "doctor", "worker"):
        parser.add_argument("--model", metavar="NAME", help=MODEL)
        parser.add_argument("--topology", metavar="NAME", help=TOPOLOGY)
        parser.add_argument("--docs", metavar="DIR", help="a folder of documents to search and read")
        parser.add_argument("--files", metavar="DIR", help="a folder whose files the model may read, write and query")
        parser.add_argument("--shell", action="store_true", help="let it run commands in that folder, with approval")
        parser.add_argument("--until", metavar="COMMAND", help="go on until this command, run in that folder, passes")
        add_repeatable(parser, "--set", "KEY=VALUE", help="any setting, such as limits.steps=40")
    if command not in ("chat", "send", "trace", "diff", "undo", "delete", "graph", "doctor", "cancel", "worker"):
        parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    if command in ("send", "show", "trace", "diff", "undo"):
        parser.add_argument("id", metavar="ID", help=RUN_ID)
    if command in ("wait", "cancel"):
        parser.add_argument("ids", metavar="ID", nargs="+", help=RUN_ID)


def add_repeatable(parser: ArgumentParser, flag: str, metavar: str, **details: Any) -> None:
    """Add a flag whose values are gathered in a list."""
    parser.add_argument(flag, metavar=metavar, action="append", default=[], **details)


def add_outputs(parser: ArgumentParser) -> None:
    """Add the flags that say where a batch's report goes, and what it shows."""
    parser.add_argument("--html", metavar="FILE", help="also write a page, and beside it those of the failing runs")
    parser.add_argument("--show-holdout", action="store_true", help="show the runs of holdout tasks too")
    parser.add_argument("--upload", action="store_true", help="send the batch to LangSmith")


def positive(text: str) -> int:
    """Parse an argument that must be a whole number from 1 up."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def json_object(text: str) -> dict[str, object]:
    """Parse an argument that must be a JSON object."""
    with suppress(ValueError):
        if isinstance(data := loads(text), dict):
            return data
    raise ArgumentTypeError(f"must be a JSON object, not {text!r}")
