"""What a tool is, and how a function or a LangChain tool becomes one."""

import functools
import hashlib
import inspect
import json
import re
import textwrap
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model

from clew import threads
from clew.errors import ConfigError
from clew.tools.schemas import Schema, faults, simplify

Arguments = dict[str, Any]
F = TypeVar("F")

IDEMPOTENCY_KEY = "idempotency_key"
_MARK = "__clew_tool__"
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n?|\n)+)", re.M)


@dataclass(frozen=True)
class Options:
    writes: bool = False
    approve: bool = False
    volatile: bool = False
    confirm: Callable[..., Any] | None = None
    ids: tuple[str, ...] = ()
    timeout: float | None = None
    examples: tuple[tuple[str, Arguments], ...] = ()


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    writes: bool = False,
    approve: bool = False,
    volatile: bool = False,
    confirm: Callable[..., Any] | None = None,
    ids: Iterable[str] = (),
    timeout: float | None = None,
    examples: Mapping[str, Arguments] | None = None,
) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, ids: Iterable[str] = (), examples: Any = None, **options: Any) -> Any:
    """Mark a function, or a LangChain tool, as a tool. It can still be called as before.

    Args:
        writes: It has effects, so it is never run twice unasked.
        approve: The run waits for a person before each call.
        volatile: Its result changes by itself, so an identical call in a later turn runs.
        confirm: Takes the call's arguments and says whether the effect is really there. Implies `writes`.
        ids: The parameters that are opaque ids, and so must come from the task or a result.
        timeout: Seconds for one call.
        examples: Requests, each with the arguments that serve it, for models that have no tool calling.
    """
    if options.get("confirm"):
        options["writes"] = True
    names = (ids,) if isinstance(ids, str) else tuple(ids)
    chosen = Options(**options, ids=names, examples=tuple((examples or {}).items()))

    def mark(target: Any) -> Any:
        if inspect.ismethod(target) or options_of(target):  # it takes no mark, or has one that others rely on
            target = functools.update_wrapper(functools.partial(target), target)
        object.__setattr__(target, _MARK, chosen)
        return target

    return mark if function is None else mark(function)


def options_of(candidate: Any) -> Options | None:
    options = getattr(candidate, _MARK, None)
    return options if isinstance(options, Options) else None


def is_langchain_tool(candidate: Any) -> bool:
    return not inspect.isclass(candidate) and hasattr(type(candidate), "tool_call_schema")


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    parameters: Schema
    options: Options
    invoke: Callable[[Arguments, str], Awaitable[Any]]
    """Takes the arguments and an idempotency key."""
    model: type[BaseModel] | None = None
    """Builds the Python values of a function's arguments."""

    @functools.cached_property
    def schema(self) -> Schema:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    @property
    def properties(self) -> dict[str, Schema]:
        return {name: s if isinstance(s, dict) else {} for name, s in self.parameters["properties"].items()}

    def faults(self, arguments: Arguments) -> list[str]:
        found = faults(arguments, self.parameters)
        if self.properties or self.model:
            open_ended = self.parameters.get("additionalProperties") or self.parameters.get("patternProperties")
            unknown = [] if open_ended else [name for name in arguments if name not in self.properties]
            found += [f"{name}: no such parameter" for name in unknown]
        if self.model and not found:
            try:
                self.model.model_validate(arguments)
            except ValidationError as error:
                found = [f"{'.'.join(map(str, part['loc']))}: {part['msg']}" for part in error.errors()]
        return found

    def key(self, arguments: Arguments) -> str:
        """The same for calls that differ only in order, or in spelling out a default."""
        given = {name: v for name, v in arguments.items() if v != self.properties.get(name, {}).get("default")}
        same = {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in given.items()}
        return hashlib.sha256(json.dumps([self.name, same], sort_keys=True).encode()).hexdigest()[:16]

    async def confirmed(self, arguments: Arguments, key: str) -> bool:
        assert self.options.confirm
        values = (_values(self.model, arguments) if self.model else arguments) | {IDEMPOTENCY_KEY: key}
        wanted = inspect.signature(self.options.confirm).parameters
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values()):
            values = {name: v for name, v in values.items() if name != IDEMPOTENCY_KEY or name in wanted}
        else:
            values = {name: v for name, v in values.items() if name in wanted}
        return bool(await threads.call(self.options.confirm, **values))


