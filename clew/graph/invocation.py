"""An invocation is one call of the graph. Its first node opens and locks the run, which is released when it ends."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import RunControl

from clew.graph.state import Input, Output, State
from clew.nodes.run import Run
from clew.threads import wait_for
from clew.views.tracing.context import setting, untraced

# Limits are the run's own, kept in the ledger. LangGraph's would start afresh on each resume.
NO_RECURSION_LIMIT = 10**9


@dataclass
class Invocation:
    """An invocation holds the open run that the nodes of one call of the graph share."""

    run: Run | None = None
    by_runner: bool = False
    """The Runner opened the run, as for `Agent.run`, and wants only its result, with no interrupt or messages."""
    is_blocking: bool = False
    _stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    _opening: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def enter(self, open_run: Callable[[], AbstractAsyncContextManager[Run]]) -> Run:
        """Return the open run, and open it with `open_run` if there is none yet."""
        async with self._opening:
            self.run = self.run or await self._stack.enter_async_context(open_run())
        return self.run

    async def leave(self) -> None:
        """Close the run and release its lock, if this invocation opened it."""
        self.run = None
        await self._stack.aclose()


current_invocation: ContextVar[Invocation] = ContextVar("invocation")


@contextmanager
def _during(invocation: Invocation) -> Iterator[None]:
    """Make an invocation the current one, and turn off LangChain's own tracer, which masks no secrets."""
    with untraced(), setting(current_invocation, invocation):
        yield


class Graph(CompiledStateGraph[State, Any, Input, Output]):
    """This graph gives each call an invocation, which is not current during a yield, when the caller's code runs."""

    async def drive(self, run: Run, control: RunControl | None, context: Any) -> None:
        """Execute an open run to its result. The ledger has every step, so only the end is checkpointed."""
        config = RunnableConfig(configurable={"thread_id": run.ledger.run_id}, recursion_limit=NO_RECURSION_LIMIT)
        with _during(Invocation(run, by_runner=True)):
            options: dict[str, Any] = {"stream_mode": [], "durability": "exit", "control": control}
            async for _ in super().astream(Input(), config, context=context, **options):
                pass

    async def astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        """Stream the graph within a new invocation. Every other async way to call the graph comes through here."""
        chunks, invocation = cast(AsyncGenerator[Any, None], super().astream(*args, **kwargs)), Invocation()
        try:
            while True:
                with _during(invocation):
                    chunk = await anext(chunks)
                yield chunk
        except StopAsyncIteration:
            return
        finally:
            with untraced():
                await chunks.aclose()
            await invocation.leave()

    def stream(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        """Stream the graph within a new invocation. Every other blocking way to call the graph comes through here."""
        chunks = cast(Generator[Any, None, None], super().stream(*args, **kwargs))
        invocation = Invocation(is_blocking=True)
        try:
            while True:
                with _during(invocation):
                    chunk = next(chunks)
                yield chunk
        except StopIteration:
            return
        finally:
            with untraced():
                chunks.close()
            wait_for(invocation.leave())
