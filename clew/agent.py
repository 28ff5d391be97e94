"""The Agent, which is the library's entry point."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from pydantic import BaseModel

from clew import inputs
from clew.config import load
from clew.config.settings import Config
from clew.errors import ConfigError
from clew.events import Event, Finished
from clew.graph.cancelling import cancel
from clew.graph.invocation import Graph
from clew.graph.request import CodeParts, Listener
from clew.graph.runner import Runner
from clew.inputs import Ruling
from clew.pictures import Image
from clew.result import Result, RunSummary
from clew.threads import awaitable, blocking, blocking_stream, is_on_a_loop
from clew.tools.adapt import as_tool
from clew.tools.files.changes import Changes

Settings = Mapping[str, Any]


class Agent:
    """An agent runs tasks with a model and tools. One agent can run many tasks at once.

    Args:
        config: The path of a TOML file, a preset's name, a dict or a Config.
        tools: Plain functions, `@tool` functions or LangChain tools.
        model: A model's name, or any LangChain chat model, also one with fallbacks.
        output: A pydantic model or a JSON Schema that the answer must fit.
        checks: Functions of the draft and the evidence. Each returns what is wrong, or nothing.
        middleware: LangChain's `AgentMiddleware`, with no hooks but `wrap_model_call` and `wrap_tool_call`.
        on_event: Called with each event of every run. It must not block. What it raises is only logged.
    """

    def __init__(
        self,
        config: load.Source = None,
        *,
        tools: Iterable[Any] = (),
        model: str | Runnable[Any, Any] | None = None,
        output: type[BaseModel] | dict[str, Any] | None = None,
        checks: Iterable[Callable[..., Any]] = (),
        middleware: Iterable[Any] = (),
        on_event: Callable[[Event], None] | None = None,
    ) -> None:
        code = CodeParts([as_tool(tool) for tool in tools], list(checks), listeners=[on_event] if on_event else [])
        code.middleware = list(middleware)
        code.tools += (as_tool(tool) for each in code.middleware for tool in getattr(each, "tools", ()))
        code.streams = getattr(on_event, "wants_tokens", on_event is not None)
        given: dict[str, Any] = {}
        if isinstance(model, Runnable):
            code.models = _chat_models(model)
        elif model is not None:
            given["model"] = model
        if isinstance(output, type) and issubclass(output, BaseModel):
            code.output, given["output"] = output, output.model_json_schema()
        elif output is not None:
            given["output"] = output
        self._runner = Runner(load.load(config, given), code)

    @property
    def config(self) -> Config:
        """The agent's settings, merged from all their sources."""
        return self._runner.config

    @property
    def graph(self) -> Graph:
        """The compiled graph, to call, stream or embed. It takes `messages` or a `task`, and adds `result`."""
        return self._runner.graph

    async def arun(
        self,
        task: str,
        *,
        run_id: str | None = None,
        follows: str | None = None,
        settings: Settings | None = None,
        context: Any = None,
        images: Iterable[Image] = (),
    ) -> Result:
        """Run a task.

        Args:
            follows: The id of a finished run that this one follows up, with its evidence.
            settings: Settings to change for this run alone.
            context: What tools get as `runtime.context`. It is never stored, traced or shown to the model.
            images: Pictures that go with the task: files, `data:` URLs or bytes.
        """
        return await self._runner.start(task, run_id, follows, settings, (), context, images)

    async def aresume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        call: str | None = None,
        note: str = "",
        reply: Any = None,
        arguments: Settings | None = None,
        happened: bool = False,
        limits: Settings | None = None,
        settings: Settings | None = None,
        context: Any = None,
    ) -> Result:
        """Continue a run. One that already has its answer just returns it again.

        Args:
            approve: Approve or deny the calls that wait for a person.
            call: The id of the one call to decide on. Unset: all of them.
            note: What the model is told with the approval or the denial.
            reply: The answer to a tool's question.
            arguments: With an approval, what the call is to run with in place of its own.
            happened: The write that is in doubt did take effect.
            limits: Limits to change, such as {"steps": 40}.
            settings: Any other settings to change, such as {"model": {"name": ...}}.
            context: A run that had one needs it again.
        """
        decide = Ruling(approve, call, note, reply, arguments, happened).entries_for
        return await self._runner.resume(run_id, decide, load.with_limits(settings, limits), (), context)

    async def afork(
        self, run_id: str, *, at: int, new_id: str | None = None, settings: Settings | None = None, context: Any = None
    ) -> Result:
        """Start a new run from just after step `at` of another. Its model is told of the old run's later effects."""
        return await self._runner.fork(run_id, at, new_id, settings or {}, context)

    def astream(self, task: str, **options: Any) -> AsyncGenerator[Event, None]:
        """Run a task, with the arguments of `arun`, and yield its events. Leaving the loop interrupts the run."""
        return _events_of(lambda tell: self._runner.start(task, listeners=[tell], **options))

    def astream_resume(
        self,
        run_id: str,
        *,
        limits: Settings | None = None,
        settings: Settings | None = None,
        context: Any = None,
        **ruling: Any,
    ) -> AsyncGenerator[Event, None]:
        """Continue a run, with the arguments of `aresume`, and yield its events."""
        decide, changed = Ruling(**ruling).entries_for, load.with_limits(settings, limits)
        return _events_of(lambda tell: self._runner.resume(run_id, decide, changed, [tell], context))

    run, resume, fork = blocking(arun), blocking(aresume), blocking(afork)
    stream, stream_resume = blocking_stream(astream), blocking_stream(astream_resume)

    def cancel(self, run_id: str) -> None:
        """Stop a run, in any process, and wait until it has, unless called from `on_event`. It can be resumed."""
        store = self._runner.store
        cancel(store, store.find(run_id, strict=True), may_wait=not is_on_a_loop())

    def send(self, run_id: str, text: str) -> None:
        """Give a run a message, from any process. No further call starts until its model has read it."""
        inputs.send(self._runner.store, run_id, text, self.config)

    def diff(self, run_id: str) -> str:
        """Return, as a unified diff, what a run's file tools changed."""
        store = self._runner.store
        return Changes(store.changes_of(store.require(run_id))).diff()

    def undo(self, run_id: str) -> list[str]:
        """Put back what a run's file tools changed, and name the files. One that has changed since raises RunError."""
        store = self._runner.store
        with store.own(run_id := store.require(run_id, strict=True)):
            return Changes(store.changes_of(run_id)).undo()

    acancel, asend = awaitable(cancel), awaitable(send)

    def as_tool(self, name: str, description: str) -> Any:
        """Return this agent as a tool with the one parameter `task`. Its work is a part of its caller's run."""
        if self.config.topology == "orchestrate":
            raise ConfigError("An agent that is used as a tool cannot orchestrate. It can still use for_each.")

        def delegate(task: str) -> None:
            raise AssertionError("`verify` gives it a worker, and never calls it")

        delegate.__name__ = name
        return replace(as_tool(delegate), description=description, specialist=self._runner.resources)

    def runs(self) -> list[RunSummary]:
        """List the runs in the store, newest first."""
        return self._runner.store.runs()

    def delete(self, run_id: str) -> None:
        """Delete a run, by its whole id."""
        self._runner.store.delete(run_id)


def runner_of(agent: Agent) -> Runner:
    """Return an agent's runner, for the queue and the chat. As an attribute it would have to stay public for good."""
    return agent._runner  # noqa: SLF001


async def _events_of(begin: Callable[[Listener], Coroutine[Any, Any, Result]]) -> AsyncGenerator[Event, None]:
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    running, last = asyncio.create_task(begin(events.put_nowait)), None
    running.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while event := await events.get():
            yield (last := event)
        result = await running
        if not isinstance(last, Finished):  # it had ended before, or its store failed
            yield Finished(run_id=result.run_id, usage=result.usage, result=result)
    finally:
        running.cancel()
        await asyncio.wait([running])


def _chat_models(model: Runnable[Any, Any]) -> list[BaseChatModel]:
    if isinstance(model, RunnableWithFallbacks):
        return [chat for each in model.runnables for chat in _chat_models(each)]
    if not isinstance(model, BaseChatModel):
        kind = type(model).__name__
        raise ConfigError(f"model must be a name or a chat model, perhaps with fallbacks, and not a {kind}.")
    return [model]
