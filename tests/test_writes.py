"""Writes: approval, confirmation, and what the result says of those that did not happen."""

import threading
import uuid

import pytest
from langchain_core.tools import StructuredTool, ToolException

from clew import RunError, ToolError, tool
from clew.testing import call

TASK = "Reorder A-100 and Z-900."


def test_a_failed_write_is_named_whatever_the_model_says(scripted, shop):
    turn = [call("reorder", sku="A-100"), call("reorder", sku="Z-900")]
    result = scripted(turn, "All done.", tools=shop.tools).run(TASK)
    assert [str(problem) for problem in result.problems] == ['reorder(sku="Z-900") failed: sku_not_found.']
    assert result.status == "flagged" and "Z-900" in result.answer


@pytest.mark.parametrize(("failed", "status"), [("a-100", "answered"), ("Z-900", "flagged")])
def test_a_corrected_call_makes_a_failure_good_but_the_next_item_does_not(scripted, shop, failed, status):
    agent = scripted(call("reorder", sku=failed), call("reorder", sku="A-100"), "Done.", tools=shop.tools)
    assert agent.run(TASK).status == status


def test_an_identical_write_is_held_back_once(scripted, shop):
    write = call("reorder", sku="A-100")
    agent = scripted([write, write], write, write, "Done.", tools=shop.tools)
    assert (agent.run(TASK).status, shop.ran) == ("answered", ["reorder A-100"] * 2)
    assert "you already made this exact call as r1" in agent.script.requests[2].text


def test_a_model_that_keeps_writing_is_stopped(scripted, shop):
    assert scripted(call("reorder", sku="A-100"), tools=shop.tools).run(TASK).reason == "repeats"


def test_the_same_write_succeeding_later_makes_it_good(scripted):
    tries = []

    @tool(writes=True)
    def send(to: str, copies: int = 1) -> str:
        """Send a letter."""
        tries.append(to)
        if len(tries) == 1:
            raise ToolError("printer_busy")
        return "sent"

    turns = [call("send", to="Oslo"), call("send", to="Oslo", copies=1), call("send", to="Oslo")]
    assert (scripted(*turns, "Sent.", tools=[send]).run("Write to Oslo.").status, len(tries)) == ("answered", 2)


def test_held_calls_are_settled_one_by_one(scripted, shop):
    turn = [call("discard", sku="A-100"), call("discard", sku="B-200"), call("get_stock", sku="C-300")]
    agent = scripted(turn, "Done.", tools=shop.tools)
    waiting = agent.run("Discard A-100 and B-200.", run_id="job")
    assert ([(p.id, p.why) for p in waiting.pending], shop.ran) == ([("r1", "approval"), ("r2", "approval")], [])
    with pytest.raises(RunError, match="r1, r2"):
        agent.resume("job", approve=True, call="r3")
    assert [p.id for p in agent.resume("job", approve=True, call="r2").pending] == ["r1"]
    result = agent.resume("job", approve=False, note="It still sells.")
    assert (result.status, shop.ran) == ("flagged", ["discard B-200", "C-300"])
    assert 'discard(sku="A-100") was denied' in result.answer and "It still sells." in agent.script.requests[1].text


@pytest.mark.parametrize(
    ("confirm", "status"), [(lambda: True, "answered"), (lambda: False, "flagged"), (lambda: 1 / 0, "flagged")]
)
def test_confirm_looks_at_the_world(scripted, confirm, status):
    @tool(confirm=confirm)
    def lock(room: str) -> str:
        """Lock a room."""
        return "locked"

    assert scripted(call("lock", room="barn"), "It is locked.", tools=[lock]).run("Lock the barn.").status == status


@pytest.mark.parametrize("approve", [True, False])
def test_a_write_that_times_out_waits_for_a_person_and_keeps_its_key(scripted, approve):
    keys, release = [], threading.Event()

    @tool(writes=True, timeout=0.3, confirm=lambda: len(keys) > 1)
    def pay(idempotency_key: str) -> str:
        """Pay the bill."""
        keys.append(idempotency_key)
        release.wait(20)
        return "paid"

    agent = scripted(call("pay"), "It is paid.", tools=[pay])
    assert [p.why for p in agent.run("Pay.", run_id="job").pending] == ["uncertain"]
    release.set()
    assert agent.resume("job").status == "waiting"
    result = agent.resume("job", approve=approve)
    assert (result.status, len(keys), len(set(keys))) == (("answered", 2, 1) if approve else ("flagged", 1, 1))


def test_a_write_that_lands_late_is_settled_by_confirm(scripted):
    release, landed = threading.Event(), threading.Event()

    @tool(timeout=0.2, confirm=landed.is_set)
    def pay() -> str:
        """Pay the bill."""
        release.wait(20)
        landed.set()
        return "paid"

    agent = scripted(call("pay"), "It is paid.", tools=[pay])
    assert agent.run("Pay.", run_id="job").status == "waiting"
    release.set()
    landed.wait(20)
    result = agent.resume("job")
    assert (result.status, result.usage.tool_calls) == ("answered", 1)


@pytest.fixture
def accounts():
    closed = []

    def echo(text: str) -> str:
        """Repeat a text."""
        return f"You said {text}"

    def find() -> list:
        """List the accounts."""
        return [{"account": "K-17", "number": 4471}, {"account": "K-180", "number": 9}, {"account": "K-9", "number": 8}]

    @tool(writes=True, ids=["account", "number"])
    def close(account: str = "", number: int | None = None, reason: str = "") -> str:
        """Close an account."""
        closed.append(account or number or reason)
        return "closed"

    return [echo, find, close], closed


