"""The Agent: the library's front door."""

import asyncio
import functools
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from pydantic import BaseModel

from clew.config import load
from clew.config.settings import Config
from clew.errors import ConfigError, RunError, StoreError
from clew.events import Event
from clew.graph.routes import Routes
from clew.graph.wiring import NO_RECURSION_LIMIT, Graph, build
from clew.inputs import decisions, new_id, task_entry, valid_id
from clew.result import Result, RunSummary
from clew.runner.runner import CodeParts, Listener, Runner, RunRequest, with_topology_of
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
        code = CodeParts([as_tool(tool) for tool in tools], list(checks))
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
        self._listeners = [on_event] if on_event else []

    @property
    def config(self) -> Config:
        return self._runner.config

    @functools.cached_property
    def graph(self) -> Graph:
        """The compiled graph, to stream or to embed. It takes {"task": ...} and gives {"result": ...}. Async only."""
        graph = build(self._runner, Routes.of(self.config), Routes.of_workers(self.config), None)
        return graph.with_config(recursion_limit=NO_RECURSION_LIMIT)

    async def arun(
        self, task: str, *, run_id: str | None = None, follows: str | None = None, settings: Settings | None = None
    ) -> Result:
        """Run a task.

        Args:
            follows: The id of a finished run that this one follows up, with its evidence.
            settings: Settings to change for this run alone.
        """
        return await self._start(task, run_id, follows, settings or {}, self._listeners)

    async def _start(
        self, task: str, run_id: str | None, follows: str | None, settings: Settings, listeners: list[Listener]
    ) -> Result:
        runner, first = self._runner, task_entry(task)
        config, inherited = load.validate(load.merge(load.explicit(self.config), load.from_code(settings))), []
        if follows is not None:
            earlier = runner.store.open(runner.store.find(follows))
            if not earlier.main.final:
                raise RunError(f"Run {earlier.run_id} has no answer to follow up. Resume it first.")
            config, inherited = runner.settings_for(earlier, settings), earlier.entries
        with runner.store.own(run_id := self._id_for(run_id)):
            return await self._drive(RunRequest(runner.store.create(run_id, inherited), config, [first]), listeners)

    async def aresume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        call: str | None = None,
        note: str = "",
        limits: Settings | None = None,
        settings: Settings | None = None,
    ) -> Result:
        """Go on with a run. One that has its answer just gives it again.

        Args:
            approve: Approve or deny the calls that wait for a person.
            call: The id of the one call to settle. Unset: all of them.
            note: What the model is told with the approval or the denial.
            limits: Limits to change, such as {"steps": 40}.
            settings: Any other settings to change, such as {"model": {"name": ...}}.
        """
        runner = self._runner
        with runner.store.own(run_id := runner.store.find(run_id, strict=True)):
            ledger = runner.store.open(run_id)
            if ledger.main.final and ledger.main.result:
                return self._typed(ledger.main.result)
            if run_id in runner.store.queued():  # whichever worker takes its job would put this process out
                raise RunError(f"Run {run_id} is queued for the workers. Wait for it, or cancel it.")
            config = runner.settings_for(ledger, load.merge(settings or {}, {"limits": limits} if limits else {}))
            config = with_topology_of(ledger, config, settings or {})
            return await self._drive(
                RunRequest(ledger, config, decisions(ledger, approve, call, note)), self._listeners
            )

    async def afork(
        self, run_id: str, *, at: int, new_id: str | None = None, settings: Settings | None = None
    ) -> Result:
        """Go on from just after step `at` of a run, as a new run. Writes that the old run made later are not undone."""
        runner = self._runner
        parent = runner.store.open(runner.store.find(run_id))
        if not 0 <= at <= parent.usage.steps:
            raise RunError(f"Run {parent.run_id} has the steps 1 to {parent.usage.steps}, and no step {at}.")
        config = runner.settings_for(parent, settings or {})
        with runner.store.own(new_id := self._id_for(new_id)):
            ledger = runner.store.create(new_id, parent.until_step(at))
            lane = ledger.main
            if lane.split and lane.split.parts and not lane.gathered and config.topology != "orchestrate":
                raise ConfigError(f"At step {at} workers are at work. To change the topology, fork before or after.")
            return await self._drive(RunRequest(ledger, config, [], parent.run_id), self._listeners)

    async def astream(
        self, task: str, *, run_id: str | None = None, follows: str | None = None, settings: Settings | None = None
    ) -> AsyncGenerator[Event, None]:
        """Run a task, and yield its events. The last is `Finished`. Leaving the loop interrupts the run."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        running = asyncio.create_task(
            self._start(task, run_id, follows, settings or {}, [*self._listeners, events.put_nowait])
        )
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
        limits: Settings | None = None,
        settings: Settings | None = None,
    ) -> Result:
        """As `aresume`, blocking."""
        return wait_for(self.aresume(run_id, approve=approve, call=call, note=note, limits=limits, settings=settings))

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

    def _id_for(self, chosen: str | None) -> str:
        return valid_id(chosen) or new_id(self._runner.store.has)

    async def _drive(self, opening: RunRequest, listeners: list[Listener]) -> Result:
        try:
            return self._typed(await self._runner.drive(opening, listeners))
        except StoreError as error:
            ledger, why = opening.ledger, str(error)
            return Result(run_id=ledger.run_id, status="failed", reason=why, answer=why, usage=ledger.usage)

    def _typed(self, result: Result) -> Result:
        model = self._runner.from_code.output
        if model is None or result.output is None:
            return result
        return result.model_copy(update={"output": model.model_validate(result.output)})


def _chat_models(model: Runnable[Any, Any]) -> list[BaseChatModel]:
    if isinstance(model, RunnableWithFallbacks):
        return [chat for each in model.runnables for chat in _chat_models(each)]
    if not isinstance(model, BaseChatModel):
        kind = type(model).__name__
        raise ConfigError(f"model must be a name or a chat model, perhaps with fallbacks, and not a {kind}.")
    return [model]
