"""LangGraph's `ToolRuntime`, through which a tool gets the context of its run."""

from typing import Any, get_args, get_origin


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
