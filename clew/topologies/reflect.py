"""The reflect topology has a critic model judge what code cannot. It can add problems, but never clear one."""

from typing import Any

from clew.calling.prompts.actions import record
from clew.config.texts import corrections, prompts
from clew.config.texts import problems as texts
from clew.plain import shorten, to_text
from clew.topology import Topology, Unusable, View

_MOST_PROBLEMS = 4
_PROBLEMS = {"type": "array", "items": {"type": "string", "maxLength": 300}, "maxItems": _MOST_PROBLEMS}
_SHAPE = {
    "anyOf": [
        record(verdict={"const": "pass"}, problems=_PROBLEMS | {"maxItems": 0}),
        record(verdict={"const": "fail"}, problems=_PROBLEMS | {"minItems": 1}),
    ]
}


async def critique(view: View) -> None:
    """Ask the critic about the latest draft, and record its verdict."""
    question = f"{prompts.TASK.format(text=view.task)}\n\n{prompts.DRAFT.format(text=view.draft)}"
    try:
        view.review(await view.ask(prompts.CRITIC, question, _SHAPE, _problems))
    except Unusable:
        view.review([texts.UNREADABLE_VERDICT], may_send_back=False)


def _problems(data: Any) -> list[str]:
    given = data if isinstance(data, dict) else {}
    verdict, found = str(given.get("verdict")).lower(), given.get("problems") or []
    if verdict not in ("pass", "fail") or not isinstance(found, list) or (verdict == "fail" and not found):
        raise Unusable(corrections.NO_VERDICT)
    return [shorten(to_text(problem), 400) for problem in found[:_MOST_PROBLEMS]]


def route(view: View, usual: str) -> str | None:
    """Send a draft that passed the checks to `critique`, once."""
    return "critique" if usual == "answer" and view.draft is not None else None


TOPOLOGY = Topology({"critique": critique}, route, {"check": ["critique"], "critique": ["compact", "answer"]})
