"""Converting a function or a LangChain tool to a Tool."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, create_model

from clew.errors import ConfigError
from clew.tools.contract import IDEMPOTENCY_KEY, RUNTIME, Tool, is_runtime, python_values, tool_runtime
from clew.tools.options import Arguments, Options, is_langchain_tool, options_of
from clew.tools.schemas import simplify

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n?|\n)+)", re.M)


def as_tool(given: Any) -> Tool:
    """Convert a function or a LangChain tool to a Tool. Raise ConfigError if its name or options are invalid."""
    if isinstance(given, Tool):
        return given
    if not is_langchain_tool(given) and not callable(given):
        raise ConfigError(f"{given!r} is not a tool. Give a function or a LangChain tool.")
    options = options_of(given) or Options()
    made = _from_langchain(given, options) if is_langchain_tool(given) else _from_function(given, options)
    if not _NAME.fullmatch(made.name):
        raise ConfigError(f"{made.name!r} cannot name a tool. Use up to 64 letters, digits, _ and -.")
    named = {"ids": options.ids, "confirm": _needed_by(options.confirm), "approve": _needed_by(options.approve)}
    for option, names in named.items():
        if unknown := [name for name in names if name not in (*made.properties, *made.bound, IDEMPOTENCY_KEY, RUNTIME)]:
            raise ConfigError(f"Tool {made.name}: {option} names {unknown[0]}, which is none of its parameters.")
    return replace(made, origin=given)


def _needed_by(option: object) -> tuple[str, ...]:
    asked = inspect.signature(option).parameters.values() if callable(option) else ()
    return tuple(p.name for p in asked if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))


def _from_function(function: Callable[..., Any], options: Options) -> Tool:
    inner = function.func if isinstance(function, functools.partial) else function
    name = getattr(function, "__name__", None) or getattr(inner, "__name__", type(inner).__name__)
    description, notes = _read_docstring(inspect.getdoc(inner) or "")
    try:
        parameters = inspect.signature(function).parameters
        hints = get_type_hints(inner if inspect.isroutine(inner) else type(inner).__call__, include_extras=True)
        bound: Arguments = {}
        if isinstance(function, functools.partial):
            bound = dict(zip(inspect.signature(inner).parameters, function.args, strict=False)) | function.keywords
        runtimes = [name for name in parameters if is_runtime(hints.get(name)) and name not in bound]
        supplied = {IDEMPOTENCY_KEY, *bound, *runtimes}
        # Fields get neutral names, as a parameter may be called `schema`, `json` or `_from`.
        fields: dict[str, Any] = {
            f"field_{index}": (hints.get(p.name, Any), _field(p, notes.get(p.name)))
            for index, p in enumerate(parameters.values())
            if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.name not in supplied
        }
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        model = create_model(name, __config__=ConfigDict(extra="allow" if takes_any else "ignore"), **fields)
        schema = simplify(model.model_json_schema())
    except (NameError, TypeError, ValueError, PydanticUserError) as error:
        cause = str(error).partition(". ")[0]
        raise ConfigError(f"Tool {name}: its parameters must have types that JSON can carry. {cause}.") from None

    def invoke(arguments: Arguments, key: str) -> Any:
        values = python_values(model, arguments) | {name: tool_runtime(key) for name in runtimes}
        if IDEMPOTENCY_KEY in parameters:
            values[IDEMPOTENCY_KEY] = key
        by_position = [values.pop(p.name) for p in parameters.values() if p.kind is p.POSITIONAL_ONLY]
        return function(*by_position, **values)

    return Tool(name, description, schema, options, invoke, inspect.iscoroutinefunction(function), model, bound)


def _field(parameter: inspect.Parameter, note: str | None) -> Any:
    described: dict[str, Any] = {"description": note} if note else {}
    return Field(... if parameter.default is parameter.empty else parameter.default, alias=parameter.name, **described)


def _read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """Split a docstring into the description and the parameters' notes from a Google-style Args section."""
    section = _SECTION.search(text)
    if not section:
        return text, {}
    notes = re.findall(r"^(\w+)(?: \(.*?\))?: *(.*(?:\n[ \t]+.*)*)", textwrap.dedent(section[1]), re.M)
    return text.replace(section[0], "").strip(), {name: " ".join(note.split()) for name, note in notes}


def _from_langchain(given: Any, options: Options) -> Tool:
    from langchain_core.tools import InjectedToolCallId
    from langchain_core.tools import Tool as ClassicTool
    from langchain_core.tools.base import get_all_basemodel_annotations

    declared = given.tool_call_schema
    schema = simplify(declared if isinstance(declared, dict) else declared.model_json_schema())
    schema.pop("description", None)
    takes_call_id, runtimes = False, []
    if isinstance(given, ClassicTool) and given.args_schema is None:
        schema = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
    elif not isinstance(given.args_schema, dict):
        every = given.get_input_schema()
        for name, hint in get_all_basemodel_annotations(every).items():
            if any(mark is InjectedToolCallId or isinstance(mark, InjectedToolCallId) for mark in get_args(hint)):
                takes_call_id = True
            elif is_runtime(hint):
                runtimes.append(name)
            elif name not in schema["properties"] and every.model_fields[name].is_required():
                fault = f"nothing gives its injected argument {name}"
                raise ConfigError(f"Tool {given.name}: {fault}. Bind it in a closure.")
    # A failure that the tool turned into text would pass for a success.
    given = given.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})
    # LangChain would run a blocking tool in the default executor, where a stuck one holds up exit.
    is_async = given.coroutine if hasattr(given, "coroutine") else "_arun" in vars(type(given))

    def invoke(arguments: Arguments, key: str) -> Any:
        arguments = arguments | {name: tool_runtime(key) for name in runtimes}
        # Given a whole call it turns its result into text, so it gets one only if it needs the id.
        call = {"type": "tool_call", "name": given.name, "args": arguments, "id": key} if takes_call_id else arguments
        return given.ainvoke(call) if is_async else given.invoke(call)

    return Tool(given.name, given.description or "", schema, options, invoke, bool(is_async), reports_itself=True)
