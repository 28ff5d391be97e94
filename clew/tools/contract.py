"""The `Tool` class, which every function, LangChain tool and MCP tool is converted to."""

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
    """A tool's name, parameters and options, with the function that runs it."""

    name: str
    description: str
    parameters: Schema
    options: Options
    invoke: Callable[[Arguments, str], Any]
    """The function that runs a call, given the arguments and an idempotency key."""
    is_async: bool
    """Whether `invoke` gives a coroutine at once, and so needs no thread. Otherwise it blocks."""
    model: type[BaseModel] | None = None
    """The pydantic model that converts a function's arguments to Python values."""
    bound: Arguments = field(default_factory=dict)
    """The arguments that `functools.partial` has bound, which the model does not give."""
    reports_itself: bool = False
    """Whether the tool reports its own calls to LangChain's callbacks, as LangChain's tools do."""
    specialist: Any = None
    """For an agent that is used as a tool, its Resources. Such a call is never invoked: it gets a worker."""
    origin: Any = None
    """The function, or the setting, that it was made from. Two agents' tools are one if name and origin are equal."""
    owner: str = ""
    """The specialist that owns the tool, set if another agent of the run has a different tool of the same name."""

    @functools.cached_property
    def schema(self) -> Schema:
        """The tool's definition as it is sent to a model, in OpenAI's function format."""
        function = {"name": self.name, "description": self.description, "parameters": portable(self.parameters)}
        return {"type": "function", "function": function}

    @property
    def properties(self) -> dict[str, Schema]:
        """The JSON Schema of each parameter, by name."""
        return {name: s if isinstance(s, dict) else {} for name, s in self.parameters["properties"].items()}

    @functools.cached_property
    def _validator(self) -> Validator:
        return Validator(self.parameters)

    def faults(self, arguments: Arguments) -> list[str]:
        """Validate the arguments, and return one message for each problem."""
        found = faults(arguments, self._validator)
        if (self.properties or self.model) and not any(map(self.parameters.get, _OPEN_ENDED)):
            found += [f"{name}: no such parameter" for name in arguments if name not in self.properties]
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
        """Return a hash that identifies a call. It ignores the arguments' order, and any that equal their defaults."""
        given = {name: v for name, v in arguments.items() if v != self.properties.get(name, {}).get("default")}
        same = {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in given.items()}
        return _digest([self.owner + self.name, same])

    @functools.cached_property
    def signature(self) -> str:
        """A hash that changes with anything that could give the same arguments another effect, such as a default."""
        fields = {name: (each.get("type"), each.get("default")) for name, each in self.properties.items()}
        return _digest([fields, self.options.writes])

    def values(self, arguments: Arguments) -> Arguments:
        """Return the arguments as Python values, with the defaults filled in."""
        if self.model is None:
            return {name: each["default"] for name, each in self.properties.items() if "default" in each} | arguments
        return python_values(self.model, arguments)

    async def consult(self, option: Callable[..., Any], arguments: Arguments, key: str) -> bool:
        """Call a `confirm` or `approve` function with whichever of the call's arguments, and `runtime`, it names."""
        values = self.bound | self.values(arguments)
        wanted = inspect.signature(option).parameters
        if RUNTIME in wanted and RUNTIME not in values:
            values[RUNTIME] = tool_runtime(key)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values()):
            values = {name: value for name, value in values.items() if name in wanted}
        return bool(await threads.call(option, **values, **{IDEMPOTENCY_KEY: key} if IDEMPOTENCY_KEY in wanted else {}))


def python_values(model: type[BaseModel], arguments: Arguments) -> Arguments:
    """Convert JSON arguments to the Python values that a pydantic model declares, by parameter name."""
    built = model.model_validate(arguments)
    declared = {str(field.alias): getattr(built, name) for name, field in model.model_fields.items()}
    return declared | (built.model_extra or {})


def is_runtime(hint: Any) -> bool:
    """Return whether a type hint is LangGraph's `ToolRuntime`. It goes by name, to spare most runs the import."""
    kinds = (get_origin(each) or each for each in (hint, *get_args(hint)[:2]))
    return any(getattr(kind, "__name__", "") == "ToolRuntime" for kind in kinds)


def tool_runtime(key: str) -> Any:
    """Build the `ToolRuntime` that gives a tool the context of its run.

    Its `tool_call_id` is the idempotency key. Its `state` is empty, since clew's state only points into the ledger.
    """
    from langgraph.config import get_config
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import get_runtime

    run = get_runtime()
    return ToolRuntime({}, run.context, get_config(), run.stream_writer, key, run.store)


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
