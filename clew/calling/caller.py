"""A caller is one way to get tool calls from a model. This module defines the interface that the graph uses."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from clew.calling.output import OutputType
from clew.calling.profile import ModelProfile
from clew.calling.prompts.fit import PromptBuilder, PromptParts, Window
from clew.calling.prompts.tokens import cut
from clew.calling.replies import reader
from clew.config.settings import Config
from clew.config.texts import prompts
from clew.evidence.index import Evidence
from clew.ledger.entries import AnyEntry, Reply, Turn
from clew.ledger.lane import Lane
from clew.ledger.ledger import Ledger
from clew.plain import to_json
from clew.tools.builtin import FOR_EACH, SQL
from clew.tools.contract import Tool
from clew.tools.items import LONG_LIST

_LARGE_WINDOW = 64_000


@dataclass(frozen=True)
class CallerContext:
    """A caller builds the next request from this history, and these tools and settings."""

    ledger: Ledger
    lane: Lane
    config: Config
    profile: ModelProfile
    tools: Mapping[str, Tool]
    output: OutputType | None
    prompt_builder: PromptBuilder
    topology_notes: list[str]
    """The topologies' notes for the model, such as how far its plan has come."""

    @property
    def evidence(self) -> Evidence:
        """The evidence that the lane has gathered so far."""
        return self.prompt_builder.evidence

    @property
    def has_large_window(self) -> bool:
        """Whether the window is a hosted model's. Its tools then never change, as a change would cost its cache."""
        return self.profile.window.size >= _LARGE_WINDOW

    @property
    def usable(self) -> list[Tool]:
        """All the lane's tools. `for_each` and `sql` wait for data, as until then they distract a small model."""
        is_long = self.evidence.longest_list >= LONG_LIST or self.has_large_window
        wanted = {FOR_EACH: is_long and self.lane.leads, SQL: is_long or self.config.tools.files}
        for_lists = [tool for tool, is_wanted in wanted.items() if is_wanted and self.tools.get(tool.name) is tool]
        return [tool for tool in self.tools.values() if tool not in wanted] + for_lists

    def system(self, base: str, *more: str) -> str:
        """Build the system prompt from a caller's own text and the parts that all callers share."""
        about = [prompts.OUTPUT_TYPE.format(schema=to_json(self.output.schema))] if self.output else []
        if self.lane.is_worker and not self.lane.parent:
            about.append(prompts.PART_OF.format(whole=cut(self.ledger.main.task, self.profile.window.room // 8)))
        today = prompts.TODAY.format(day=self.ledger.today)
        return prompts.system(f"{base} {today}", self.config.instructions, *more, *about)


@dataclass(frozen=True)
class Caller(ABC):
    """A caller builds requests and reads replies. It keeps no state of its own, so a run can resume at any point."""

    context: CallerContext

    @abstractmethod
    def next(self, summary: str | None = None) -> list[AnyEntry]:
        """Return the next Prompt, after a Compaction if it needs one.

        Args:
            summary: The text that replaces the turns which such a compaction removes.
        """

    def read(self, reply: Reply) -> Turn:
        """Read a reply as a turn: calls, a draft, or a correction to send back."""
        context, last = self.context, self.context.lane.last_turn
        return reader.read(
            reply,
            context.tools,
            context.ledger.next_id,
            asked_again=bool(last and last.entry.unclear),
            quotes=lambda text: any(text in cells.text for cells in context.evidence.cells),
        )

    def _fit(self, parts: PromptParts, summary: str | None, window: Window | None = None) -> list[AnyEntry]:
        request, compaction = self.context.prompt_builder.fit(parts, window or self.context.profile.window, summary)
        request.shape = request.shape if self.context.profile.takes_schema else None
        return [*([compaction] if compaction else []), request.after(self.context.lane.request)]
