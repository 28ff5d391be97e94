"""Taking a run up: owning it, equipping it with models and tools, and driving the graph over it."""

import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import RunControl
from pydantic import BaseModel

from clew.checks.output import OutputType
from clew.config import load
from clew.config.masking import mask
from clew.config.secrets import secrets_of, storable
from clew.config.settings import Config, Role
from clew.errors import ConfigError, StoreError
from clew.events import Event, event_for
from clew.graph.routes import Routes, next_node
from clew.graph.run import Run
from clew.graph.state import State
from clew.graph.wiring import NO_RECURSION_LIMIT, Graph, build
from clew.inputs import new_id, task_entry
from clew.ledger import entries as e
from clew.ledger.lane import CallRecord, Request
from clew.ledger.ledger import Ledger
from clew.models.base import Model
from clew.models.choose import choose, connect
from clew.models.faults import ModelFault
from clew.models.retry import with_retries
from clew.plain import clean
from clew.result import Result
from clew.store import Store, open_store
from clew.tools.contract import Tool
from clew.tools.load import Toolset, equip
from clew.version import __version__
from clew.views.tracing import context as tracing
from clew.views.tracing.trace import Trace

Listener = Callable[[Event], None]


@dataclass
class CodeParts:
    """What a program passed in, which no stored run can bring back by itself."""

    tools: list[Tool] = field(default_factory=list)
    checks: list[Callable[..., Any]] = field(default_factory=list)
    models: list[BaseChatModel] = field(default_factory=list)
    """A chat model, and its fallbacks."""
    output: type[BaseModel] | None = None

    @property
    def names(self) -> list[str]:
        checks = (f"check {_name(check)}" for check in self.checks)
        return [*(f"tool {tool.name}" for tool in self.tools), *checks, *(["the model"] if self.models else [])]


@dataclass
class RunRequest:
    """How a run is to be taken up."""

    ledger: Ledger
    config: Config
    entries: list[e.AnyEntry]
    """To record along with the opening: a task, or a person's decisions."""
    fork_of: str | None = None


