"""Programs that the model writes for `run_code`."""

import json
import random

import chaos
import pytest
from command import clew

from clew import ToolError, tool
from clew.testing import call

REFUND_LATE = """
late = [o for o in list_orders() if get_order(id=o["id"])["days_late"] > 3]
for order in late:
    refund(id=order["id"], amount=5)
len(late)
"""


@pytest.fixture
def desk(scripted):
    def build(*programs, approve=False, answer="That is all.", first=(), **settings):
        @tool(reads=True)
        def list_orders() -> list:
            """The orders."""
            return [{"id": 100 + n} for n in range(7)]

        @tool(reads=True)
        def get_order(id: int) -> dict:
            """One order."""
            return {"days_late": id - 100}

        @tool(writes=True, approve=approve)
        def refund(id: int, amount: int) -> dict:
            """Refund an order."""
            if amount > 50:
                raise ToolError("too_much")
            refunds.append(id)
            return {"next": id + 1}

        refunds, replies = [], (*first, *(call("run_code", code=code) for code in programs), answer)
        tools, settings["tools"] = [list_orders, get_order, refund], {"code": True}
        agent = scripted(*replies, tools=tools, settings=settings)
        agent.refunds = refunds
        return agent

    return build


def last_result(agent):
    return agent.script.requests[-1].messages[-1].text


def test_only_its_value_is_shown_and_that_is_evidence(desk):
    agent = desk(REFUND_LATE, answer="I refunded 3 orders.", limits={"tool_calls": 1})
    assert (agent.run("Refund the late ones.", run_id="job").status, agent.refunds) == ("answered", [104, 105, 106])
    assert "days_late" not in last_result(agent)
    shown = clew("show", "job", "--items").stdout
    assert "run_code" in shown and shown.count("refund") >= 3


def test_its_writes_wait_together_and_each_is_made_once(desk, store):
    agent = desk(REFUND_LATE, approve=True)
    waiting = agent.run("Refund the late ones.", run_id="job")
    assert ([each.arguments["id"] for each in waiting.pending], agent.refunds) == ([104, 105, 106], [])
    assert (agent.resume("job", approve=True).status, agent.refunds) == ("answered", [104, 105, 106])
    assert len(agent.script.requests) == 2


def test_a_write_that_was_not_foreseen_waits_again(desk):
    agent = desk("refund(id=refund(id=list_orders()[0]['id'], amount=5)['next'], amount=5)", approve=True)
    assert len(agent.run("Refund two.", run_id="job").pending) == 1
    assert ([each.arguments["id"] for each in agent.resume("job", approve=True).pending], agent.refunds) == (
        [101],
        [100],
    )


def test_a_failed_write_flags_the_result_though_it_was_caught(desk):
    agent = desk("try:\n    refund(id=100, amount=99)\nexcept Exception:\n    pass")
    assert "too_much" in agent.run("Refund 100 by 99.").problems[0].message


def test_a_mended_program_skips_the_writes_of_the_broken_one(desk):
    agent = desk(REFUND_LATE.replace("len(late)", "late['count']"), REFUND_LATE)
    assert (agent.run("Refund the late ones.").status, agent.refunds) == ("answered", [104, 105, 106])
    assert "line 5" in agent.script.requests[1].text and "refund(id=106" in agent.script.requests[1].text


@pytest.mark.parametrize(
    "rest",
    [
        "import socket",
        "def refund(id, amount): pass",
        "any(refund(id=o['id'], amount=5) for o in list_orders())",
        "list(map(get_order, [100]))",
        "no_such_name()",
        "for",
    ],
)
def test_what_python_would_do_otherwise_is_refused_before_any_write(desk, rest):
    agent = desk(f"refund(id=100, amount=5)\n{rest}")
    agent.run("Refund 100.")
    assert agent.refunds == [] and "Error" in last_result(agent)


@pytest.mark.parametrize("code", ["open('tools.py').read()", "import os\nos.environ['HOME']", "while True:\n    pass"])
def test_it_has_no_files_environment_or_endless_time(desk, code):
    agent = desk(code)
    assert agent.run("Try it.", settings={"tools": {"timeout": 0.5}}).status == "answered"
    assert "Error" in last_result(agent)


def test_a_typed_constant_is_no_evidence(desk):
    assert desk("list_orders()\n4812", answer="The total is 4812.").run("What is the total?").status == "flagged"


def test_it_gives_what_python_gives(desk):
    chance = random.Random(1)
    forms = [
        "sorted({0})",
        "sum({0}) / 7",
        "[id * 2 for id in {0}]",
        "next(x for x in {0} if x > -99)",
        "max({0}) // 3",
    ]
    forms += ["{{str(x): x % 3 for x in {0}}}", "f'{{min({0}):05d}}'", "[round(x / 8, 2) for x in {0}][::-2]"]
    code = f"[{', '.join(form.format(chance.sample(range(-50, 50), 5)) for form in forms * 3)}]"
    agent = desk(code)
    agent.run("Work it out.")
    assert json.loads(last_result(agent).split("\n")[1]) == eval(code)


def test_it_runs_in_a_worker(desk):
    agent = desk(
        first=[json.dumps({"parts": ["Refund the late ones.", "Say hello."]}), call("run_code", code=REFUND_LATE)]
    )
    agent.run("Do both.", settings={"topology": "orchestrate", "workers": {"parallel": 1}})
    assert agent.refunds == [104, 105, 106]


def test_kills_double_no_write(tmp_path, store):
    assert chaos.survive(tmp_path, store, kills=4, seed=3, items=60, in_a_program=True)


def test_two_programs_of_one_turn_do_not_repeat_an_earlier_tasks_writes(desk):
    again = [call("run_code", code=f"refund(id={id}, amount=5)") for id in (104, 105)]
    agent = desk(first=[call("run_code", code=REFUND_LATE), "Done.", again])
    agent.run("Refund 104 and 105.", follows=agent.run("Refund the late ones.").run_id)
    assert agent.refunds == [104, 105, 106]


def test_an_id_that_the_model_invented_is_refused(desk):
    agent = desk("refund(id=88123, amount=5)")
    assert (agent.run("Refund my order.").status, agent.refunds) == ("flagged", [])
