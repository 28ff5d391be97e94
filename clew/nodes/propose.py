"""The propose node asks the model, and reads its reply as calls, a draft, or a correction to send back."""

from clew.ledger.lane import Lane
from clew.nodes.asking import ask
from clew.nodes.completing import complete_enumerations
from clew.nodes.run import Run, role_of


async def propose(run: Run, lane: Lane) -> None:
    """Send the lane's pending request, and record the reply and its turn."""
    assert lane.request
    profile = await run.profile(role_of(lane))
    if reply := await ask(run, lane, profile, lane.request):
        turn = run.caller(lane, profile).read(reply)
        complete_enumerations(run, lane, turn)
        run.ledger.append(lane.name, reply, turn)
        run.is_steered()  # a draft that a message has overtaken is not checked
