"""A run in progress: its ledger, and all that its nodes need and no checkpoint may hold."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from clew.calling.caller import Caller, Situation
from clew.calling.pick import caller_for
from clew.calling.profile import ModelProfile
from clew.calling.prompts.fit import Fitter
from clew.checks.output import OutputType
from clew.config.settings import Config, Role
from clew.evidence.index import Evidence
from clew.graph.budget import Budget
from clew.ledger.entries import MAIN, Learned, Notice
from clew.ledger.lane import Lane
from clew.ledger.ledger import Ledger
from clew.models.base import Model, Traits
from clew.models.faults import Down
from clew.models.retry import with_retries
from clew.tools.contract import Tool
from clew.views.tracing.trace import Trace


@dataclass
class Run:
    ledger: Ledger
    config: Config
    models: dict[Role, list[Model]]
    """Each role's model, and then its fallbacks."""
    tools: dict[str, Tool]
    checks: list[Callable[..., Any]]
    output: OutputType | None
    store_is_local: bool
    trace: Trace | None = None
    scales: dict[str, float] = field(default_factory=dict)
    """For each model, its reported tokens for each estimated one."""

    def __post_init__(self) -> None:
        self.budget = Budget(self.config.limits, self.ledger)
        self.worker_slots = asyncio.Semaphore(self.config.workers.parallel)
        self._probing = asyncio.Lock()
        self._traits: dict[Model, Traits] = {}
        self._fitters: dict[str, Fitter] = {}

    def models_left(self, role: Role) -> list[Model]:
        """The role's models from the first that is not known to be down."""
        down = {lesson.model for lesson in self.ledger.learned if lesson.down}
        return [model for model in self.models[role] if model.place not in down] or self.models[role][-1:]

    def fall_back(self, lane: str, model: Model, fault: Down) -> None:
        """Leave a model for its fallback. With none, raise its fault."""
        chains = (chain[chain.index(model) + 1 :] for chain in self.models.values() if model in chain)
        if not (fallbacks := max(chains, key=len)):
            raise fault
        notice = Notice(text=f"{fault} Going on with {fallbacks[0].name}.")
        self.ledger.append(lane, Learned(model=model.place, down=True), notice)

    async def profile(self, role: Role) -> ModelProfile:
        async with self._probing:
            while (model := self.models_left(role)[0]) not in self._traits:
                try:
                    self._traits[model] = await with_retries(model.probe, model.config)
                except Down as fault:
                    self.fall_back(MAIN, model, fault)
        scale = self.scales.get(model.name, 1.0)
        return ModelProfile.of(model, self._traits[model], self.ledger.learned, self.config.limits, scale)

    def caller(self, lane: Lane, profile: ModelProfile, topology_notes: Sequence[str] = ()) -> Caller:
        output, fitter = self.output_of(lane), self.fitter(lane)
        return caller_for(
            Situation(self.ledger, lane, self.config, profile, self.tools, output, fitter, [*topology_notes])
        )

    def fitter(self, lane: Lane) -> Fitter:
        if lane.name not in self._fitters:
            # A worker's part is the planner's wording, so it is no evidence.
            main = self.ledger.main
            given = [self.config.instructions, *(earlier.task for earlier in main.earlier), main.task]
            evidence = Evidence(given, "facts" not in self.config.aids.off, main.task, str(self.ledger.today))
            self._fitters[lane.name] = Fitter(lane, evidence, self.config.memory)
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