class Runner:
    def __init__(self, config: Config, from_code: CodeParts) -> None:
        self.config, self.from_code = config, from_code
        self._running: dict[str, Run] = {}
        self.traces: dict[Ledger, Trace] = {}
        self._entered: dict[str, contextlib.AsyncExitStack] = {}
        self._graphs: dict[tuple[Routes, Routes], Graph] = {}

    @functools.cached_property
    def store(self) -> Store:
        return open_store(self.config.store)

    def settings_for(self, ledger: Ledger, overrides: Mapping[str, Any]) -> Config:
        """A stored run's settings, then those that this agent has and no earlier one had, then overrides."""
        earlier = load.merge(*(each.agent_settings for each in ledger.openings))
        own = load.changes(earlier, load.explicit(self.config))
        if "name" not in own.get("model", {}) and self.config.model.provider not in ("", _provider(ledger)):
            own.pop("model", None)  # a flag moved the run to another provider, which must not get this one's key
        return load.validate(load.merge(self._still_in_force(ledger, earlier), own, load.from_code(overrides)))

    def _still_in_force(self, ledger: Ledger, earlier: load.Settings) -> load.Settings:
        """A stored run's settings, less those that it had from this agent's file and that are no longer there."""
        file = self.config.file
        had = {key for each in ledger.openings if file and each.config_file == file.path for key in each.file_keys}
        by_flag = dict(load.flattened(load.changes(earlier, ledger.settings)))
        return load.without(ledger.settings, had - set(file.keys if file else ()) - by_flag.keys())

    async def drive(self, opening: RunRequest, listeners: list[Listener], control: RunControl | None = None) -> Result:
        """Raises StoreError if the store fails, and GraphDrained if `control` ends it early, between two nodes."""
        ledger, before = opening.ledger, opening.ledger.main.result
        try:
            async with self._taken_up(opening, listeners) as run:
                thread = RunnableConfig(configurable={"thread_id": ledger.run_id}, recursion_limit=NO_RECURSION_LIMIT)
                graph = self._graph(run.config)
                start = None if await _checkpoint_agrees(graph, thread, run) else State(run_id=ledger.run_id)
                await graph.ainvoke(start, thread, durability="sync", control=control)
        except StoreError:
            if ledger.main.result is None or ledger.main.result is before:  # else only the last checkpoint is missing
                raise
        assert ledger.main.result
        return ledger.main.result

    async def validate(self) -> None:
        """Raise what would keep every run from starting, such as a tool file that does not load."""
        config, code = self.config, self.from_code
        self._graph(config)
        self._output(config)
        async with contextlib.AsyncExitStack() as stack:
            await equip(config, Toolset(code.tools, code.checks), stack, lambda notice: None)
            if self._has_model(config):
                for model in dict.fromkeys(chain[0] for chain in self._models(config, stack).values()):
                    await _require_working(model, secrets_of(config))

    def _output(self, config: Config) -> OutputType | None:
        return OutputType(config.output, self.from_code.output) if config.output else None

    def _has_model(self, config: Config) -> bool:
        is_given = bool(config.model.name or self.from_code.models)
        if config.model.base_url and not is_given:
            raise ConfigError("model.base_url is set, so model.name must say which model to use there.")
        return is_given

    def _graph(self, config: Config) -> Graph:
        key = Routes.of(config), Routes.of_workers(config)
        if key not in self._graphs:
            self._graphs[key] = build(self, *key, self.store.checkpoints(), takes=State)
        return self._graphs[key]

    async def enter(self, state: State) -> Run:
        if (run := self._running.get(state.get("run_id", ""))) is None:
            run_id, task = new_id(self.store.has), task_entry(state.get("task", ""))
            async with contextlib.AsyncExitStack() as stack:
                stack.enter_context(self.store.own(run_id))
                opening = RunRequest(self.store.create(run_id, []), self.config, [task])
                run = await stack.enter_async_context(self._taken_up(opening, []))
                self._entered[run_id] = stack.pop_all()
        return run

    async def leave(self, run: Run) -> None:
        if stack := self._entered.pop(run.ledger.run_id, None):
            await stack.aclose()

    @contextlib.asynccontextmanager
    async def _taken_up(self, opening: RunRequest, listeners: list[Listener]) -> AsyncIterator[Run]:
        """Nothing is recorded until the run has all it needs, so a mistake in the settings leaves no trace."""
        ledger, config, code = opening.ledger, opening.config, self.from_code
        needed = ledger.openings[-1].from_code if ledger.openings else []
        if missing := [name for name in needed if name not in code.names]:
            raise ConfigError(
                f"This run was given {', '.join(missing)} in code. "
                "Go on with it from code, with an Agent that has the same."
            )
        notices: list[str] = []
        output = self._output(config)
        async with contextlib.AsyncExitStack() as stack:
            toolset = await equip(config, Toolset(code.tools, code.checks), stack, notices.append)
            if not self._has_model(config):  # after the tools, since picking one may start a download
                name, why = await choose()
                config = load.validate(load.merge(load.explicit(config), {"model": name}))
                notices.insert(0, f"Using {name}: {why}")
            run = Run(
                ledger,
                config,
                self._models(config, stack),
                toolset.by_name,
                toolset.checks,
                output,
                self.store.is_local,
            )
            ledger.secrets = secrets_of(config)
            ledger.listeners += (functools.partial(_tell, listener, ledger) for listener in listeners)
            opened = e.Opened(
                version=__version__,
                settings=storable(load.explicit(config)),
                agent_settings=storable(load.explicit(self.config)),
                config_file=self.config.file.path if self.config.file else "",
                file_keys=self.config.file.keys if self.config.file else [],
                from_code=code.names,
                fork_of=opening.fork_of,
            )
            ledger.start_clock()
            ledger.append(e.MAIN, opened, *opening.entries, *(e.Notice(text=clean(text)) for text in notices))
            self._running[ledger.run_id] = run
            stack.callback(self._running.pop, ledger.run_id)
            if tracing.is_on(config.langsmith):
                await self._trace(run, stack)
            yield run

    async def _trace(self, run: Run, stack: contextlib.AsyncExitStack) -> None:
        from clew.views.tracing.session import traced

        session = traced(run.ledger, run.config, run.models["agent"][0].name, [_name(check) for check in run.checks])
        if trace := await stack.enter_async_context(session):
            self.traces[run.ledger] = trace
            stack.callback(self.traces.pop, run.ledger)

    def _models(self, config: Config, stack: contextlib.AsyncExitStack) -> dict[Role, list[Model]]:
        chains: dict[Role, list[Model]] = {}
        for role in get_args(Role):
            settings = config.model_for(role)
            if shared := next((chain for chain in chains.values() if chain[0].config == settings), None):
                chains[role] = shared
                continue
            given = self.from_code.models if settings.name == config.model.name else []
            chains[role] = [Model(settings, chat) for chat in given]
            for number, fallback in enumerate(chains[role][1:], 1):
                fallback.name += f" (fallback {number})"
            for each in settings.chain[bool(given) :]:
                chains[role].append(model := connect(each))
                stack.push_async_callback(model.close)
            for model in chains[role]:
                model.require_price(config.limits)
        return chains


