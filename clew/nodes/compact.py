"""compact: decide what the model sees next, within its window."""

import functools

from clew.calling.prompts import actions
from clew.calling.prompts.fit import Frame
from clew.calling.prompts.results import as_data
from clew.calling.prompts.side_request import grounds, side_request
from clew.calling.prompts.status import status
from clew.calling.prompts.tokens import cut
from clew.calling.replies.reader import without_thoughts
from clew.config.texts import prompts
from clew.graph import plans
from clew.graph.asking import ask_on_the_side
from clew.graph.run import ModelProfile, Run, role_of
from clew.ledger.entries import Compaction
from clew.ledger.lane import Lane
from clew.nodes.guided import is_guided, next_move
from clew.plain import shorten, to_json
from clew.tools.builtin import own_tools
from clew.tools.schemas import Schema


async def compact(run: Run, lane: Lane) -> None:
    profile = await run.profile(role_of(lane))
    run.budget.require_progress(lane, profile.window.reply_tokens)
    if is_guided(run, lane, profile):
        run.ledger.append(lane.name, next_move(run, lane, profile))
        return
    fitter = run.fitter(lane)
    frame, shape = _frame(run, lane, profile)
    request, compaction = fitter.fit(frame, profile.window)
    if compaction and compaction.digest and run.config.memory.policy == "summary":
        request, compaction = fitter.fit(frame, profile.window, await _summarise(run, lane, compaction))
    request.shape = shape if profile.takes_schema else None
    run.result_tokens[lane.name] = fitter.result_tokens(frame, profile.window)
    run.ledger.append(lane.name, *([compaction] if compaction else []), request.after(lane.request))


def _frame(run: Run, lane: Lane, profile: ModelProfile) -> tuple[Frame, Schema | None]:
    """What the prompt holds besides the turns, and the schema that the reply is decoded under, if any."""
    evidence, output = run.evidence(lane), run.output_of(lane)
    about = [prompts.output_type(to_json(output.schema))] if output else []
    about += [prompts.part_of(cut(run.ledger.main.task, profile.window.room // 8))] if lane.is_worker else []
    blocks = _standing(run, lane)
    if not profile.constrained:
        system = prompts.system(prompts.SYSTEM, run.config.instructions, *about)
        rejection = lane.last_turn and lane.last_turn.rejection
        # A schema rules out tool calls, so it is only used to mend an answer of the wrong shape.
        mending = output and rejection and any(problem.check == "output" for problem in rejection.problems)
        tools = [] if mending else [tool.schema for tool in run.tools.values()]
        frame = Frame(system, tools, bool(mending), functools.partial(status, lane, evidence, blocks))
        return frame, output.schema if output and mending else None

    return _constrained_frame(run, lane, about, blocks)


def _constrained_frame(run: Run, lane: Lane, about: list[str], blocks: list[str]) -> tuple[Frame, Schema]:
    evidence, output, own = run.evidence(lane), run.output_of(lane), own_tools(run.tools)
    off = run.config.aids.off
    choices = [] if output or "facts" in off else actions.choices(evidence, lane.task)
    system = prompts.system(
        prompts.SYSTEM_CONSTRAINED, run.config.instructions, actions.describe(run.tools.values()), *about
    )
    blocks = [*blocks, prompts.choices(choices)] if choices else blocks
    examples = (
        [] if "examples" in off else actions.examples(run.tools.values(), selects=not output and "facts" not in off)
    )
    frame = Frame(system, [], True, functools.partial(status, lane, evidence, blocks), examples)

    # Own words that failed the checks once are not asked for again: the model then only selects.
    own_words = not lane.sent_back("check")
    answer = actions.record(answer=output.schema) if output else actions.answer_shape(choices, own_words)
    if "narrowing" in off:
        return frame, actions.action_shape(run.tools.values(), None, answer)
    if not lane.calls and any(not tool.options.writes for tool in own):  # it has nothing to answer from yet
        return frame, actions.action_shape(own, evidence, None)
    latest = lane.own_calls[-1:]
    goes_in_circles = evidence.sources and any(record.status == "repeat" for record in latest)
    return frame, actions.action_shape([] if goes_in_circles else run.tools.values(), evidence, answer)


def _standing(run: Run, lane: Lane) -> list[str]:
    """Where the plan or the workers stand."""
    blocks = []
    if steps := plans.progress(lane):
        lines = (f"{n}. {each.step.goal} ({each.step.tool}): {each.state}" for n, each in enumerate(steps, 1))
        blocks.append(prompts.plan_status(lines))
    if lane.gathered and lane.split:
        answers = run.ledger.answers_by_part
        blocks.append(
            prompts.reports(prompts.report(p, as_data(shorten(answers.get(p, ""), 400))) for p in lane.split.parts)
        )
    before = [other for other in run.ledger.workers if other.task == lane.task and other.began < lane.began]
    if lane.is_worker and before:
        verdicts = [turn.critique or turn.verdict for turn in before[-1].turns]
        blocks.append(prompts.earlier_try(next((v.problems[:3] for v in reversed(verdicts) if v), [])))
    return blocks


async def _summarise(run: Run, lane: Lane, compaction: Compaction) -> str:
    """The model's own summary of the turns that leave the prompt. It is never evidence."""
    before = lane.compaction or Compaction(cut=0, digest="")
    leaving = [record for turn in lane.turns[before.cut : compaction.cut] for record in turn.calls]

    def context(tokens: int) -> str:
        earlier = cut(before.digest, tokens // 4)
        return f"{earlier}\n\n{grounds(leaving, run.evidence(lane), lane.task, set(), tokens * 2 // 3)}".strip()

    task = prompts.task(lane.task)
    reply = await ask_on_the_side(
        run, lane, role_of(lane), lambda s: side_request("summary", s.window, prompts.SUMMARISE, context, task)
    )
    return as_data(without_thoughts(reply.text))
