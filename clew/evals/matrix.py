"""The cells of a matrix: named ones from a file, crossed with every combination of the varied settings."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clew.config import load
from clew.config.load import Settings, flattened
from clew.config.secrets import storable
from clew.errors import ConfigError
from clew.evals.batch import Cell
from clew.evals.format import read_toml
from clew.plain import shorten, to_text

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|.""", re.S)
# A cell's name shows these settings by their value alone.
_SELF_NAMING = ("model.name", "topology")


def matrix(config: Settings, common: Settings, named: dict[str, Settings], axes: list[list[Settings]]) -> list[Cell]:
    """Return a cell for each named table and combination of axes. Axes override `named`, which overrides `common`."""
    cells: dict[str, Cell] = {}
    for (title, own), values in itertools.product((named or {"": {}}).items(), itertools.product(*axes)):
        settings = load.merge(common, own, *values)
        try:
            load.validate(load.merge(config, settings))
        except ConfigError as error:
            raise ConfigError(f"In the cell {title}: {error}" if title else error) from None
        if "store" in settings:
            raise ConfigError("All cells of a batch share one store. Give it with --store.")
        name = " ".join(filter(None, (title, *map(describe, values)))) or "default"
        if name in cells:
            raise ConfigError(f"Two cells would be named {name}. To run the same settings twice, give --twice.")
        cells[name] = Cell(name=name, settings=settings)
    return list(cells.values())


def with_twins(cells: list[Cell]) -> list[Cell]:
    """Return each cell followed by its twin: a copy with the same settings, which measures the noise."""
    twins = [Cell(name=f"{cell.name} again", settings=cell.settings, twin_of=cell.name) for cell in cells]
    if taken := {cell.name for cell in cells} & {twin.name for twin in twins}:
        raise ConfigError(f"--twice needs the name {taken.pop()}. Rename that cell.")
    return [cell for pair in zip(cells, twins, strict=True) for cell in pair]


def named_cells(path: Path) -> dict[str, Settings]:
    """Read a file of cells, in which each table holds one cell's settings as a config file does."""
    tables = read_toml(path)
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise ConfigError(f'{path} must hold only a table for each cell, such as [planned] with topology = "plan".')
    return {name: load.anchored(load.merge(table), path.absolute().parent) for name, table in tables.items()}


def axes_of(pairs: Iterable[str]) -> list[list[Settings]]:
    """Parse each `limits.steps=10,40` into a list of settings, one for each value. A repeated key adds values."""
    axes: dict[str, list[Settings]] = {}
    for pair in pairs:
        key, equals, values = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise ConfigError(f"{pair!r} must be written KEY=VALUE,VALUE, such as limits.steps=10,40.")
        layers = (load.from_code(load.from_pairs([f"{key}={value}"])) for value in _values(values))
        axes.setdefault(key, []).extend(layers)
    return list(axes.values())


def _values(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    values, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values]


def describe(settings: Settings) -> str:
    """Return settings as a short text for a cell's name, without their secrets."""
    pairs = flattened(storable(settings))
    return " ".join(to_text(value) if key in _SELF_NAMING else f"{key}={_written(value)}" for key, value in pairs)


def _written(value: Any) -> str:
    return shorten(to_text(value), 80) or '""'
