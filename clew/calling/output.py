"""Typed output is an answer in JSON that must fit a schema or a pydantic model."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jsonschema
from pydantic import BaseModel, ValidationError

from clew.errors import ConfigError
from clew.evidence.loose_json import parse_reply
from clew.plain import jsonable
from clew.tools.arguments import repair_value
from clew.tools.schemas import Schema, faults, inline

_YES_OR_NO = re.compile(r"\W*(yes|no)\s*(?:[^\w\s]|$)", re.I)


@dataclass
class OutputType:
    """An output type holds the schema that an answer must fit, and the pydantic model if one was given."""

    schema: Schema
    model: type[BaseModel] | None = None

    def __post_init__(self) -> None:
        try:
            jsonschema.Draft202012Validator.check_schema(self.schema)
        except jsonschema.SchemaError as error:
            raise ConfigError(f"output is not a valid JSON Schema: {error.message}.") from None
        self.schema = inline(self.schema)
        if self.schema.get("type", "object") not in ("object", "array"):
            raise ConfigError("output must describe an object or an array. Put a single value in a field.")

    @property
    def flag(self) -> str | None:
        """The name of the schema's only field, if that is a boolean."""
        fields = self.schema.get("properties", {})
        is_flag = [isinstance(each, dict) and each.get("type") for each in fields.values()] == ["boolean"]
        return next(iter(fields)) if is_flag else None

    def read(self, draft: str) -> tuple[Any, list[str]]:
        """Parse and validate a draft. Return its data and no faults, or None and the faults."""
        data = parse_reply(draft)
        if self.flag and not isinstance(data, dict) and (said := _YES_OR_NO.match(draft)):
            data = {self.flag: said[1].lower() == "yes"}
        if data is None:
            return None, ["it is not JSON"]
        data = repair_value(jsonable(data), self.schema)
        found = faults(data, self.schema)
        if self.model and not found:
            try:
                self.model.model_validate(data)
            except ValidationError as error:
                found = [f"{'.'.join(map(str, part['loc']))}: {part['msg']}" for part in error.errors()]
        return (None if found else data), found


def judgements(data: Any, schema: Any) -> Iterator[int | float]:
    """Yield the numbers of an answer that the model chooses on a scale, such as a rating. No result could give them."""
    if not isinstance(schema, dict):
        return
    if isinstance(data, dict):
        for name, value in data.items():
            yield from judgements(value, schema.get("properties", {}).get(name))
    elif isinstance(data, list):
        yield from (each for item in data for each in judgements(item, schema.get("items")))
    elif type(data) in (int, float) and ("enum" in schema or {"minimum", "maximum"} <= schema.keys()):
        yield data


@functools.lru_cache(maxsize=16)
def output_for(schema: str) -> OutputType:
    """Return the output type for a schema in JSON text. It is cached, so a job's items validate the schema once."""
    return OutputType(json.loads(schema))