def as_tool(given: Any) -> Tool:
    if isinstance(given, Tool):
        return given
    if not is_langchain_tool(given) and not callable(given):
        raise ConfigError(f"{given!r} is not a tool. Give a function or a LangChain tool.")
    options = options_of(given) or Options()
    made = _from_langchain(given, options) if is_langchain_tool(given) else _from_function(given, options)
    if not _NAME.fullmatch(made.name):
        raise ConfigError(f"{made.name!r} cannot name a tool. Use up to 64 letters, digits, _ and -.")
    asked = inspect.signature(options.confirm).parameters.values() if options.confirm else ()
    needed = [p.name for p in asked if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    for option, names in (("ids", options.ids), ("confirm", needed)):
        if unknown := [name for name in names if name not in made.properties and name != IDEMPOTENCY_KEY]:
            raise ConfigError(f"Tool {made.name}: {option} names {unknown[0]}, which is none of its parameters.")
    return made


def _from_function(function: Callable[..., Any], options: Options) -> Tool:
    inner = function.func if isinstance(function, functools.partial) else function
    name = getattr(function, "__name__", None) or getattr(inner, "__name__", type(inner).__name__)
    description, notes = _read_docstring(inspect.getdoc(inner) or "")
    try:
        parameters = inspect.signature(function).parameters
        hints = get_type_hints(inner if inspect.isroutine(inner) else type(inner).__call__, include_extras=True)
        bound = function.keywords if isinstance(function, functools.partial) else {}
        # Fields get neutral names, as a parameter may be called `schema`, `json` or `_from`.
        fields: dict[str, Any] = {
            f"field_{index}": (hints.get(p.name, Any), _field(p, notes.get(p.name)))
            for index, p in enumerate(parameters.values())
            if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.name != IDEMPOTENCY_KEY and p.name not in bound
        }
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        model = create_model(name, __config__=ConfigDict(extra="allow" if takes_any else "ignore"), **fields)
        schema = simplify(model.model_json_schema())
    except (NameError, TypeError, ValueError, PydanticUserError) as error:
        cause = str(error).partition(". ")[0]
        raise ConfigError(f"Tool {name}: its parameters must have types that JSON can carry. {cause}.") from None

    async def invoke(arguments: Arguments, key: str) -> Any:
        values = _values(model, arguments)
        if IDEMPOTENCY_KEY in parameters:
            values[IDEMPOTENCY_KEY] = key
        by_position = [values.pop(p.name) for p in parameters.values() if p.kind is p.POSITIONAL_ONLY]
        return await threads.call(function, *by_position, **values)

    return Tool(name, description, schema, options, invoke, model)


def _field(parameter: inspect.Parameter, note: str | None) -> Any:
    described: dict[str, Any] = {"description": note} if note else {}
    return Field(... if parameter.default is parameter.empty else parameter.default, alias=parameter.name, **described)


def _values(model: type[BaseModel], arguments: Arguments) -> Arguments:
    built = model.model_validate(arguments)
    declared = {str(field.alias): getattr(built, name) for name, field in model.model_fields.items()}
    return declared | (built.model_extra or {})


def _read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description, and what a Google-style Args section says of each parameter."""
    section = _SECTION.search(text)
    if not section:
        return text, {}
    notes = re.findall(r"^(\w+)(?: \(.*?\))?: *(.*(?:\n[ \t]+.*)*)", textwrap.dedent(section[1]), re.M)
    return text.replace(section[0], "").strip(), {name: " ".join(note.split()) for name, note in notes}


def _from_langchain(given: Any, options: Options) -> Tool:
    declared = given.tool_call_schema
    schema = simplify(declared if isinstance(declared, dict) else declared.model_json_schema())
    schema.pop("description", None)
    # A failure that the tool turned into text would pass for a success.
    given = given.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})

    async def invoke(arguments: Arguments, key: str) -> Any:
        # LangChain runs a blocking tool in the default executor, where a stuck one would hold up exit.
        is_async = given.coroutine if hasattr(given, "coroutine") else "_arun" in vars(type(given))
        return await threads.call(given.ainvoke if is_async else given.invoke, arguments)

    return Tool(given.name, given.description or "", schema, options, invoke)
