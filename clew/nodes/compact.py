"""The compact node decides what the model sees next, and fits it into the context window."""

from clew.calling.prompts.results import inherited_effects
from clew.calling.prompts.side_request import relevant_results, side_request
from clew.calling.prompts.tokens import cut, within
from clew.calling.replies.reader import without_thoughts
from clew.config.texts import prompts
from clew.config.texts.escaping import escaped
from clew.ledger.entries import Compaction
from clew.ledger.lane import STEERED, Lane
from clew.nodes.asking import ask_outside_conversation
from clew.nodes.budget import Halted
from clew.nodes.completing import complete_list
from clew.nodes.run import Run, role_of
from clew.threads import in_thread


async def compact(run: Run, lane: Lane, notes: list[str]) -> None:
    """Record the lane's next request. `notes` is what its topologies have to tell the model."""
    if run.is_steered() and lane.is_worker:
        raise Halted("stopped", STEERED)
    profile = await run.profile(role_of(lane))
    run.budget.require_progress(lane, profile.window.reply_tokens)
    last = lane.last_turn.entry if lane.last_turn else None
    if last and (last.cut_at or last.unclear) and await complete_list(run, lane):
        return
    if run.notes and lane.leads:
        notes += await _own_notes(run, lane, profile.window.room // 10)
    if made := run.inherited(lane):
        notes.insert(0, inherited_effects(made, run.evidence(lane), profile.window.room // 12))
    if not lane.is_worker and (limit := run.budget.nearly_spent(lane)):
        notes.insert(0, prompts.NEARLY_SPENT.format(limit=limit))
    caller = run.caller(lane, profile, notes)
    entries = caller.next()
    if isinstance(entries[0], Compaction) and entries[0].digest and run.config.memory.policy == "summary":
        entries = caller.next(await _summarise(run, lane, entries[0]))
    run.ledger.append(lane.name, *entries)


async def _own_notes(run: Run, lane: Lane, tokens: int) -> list[str]:
    """Show the notes of earlier runs. If they outgrow their share, show those that fit the task best."""
    if run.remembered is None:
        run.remembered = await in_thread(lambda: run.notes.read(lane.task) if run.notes else {})
    lines = within((f"- {id}: {escaped(' '.join(text.split()))}" for id, text in run.remembered.items()), tokens)
    lines += [prompts.MORE_NOTES.format(count=left)] if (left := len(run.remembered) - len(lines)) else []
    return [prompts.NOTES.format(lines="\n".join(lines))] if lines else []


async def _summarise(run: Run, lane: Lane, compaction: Compaction) -> str:
    """Have the model summarise the turns that leave the prompt. The summary is never evidence."""
    before = lane.compaction if lane.compaction and lane.compaction.digest else Compaction(cut=0, digest="")
    leaving = [record for turn in lane.turns[before.cut : compaction.cut] for record in turn.calls]

    def context(tokens: int) -> str:
        earlier = cut(before.digest, tokens // 4)
        results = relevant_results(leaving, run.evidence(lane), lane.task, set(), tokens * 2 // 3)
        return f"{earlier}\n\n{results}".strip()

    task = prompts.TASK.format(text=lane.task)
    reply = await ask_outside_conversation(
        run, lane, role_of(lane), lambda s: side_request("summary", s.window, prompts.SUMMARISE, context, task)
    )
    return escaped(without_thoughts(reply.text))
