"""The command line's grammar. It imports nothing heavy, so that help is quick."""

import argparse

from clew.cli.grammar import evals, queue, runs
from clew.version import __version__


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="clew", description="An agent that keeps its task and checks its answers by code."
    )
    top.add_argument("--version", action="version", version=f"clew {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in (runs, evals, queue):
        group.add(commands)
    return top
