"""This module holds every use of LangGraph's and LangChain's private APIs. tests/test_graph.py depends on each."""

import itertools
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tracers._streaming import _StreamingCallbackHandler
from langgraph._internal import _constants as keys
from langgraph._internal._runnable import RunnableCallable
from langgraph._internal._scratchpad import PregelScratchpad
from langgraph.config import get_config

from clew.threads import wait_for


def has_checkpointer() -> bool:
    """Whether the graph runs under a checkpointer. `thread_id` does not tell, as it may be set without one."""
    return bool(get_config()["configurable"].get(keys.CONFIG_KEY_CHECKPOINTER))


UNSAVED = {keys.CONFIG_KEY_DURABILITY: "exit"}
"""The config of a subgraph with no checkpointer. It fails under its parent's "sync", and the public argument warns."""


def handlers() -> list[Any]:
    """List the callback handlers that the graph's caller gave."""
    callbacks: Any = get_config().get("callbacks")
    return list(getattr(callbacks, "handlers", callbacks) or ())


def is_streamed() -> bool:
    """Whether the graph's caller listens for a model's tokens."""
    return any(isinstance(handler, _StreamingCallbackHandler) for handler in handlers())


def with_blocking_twin(node: Callable[[Any], Awaitable[Any]], name: str) -> Runnable[Any, Any]:
    """Make an async node work under `invoke` too, as a sync-only saver needs. RunnableLambda would add a traced run."""

    async def awaited(state: Any) -> Any:
        return await node(state)

    return RunnableCallable(lambda state: wait_for(awaited(state)), awaited, name=name, trace=False)


async def forget_resume_value(is_blocking: bool) -> None:
    """Clear a bare resume value from the root's checkpoint, or `invoke(None)` would give it to the next interrupt."""
    here = get_config()["configurable"]
    if keys.NS_SEP not in here["checkpoint_ns"]:  # this is the root, whose next checkpoint leaves it behind
        return
    root = {"thread_id": here["thread_id"], "checkpoint_ns": "", "checkpoint_id": here["checkpoint_map"][""]}
    saver = here[keys.CONFIG_KEY_CHECKPOINTER]
    write = {"configurable": root}, [(keys.RESUME, None)], keys.NULL_TASK_ID
    if is_blocking:
        saver.put_writes(*write)
    else:
        await saver.aput_writes(*write)


def place_in_thread() -> str:
    """Return a key that is the same for every try at one invocation, even if the graph's checkpoints were lost."""
    here = get_config()["configurable"]
    parents, _, own = here["checkpoint_ns"].rpartition(keys.NS_SEP)
    return f"{here['thread_id']} {parents or own}"


def replying(config: RunnableConfig, replies: Iterable[Any]) -> RunnableConfig:
    """Return a config under which each `interrupt()` returns the next of these replies, and raises after the last.

    LangGraph matches replies by their order within a node, which the calls of one turn do not have.
    """
    left, here = iter(replies), config["configurable"]
    node = cast(PregelScratchpad, here[keys.CONFIG_KEY_SCRATCHPAD])
    own = PregelScratchpad(
        step=node.step,
        stop=node.stop,
        call_counter=node.call_counter,
        subgraph_counter=node.subgraph_counter,
        interrupt_counter=itertools.count().__next__,
        get_null_resume=lambda consume: next(left, None) if consume else None,
        resume=[],
    )
    replaced = {keys.CONFIG_KEY_SCRATCHPAD: own, keys.CONFIG_KEY_SEND: lambda writes: None}
    return config | {"configurable": here | replaced}
