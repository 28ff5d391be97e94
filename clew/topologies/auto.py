"""The auto topology is the plain loop until code sees it in trouble. It then plans, or splits the task."""

from clew.topologies import orchestrate, plan
from clew.topology import Topology, View


def route(view: View, usual: str) -> str | None:
    """Split a task that has filled the window and had no effects. Plan after a repeat, or a failed command."""
    run, lane = view
    is_compacted = lane.compaction and lane.compaction.seq > lane.began
    is_crowded = lane.split or (is_compacted and not lane.is_worker and not lane.effects)
    if is_crowded and (node := orchestrate.route(view, usual)):
        return node
    # A refused or held-back call is no such repeat: the loop's own correction does better there than a plan.
    has_repeated = any(r.same_result_as for turn in lane.idle_turns(run.config.limits.reply_tokens) for r in turn.calls)
    is_stuck = lane.plans or has_repeated or (lane.last_turn and lane.last_turn.unmet_goal)
    return plan.route(view, usual) if is_stuck else None


TOPOLOGY = Topology(
    {**plan.TOPOLOGY.nodes, **orchestrate.TOPOLOGY.nodes},
    route,
    {**plan.TOPOLOGY.edges, **orchestrate.TOPOLOGY.edges, "begin": [], "verify": ["plan", "split"], "check": ["plan"]},
    lambda view: [*orchestrate.notes(view), *plan.notes(view)],
    lambda view: [*orchestrate.undone(view), *plan.undone(view)],
)
