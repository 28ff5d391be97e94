"""propose: ask the model, and read its reply as calls, a draft, or something to send back."""

from clew.calling.prompts import actions
from clew.calling.replies import reader
from clew.graph.asking import ask
from clew.graph.run import Run, role_of
from clew.ledger.lane import Lane


async def propose(run: Run, lane: Lane) -> None:
    assert lane.request
    profile = await run.profile(role_of(lane))
    reply = await ask(run, lane, profile, lane.request)
    if reply is None:
        return
    if reply.purpose == "choose":  # only the choices together make a turn
        run.ledger.append(lane.name, reply)
        return
    first_id = len(run.ledger.calls) + 1
    turn = None
    if profile.constrained:
        turn = reader.read_action(reply, run.tools, first_id, actions.choices(run.evidence(lane), lane.task))
    turn = turn or reader.read(
        reply,
        run.tools,
        first_id,
        asked_again=bool(lane.last_turn and lane.last_turn.entry.unclear),
        quotes=lambda text: any(text in cells.text for cells in run.evidence(lane).cells),
    )
    run.ledger.append(lane.name, reply, turn)
