"""From the command's flags to settings."""

import sys
from argparse import Namespace

from clew.config import load
from clew.config.files import decode
from clew.config.settings import Config


def flags(args: Namespace) -> load.Settings:
    named = {"model": args.model, "topology": args.topology, "store": args.store}
    docs = {"tools": {"docs": args.docs}} if args.docs else {}
    return load.merge({key: value for key, value in named.items() if value}, docs, load.from_pairs(args.set))


def config_of(args: Namespace) -> Config:
    return load.load(args.config, flags(args))


def task_of(args: Namespace) -> str:
    return decode(sys.stdin.buffer.read()) if args.task == "-" else str(args.task)
