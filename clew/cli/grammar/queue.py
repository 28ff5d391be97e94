"""The commands that spread runs over machines."""

from clew.cli.grammar.parts import Commands


def add(commands: Commands) -> None:
    pass
