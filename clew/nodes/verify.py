"""The verify node validates, approves and runs the model's tool calls."""

from clew.ledger.lane import Lane
from clew.nodes.run import Run
from clew.nodes.schedule import run_in_order
from clew.nodes.screening import refusal
from clew.tools.scope import ToolScope, current_scope


async def verify(run: Run, lane: Lane) -> None:
    """Refuse the invalid calls of the lane's last turn, and run the others."""
    assert lane.last_turn
    page = max(200, run.prompt_builder(lane).result_tokens - 60)
    changes = run.store.changes_of(run.ledger.run_id)
    current_scope.set(ToolScope(run.evidence(lane), page, run.config.tools.files, changes, run.notes))
    for record in lane.last_turn.open_calls:
        if not record.started and not record.held and (outcome := refusal(run, record)):
            run.ledger.append(lane.name, outcome)
    await run_in_order(run, lane, lane.last_turn.open_calls)
