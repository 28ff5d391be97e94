"""The options of a tool, and how they are found under decorators and other wrappers."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from clew.errors import ConfigError

Arguments = dict[str, Any]
F = TypeVar("F")

_MARK = "__clew_tool__"
# Where a decorator, a partial, a bound method and a LangChain tool keep what they wrap.
_WRAPPED = ("__wrapped__", "func", "__func__", "coroutine")


@dataclass(frozen=True)
class Options:
    """The declared options of a tool. A tool that is marked as neither a read nor a write may have any effect."""

    reads: bool = False
    writes: bool = False
    approve: bool | Callable[..., Any] = False
    volatile: bool = False
    confirm: Callable[..., Any] | None = None
    ids: tuple[str, ...] = ()
    timeout: float | None = None
    examples: tuple[tuple[str, Arguments], ...] = ()
    # Only clew's own tools have the rest.
    repeatable: bool = False
    """Whether the tool is a write that runs again whenever it is asked for, as a command does."""
    shell: str = ""
    """The parameter whose text a shell runs."""
    replaces: str = ""
    """The parameter that names a file which the tool replaces whole."""
    waits: bool = False
    """Whether the tool is `sleep`, a read that costs more than a moment."""
    preview: Callable[[Arguments], str] | None = None
    """Given a call's arguments, it returns the diff that a person is shown for approval."""

    def __post_init__(self) -> None:
        # A wrapper may mark a write around a read.
        object.__setattr__(self, "reads", (self.reads or self.volatile) and not self.writes)

    @property
    def may_run_unasked(self) -> bool:
        """Whether code may call the tool by itself, or force the model to."""
        return self.reads and not self.approve and not self.waits


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    reads: bool = False,
    writes: bool = False,
    approve: bool | Callable[..., Any] = False,
    volatile: bool = False,
    confirm: Callable[..., Any] | None = None,
    ids: Iterable[str] = (),
    timeout: float | None = None,
    examples: Mapping[str, Arguments] | None = None,
) -> Callable[[F], F]: ...
def tool(function: Any = None, /, **given: Any) -> Any:
    """Mark a function, or a LangChain tool, as a tool. It can still be called as before.

    Args:
        reads: It has no effects, so it may run beside other reads, again after a kill, and to complete a read.
        writes: It has effects, so it is never run twice unasked.
        approve: The run waits for a person before each call. A function of any of the arguments says for which.
        volatile: It is a read whose result changes by itself, so polling it is no repeat. Implies `reads`.
        confirm: Takes the call's arguments and says whether the effect is really there. Implies `writes`.
        ids: The parameters that are opaque ids, and so must come from the task or a result.
        timeout: Seconds for one call.
        examples: Requests, each with the arguments that serve it, for models that have no tool calling.
    """
    if given.get("confirm"):
        given["writes"] = True
    if given.get("reads") and given.get("writes"):
        raise ConfigError("A tool cannot have both reads=True and writes=True or confirm. With any effect, it writes.")
    if "ids" in given:
        given["ids"] = (given["ids"],) if isinstance(given["ids"], str) else tuple(given["ids"])
    if "examples" in given:
        given["examples"] = tuple((given["examples"] or {}).items())
    Options(**given)  # an unknown option is an error here, and not when the agent is made

    def mark(target: Any) -> Any:
        inner = _mark_of(target)
        if inspect.ismethod(target) or inner is not None:  # it takes no mark, or others rely on its own
            is_copied = is_langchain_tool(target)
            target = copy.copy(target) if is_copied else functools.update_wrapper(functools.partial(target), target)
        object.__setattr__(target, _MARK, (inner or {}) | given)
        return target

    return mark if function is None else mark(function)


def options_of(candidate: Any) -> Options | None:
    """Return the options of a tool marked with `@tool`, or None. An outer mark changes only the options it names."""
    marks = [mark for layer in _layers(candidate, set()) if (mark := _mark_of(layer)) is not None]
    return Options(**{name: value for mark in reversed(marks) for name, value in mark.items()}) if marks else None


def is_langchain_tool(candidate: Any) -> bool:
    """Return whether an object is a LangChain tool, without importing LangChain."""
    return not inspect.isclass(candidate) and hasattr(type(candidate), "tool_call_schema")


def _mark_of(candidate: Any) -> dict[str, Any] | None:
    mark = getattr(candidate, _MARK, None)
    return mark if isinstance(mark, dict) else None


def _layers(candidate: Any, seen: set[int]) -> Iterator[Any]:
    """Yield a callable and everything that it wraps, from the outside in."""
    if id(candidate) in seen or not (callable(candidate) or is_langchain_tool(candidate)):
        return
    seen.add(id(candidate))
    yield candidate
    inner = [inspect.getattr_static(candidate, name, None) and getattr(candidate, name) for name in _WRAPPED]
    if inspect.isfunction(candidate):
        if candidate.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):  # a decorator without `wraps`
            inner += inspect.getclosurevars(candidate).nonlocals.values()
    elif not inspect.isclass(candidate):
        methods = (getattr(type(candidate), name, None) for name in ("__call__", "_run", "_arun"))
        inner += filter(inspect.isfunction, methods)
    for each in inner:
        yield from _layers(each, seen)
