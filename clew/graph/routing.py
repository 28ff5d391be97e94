"""This module picks a lane's next node. The choice depends only on the ledger, so it is right after any kill."""

from clew.errors import ConfigError
from clew.ledger.lane import Lane, unfinished
from clew.nodes.run import Run
from clew.topology import WORK, View, topologies


def next_node(run: Run, lane: Lane) -> str:
    """Name the node that has the lane's next piece of work."""
    turn = lane.last_turn
    if lane.halt or lane.result:
        return "answer"
    if turn and turn.open_calls:
        return WORK if any(unfinished(record.workers) for record in turn.open_calls) else "verify"
    has_draft = turn and turn.is_draft and not lane.has_unread
    if turn and has_draft and not turn.verdict:
        return "check"
    if lane.unsent:
        return "propose"
    usual = "answer" if turn and has_draft and not turn.rejection else "compact"
    if lane.split and unfinished(run.ledger.workers):
        return WORK
    for each in topologies(run.config.topologies(of_workers=not lane.leads)):
        if node := each.route(View(run, lane), usual):
            if node not in (usual, *each.nodes):
                raise ConfigError(f"The topology's route gave {node!r}, which is none of its nodes.")
            return node
    return usual


def workers_due(run: Run, lane: Lane) -> list[Lane]:
    """List the workers that can go on: those of the lane's open calls, or else those that its task was split among."""
    calls = lane.last_turn.open_calls if lane.last_turn else []
    return [worker for each in calls for worker in unfinished(each.workers)] or unfinished(run.ledger.workers)
