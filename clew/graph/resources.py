"""This module loads a run's tools and models, and records that the run was opened."""

import functools
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import get_args

from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from clew.calling.output import OutputType
from clew.config import load
from clew.config.masking import mask
from clew.config.secrets import secrets_in_env_files, secrets_of, storable
from clew.config.settings import Config, Role
from clew.errors import ConfigError, ToolError
from clew.events import Event, Token, events_for
from clew.graph.request import CodeParts, Listener, RunRequest
from clew.ledger import entries as e
from clew.ledger.ledger import Ledger
from clew.ledger.store import Store
from clew.ledger.store.notes import NoteStore
from clew.ledger.upgrade import FORMAT
from clew.models.base import DEFAULT_WINDOW, Model
from clew.models.choose import choose, connect
from clew.models.faults import ModelFault
from clew.models.http import openai_address
from clew.models.retry import require_working
from clew.nodes.budget import Budget
from clew.nodes.check import name_of
from clew.nodes.run import Run
from clew.plain import clean
from clew.tools.arguments import repair_arguments
from clew.tools.builtin import BUILT_IN
from clew.tools.contract import Tool
from clew.tools.files.folder import Folder
from clew.tools.load import Toolset, load_toolset
from clew.tools.notes import Notes
from clew.version import __version__
from clew.views.tracing import context as tracing


@dataclass
class Resources:
    """An agent's resources are its own settings and the objects that it was given in code."""

    config: Config
    code: CodeParts

    @asynccontextmanager
    async def opened(self, request: RunRequest, store: Store) -> AsyncIterator[Run]:
        """Open a run. Nothing is recorded until it has all that it needs, so a mistake in settings leaves no trace."""
        ledger, code = request.ledger, self.code
        self._require_what_it_had(request)
        notices: list[str] = []
        async with AsyncExitStack() as stack:
            budget = Budget(request.config.limits, ledger)
            run = await self.build_run(request.config, ledger, budget, store, stack, notices)
            run.carried = request.evidence
            _qualify_shared_names(run, {})
            if request.checks_edits:
                _check_edits(request.entries, run)
            listeners = [*code.listeners, *request.listeners]
            ledger.listeners += (functools.partial(_emit_entry, each, ledger) for each in listeners)
            if code.streams or request.listeners:
                run.on_token = functools.partial(_emit_token, listeners, ledger)
            opening = self._opening(request, run.config)
            _add_folders_instructions(run)  # after the opening, which would store them as a setting
            if request.entries or not ledger.main.final:
                ledger.start_clock()
                told = (e.Notice(text=clean(text)) for text in notices)
                await _trace(run, opening, stack)
                ledger.append(e.MAIN, opening, *request.entries, *told)
            yield run

    def _require_what_it_had(self, request: RunRequest) -> None:
        last = next(reversed(request.ledger.openings), None)
        if missing := [name for name in (last.from_code if last else ()) if name not in self.code.names]:
            raise ConfigError(
                f"This run was given {', '.join(missing)} in code. "
                "Go on with it from code, with an Agent that is given them too."
            )
        if last and last.has_context and request.context is None:
            raise ConfigError("This run was given a context, which is never stored. Pass context= again to go on.")
        if last and last.has_address and self._takes_address(request.config) and not openai_address():
            raise ConfigError("This run used the server in OPENAI_BASE_URL. Set that again, or set model.base_url.")

    def _takes_address(self, config: Config) -> bool:
        return not self.code.models and any(each.provider == "openai" and not each.base_url for each in config.models)

    async def build_run(
        self, config: Config, ledger: Ledger, budget: Budget, store: Store, stack: AsyncExitStack, notices: list[str]
    ) -> Run:
        """Load the tools and connect the models of a run and of its specialists. `stack` closes them."""
        output = self._output(config)
        toolset = await load_toolset(config, Toolset(self.code.tools, self.code.checks), stack, notices.append)
        if not self._has_model(config):  # after the tools, since picking one may start a download
            name, why = await choose()
            config = load.validate(load.merge(load.explicit(config), {"model": name}))
            notices.insert(0, f"Using {name}: {why}")
        run = Run(ledger, config, self._models(config, stack), toolset.by_name, toolset.checks, output, store, budget)
        if self.code.middleware:
            from clew.nodes.middleware import Middleware  # late, since only a program that has some has langchain

            run.middleware = Middleware(self.code.middleware)
        if config.memory.notes:
            run.notes = Notes(_parents_store() or NoteStore(store), config.memory.notes)
        folders = filter(None, (config.tools.files, config.tools.docs))
        in_files = (secret for folder in folders for secret in secrets_in_env_files(folder))
        ledger.secrets = sorted({*ledger.secrets, *secrets_of(config), *in_files}, key=len, reverse=True)
        for tool in (tool for tool in toolset.tools if tool.specialist):
            theirs: Resources = tool.specialist
            if not (theirs.config.model.name or theirs.code.models):  # a specialist with no model uses its caller's
                borrowed = theirs.config.model_copy(update={"model": config.model})
                theirs = Resources(borrowed, replace(theirs.code, models=self.code.models))
            # A policy that stands before every call stands before a specialist's too.
            code = replace(theirs.code, middleware=[*self.code.middleware, *theirs.code.middleware])
            theirs = Resources(theirs.config, code)
            run.specialists[tool.name] = await theirs.build_run(theirs.config, ledger, budget, store, stack, notices)
        return run

    def _opening(self, request: RunRequest, config: Config) -> e.Opened:
        path, keys = self.config.file or ("", [])
        return e.Opened(
            version=__version__,
            format=FORMAT,
            settings=storable(load.explicit(config)),
            agent_settings=storable(load.explicit(self.config)),
            config_file=path,
            file_keys=keys,
            from_code=self.code.names,
            fork_of=request.fork_of,
            thread=request.thread,
            continues=request.continues,
            has_context=request.context is not None,
            has_address=self._takes_address(config) and bool(openai_address()),
        )

    async def validate(self) -> None:
        """Raise any error that would keep every run from starting, such as a tool file that does not load."""
        config = self.config
        self._output(config)
        async with AsyncExitStack() as stack:
            await load_toolset(config, Toolset(self.code.tools, self.code.checks), stack, lambda notice: None)
            chains = self._models(config, stack).values() if self._has_model(config) else ()
            try:
                for model in dict.fromkeys(chain[0] for chain in chains if len(chain) == 1):
                    await require_working(model)
            except ModelFault as fault:
                raise ConfigError(mask(str(fault), secrets_of(config))) from None

    async def window(self) -> int:
        """Return the context window of the agent's model, as far as it is known before a run."""
        async with AsyncExitStack() as stack:
            with suppress(ModelFault):  # the run will get the same fault, and record it
                if self._has_model(self.config):
                    return (await self._models(self.config, stack)["agent"][0].probe()).window
        return DEFAULT_WINDOW

    def _output(self, config: Config) -> OutputType | None:
        return OutputType(config.output, self.code.output) if config.output else None

    def _has_model(self, config: Config) -> bool:
        is_given = bool(config.model.name or self.code.models)
        if config.model.base_url and not is_given:
            raise ConfigError("model.base_url is set, so model.name must say which model to use there.")
        return is_given

    def _models(self, config: Config, stack: AsyncExitStack) -> dict[Role, list[Model]]:
        chains: dict[Role, list[Model]] = {}
        for role in get_args(Role):
            settings = config.model_for(role)
            if shared := next((chain for chain in chains.values() if chain[0].config == settings), None):
                chains[role] = shared
                continue
            given = self.code.models if settings.name == config.model.name else []
            chains[role] = [Model(settings, chat) for chat in given]
            for number, fallback in enumerate(chains[role][1:], 1):
                fallback.name += f" (fallback {number})"
            for each in settings.chain[bool(given) :]:
                chains[role].append(model := connect(each))
                stack.push_async_callback(model.aclose)
            for model in chains[role]:
                model.require_price(config.limits)
        return chains


