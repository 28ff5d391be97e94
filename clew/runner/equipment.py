"""Giving a run its tools and models, and recording that it was opened."""

import functools
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import get_args

from clew.checks.output import OutputType
from clew.config import load
from clew.config.masking import mask
from clew.config.secrets import secrets_of, storable
from clew.config.settings import Config, Role
from clew.errors import ConfigError
from clew.events import event_for
from clew.graph.run import Run
from clew.ledger import entries as e
from clew.ledger.ledger import Ledger
from clew.models.base import DEFAULT_WINDOW, Model
from clew.models.choose import choose, connect
from clew.models.faults import ModelFault
from clew.models.health import require_working
from clew.plain import clean
from clew.runner.request import CodeParts, Listener, RunRequest, name_of
from clew.tools.load import Toolset, equip
from clew.version import __version__
from clew.views.tracing import context as tracing


@dataclass
class Equipment:
    """An agent's own settings, and what it was given in code."""

    config: Config
    code: CodeParts

    @asynccontextmanager
    async def opened(self, request: RunRequest, store_is_local: bool) -> AsyncIterator[Run]:
        """Nothing is recorded until the run has all it needs, so a mistake in the settings leaves no trace."""
        ledger, config, code = request.ledger, request.config, self.code
        needed = ledger.openings[-1].from_code if ledger.openings else []
        if missing := [name for name in needed if name not in code.names]:
            raise ConfigError(
                f"This run was given {', '.join(missing)} in code. "
                "Go on with it from code, with an Agent that has the same."
            )
        notices: list[str] = []
        output = self._output(config)
        async with AsyncExitStack() as stack:
            toolset = await equip(config, Toolset(code.tools, code.checks), stack, notices.append)
            if not self._has_model(config):  # after the tools, since picking one may start a download
                name, why = await choose()
                config = load.validate(load.merge(load.explicit(config), {"model": name}))
                notices.insert(0, f"Using {name}: {why}")
            models = self._models(config, stack)
            run = Run(ledger, config, models, toolset.by_name, toolset.checks, output, store_is_local)
            ledger.secrets = secrets_of(config)
            ledger.listeners += (
                functools.partial(_tell, each, ledger) for each in (*code.listeners, *request.listeners)
            )
            if request.entries or not ledger.main.final:
                ledger.start_clock()
                told = (e.Notice(text=clean(text)) for text in notices)
                ledger.append(e.MAIN, self._opening(request, config), *request.entries, *told)
                await _trace(run, stack)
            yield run

    def _opening(self, request: RunRequest, config: Config) -> e.Opened:
        path, keys = self.config.file or ("", [])
        return e.Opened(
            version=__version__,
            settings=storable(load.explicit(config)),
            agent_settings=storable(load.explicit(self.config)),
            config_file=path,
            file_keys=keys,
            from_code=self.code.names,
            fork_of=request.fork_of,
            thread=request.thread,
            continues=request.continues,
        )

    async def validate(self) -> None:
        """Raise what would keep every run from starting, such as a tool file that does not load."""
        config = self.config
        self._output(config)
        async with AsyncExitStack() as stack:
            await equip(config, Toolset(self.code.tools, self.code.checks), stack, lambda notice: None)
            chains = self._models(config, stack).values() if self._has_model(config) else ()
            try:
                for model in dict.fromkeys(chain[0] for chain in chains if len(chain) == 1):
                    await require_working(model)
            except ModelFault as fault:
                raise ConfigError(mask(str(fault), secrets_of(config))) from None

    async def window(self) -> int:
        """That of the agent's model, as far as it is known before a run."""
        async with AsyncExitStack() as stack:
            with suppress(ModelFault):  # the run will meet it again, and record it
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


async def _trace(run: Run, stack: AsyncExitStack) -> None:
    if tracing.is_on(run.config.langsmith):
        from clew.views.tracing.session import traced

        session = traced(run.ledger, run.config, run.models["agent"][0].name, list(map(name_of, run.checks)))
        run.trace = await stack.enter_async_context(session)


def _tell(listener: Listener, ledger: Ledger, entry: e.AnyEntry) -> None:
    if event := event_for(entry, ledger):
        try:
            listener(event)
        except (Exception, SystemExit):  # it only watches, and the run may be between a write and its record
            logging.getLogger("clew").exception("on_event raised. The run goes on.")
