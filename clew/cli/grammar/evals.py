"""The commands that evaluate."""

from clew.cli.grammar.parts import Commands


def add(commands: Commands) -> None:
    pass