def _parents_store() -> BaseStore | None:
    with suppress(RuntimeError):  # no graph is around this run
        return get_runtime().store
    return None


def _add_folders_instructions(run: Run) -> None:
    with suppress(ToolError):  # there is no such file
        if run.config.tools.files and (own := Folder(run.config.tools.files).content("AGENTS.md").text.strip()):
            run.config = run.config.model_copy(update={"instructions": f"{run.config.instructions}\n\n{own}".strip()})
    for specialist in run.specialists.values():
        _add_folders_instructions(specialist)


def _qualify_shared_names(run: Run, known: dict[str, list[Tool]], owner: str = "") -> None:
    """Tell apart different tools of the same name, so that one agent's call is not taken for a repeat of another's."""
    for name, tool in run.tools.items():
        namesakes = known.setdefault(name, [])
        same = next((each for each in namesakes if each.origin == tool.origin), None)
        if namesakes and tool not in BUILT_IN.values():
            run.tools[name] = replace(tool, owner=same.owner if same else owner)
        namesakes.append(run.tools[name])
    for name in sorted(run.specialists):  # a resume must find the same owners, in whatever order they are given
        _qualify_shared_names(run.specialists[name], known, f"{owner}{name}/")


async def _trace(run: Run, opening: e.Opened, stack: AsyncExitStack) -> None:
    if tracing.is_on(run.config.langsmith):
        from clew.views.tracing.session import traced

        model, checks = run.models["agent"][0].name, list(map(name_of, run.checks))
        await stack.enter_async_context(traced(run.ledger, opening, run.config, model, checks))


def _check_edits(entries: Sequence[e.AnyEntry], run: Run) -> None:
    for decision in (each for each in entries if isinstance(each, e.Decision)):
        call = run.ledger.calls[decision.call].call
        tool = run.of(run.ledger.lanes[decision.lane]).tools.get(call.tool)
        if tool and decision.arguments is not None:
            decision.arguments = repair_arguments(decision.arguments, tool.parameters)
            if faults := tool.faults(decision.arguments):
                raise ConfigError(f"{call.tool} cannot take these arguments: {'; '.join(faults)}. It still waits.")


def _emit_entry(listener: Listener, ledger: Ledger, entry: e.AnyEntry) -> None:
    for event in events_for(entry, ledger):
        _emit(listener, event)


def _emit_token(listeners: list[Listener], ledger: Ledger, text: str) -> None:
    for listener in listeners:
        _emit(listener, Token(run_id=ledger.run_id, usage=ledger.usage.model_copy(), text=mask(text, ledger.secrets)))


def _emit(listener: Listener, event: Event) -> None:
    try:
        listener(event)
    except (Exception, SystemExit):  # a listener only observes, and the run may be between a write and its record
        logging.getLogger("clew").exception("on_event raised. The run goes on.")