@pytest.mark.parametrize(
    ("arguments", "runs"),
    [
        ({"account": "K-17"}, True),
        ({"account": "K-55"}, True),
        ({"number": 4471}, True),
        ({"reason": "unused"}, True),
        ({"account": "K-18"}, False),
        ({"account": "K-99"}, False),
        ({"number": 3}, False),
        ({"reason": str(uuid.UUID(int=7))}, False),
    ],
)
def test_an_opaque_id_must_come_from_the_task_or_a_result(scripted, accounts, arguments, runs):
    tools, closed = accounts
    turns = [call("find"), call("echo", text="K-99"), call("close", **arguments)]
    result = scripted(*turns, "It is closed.", tools=tools).run("Close K-55, or another.")
    assert (bool(closed), result.status) == (runs, "answered" if runs else "flagged")


def test_a_refused_write_flags_the_run_and_the_model_is_told_the_way_out(scripted, accounts):
    agent = scripted(call("close", account="K-1"), "I could not find that account.", tools=accounts[0])
    assert agent.run("Close my account.").status == "flagged"
    assert "Look it up first" in agent.script.requests[1].text


@pytest.fixture
def orders():
    def list_orders() -> list:
        """The open orders."""
        return [{"order": f"ord-{letter}", "owner": letter * 4} for letter in "abc"]

    @tool(writes=True)
    def cancel(order: str, reason: str = "") -> str:
        """Cancel an order."""
        if order != "ord-c":
            raise ToolError("order_not_found")
        return "cancelled"

    return [list_orders, cancel]


@pytest.mark.parametrize(
    ("failing", "left_open"),
    [
        ([call("cancel", order="ord-a"), call("cancel", order="ord-b")], 2),  # other items of the list
        ([call("cancel", order="ord_3"), call("cancel", order="cccc")], 0),  # tries at the same one
        ([[call("cancel", order="x"), call("cancel", order="y")]], 1),  # one success mends one call of a turn
    ],
)
def test_what_a_later_success_makes_good(scripted, orders, failing, left_open):
    agent = scripted(call("list_orders"), *failing, call("cancel", order="ord-c"), "All cancelled.", tools=orders)
    assert len(agent.run("Cancel the open orders.").problems) == left_open


@pytest.mark.parametrize("draft", ["It is closed. Anything else?", "Closed, and no longer active."])
def test_a_refused_write_cannot_be_told_as_done(scripted, accounts, draft):
    result = scripted(call("close", account="K-1"), draft, tools=accounts[0]).run("Close K-1-B.")
    assert result.status == "flagged" and 'close(account="K-1") did not run' in result.answer


def test_a_write_that_was_held_back_is_named_if_another_may_have_undone_the_first(scripted):
    @tool(writes=True)
    def switch(on: bool) -> str:
        """Switch the pump."""
        return "switched"

    agent = scripted(*(call("switch", on=on) for on in (True, False, True)), "It is on.", tools=[switch])
    assert "Not run:\n- switch(on=true)" in agent.run("Cycle the pump.").answer


def test_a_follow_up_cannot_take_a_held_back_retry_for_a_success(scripted, shop):
    write = call("reorder", sku="Z-900")
    agent = scripted(write, "It failed.", write, "It is ordered.", tools=shop.tools)
    assert agent.run("Try again.", follows=agent.run(TASK).run_id).status == "flagged"


def test_a_model_that_goes_round_a_write_and_a_read_is_stopped(scripted, shop):
    turn = [call("reorder", sku="A-100"), call("get_stock", sku="A-100")]
    assert scripted(turn, tools=shop.tools).run(TASK).reason == "repeats"


def test_a_fork_keeps_the_key_of_a_write_that_was_in_flight(scripted):
    keys = []

    @tool(writes=True)
    def pay(idempotency_key: str) -> str:
        """Pay the bill."""
        keys.append(idempotency_key)
        raise TimeoutError

    agent = scripted(call("pay"), tools=[pay])
    agent.run("Pay.", run_id="job")
    agent.resume(agent.fork("job", at=1).run_id, approve=True)
    assert len(keys) == 2 and keys[0] == keys[1]


def test_a_chosen_id_must_be_given_whole_to_approve(scripted, shop):
    agent = scripted(call("discard", sku="A-100"), "Done.", tools=shop.tools)
    agent.run("Discard A-100.", run_id="job-12")
    with pytest.raises(RunError, match="no run job-1 "):
        agent.resume("job-1", approve=True)
    assert shop.ran == []


def test_a_langchain_tool_that_handles_its_own_error_has_still_failed(scripted):
    def lock() -> str:
        """Lock the door."""
        raise ToolException("jammed")

    handled = tool(writes=True)(StructuredTool.from_function(lock, handle_tool_error=True))
    assert "jammed" in str(scripted(call("lock"), "It is locked.", tools=[handled]).run("Lock it.").problems)


def test_a_model_keeps_its_tools_after_it_repeats_a_write_knowingly(scripted, shop):
    agent = scripted(*[call("reorder", sku="A-100")] * 3, "Done.", tools=shop.tools)
    assert agent.run(TASK).status == "answered" and agent.script.requests[3].tools
