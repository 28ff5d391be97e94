"""The suite file: its tables, and the placeholders that a generator fills."""
# ruff: noqa: RUF012 (pydantic copies defaults)

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, Field, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from clew.config.files import read_text
from clew.config.section import Section
from clew.errors import ConfigError
from clew.evals.batch import Split
from clew.evals.grading.keys import Choice, Names, Part, Words

Table = TypeVar("Table", bound=BaseModel)

_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")  # ${NAME} is a variable of the environment


class TaskTable(Section):
    """One `[[tasks]]` table of a suite file: a task and its answer key."""

    id: Annotated[str, StringConstraints(pattern=r"^[\w.-]+$")]
    split: Split
    task: Words
    parts: dict[str, Part] = {}
    choice: Choice | None = None
    grader: Words | None = None

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if bool(self.parts) + bool(self.choice) + bool(self.grader) != 1:
            raise ValueError("give one of parts, choice and grader")
        return self


class SuiteFile(Section):
    """The top level of a suite file."""

    include: Names = []
    config: Words | None = None
    settings: dict[str, Any] = {}
    generator: Words | None = None
    files: Names = []
    fresh_folder: bool = False
    tasks: list[dict[str, Any]] = Field(default_factory=list)
    """Each is a TaskTable once its placeholders are filled."""


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file, or raise a ConfigError that names it."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None


def validated(table: type[Table], data: Any, where: str) -> Table:
    """Validate the data as a table, or raise a ConfigError that explains each mistake and starts with `where`."""
    try:
        return table.model_validate(data)
    except ValidationError as error:
        raise ConfigError("\n".join(f"{where}: {_explain(each, table)}" for each in error.errors())) from None


def _explain(error: ErrorDetails, table: type[BaseModel]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = list((table if len(error["loc"]) == 1 else Part if error["loc"][0] == "parts" else Choice).model_fields)
        close = difflib.get_close_matches(str(error["loc"][-1]), known, n=1)
        return f"{key} is unknown. " + (f"Did you mean {close[0]}?" if close else f"Use: {', '.join(known)}.")
    if error["type"] == "missing":
        return f"{key} is missing."
    if error["type"] in ("model_type", "dict_type"):
        return f"{key} must be a table, not {error['input']!r}."
    if error["type"] == "string_pattern_mismatch":
        return f"{key}: may hold only letters, digits, dots, hyphens and underscores."
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}.".removeprefix(": ")
    return f"{key}: {error['msg'].removeprefix('Input ')}, not {error['input']!r}."


def filled(data: Any, values: Mapping[str, Any], where: str) -> Any:
    """Return `data` with each `{name}` replaced. A text that is only a placeholder takes the value's own type."""

    def value_of(placeholder: re.Match[str]) -> Any:
        if placeholder[1] not in values:
            raise ConfigError(f"{where}: the generator gives no {placeholder[0]}. It gives: {', '.join(values)}.")
        return values[placeholder[1]]

    if isinstance(data, dict):
        return {key: filled(value, values, where) for key, value in data.items()}
    if isinstance(data, list):
        return [filled(value, values, where) for value in data]
    if not isinstance(data, str):
        return data
    if whole := _PLACEHOLDER.fullmatch(data):
        return value_of(whole)
    return _PLACEHOLDER.sub(lambda placeholder: str(value_of(placeholder)), data)
