"""The examples, each run on a copy."""

import os
import runpy
import shutil
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from command import clew, start, stored, wait_until
from server import calls, text_of

from clew import Agent, Appendix
from clew.testing import ScriptedModel, call

EXAMPLES = Path(__file__).parent.parent / "examples"
REFUND = call("refund_order", order_id="ORD-1001", reason="broken")
TESTS = call("run_command", command=f"{sys.executable} -B -m unittest")
FIX = call("edit_file", path="prices.py", old="cents * percent", new="cents * (100 - percent)")


@pytest.fixture
def example(tmp_path):
    def build(name, *replies):
        shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("*.db"))
        model = ScriptedModel(*replies)
        return Agent(tmp_path / name / "agent.toml", model=model), model

    return build


def status_of(order_id):
    with closing(sqlite3.connect("orders/orders.db")) as database:
        return database.execute("SELECT status FROM orders WHERE order_id = ?", [order_id]).fetchone()[0]


def test_a_refund_waits_for_approval_and_then_happens(example):
    agent, model = example("orders", call("find_orders", email="ana@example.com"), REFUND, "I refunded $39.90.")
    waiting = agent.run("Refund ana@example.com's kettle.")
    assert (waiting.status, status_of("ORD-1001")) == ("waiting", "delivered")
    assert model.requests[0].tools[:3] == ["find_orders", "get_order", "refund_order"]

    result = agent.resume(waiting.run_id, approve=True)
    assert (result.status, status_of("ORD-1001")) == ("answered", "refunded")


def test_a_denied_refund_is_named_whatever_the_answer_claims(example):
    agent, _ = example("orders", REFUND, "It is refunded.")
    result = agent.resume(agent.run("Refund ORD-1001.").run_id, approve=False)
    assert (result.status, status_of("ORD-1001")) == ("flagged", "delivered")
    assert "was denied" in result.answer


def test_a_refund_that_the_database_undoes_is_not_confirmed(example):
    agent, _ = example("orders", REFUND, "It is refunded.")
    waiting = agent.run("Refund ORD-1001.")
    with closing(sqlite3.connect("orders/orders.db")) as database:
        database.execute("CREATE TRIGGER undo AFTER UPDATE ON orders BEGIN UPDATE orders SET status = 'delivered'; END")
    result = agent.resume(waiting.run_id, approve=True)
    assert result.status == "flagged"
    assert "is not confirmed" in result.answer


def test_an_order_on_its_way_is_not_refunded(example):
    agent, model = example("orders", call("refund_order", order_id="ORD-1003", reason="late"), "I could not.")
    result = agent.resume(agent.run("Refund ORD-1003.").run_id, approve=True)
    assert (result.status, status_of("ORD-1003")) == ("flagged", "shipped")
    assert "only a delivered order can be refunded" in model.requests[-1].text


def test_the_desk_gives_hints_and_code_adds_up(example):
    calls = [call("get_order", order_id="ORD-9"), call("find_orders", email="ANA@example.com")]
    agent, model = example("orders", calls, "The total price is $76.40.")
    assert agent.run("What is ORD-9, and what is the total price for ana@example.com?").status == "answered"
    assert "Use find_orders to get an id." in model.requests[-1].text


def test_the_failing_test_is_fixed_with_each_command_approved(example):
    again = call("run_command", **TESTS["args"])
    replies = TESTS, call("read_file", path="prices.py"), FIX, again, "I fixed prices.py, and the tests now pass."
    agent, model = example("fix_test", *replies)
    waiting = agent.resume(agent.run("Make the failing test pass.").run_id, approve=True)
    assert (waiting.status, "FAIL: test_ten_percent_off" in model.requests[1].text) == ("waiting", True)

    assert agent.resume(waiting.run_id, approve=True).status == "answered"
    assert "100 - percent" in Path("fix_test/project/prices.py").read_text()


def test_a_claim_that_the_tests_pass_is_sent_back_with_their_output(example):
    agent, model = example("fix_test", "The tests pass now.")
    result = agent.run("Make the failing test pass.")
    assert (result.status, [problem.check for problem in result.problems]) == ("stopped", ["command"])
    assert "200 != 1800" in model.requests[1].text


def test_an_edit_of_the_test_is_no_fix(example):
    agent, _ = example("fix_test", call("edit_file", path="test_prices.py", old="1800", new="200"), "It passes.")
    result = agent.run("Make the failing test pass.")
    assert (result.status, "Mend the code, not its test." in result.answer) == ("flagged", True)


def test_a_check_adds_an_appendix_to_the_last_draft_alone(scripted):
    def check_polite(draft, evidence):
        return Appendix(f"Checked {len(draft)} characters.") if "please" in draft else ["Be polite.", Appendix("No.")]

    result = scripted("Go.", "Go, please.", checks=[check_polite]).run("Say go.")
    assert (result.status, result.answer) == ("answered", "Go, please.\n\nChecked 11 characters.")


def test_three_hundred_claims_become_a_report_in_five_steps(example):
    agent, _ = example(
        "claims",
        call("list_claims"),
        call("for_each", items="r1", tool="get_claim"),
        call("sql", query="select team, count(*) as claims, sum(amount) as total from r2 group by team"),
        call("export", result="r3", path="teams.csv"),
        "The totals are in teams.csv.",
    )
    assert agent.run("Get every claim, and write the total of each team to teams.csv.").status == "answered"
    _, *rows = Path("claims/reports/teams.csv").read_text("utf-8-sig").splitlines()
    assert (len(rows), sum(int(row.split(",")[1]) for row in rows)) == (3, 300)


def test_a_watch_sleeps_is_steered_survives_a_kill_and_leaves_a_note(server):
    service = runpy.run_path(str(EXAMPLES / "watch/service.py"))["server"](0)
    threading.Thread(target=service.serve_forever, daemon=True).start()
    os.environ.update(BUILDS_PORT=str(service.server_port), CLEW_MODEL="openai:m", OPENAI_BASE_URL=f"{server.url}/v1")
    look, note = calls("get_build"), calls("remember", text="Build 412 passed.")
    server.play(look, calls("sleep", seconds=120), look, calls("sleep", seconds=50), look, note, "Build 412 passed.")
    config = ("-c", str(EXAMPLES / "watch/agent.toml"))
    try:
        assert clew("run", *config, "--id", "watch", "Tell me when the build has ended.").returncode == 5
        clew("send", "watch", "Also tell me who started it.")
        with start("resume", "--due", *config) as woken:
            wait_until(lambda: stored('"volatile":true') == 4, woken)  # its second sleep has begun
            woken.kill()
        clew("send", "watch", "Look now.")
        assert clew("resume", "watch", *config).stdout == "Build 412 passed.\n"
        assert "who started it" in text_of(server.requests[-1]) and len(server.requests) == 7
        clew("run", *config, "How did the last build end?")
        assert "Build 412 passed." in text_of(server.requests[-1])
    finally:
        service.shutdown()
        service.server_close()
