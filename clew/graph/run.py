"""A run in progress: its ledger, and all that its nodes need and no checkpoint may hold."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from clew.calling.prompts.fit import Fitter, Window
from clew.checks.output import OutputType
from clew.config.settings import Config, Role
from clew.evidence.index import Evidence
from clew.graph.budget import Budget
from clew.ledger.lane import Lane
from clew.ledger.ledger import Ledger
from clew.models.base import Model, Traits
from clew.models.retry import with_retries
from clew.tools.contract import Tool

_TINY = 2_000_000_000
"""A model with fewer parameters, and no tool calling, is guided."""


@dataclass
class ModelProfile:
    """A role's model, with what is known of it by now."""

    model: Model
    window: Window
    constrained: bool
    takes_schema: bool
    guided: bool


@dataclass
class Run:
    ledger: Ledger
    config: Config
    models: dict[Role, Model]
    tools: dict[str, Tool]
    checks: list[Callable[..., Any]]
    output: OutputType | None
    scales: dict[str, float] = field(default_factory=dict)
    """For each model, its reported tokens for each estimated one."""
    result_tokens: dict[str, int] = field(default_factory=dict)
    """For each lane, the room that one result had in its latest prompt."""

    def __post_init__(self) -> None:
        self.budget = Budget(self.config.limits, self.ledger)
        self.worker_slots = asyncio.Semaphore(self.config.workers.parallel)
        self._probing = asyncio.Lock()
        self._traits: dict[Model, Traits] = {}
        self._fitters: dict[str, Fitter] = {}

    async def profile(self, role: Role) -> ModelProfile:
        model = self.models[role]
        async with self._probing:
            if model not in self._traits:
                self._traits[model] = await with_retries(model.probe, model.config)
        traits, calling = self._traits[model], model.config.calling
        learned = [entry for entry in self.ledger.learned if entry.model == model.name]
        size = min([traits.window, *(entry.window for entry in learned if entry.window)])
        lacks = {entry.unsupported for entry in learned}
        constrained = (
            calling in ("constrained", "guided") or "tools" in lacks or (calling == "auto" and not traits.calls_tools)
        )
        window = Window(size, self.config.limits.reply_room(size), self.scales.get(model.name, 1.0))
        is_tiny = calling == "auto" and constrained and (traits.parameters or _TINY) < _TINY
        takes_schema = "schema" not in lacks
        return ModelProfile(model, window, constrained, takes_schema, takes_schema and (calling == "guided" or is_tiny))

    def fitter(self, lane: Lane) -> Fitter:
        if lane.name not in self._fitters:
            # A worker's part is the planner's wording, so it is no evidence.
            main = self.ledger.main
            given = [self.config.instructions, *(task for task, _ in main.earlier), main.task]
            self._fitters[lane.name] = Fitter(
                lane, Evidence(given, "facts" not in self.config.aids.off), self.config.memory
            )
        fitter = self._fitters[lane.name]
        if lane.is_worker:
            fitter.evidence.follow(self.ledger.main)
        fitter.evidence.follow(lane)
        return fitter

    def evidence(self, lane: Lane) -> Evidence:
        return self.fitter(lane).evidence

    def output_of(self, lane: Lane) -> OutputType | None:
        return None if lane.is_worker else self.output


def role_of(lane: Lane) -> Role:
    return "worker" if lane.is_worker else "agent"
