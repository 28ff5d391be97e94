"""This module waits for a person with a LangGraph interrupt, in the format of LangChain's HumanInTheLoopMiddleware."""

from datetime import UTC, datetime
from typing import Any

from langgraph.types import interrupt

from clew.config.texts.problems import WHY_HELD, exact_call
from clew.ledger.entries import Decision, Held
from clew.ledger.ledger import Ledger
from clew.plain import clean, jsonable

_DECISIONS = {"approval": ["approve", "edit", "reject"], "uncertain": ["approve", "reject", "happened"]}


def to_ask(ledger: Ledger) -> list[int]:
    """List the seqs of the Held entries for the next interrupt: all that need approval, or else one tool's question."""
    held = [record.held for record in ledger.calls.values() if record.held and record.waiting]
    return [each.seq for each in held if each.why in _DECISIONS] or [min(held, key=lambda each: each.until or 0).seq]


def ask(ledger: Ledger, seqs: list[int]) -> dict[int, Decision]:
    """Return the person's decision on each of these Held entries. The first time, it pauses the graph instead."""
    held = [entry for seq in seqs if isinstance(entry := ledger.entries[seq - 1], Held)]
    if (first := held[0]).until:  # any resume will do, and one that comes too early pauses again
        interrupt({"sleep_until": datetime.fromtimestamp(first.until, UTC).isoformat()})
        return {}
    if first.why == "question":
        reply = jsonable(interrupt(first.question))
        return {first.seq: Decision(lane=first.lane, call=first.call, approved=True, reply=reply)}
    request = _request(ledger, held)
    while not _fits(given := interrupt(request), request["review_configs"]):
        wanted = '{"decisions": [{"type": "approve"}, ...]}'
        request = request | {"error": f"Resume with {wanted}, with one of the allowed decisions for each action."}
    return {
        each.seq: Decision(
            lane=each.lane,
            call=each.call,
            approved=choice["type"] in ("approve", "edit"),
            happened=choice["type"] == "happened",
            arguments=jsonable(choice["edited_action"]["args"]) if choice["type"] == "edit" else None,
            note=clean(str(choice.get("message") or "")),
        )
        for each, choice in zip(held, given["decisions"], strict=True)
    }


def still_due(decisions: dict[int, Decision], ledger: Ledger) -> list[Decision]:
    """Keep the decisions whose Held entry still waits. `clew resume` may have settled it, and the call be held anew."""
    waiting = {record.held.seq for record in ledger.calls.values() if record.held and record.waiting}
    return [decision for seq, decision in decisions.items() if seq in waiting]


def _request(ledger: Ledger, held: list[Held]) -> dict[str, Any]:
    calls = [(ledger.calls[each.call].call, each.why, f"\n{each.diff}".rstrip()) for each in held]
    return {
        "action_requests": [
            {"name": call.tool, "args": call.arguments, "description": f"{exact_call(call)} {WHY_HELD[why]}.{diff}"}
            for call, why, diff in calls
        ],
        "review_configs": [{"action_name": call.tool, "allowed_decisions": _DECISIONS[why]} for call, why, _ in calls],
    }


def _fits(given: Any, reviews: list[dict[str, Any]]) -> bool:
    choices = given.get("decisions") if isinstance(given, dict) else None
    return isinstance(choices, list) and len(choices) == len(reviews) and all(map(_is_allowed, choices, reviews))


def _is_allowed(choice: Any, review: dict[str, Any]) -> bool:
    if not isinstance(choice, dict) or choice.get("type") not in review["allowed_decisions"]:
        return False
    edit: Any = choice.get("edited_action")
    is_whole = isinstance(edit, dict) and isinstance(edit.get("args"), dict)
    return choice["type"] != "edit" or (is_whole and edit.get("name") in (None, review["action_name"]))
