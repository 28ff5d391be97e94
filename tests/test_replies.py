"""Replies in each model family's dialect: what must run, what must not, and what is sent back."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from server import Say

from clew import Agent
from clew.calling.replies.reader import read
from clew.ledger.entries import Reply
from clew.ledger.parts import RawCall
from clew.tools.adapt import as_tool

CASES = [json.loads(line) for line in (Path(__file__).parent / "data/replies.jsonl").read_text("utf-8").splitlines()]
TASK = "Work on the SKUs A-100, B-200 and C-300 and the customers C17 and C42. The limit is 5."
DEFAULTS = {"get_stock": {}, "list_orders": {"limit": 20, "include_cancelled": False}, "tag_items": {"note": None}}


def tools(ran):
    def get_stock(sku: str) -> None:
        """Units in stock."""
        ran.append({"name": "get_stock", "sku": sku})

    def list_orders(customer_id: str, limit: int = 20, include_cancelled: bool = False) -> None:
        """Recent orders."""
        ran.append(
            {"name": "list_orders", "customer_id": customer_id, "limit": limit, "include_cancelled": include_cancelled}
        )

    def tag_items(skus: list[str], label: str, note: str | None = None) -> None:
        """Label some SKUs."""
        ran.append({"name": "tag_items", "skus": skus, "label": label, "note": note})

    return [get_stock, list_orders, tag_items]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reply(server, case):
    ran, expect = [], case["expect"]
    reply = Say(case["content"], [(call["name"], call["arguments"]) for call in case.get("tool_calls") or []])
    server.play(*([reply] if expect == "answer" else [reply, "That is all."]))
    result = Agent({"model": server.model(context_tokens=8192)}, tools=tools(ran)).run(TASK)
    if expect == "answer":
        assert not ran and result.status in ("answered", "flagged") and "</think>" not in result.answer
    elif expect == "retry" or (case.get("may_ask_again") and not ran):
        assert not ran and result.answer == "That is all."
    else:
        expected = [{"name": call["name"], **DEFAULTS[call["name"]], **call["arguments"]} for call in expect]
        assert len(ran) == len(expected) and all(call in ran for call in expected)


TOOLS = {made.name: made for made in map(as_tool, tools([]))}
FRAGMENTS = [
    *("<tool_call>", "</tool_call>", "<function=get_stock>", "<parameter=sku>", "[TOOL_CALLS]", "<think>", "</think>"),
    *(
        "<arg_key>",
        "<|tool_call>call:get_stock{",
        '<|"|>',
        "to=functions.get_stock ",
        "Action: get_stock\n",
        "Action Input: ",
    ),
    *(
        '{"name": "get_stock", ',
        '"arguments": ',
        '{"sku": ',
        "get_stock(",
        "sku=",
        "print(",
        "I will ",
        "```json\n",
        "```",
    ),
    *"{}[]()\"'\\,:\n a1<",
]


def reading(text, calls=()):
    return read(
        Reply(purpose="propose", model="m", text=text, calls=list(calls)),
        TOOLS,
        1,
        asked_again=False,
        quotes=lambda _: False,
    )


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join), st.booleans())
def test_the_reader_never_raises(text, as_arguments):
    turn = reading("", [RawCall(name="list_orders", arguments=text)]) if as_arguments else reading(text)
    assert turn.calls or turn.correction or turn.text
    turn.model_dump_json()


def work(text):
    """How many lines of Python it takes to read a reply. Unlike seconds, this is the same on every machine."""
    count = 0

    def trace(frame, *_):
        nonlocal count
        count += frame.f_globals.get("__name__", "").startswith(("clew", "json_repair"))
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        reading(text)
    finally:
        sys.settrace(before)
    return count


@settings(max_examples=150)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=4).map("".join))
def test_the_readers_work_grows_linearly(unit):
    assert work(unit * 400) <= 5 * work(unit * 100) + 500
