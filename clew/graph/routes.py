"""Where a lane goes next. That follows from the ledger alone, so a run resumes at the right node after any kill."""

from dataclasses import dataclass

from clew.config.settings import Config
from clew.graph import plans
from clew.graph.run import Run
from clew.ledger.lane import Lane


@dataclass(frozen=True)
class Routes:
    """Which of the optional routes are in use."""

    plan: bool = False
    reflect: bool = False
    orchestrate: bool = False

    @classmethod
    def of(cls, config: Config) -> "Routes":
        plan, reflect = config.topology == "plan", config.topology == "reflect"
        return cls(plan or config.planner.enabled, reflect or config.critic.enabled, config.topology == "orchestrate")

    @classmethod
    def of_workers(cls, config: Config) -> "Routes":
        return cls(plan=config.workers.topology == "plan", reflect=config.workers.topology == "reflect")


def next_node(run: Run, lane: Lane, routes: Routes) -> str:
    turn = lane.last_turn
    if lane.halt:
        return "answer"
    if turn and turn.open_calls:
        return "verify"
    if turn and turn.is_draft and not turn.rejection:
        if turn.verdict is None:
            return "check"
        return "critique" if routes.reflect and turn.critique is None and not turn.verdict.problems else "answer"
    if lane.unsent:
        return "propose"
    if routes.orchestrate and lane.split is None:
        return "split"
    if lane.split and lane.split.parts:
        if lane.gathered:
            return "compact"
        return "work" if any(worker.result is None for worker in run.ledger.workers) else "gather"
    if routes.plan and (plans.needs_plan(lane, run.config.planner.replans) or plans.ready_steps(lane, run.tools)):
        return "plan"
    return "compact"
