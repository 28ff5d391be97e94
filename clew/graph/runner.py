"""This module starts, resumes and forks runs. The Agent, the queue and the evaluations all use it."""

import functools
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from langgraph.runtime import RunControl, get_runtime

from clew import pictures
from clew.config import load
from clew.config.secrets import secrets_of
from clew.config.settings import Config
from clew.errors import ConfigError, RunError, StoreError
from clew.evidence.index import Evidence
from clew.graph.cancelling import cancellable
from clew.graph.inheritance import inherited_by
from clew.graph.invocation import NO_RECURSION_LIMIT, Graph
from clew.graph.messages import Chat
from clew.graph.request import CodeParts, Decide, Listener, RunRequest
from clew.graph.resources import Resources
from clew.graph.settings import settings_for, with_topology_of
from clew.graph.wiring import build
from clew.inputs import new_id, task_entry, valid_id
from clew.ledger.entries import MAIN
from clew.ledger.ledger import Ledger
from clew.ledger.store import Store, open_store
from clew.nodes.run import Run
from clew.result import Result

Settings = Mapping[str, Any]


class Runner:
    """A runner executes one agent's runs against its store."""

    def __init__(self, config: Config, code: CodeParts, store: Store | None = None) -> None:
        self.config, self.code = config, code
        self.resources = Resources(config, code)
        self._graphs: dict[tuple[str, ...], Graph] = {}
        self._followed: dict[str, tuple[Ledger, Evidence]] = {}
        """The ledger and evidence of the latest follow-up, by its id. In a chat, the next turn goes on from them."""
        if store:
            self.store = store

    @functools.cached_property
    def store(self) -> Store:
        """The store of the runs, which is opened on first use."""
        return open_store(self.config.store)

    async def start(
        self,
        task: str,
        run_id: str | None = None,
        follows: str | None = None,
        settings: Settings | None = None,
        listeners: Sequence[Listener] = (),
        context: Any = None,
        images: Iterable[pictures.Image] = (),
        replaces: str | None = None,
    ) -> Result:
        """Run a new task.

        Args:
            replaces: An unanswered run that this one replaces. It also replaces unanswered follow-ups of `follows`.
        """
        shown = pictures.given(images)
        first, earlier, evidence, thread = task_entry(task, shown), None, None, ""
        dropped = [replaces] if replaces and self.store.has(replaces) else []
        config = load.validate(load.merge(load.explicit(self.config), load.from_code(settings or {})))
        if follows is not None:
            kept = self._followed.pop(follows := self.store.find(follows), None)
            earlier, evidence = kept if kept and self.store.ends_as(kept[0]) else (self.store.open(follows), Evidence())
            if not earlier.main.final:
                raise RunError(f"Run {follows} has no answer to follow up. Resume it first.")
            config, thread = settings_for(earlier, self.config, settings or {}), earlier.thread
            dropped += self.store.unanswered_follow_ups(follows)
        with self.store.own(run_id := self._id_for(run_id)):
            ledger = self.store.create(run_id, [], earlier)
            effects = inherited_by(ledger, map(self.store.open, dict.fromkeys(dropped)))
            entries = [*pictures.new_to(ledger, shown), first, *effects]
            request = RunRequest(ledger, config, entries, listeners, thread=thread, context=context, evidence=evidence)
            result = await self._result(request)
        self._followed = {run_id: (ledger, evidence)} if evidence and ledger.main.final else self._followed
        return result

    async def resume(
        self, run_id: str, decide: Decide, settings: Settings, listeners: Sequence[Listener] = (), context: Any = None
    ) -> Result:
        """Continue a stored run with the decisions that `decide` returns. A finished run only gives its result."""
        with self.store.own(run_id := self.store.find(run_id, strict=True)):
            ledger = self.store.open(run_id)
            if ledger.main.final and ledger.main.result:
                return self._typed(ledger.main.result)
            request = self._resumption(ledger, decide, settings)
            return await self._result(replace(request, listeners=listeners, context=context, checks_edits=True))

    async def fork(self, run_id: str, at: int, fork_id: str | None, settings: Settings, context: Any = None) -> Result:
        """Start a new run from a copy of another's first `at` steps. It is told of that run's later effects."""
        parent = self.store.open(self.store.find(run_id))
        if not 0 <= at <= parent.usage.steps:
            raise RunError(f"Run {parent.run_id} has the steps 1 to {parent.usage.steps}, and no step {at}.")
        config = settings_for(parent, self.config, settings)
        with self.store.own(fork_id := self._id_for(fork_id)):
            ledger = self.store.create(fork_id, parent.until_step(at))
            is_split = ledger.workers and not ledger.main.gathered
            if is_split and config.topology != load.validate(parent.settings).topology:
                raise ConfigError(f"At step {at} workers are at work. To change the topology, fork before or after.")
            effects = inherited_by(ledger, [parent])
            return await self._result(RunRequest(ledger, config, effects, fork_of=parent.run_id, context=context))

    async def validate(self) -> None:
        """Raise any error that would keep every run from starting."""
        self._own_graph(self.config)
        await self.resources.validate()

    async def drive(self, request: RunRequest, control: RunControl | None = None) -> Result:
        """Execute a locked run to its result. Raise StoreError, or GraphDrained if `control` ends it early."""
        lane = request.ledger.main
        before = lane.result
        try:
            async with self._opened(request) as run:
                await self._own_graph(run.config).drive(run, control, request.context)
        except StoreError:
            if lane.result is None or lane.result is before:  # else only the last checkpoint is missing
                raise
        assert lane.result
        return lane.result

    @functools.cached_property
    def graph(self) -> Graph:
        """The graph for direct use from LangGraph, where the caller brings a checkpointer or has none."""
        return build(self, self.config.topologies(), None).with_config(recursion_limit=NO_RECURSION_LIMIT)

    @asynccontextmanager
    async def begun(self, run_id: str | None, chat: Chat) -> AsyncIterator[Run]:
        """Open a new run for a direct caller of the graph, unless an earlier try at the same invocation began it."""
        if run_id and self.store.has(run_id):
            async with self.reopened(run_id) as run:
                yield run
            return
        instructions = "\n\n".join(filter(None, (self.config.instructions, chat.instructions)))
        config = self.config.model_copy(update={"instructions": instructions}) if instructions else self.config
        window = await self.resources.window() if chat.exchanges[1:] else 0
        with self.store.own(run_id := self._id_for(run_id)):
            said = Ledger(run_id)
            said.secrets = secrets_of(config)
            said.append(MAIN, *chat.entries(run_id, window))
            request = RunRequest(self.store.create(run_id, said.entries), config)
            async with self._opened(replace(request, context=get_runtime().context)) as run:
                yield run

    @asynccontextmanager
    async def reopened(self, run_id: str, decide: Decide = lambda ledger: ()) -> AsyncIterator[Run]:
        """Open a stored run for a direct caller of the graph. After a breakpoint it continues exactly where it was."""
        with self.store.own(run_id):
            request = self._resumption(ledger := self.store.open(run_id), decide, {})
            request.continues = ledger.main.result is None
            async with self._opened(replace(request, context=get_runtime().context)) as run:
                yield run

    @asynccontextmanager
    async def _opened(self, request: RunRequest) -> AsyncIterator[Run]:
        async with self.resources.opened(request, self.store) as run:
            with cancellable(self.store, run.ledger.run_id, run.budget.cancel):
                yield run

    def _resumption(self, ledger: Ledger, decide: Decide, settings: Settings) -> RunRequest:
        if ledger.run_id in self.store.queued():  # whichever worker takes its job would put this process out
            raise RunError(f"Run {ledger.run_id} is queued for the workers. Wait for it, or cancel it.")
        config = with_topology_of(ledger, settings_for(ledger, self.config, settings), settings)
        return RunRequest(ledger, config, decide(ledger))

    async def _result(self, request: RunRequest) -> Result:
        try:
            return self._typed(await self.drive(request))
        except StoreError as error:
            ledger, why = request.ledger, str(error)
            return Result(run_id=ledger.run_id, status="failed", reason=why, answer=why, usage=ledger.usage)

    def _typed(self, result: Result) -> Result:
        if self.code.output is None or result.output is None:
            return result
        return result.model_copy(update={"output": self.code.output.model_validate(result.output)})

    def _id_for(self, chosen: str | None) -> str:
        return valid_id(chosen) or new_id(self.store.has)

    def _own_graph(self, config: Config) -> Graph:
        if (key := config.topologies()) not in self._graphs:
            self._graphs[key] = build(self, key, self.store.checkpoints())
        return self._graphs[key]
