"""propose: ask the model, and read its reply as calls, a draft, or something to send back."""

from clew.graph.asking import ask
from clew.graph.run import Run, role_of
from clew.ledger.lane import Lane


async def propose(run: Run, lane: Lane) -> None:
    assert lane.request
    profile = await run.profile(role_of(lane))
    if reply := await ask(run, lane, profile, lane.request):
        turn = run.caller(lane, profile).read(reply)
        run.ledger.append(lane.name, reply, *([turn] if turn else []))
