"""The public interface for writing a topology. The setting `topology = "mine.py"` loads that file's `TOPOLOGY`."""

import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from clew.calling.prompts.side_request import relevant_results
from clew.config.texts import prompts
from clew.errors import ConfigError
from clew.ledger.entries import AnyEntry, Gathered, Split, Task, Turn, Verdict
from clew.ledger.lane import Lane, first_halt
from clew.nodes.answer import Undone
from clew.nodes.asking import Question, Unusable, ask_for_data
from clew.nodes.budget import Halted
from clew.nodes.run import Run
from clew.plain import clean
from clew.registry import TOPOLOGIES
from clew.result import Problem, Result
from clew.tools.load import module_at
from clew.tools.schemas import Schema

__all__ = ["Topology", "Unusable", "View"]

WORK = "work"
"""The name of the node that runs each unfinished worker through the graph."""


class View(NamedTuple):
    """A topology's view of one line of work. What it does is recorded at once. `run` and `lane` are internal."""

    run: Run
    lane: Lane

    @property
    def task(self) -> str:
        """The task, with any messages that the user has sent since."""
        return self.lane.whole_task

    @property
    def draft(self) -> str | None:
        """The latest answer, if it has passed the checks and has had no `review`."""
        turn = self.lane.last_turn
        return turn.verdict.text if turn and turn.verdict and not (turn.verdict.problems or turn.critique) else None

    @property
    def reports(self) -> list[Result]:
        """The results of the workers that `delegate` started, from when they have all ended until `gather`."""
        return [] if self.lane.gathered else [each.result for each in self.run.ledger.workers if each.result]

    @property
    def has_delegated(self) -> bool:
        """Whether `delegate` was called for this task."""
        return self.lane.split is not None

    async def ask(
        self, instructions: str, question: str, schema: Schema, read: Callable[[Any], Any] = lambda data: data
    ) -> Any:
        """Ask the model for JSON, with the results that bear on the question, and return what `read` makes of it.

        While there is a draft, the critic's model is asked, and otherwise the planner's. It counts as a step.
        If the reply is no JSON or `read` raises Unusable, the model is asked once more, and then Unusable is raised.
        """
        run, lane = self
        verdict = lane.last_turn.verdict if lane.last_turn and self.draft is not None else None
        cited = {id for fact in verdict.facts for id in fact.results} if verdict else set()
        results = functools.partial(relevant_results, lane.calls, run.evidence(lane), self.draft or question, cited)
        system = prompts.system(instructions, run.config.instructions)
        asked = Question("critique" if verdict else "plan", system, results, question, schema)
        return await ask_for_data(run, lane, "critic" if verdict else "planner", asked, read)

    def delegate(self, tasks: Sequence[str]) -> None:
        """Start a worker for each task. They all run before `route` is asked again."""
        if self.lane.is_worker:
            raise ConfigError("A worker, or an agent that is used as a tool, cannot delegate.")
        workers = (Task(lane=f"w{n}", text=clean(task)) for n, task in enumerate(tasks, len(self.run.ledger.lanes)))
        self.record(*([] if self.lane.split else [Split(parts=[*map(clean, tasks)])]), *workers)

    def gather(self, answer: str = "") -> None:
        """Add the workers' calls to the evidence. Then `answer` is checked as a draft, or else the model goes on."""
        if halt := first_halt(self.run.ledger.workers):
            raise Halted.like(halt)
        self.record(Gathered(), *([Turn(text=clean(answer), planned=True)] if answer else []))

    def review(self, problems: Sequence[str], may_send_back: bool = True) -> None:
        """Pass the draft, or send it back with its problems. After `critic.rounds` times, they flag the result."""
        send_back = may_send_back and bool(problems) and self.lane.sent_back("critic") < self.run.config.critic.rounds
        found = [Problem(check="critic", message=clean(each)) for each in problems]
        self.record(Verdict(by="critic", problems=found, send_back=send_back))

    def record(self, *entries: AnyEntry) -> None:
        """Append entries to the ledger, all or none. Their classes are internal."""
        self.run.ledger.append(self.lane.name, *entries)


@dataclass(frozen=True)
class Topology:
    """A topology adds nodes to the plain loop, and says when to go to them. It keeps no state of its own."""

    nodes: Mapping[str, Callable[[View], Awaitable[None]]] = field(default_factory=dict)
    route: Callable[[View, str], str | None] = lambda view, usual: None
    """Given the plain loop's next node (`compact` or `answer`), this returns a node to go to instead, or None."""
    edges: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The usual edges between its nodes and the loop's. They are only for the drawing: `route` decides."""
    notes: Callable[[View], list[str]] = lambda view: []
    """This returns the notes to show the model before its next turn."""
    undone: Callable[[View], Iterable[Undone]] = lambda view: ()
    """This returns the work that the topology planned and that was not done, for the result. It is internal."""


@functools.cache
def topologies(names: tuple[str, ...]) -> list[Topology]:
    """Load topologies by their names or their files. The plain loop adds nothing."""
    return [_in_file(Path(name)) if name.endswith(".py") else TOPOLOGIES[name] for name in names if name != "loop"]


def _in_file(path: Path) -> Topology:
    if not isinstance(found := getattr(module_at(path), "TOPOLOGY", None), Topology):
        raise ConfigError(f"{path} must define TOPOLOGY, as a clew.topology.Topology.")
    return found
