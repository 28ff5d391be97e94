"""The tracing context that LangChain and `@traceable` see during a run.

By default they would trace the graph themselves, through a client that masks nothing.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langsmith import RunTree, get_tracing_context, run_trees, tracing_context
from langsmith._internal import _context

from clew.config.packs import Tracing, variable

T = TypeVar("T")

_caller: ContextVar[dict[str, Any] | None] = ContextVar("caller", default=None)


def caller() -> dict[str, Any]:
    """Return the tracing context of the code that began the run, with what `langsmith.configure` has set."""
    if known := _caller.get():
        return known
    context, parent = get_tracing_context(), get_tracing_context()["parent"]
    client = (parent and parent.client) or context["client"] or run_trees._CLIENT  # noqa: SLF001
    enabled = _context._GLOBAL_TRACING_ENABLED if context["enabled"] is None else context["enabled"]  # noqa: SLF001
    project = context["project_name"] or _context._GLOBAL_PROJECT_NAME  # noqa: SLF001
    return context | {"client": client, "enabled": enabled, "project_name": project}


def is_on(settings: Tracing) -> bool:
    """Return whether to trace a run. The setting wins over the environment and the caller's context."""
    if settings.enabled is not None:
        return settings.enabled
    by_caller = caller()["enabled"]
    return variable("TRACING_V2", "TRACING") == "true" if by_caller is None else by_caller is True


@contextmanager
def untraced() -> Iterator[None]:
    """Switch off LangChain's own tracing within the block, and remember the caller's context."""
    with setting(_caller, caller()), tracing_context(enabled=False):
        yield


@contextmanager
def within_call(span: RunTree | None) -> Iterator[None]:
    """Put whatever a tool traces by itself under the span of its call, where it is masked like the rest."""
    with setting(_caller, None), ExitStack() as stack:
        if span:
            # The inherited callbacks name LangGraph's own span as the parent, and that one is never sent.
            config = (var_child_runnable_config.get() or RunnableConfig()) | RunnableConfig(callbacks=None)
            stack.enter_context(setting(var_child_runnable_config, config))
            stack.enter_context(tracing_context(enabled=True, parent=span, client=span.client))
        yield


@contextmanager
def setting(slot: ContextVar[T], value: T) -> Iterator[None]:
    """Set a context variable for the duration of the block."""
    token = slot.set(value)
    try:
        yield
    finally:
        slot.reset(token)
