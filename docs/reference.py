"""Prints reference.md from the command's parser and the settings' types. `make reference` saves it."""

import argparse
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from clew import Config
from clew.cli.main import parser
from clew.config.section import OneOf

HEAD = """\
# Reference

This page is generated from the code by `make reference`.

## Commands

`python -m clew` is the same as `clew`. [Runs](runs.md#results) has the exit codes."""

SETTINGS = """\
## Settings

Later wins: a TOML file or a preset (`-c`), the environment, and then flags or what is given in code. In the
environment, `limits.steps` is `CLEW_LIMITS__STEPS`, and `CLEW_MODEL` is the model's name. A `.env` file in the working
folder sets any variables that are not set already. Paths in a file are relative to that file.

The presets are `docs` (questions about the working folder), `careful` (planning with reflection) and `npm`."""


def table(header: str, rows: list[tuple[str, ...]]) -> str:
    lines = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows)
    return "\n".join((header, "|---" * len(rows[0]) + "|", *lines))


def commands() -> Iterator[str]:
    [choices] = (action.choices for action in parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, command in choices.items():
        rows = []
        for action in command._actions[1:]:
            value = " or ".join(action.choices) if action.choices and action.nargs != 0 else action.metavar
            written = " ".join(
                filter(None, (", ".join(action.option_strings), value or action.dest.upper() * (action.nargs != 0)))
            )
            rows.append((f"`{written}`", action.help))
        yield f"### clew {name}\n\n{command.description}\n\n{table('| Argument | Meaning |', rows)}"


def within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for part in get_args(annotation):
        yield from within(part)


def sections(section: type[BaseModel], name: str, seen: set[type]) -> Iterator[str]:
    rows, nested = [], []
    for key, field in section.model_fields.items():
        parts = list(within(field.annotation))
        inner = next((part for part in parts if isinstance(part, type) and issubclass(part, BaseModel)), None)
        if inner and inner not in seen:
            seen.add(inner)
            nested.append((inner, f"{name}.{key}{'.NAME' * (get_origin(field.annotation) is dict)}".lstrip(".")))
        if field.description:
            choices = [f"`{choice}`" for part in parts if get_origin(part) is Literal for choice in get_args(part)]
            choices += (
                f"`{name}`" for part in (*parts, *field.metadata) if isinstance(part, OneOf) for name in part.names()
            )
            meaning = " ".join(field.description.split()) + (f" Values: {', '.join(choices)}." if choices else "")
            has_default = not field.is_required() and field.default not in (None, "", [], {}) and not inner
            rows.append((f"`{key}`", f"`{json.dumps(field.default)}`" if has_default else "", meaning))
    yield f"### {name or 'Top level'}\n\n{table('| Key | Default | Meaning |', rows)}"
    for inner, path in nested:
        yield from sections(inner, path, seen)


if __name__ == "__main__":
    print("\n\n".join((HEAD, *commands(), SETTINGS, *sections(Config, "", set()))))