async def _require_working(model: Model, secrets: list[str]) -> None:
    try:
        await with_retries(model.probe, model.config)
        try:
            await model.reach()
        except ModelFault:  # some servers, and some keys, give replies but no list of models
            greeting = Request("propose", [e.Message(role="user", text="Hello.")], reply_tokens=16)
            await with_retries(lambda: model.ask(greeting), model.config)
    except ModelFault as fault:
        raise ConfigError(mask(str(fault), secrets)) from None


async def _checkpoint_agrees(graph: Graph, thread: RunnableConfig, run: Run) -> bool:
    """Whether the checkpoint stands where the ledger does. After a kill the ledger may be ahead, and then it wins."""
    node = next_node(run, run.ledger.main, Routes.of(run.config))
    if len(run.ledger.openings) == 1 or node == "work":  # workers go on from their own lanes
        return False
    return [task.name for task in (await graph.aget_state(thread)).tasks] == [node]


def writes_in_flight(ledger: Ledger) -> list[CallRecord]:
    return [r for r in ledger.calls.values() if r.started and r.started.writes and not (r.outcome or r.held)]


def with_topology_of(ledger: Ledger, config: Config, asked: Mapping[str, Any]) -> Config:
    """A run keeps the routes that it started with."""
    before = load.validate(ledger.settings)
    wanted = load.validate(load.merge(ledger.settings, load.from_code(asked)))
    if (Routes.of(wanted), Routes.of_workers(wanted)) != (Routes.of(before), Routes.of_workers(before)):
        raise ConfigError(f"Run {ledger.run_id} keeps the topology that it started with. To change it, fork the run.")
    routes = {
        "topology": before.topology,
        "planner": {"enabled": before.planner.enabled},
        "critic": {"enabled": before.critic.enabled},
        "workers": {"topology": before.workers.topology},
    }
    return load.validate(load.merge(load.explicit(config), load.changes(config.model_dump(), routes)))


def _provider(ledger: Ledger) -> str:
    return load.validate({"model": ledger.settings.get("model", {})}).model.provider


def _name(check: Callable[..., Any]) -> str:
    return getattr(check, "__name__", type(check).__name__)


def _tell(listener: Listener, ledger: Ledger, entry: e.AnyEntry) -> None:
    if event := event_for(entry, ledger):
        try:
            listener(event)
        except (Exception, SystemExit):  # it only watches, and the run may be between a write and its record
            logging.getLogger("clew").exception("on_event raised. The run goes on.")
