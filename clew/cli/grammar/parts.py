"""What the commands' grammars share."""

import argparse
from typing import TypeAlias

from clew import registry

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"  # noqa: SLF001

TOPOLOGIES = registry.TOPOLOGIES.names
RUN_ID = "a run's id, its beginning, or `last`"


def command(
    commands: Commands, name: str, module: str, summary: str, *, settings: bool = True, json: bool = True
) -> argparse.ArgumentParser:
    """A command that is carried out by the function `name` in `clew.cli.<module>`."""
    sub = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False)
    sub.set_defaults(command=(module, name), set=[], model=None, topology=None, docs=None)
    sub.add_argument("-c", "--config", metavar="FILE_OR_PRESET", help="a TOML file, or a preset's name")
    sub.add_argument("--store", metavar="FILE_OR_URL", help="the SQLite file or PostgreSQL database of the runs")
    if settings:
        sub.add_argument(
            "--model", metavar="NAME", help="PROVIDER:NAME, such as openai:gpt-5.4-mini or ollama:qwen3:8b"
        )
        sub.add_argument("--topology", choices=TOPOLOGIES, help="the routes through the graph")
        sub.add_argument("--docs", metavar="DIR", help="a folder of documents to search and read")
        sub.add_argument("--set", metavar="KEY=VALUE", action="append", help="any setting, such as limits.steps=40")
    if json:
        sub.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    return sub


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)
