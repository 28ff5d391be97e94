"""From the command's flags to settings."""

import sys
from argparse import Namespace
from typing import Any

from clew.config import load
from clew.config.files import decode
from clew.config.settings import Config


def flags(args: Namespace) -> load.Settings:
    tools = {key: value for key in ("docs", "files", "shell") if (value := getattr(args, key))}
    named = {"model": args.model, "topology": args.topology, "store": args.store, "tools": tools}
    return load.merge({key: value for key, value in named.items() if value}, load.from_pairs(args.set))


def config_of(args: Namespace) -> Config:
    return load.load(args.config, flags(args))


def task_of(args: Namespace) -> str:
    return decode(sys.stdin.buffer.read()) if args.task == "-" else str(args.task)


def decision_of(args: Namespace) -> dict[str, Any]:
    return {key: getattr(args, key) for key in ("approve", "call", "note", "reply", "arguments")}
