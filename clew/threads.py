"""Running blocking code from async code, and async code from blocking code."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import functools
import inspect
import os
import queue
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

Inbox = queue.SimpleQueue[Callable[[], None]]

_CLEANUP_SECONDS = 5
_MOST_IDLE = 16


async def in_thread(function: Callable[[], T]) -> T:
    """Run blocking code in a daemon thread. Unlike `asyncio.to_thread`, a stuck one does not hold up exit."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def work() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function())
        except (SystemExit, StopIteration, KeyboardInterrupt) as error:  # these would end or hang the event loop
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    idle = _idle_threads(os.getpid())
    try:
        inbox = idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox, idle), daemon=True).start()
    inbox.put(functools.partial(contextvars.copy_context().run, work))
    return await asyncio.wrap_future(future)


@functools.cache
def _idle_threads(process: int) -> list[Inbox]:
    """Return the inboxes of a process's idle threads. A few are kept, as starting one costs more than most calls."""
    return []


def _serve(inbox: Inbox, idle: list[Inbox]) -> None:
    while True:
        inbox.get()()
        if len(idle) >= _MOST_IDLE:
            return
        idle.append(inbox)


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, whether it blocks or is async."""
    bound = functools.partial(function, *args, **kwargs)
    value = bound() if inspect.iscoroutinefunction(function) else await in_thread(bound)
    return await value if inspect.isawaitable(value) else value


async def together(coroutines: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Run coroutines concurrently. The first error cancels the others, and is not wrapped as in a TaskGroup."""
    tasks = [asyncio.create_task(each) for each in coroutines]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine from blocking code, also where an event loop is running, as in a notebook."""
    finished = threading.Event()

    async def work() -> T:
        try:
            return await coroutine
        finally:
            finished.set()

    future = in_background(work())
    try:
        while not finished.wait(0.2):  # a wait with no timeout misses Ctrl-C on some platforms
            pass
    except BaseException:
        future.cancel()
        with contextlib.suppress(KeyboardInterrupt):
            finished.wait(_CLEANUP_SECONDS)
        raise
    return future.result()


def is_on_a_loop() -> bool:
    """Whether an event loop is running in this thread."""
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def in_background(coroutine: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    """Start a coroutine on a background event loop, and return its future."""
    # An async tool that runs another agent is itself on a background loop, and needs the next one.
    return asyncio.run_coroutine_threadsafe(coroutine, _loop(os.getpid(), getattr(_thread, "depth", 0)))


_thread = threading.local()


@functools.cache
def _loop(process: int, depth: int) -> asyncio.AbstractEventLoop:
    """Start a background loop that is never closed, as a user's model or tool may hold connections bound to it."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        _thread.depth = depth + 1
        while True:
            # In a tool's subtask these end `run_forever`, though they are also that task's result.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, name="clew", daemon=True).start()
    return loop


def iterate(items: AsyncGenerator[T, None]) -> Iterator[T]:
    """Yield an async generator's items to blocking code."""

    async def take() -> list[T]:
        async for item in items:
            return [item]
        return []

    try:
        while taken := wait_for(take()):
            yield taken[0]
    finally:
        if not sys.is_finalizing():  # by then the loop's thread no longer runs
            wait_for(items.aclose())


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Return the blocking form of an async method, with the same arguments and docstring."""

    @functools.wraps(method)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        return wait_for(method(*args, **kwargs))

    return twin


def blocking_stream(method: Callable[P, AsyncGenerator[T, None]]) -> Callable[P, Iterator[T]]:
    """Return the blocking form of a method that gives an async generator."""
    return functools.wraps(method)(lambda *args, **kwargs: iterate(method(*args, **kwargs)))


def awaitable(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Return the async form of a blocking method, which runs in a thread."""

    @functools.wraps(method)
    async def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        return await in_thread(lambda: method(*args, **kwargs))

    return twin
