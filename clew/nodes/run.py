"""This module defines a run in progress, as its nodes see it."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from clew.calling.caller import Caller, CallerContext
from clew.calling.constrained import ConstrainedCaller
from clew.calling.native import NativeCaller
from clew.calling.output import OutputType, output_for
from clew.calling.profile import ModelProfile
from clew.calling.prompts.fit import PromptBuilder
from clew.config.settings import Config, Role
from clew.evidence.index import Evidence
from clew.ledger.entries import MAIN, Learned, Notice
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.ledger.store import Store
from clew.models.base import Capabilities, Model
from clew.models.faults import Down
from clew.models.retry import with_retries
from clew.nodes.budget import Budget
from clew.plain import to_json
from clew.tools.builtin import tool_behind
from clew.tools.contract import Tool
from clew.tools.notes import Notes


@dataclass
class Run:
    """A run holds its ledger, and the live objects that no checkpoint may hold, such as models and tools."""

    ledger: Ledger
    config: Config
    models: dict[Role, list[Model]]
    """Each role's model, and then its fallbacks."""
    tools: dict[str, Tool]
    checks: list[Callable[..., Any]]
    output: OutputType | None
    store: Store
    budget: Budget
    scales: dict[str, float] = field(default_factory=dict)
    """For each model, the ratio of the tokens that its server reported to those estimated."""
    specialists: dict[str, "Run"] = field(default_factory=dict)
    """The same run as each agent among its tools sees it: with that agent's own settings, models and tools."""
    on_token: Callable[[str], None] | None = None
    middleware: Any = None
    """The agent's `Middleware`, if it has any."""
    notes: Notes | None = None
    remembered: dict[str, str] | None = None
    """The notes as they were when the run was opened. Later changes are in the conversation."""
    carried: Evidence | None = None
    """The main lane's evidence, if it outlives the run."""

    def __post_init__(self) -> None:
        self._probing = asyncio.Lock()
        self._capabilities: dict[Model, Capabilities] = {}
        self._prompt_builders: dict[str, PromptBuilder] = {}

    def of(self, lane: Lane) -> "Run":
        """Return the run as a lane sees it. A specialist's lane has its own settings, models and tools."""
        if lane.parent is None:
            return self
        above = self.of(self.ledger.lanes[lane.parent.lane])
        if lane.is_item and lane.parent.call.arguments.get("needs_tools") is False:
            return above.without_tools
        return above.specialists.get(lane.parent.call.tool, above)

    @functools.cached_property
    def without_tools(self) -> "Run":
        """The same run with no tools, for the workers of a `for_each` that need none."""
        return replace(self, tools={}, specialists={})

    def is_steered(self) -> bool:
        """Move any messages from the store into the ledger, and say whether the model has yet to read one."""
        if messages := self.store.unread(self.ledger.run_id):
            self.ledger.append(MAIN, *messages)
        return self.ledger.main.has_unread

    def models_left(self, role: Role) -> list[Model]:
        """List the role's models that are not known to be down, or only the last if all are."""
        down = {entry.model for entry in self.ledger.learned if entry.down}
        return [model for model in self.models[role] if model.place not in down] or self.models[role][-1:]

    def fall_back(self, lane: str, model: Model, fault: Down) -> None:
        """Record that a model is down, so that its fallback takes over. If it has none, raise the fault."""
        chains = (chain[chain.index(model) + 1 :] for chain in self.models.values() if model in chain)
        if not (fallbacks := max(chains, key=len)):
            raise fault
        notice = Notice(text=f"{fault} Going on with {fallbacks[0].name}.")
        self.ledger.append(lane, Learned(model=model.place, down=True), notice)

    async def profile(self, role: Role) -> ModelProfile:
        """Return the profile of the role's first working model, which is probed on first use."""
        async with self._probing:
            while (model := self.models_left(role)[0]) not in self._capabilities:
                try:
                    self._capabilities[model] = await with_retries(model.probe, model.config)
                except Down as fault:
                    self.fall_back(MAIN, model, fault)
        scale = self.scales.get(model.name, 1.0)
        return ModelProfile.of(model, self._capabilities[model], self.ledger.learned, self.config.limits, scale)

    def caller(self, lane: Lane, profile: ModelProfile, topology_notes: Sequence[str] = ()) -> Caller:
        """Return a native caller for the lane if the model can call tools, and otherwise a constrained one."""
        output, builder = self.output_of(lane), self.prompt_builder(lane)
        context = CallerContext(self.ledger, lane, self.config, profile, self.tools, output, builder, [*topology_notes])
        return NativeCaller(context) if profile.calls_tools else ConstrainedCaller(context)

    def prompt_builder(self, lane: Lane) -> PromptBuilder:
        """Return the lane's prompt builder, with its evidence brought up to date."""
        if lane.name not in self._prompt_builders:
            self._prompt_builders[lane.name] = PromptBuilder(lane, self._new_evidence(lane), self.config.memory)
            self._prompt_builders[lane.name].evidence.update(self.inherited(lane))
        prompt_builder = self._prompt_builders[lane.name]
        if lane.is_worker and not lane.parent:
            prompt_builder.evidence.follow(self.ledger.main)
        prompt_builder.evidence.follow(lane)
        return prompt_builder

    def evidence(self, lane: Lane) -> Evidence:
        """Return the lane's evidence, brought up to date."""
        return self.prompt_builder(lane).evidence

    def tool_of(self, record: CallRecord) -> Tool | None:
        """Return the tool that does a call's work, among those of the lane that made it."""
        return tool_behind(record.call.tool, record.call.arguments, self.of(self.ledger.lanes[record.lane]).tools)

    def inherited(self, lane: Lane) -> list[CallRecord]:
        """Return the effects of earlier tries at a lane's task. A part of a split task gets the main lane's too."""
        return lane.inherited + (self.ledger.main.inherited if lane.is_worker and not lane.parent else [])

    def forget(self, lane: Lane) -> None:
        """Free the cached prompts and evidence of a worker that has ended. A job may have thousands of workers."""
        self._prompt_builders.pop(lane.name, None)

    def _new_evidence(self, lane: Lane) -> Evidence:
        evidence = (not lane.is_worker and self.carried) or Evidence()
        # A part of a split task is the planner's wording, and no evidence. A call's worker knows only its task.
        main, config = lane if lane.parent else self.ledger.main, self.config
        earlier, shows_facts = [each.task for each in main.earlier], "facts" not in config.aids.off
        evidence.begin_task(main.task, earlier, config.instructions, str(self.ledger.today), shows_facts)
        return evidence

    def output_of(self, lane: Lane) -> OutputType | None:
        """Return the type that a lane's answer must have, if any."""
        if lane.is_item and lane.parent and (schema := lane.parent.call.arguments.get("output")):
            return output_for(to_json(schema))
        return self.output if lane.leads else None


def role_of(lane: Lane) -> Role:
    """Name the role whose model works on a lane."""
    return "agent" if lane.leads else "worker"
