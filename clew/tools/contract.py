"""What a tool is."""

import functools
import hashlib
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from clew import threads
from clew.ledger.parts import Call
from clew.tools.errors import describe
from clew.tools.options import Arguments, Options
from clew.tools.schemas import Schema, Validator, faults, portable

IDEMPOTENCY_KEY = "idempotency_key"
RUNTIME = "runtime"
_OPEN_ENDED = ("additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf")


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    parameters: Schema
    options: Options
    invoke: Callable[[Arguments, str], Any]
    """Takes the arguments and an idempotency key. Unless it is async, it blocks."""
    model: type[BaseModel] | None = None
    """Builds the Python values of a function's arguments."""
    bound: Arguments = field(default_factory=dict)
    """The arguments that a partial gives, and the model does not."""
    reports_itself: bool = False
    """To LangChain's callbacks, as its own tools do."""
    specialist: Any = None
    """For an agent that is used as a tool, its Resources. Such a call is never invoked: it gets a worker."""
    origin: Any = None
    """The function, or the setting, that it was made from. Two agents' tools are one if name and origin are equal."""
    owner: str = ""
    """The specialist whose it is, where another agent of the run has a different tool of the same name."""

    @functools.cached_property
    def schema(self) -> Schema:
        function = {"name": self.name, "description": self.description, "parameters": portable(self.parameters)}
        return {"type": "function", "function": function}

    @property
    def properties(self) -> dict[str, Schema]:
        return {name: s if isinstance(s, dict) else {} for name, s in self.parameters["properties"].items()}

    @functools.cached_property
    def _validator(self) -> Validator:
        return Validator(self.parameters)

    def faults(self, arguments: Arguments) -> list[str]:
        found = faults(arguments, self._validator)
        if self.properties or self.model:
            open_ended = any(map(self.parameters.get, _OPEN_ENDED))
            unknown = [] if open_ended else [name for name in arguments if name not in self.properties]
            found += [f"{name}: no such parameter" for name in unknown]
        if self.model and not found:
            try:
                self.model.model_validate(arguments)
            except ValidationError as error:
                found = [f"{'.'.join(map(str, part['loc']))}: {part['msg']}" for part in error.errors()]
            except Exception as error:  # pydantic passes on whatever else a user's validator raises
                found = [describe(error)]
        return found

    def call(self, id: str, arguments: Arguments) -> Call:
        """Return a call of this tool with exactly these arguments."""
        return Call(id=id, tool=self.name, arguments=arguments, key=self.key(arguments))

    def key(self, arguments: Arguments) -> str:
        """The same for calls that differ only in order, or in spelling out a default."""
        given = {name: v for name, v in arguments.items() if v != self.properties.get(name, {}).get("default")}
        same = {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in given.items()}
        return _digest([self.owner + self.name, same])

    @functools.cached_property
    def signature(self) -> str:
        """Changes with whatever could make the same arguments do something else, such as a default."""
        fields = {name: (each.get("type"), each.get("default")) for name, each in self.properties.items()}
        return _digest([fields, self.options.writes])

    def values(self, arguments: Arguments) -> Arguments:
        """The arguments as Python values, with their defaults."""
        if self.model is None:
            return {name: each["default"] for name, each in self.properties.items() if "default" in each} | arguments
        return python_values(self.model, arguments)

    async def consult(self, option: Callable[..., Any], arguments: Arguments, key: str) -> bool:
        """What `confirm` or `approve` says of a call. Each takes any of the parameters, and `runtime`, by name."""
        values = self.bound | self.values(arguments)
        wanted = inspect.signature(option).parameters
        if RUNTIME in wanted and RUNTIME not in values:
            values[RUNTIME] = tool_runtime(key)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values()):
            values = {name: value for name, value in values.items() if name in wanted}
        return bool(await threads.call(option, **values, **{IDEMPOTENCY_KEY: key} if IDEMPOTENCY_KEY in wanted else {}))


def python_values(model: type[BaseModel], arguments: Arguments) -> Arguments:
    built = model.model_validate(arguments)
    declared = {str(field.alias): getattr(built, name) for name, field in model.model_fields.items()}
    return declared | (built.model_extra or {})


def is_runtime(hint: Any) -> bool:
    """By its name, so that a run whose tools have no use for it need not import it."""
    kinds = (get_origin(each) or each for each in (hint, *get_args(hint)[:2]))
    return any(getattr(kind, "__name__", "") == "ToolRuntime" for kind in kinds)


def tool_runtime(key: str) -> Any:
    """Its `state` is empty, since clew's only points into the ledger, and its `tool_call_id` the idempotency key."""
    from langgraph.config import get_config
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import get_runtime

    run = get_runtime()
    return ToolRuntime({}, run.context, get_config(), run.stream_writer, key, run.store)


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
