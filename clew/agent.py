"""The Agent: the library's front door."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from pydantic import BaseModel

from clew.config import load
from clew.config.settings import Config
from clew.errors import ConfigError
from clew.events import Event
from clew.graph.visit import Graph
from clew.inputs import decisions
from clew.result import Result, RunSummary
from clew.runner.request import CodeParts
from clew.runner.runner import Runner
from clew.threads import iterate, wait_for
from clew.tools.adapt import as_tool

Settings = Mapping[str, Any]


class Agent:
    """Runs tasks, many at once if asked to.

    Args:
        config: The path of a TOML file, a preset's name, a dict or a Config.
        tools: Plain functions, `@tool` functions or LangChain tools.
        model: A model's name, or any LangChain chat model, also one with fallbacks.
        output: A pydantic model or a JSON Schema that the answer must fit.
        checks: Functions of the draft and the evidence. Each returns what is wrong, or nothing.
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
        on_event: Callable[[Event], None] | None = None,
    ) -> None:
        code = CodeParts([as_tool(tool) for tool in tools], list(checks), listeners=[on_event] if on_event else [])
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
        return self._runner.config

    @property
    def graph(self) -> Graph:
        """The compiled graph, to call, stream or embed. It takes `messages` or a `task`, and adds `result`."""
        return self._runner.graph

    async def arun(
        self, task: str, *, run_id: str | None = None, follows: str | None = None, settings: Settings | None = None
    ) -> Result:
        """Run a task.

        Args:
            follows: The id of a finished run that this one follows up, with its evidence.
            settings: Settings to change for this run alone.
        """
        return await self._runner.start(task, run_id, follows, settings)

    async def aresume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        call: str | None = None,
        note: str = "",
        reply: Any = None,
        limits: Settings | None = None,
        settings: Settings | None = None,
    ) -> Result:
        """Go on with a run. One that has its answer just gives it again.

        Args:
            approve: Approve or deny the calls that wait for a person.
            call: The id of the one call to settle. Unset: all of them.
            note: What the model is told with the approval or the denial.
            reply: The answer to a tool's question.
            limits: Limits to change, such as {"steps": 40}.
            settings: Any other settings to change, such as {"model": {"name": ...}}.
        """
        changed = load.merge(settings or {}, {"limits": limits} if limits else {})
        return await self._runner.resume(run_id, lambda ledger: decisions(ledger, approve, call, note, reply), changed)

    async def afork(
        self, run_id: str, *, at: int, new_id: str | None = None, settings: Settings | None = None
    ) -> Result:
        """Go on from just after step `at` of a run, as a new run. Writes that the old run made later are not undone."""
        return await self._runner.fork(run_id, at, new_id, settings or {})

    async def astream(
        self, task: str, *, run_id: str | None = None, follows: str | None = None, settings: Settings | None = None
    ) -> AsyncGenerator[Event, None]:
        """Run a task, and yield its events. The last is `Finished`. Leaving the loop interrupts the run."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        running = asyncio.create_task(self._runner.start(task, run_id, follows, settings, [events.put_nowait]))
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            await running
        finally:
            running.cancel()
            await asyncio.wait([running])

    def run(
        self, task: str, *, run_id: str | None = None, follows: str | None = None, settings: Settings | None = None
    ) -> Result:
        """As `arun`, blocking."""
        return wait_for(self.arun(task, run_id=run_id, follows=follows, settings=settings))

    def resume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        call: str | None = None,
        note: str = "",
        reply: Any = None,
        limits: Settings | None = None,
        settings: Settings | None = None,
    ) -> Result:
        """As `aresume`, blocking."""
        return wait_for(
            self.aresume(run_id, approve=approve, call=call, note=note, reply=reply, limits=limits, settings=settings)
        )

    def fork(self, run_id: str, *, at: int, new_id: str | None = None, settings: Settings | None = None) -> Result:
        """As `afork`, blocking."""
        return wait_for(self.afork(run_id, at=at, new_id=new_id, settings=settings))

    def stream(
        self, task: str, *, run_id: str | None = None, follows: str | None = None, settings: Settings | None = None
    ) -> Iterator[Event]:
        """As `astream`, blocking."""
        return iterate(self.astream(task, run_id=run_id, follows=follows, settings=settings))

    def runs(self) -> list[RunSummary]:
        """The runs in the store, newest first."""
        return self._runner.store.runs()

    def delete(self, run_id: str) -> None:
        """Delete a run, by its whole id."""
        self._runner.store.delete(run_id)


def runner_of(agent: Agent) -> Runner:
    """For the queue's workers. It is no attribute, since those of an Agent are public for good."""
    return agent._runner  # noqa: SLF001


def _chat_models(model: Runnable[Any, Any]) -> list[BaseChatModel]:
    if isinstance(model, RunnableWithFallbacks):
        return [chat for each in model.runnables for chat in _chat_models(each)]
    if not isinstance(model, BaseChatModel):
        kind = type(model).__name__
        raise ConfigError(f"model must be a name or a chat model, perhaps with fallbacks, and not a {kind}.")
    return [model]
