"""All that clew needs of what LangGraph and LangChain keep private. tests/test_graph.py depends on each part."""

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
    """`thread_id` does not tell: it may be set without one."""
    return bool(get_config()["configurable"].get(keys.CONFIG_KEY_CHECKPOINTER))


UNSAVED = {keys.CONFIG_KEY_DURABILITY: "exit"}
"""For a subgraph with no checkpointer. It fails under its parent's "sync", and the public argument gives a warning."""


def handlers() -> list[Any]:
    """The callbacks that the graph's caller gave."""
    callbacks: Any = get_config().get("callbacks")
    return list(getattr(callbacks, "handlers", callbacks) or ())


def is_streamed() -> bool:
    """Whether the graph's caller listens for a model's tokens."""
    return any(isinstance(handler, _StreamingCallbackHandler) for handler in handlers())


def with_blocking_twin(node: Callable[[Any], Awaitable[Any]], name: str) -> Runnable[Any, Any]:
    """A node for `invoke` too, which a saver with no async side needs. RunnableLambda would show as a second run."""

    async def awaited(state: Any) -> Any:
        return await node(state)

    return RunnableCallable(lambda state: wait_for(awaited(state)), awaited, name=name, trace=False)


async def forget_resume_value(is_blocking: bool) -> None:
    """A bare resume value stays in the root's checkpoint, and `invoke(None)` would hand it to the next interrupt."""
    here = get_config()["configurable"]
    if keys.NS_SEP not in here["checkpoint_ns"]:  # this is the root, whose next checkpoint leaves it behind
        return
    root = {"thread_id": here["thread_id"], "checkpoint_ns": "", "checkpoint_id": here["checkpoint_map"][""]}
    saver, write = (
        here[keys.CONFIG_KEY_CHECKPOINTER],
        ({"configurable": root}, [(keys.RESUME, None)], keys.NULL_TASK_ID),
    )
    if is_blocking:
        saver.put_writes(*write)
    else:
        await saver.aput_writes(*write)


def place_in_thread() -> str:
    """The same for every try at one call of the graph, also if the graph's own checkpoints were lost."""
    here = get_config()["configurable"]
    parents, _, own = here["checkpoint_ns"].rpartition(keys.NS_SEP)
    return f"{here['thread_id']} {parents or own}"


def replying(config: RunnableConfig, replies: Iterable[Any]) -> RunnableConfig:
    """A config under which each `interrupt()` returns the next of these replies, and raises once they are used up.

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
    return config | {
        "configurable": here | {keys.CONFIG_KEY_SCRATCHPAD: own, keys.CONFIG_KEY_SEND: lambda writes: None}
    }
