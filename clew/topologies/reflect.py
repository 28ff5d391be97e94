"""The reflect topology has a critic model judge what code cannot. It can add problems, but never clear one."""

from typing import Any

from clew.calling.prompts.actions import record
from clew.calling.prompts.fit import DoesNotFit
from clew.calling.prompts.side_request import relevant_results
from clew.config.texts import corrections, prompts
from clew.config.texts import problems as texts
from clew.ledger.entries import Verdict
from clew.ledger.lane import Lane
from clew.nodes.asking import Question, Unusable, ask_for_data
from clew.nodes.run import Run
from clew.plain import shorten, to_text
from clew.result import Problem
from clew.topologies.topology import Topology

_MOST_PROBLEMS = 4
_PROBLEMS = {"type": "array", "items": {"type": "string", "maxLength": 300}, "maxItems": _MOST_PROBLEMS}
_SHAPE = {
    "anyOf": [
        record(verdict={"const": "pass"}, problems=_PROBLEMS | {"maxItems": 0}),
        record(verdict={"const": "fail"}, problems=_PROBLEMS | {"minItems": 1}),
    ]
}


async def critique(run: Run, lane: Lane) -> None:
    """Ask the critic about the latest draft, and record its verdict."""
    assert lane.last_turn and lane.last_turn.verdict
    draft = lane.last_turn.verdict
    cited = {id for fact in draft.facts for id in fact.results}
    question = Question(
        "critique",
        prompts.system(prompts.CRITIC, run.config.instructions),
        lambda tokens: relevant_results(lane.calls, run.evidence(lane), draft.text, cited, tokens),
        f"{prompts.TASK.format(text=lane.whole_task)}\n\n{prompts.DRAFT.format(text=draft.text)}",
        _SHAPE,
    )
    try:
        found = await ask_for_data(run, lane, "critic", question, _problems)
        send_back = bool(found) and lane.sent_back("critic") < run.config.critic.rounds
    except (Unusable, DoesNotFit):
        found, send_back = [texts.UNREADABLE_VERDICT], False
    problems = [Problem(check="critic", message=message) for message in found]
    run.ledger.append(lane.name, Verdict(by="critic", problems=problems, send_back=send_back))


def _problems(data: Any) -> list[str]:
    verdict, found = (
        (str(data.get("verdict")).lower(), data.get("problems") or []) if isinstance(data, dict) else ("", [])
    )
    if verdict not in ("pass", "fail") or not isinstance(found, list) or (verdict == "fail" and not found):
        raise Unusable(corrections.NO_VERDICT)
    return [shorten(to_text(problem), 400) for problem in found[:_MOST_PROBLEMS]]


def route(run: Run, lane: Lane, usual: str) -> str | None:
    """Send a draft that passed the checks to `critique`, once."""
    turn = lane.last_turn
    has_passed = usual == "answer" and turn and turn.verdict and not turn.verdict.problems and not turn.critique
    return "critique" if has_passed else None


TOPOLOGY = Topology(
    "reflect", {"critique": critique}, {"check": ["critique"], "critique": ["compact", "answer"]}, route
)
