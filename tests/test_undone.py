"""A run with work left undone says so, whatever the model says. One whose work was made good does not."""

import json
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage

from clew import Agent, tool
from clew.testing import ScriptedModel, call

END = "That is all."
TASK = "Dye lots L-101 and L-102."


@tool(reads=True)
def list_lots() -> list:
    """The lots."""
    return ["L-101", "L-102"]


@tool(writes=True, ids=["lot"])
def dye(lot: str) -> str:
    """Dye one lot."""
    return "dyed"


def cut_off(name, arguments):
    written = {"name": name, "args": arguments, "id": "cut", "error": None}
    return AIMessage("", invalid_tool_calls=[written], response_metadata={"finish_reason": "length"})


JOB_OF_UNKNOWN_ITEMS = call("for_each", items="r7", tool="dye")
ONE_CALL = [call("dye", lot="L-101")]


@pytest.mark.parametrize(
    "attempt",
    [
        call("dye", lot="L-999"),
        call("dye", colour="red"),
        JOB_OF_UNKNOWN_ITEMS,
        cut_off("dye", '{"lot": "L-1'),
    ],
    ids=["invented id", "bad arguments", "whole job", "cut off"],
)
@pytest.mark.parametrize(
    ("then", "status"),
    [
        ([], "flagged"),
        (ONE_CALL, "answered"),
        ([call("for_each", items=["L-101"], tool="dye")], "answered"),
    ],
    ids=["given up", "made by a call", "made by a job"],
)
def test_a_write_that_never_ran_flags_the_run_until_it_is_made_good(scripted, attempt, then, status):
    if attempt is JOB_OF_UNKNOWN_ITEMS and then is ONE_CALL:
        status = "flagged"  # nothing shows that this one call was all of the job
    result = scripted(attempt, *then, END, tools=[list_lots, dye]).run(TASK)
    assert (result.status, "did not run" in result.answer) == (status, status == "flagged")


def test_the_write_for_another_item_makes_nothing_good(scripted):
    replies = call("dye", lot="L-101", colour="red"), call("dye", lot="L-102"), END
    assert scripted(*replies, tools=[dye]).run(TASK).status == "flagged"


def test_typed_output_is_flagged_too(scripted):
    output = {"type": "object", "properties": {"done": {"type": "boolean"}}}
    result = scripted(call("dye", lot="L-999"), '{"done": true}', tools=[dye], output=output).run(TASK)
    assert (result.status, result.output) == ("flagged", {"done": True})


@pytest.mark.parametrize(("arguments", "status"), [({"lot": "L-101"}, "flagged"), (None, "answered")])
def test_a_planned_write_that_never_ran_is_named_and_flags_unless_it_was_conditional(scripted, arguments, status):
    steps = [
        {"goal": "List", "tool": "list_lots", "arguments": {}},
        {"goal": "Dye", "tool": "dye", "arguments": arguments},
    ]
    result = scripted(json.dumps({"steps": steps}), END, tools=[list_lots, dye], topology="plan").run(TASK)
    assert result.status == status and "dye was planned (Dye), and was never called." in result.answer


def test_a_plan_runs_no_unmarked_step_before_an_earlier_one(scripted):
    rinsed = []

    def rinse() -> None:
        """Rinse the vat."""
        rinsed.append(True)

    steps = [
        {"goal": "List", "tool": "list_lots", "arguments": None},
        {"goal": "Rinse", "tool": "rinse", "arguments": {}},
    ]
    scripted(json.dumps({"steps": steps}), END, tools=[list_lots, rinse], topology="plan").run(TASK)
    assert rinsed == []


def test_a_command_that_was_stopped_flags_the_run_and_keeps_its_output(scripted):
    tools = {"files": ".", "shell": "unattended", "timeout": 2}
    agent = scripted(call("run_command", command="echo $((6 * 7))th; sleep 60"), END, settings={"tools": tools})
    result = agent.run("Run it.")
    assert result.status == "flagged" and "stopped after 2 seconds" in result.answer
    assert "42th" in agent.script.requests[-1].text


@pytest.mark.parametrize(("path", "status"), [("./vat.txt", "answered"), ("other.txt", "flagged")])
def test_a_failed_edit_is_made_good_by_writing_that_file_whole(scripted, path, status):
    Path("vat.txt").write_text("blue")
    replies = call("edit_file", path="vat.txt", old="green", new="red"), call("write_file", path=path, content="red")
    assert scripted(*replies, END, settings={"tools": {"files": "."}}).run("Make it red.").status == status


@pytest.mark.parametrize(("asks", "status"), [(1, "flagged"), (2, "answered")])
def test_a_specialists_failed_check_flags_the_run_unless_it_is_asked_again(scripted, asks, status):
    config, model = {"checks": {"retries": 0}}, ScriptedModel("Unsure.", "It is fast.")
    chemist = Agent(config, model=model, checks=[lambda draft, evidence: draft != "Unsure."])
    replies = [call("chemist", task="Is the dye fast?")] * asks
    assert scripted(*replies, END, tools=[chemist.as_tool("chemist", "Tests dyes.")]).run(TASK).status == status
