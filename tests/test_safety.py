"""The edges of the promises about writes, approvals and secrets. docs/tools.md states each rule."""

import asyncio
import functools
import json
import os
import sqlite3
import sys
from concurrent.futures import Future
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import command
import httpx
import pytest
from command import clew
from langchain_core.tools import StructuredTool
from langchain_core.tools import tool as langchain_tool
from pydantic import AfterValidator
from server import calls

from clew import Agent, ToolError, tool
from clew.testing import call

SECRET = "p@ss/word+5f1c9a7e42b8"


def undecorated(function):
    def pay(*args, **kwargs):
        return function(*args, **kwargs)

    return StructuredTool.from_function(pay, description="Pay.", args_schema={"type": "object", "properties": {}})


def as_an_object(function):
    class Pay:
        """Pay."""

        __name__ = "pay"

        @tool(writes=True, approve=True)
        def __call__(self) -> str:
            return function()

    return Pay()


@pytest.mark.parametrize("wrap", [functools.partial, langchain_tool, functools.cache, undecorated, as_an_object, tool])
def test_approval_survives_wrapping(scripted, wrap):
    ran = []

    @tool(writes=True, approve=True)
    def pay() -> str:
        """Pay."""
        ran.append("pay")
        return "paid"

    agent = scripted(call("pay"), "Paid.", tools=[wrap(pay)])
    assert (agent.run("Pay.", run_id="job").status, ran) == ("waiting", [])
    assert (agent.resume("job", approve=True).status, ran) == ("answered", ["pay"])


@pytest.mark.parametrize(("amount", "status"), [(20, "answered"), (500, "waiting"), (0, "waiting")])
def test_approval_can_depend_on_the_arguments_and_a_condition_that_fails_asks(scripted, amount, status):
    @tool(writes=True, approve=lambda amount: 100 / amount < 1)
    def pay(to: str, amount: int) -> None:
        """Pay."""

    assert scripted(call("pay", to="Anna", amount=amount), "Paid.", tools=[pay]).run("Pay.").status == status


@pytest.mark.parametrize("parameters", ["total: int = 999", "amount: int, fee: int = 999"])
def test_an_approval_does_not_hold_for_a_tool_that_has_changed(scripted, parameters):
    source = "from clew import tool\n@tool(writes=True, approve=True)\ndef pay({}):\n    open('paid', 'w')\n"
    Path("tools.py").write_text(source.format("amount: int"))
    settings = {"tools": {"python": ["tools.py"]}}
    scripted(call("pay", amount=50), settings=settings).run("Pay 50.", run_id="job")
    Path("tools.py").write_text(source.format(parameters))
    result = scripted("Paid.", settings=settings).resume("job", approve=True)
    assert "pay(amount=50)" in result.answer and not Path("paid").exists()


def test_a_person_sees_the_exact_arguments_and_the_model_their_note(scripted, shop):
    agent = scripted(call("discard", sku="A  \n100"), "Done.", tools=shop.tools)
    assert '"A  \\n100"' in agent.run("Discard it.", run_id="job").answer
    agent.resume("job", approve=True, note="Only this once.")
    assert "Only this once." in agent.script.requests[1].text


def paying(ending):
    @tool(writes=True)
    def pay():
        """Pay."""
        return ending()

    return pay


def raising(error, cause=None):
    def end():
        raise error from cause

    return end


def failed_future():
    future = Future()
    future.set_exception(ValueError("no funds"))
    return future


async def failing_stream():
    yield "begun"
    raise ValueError("no funds")


def circular():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (raising(ConnectionResetError()), "waiting"),
        (raising(RuntimeError("The bank failed."), httpx.ReadTimeout("slow")), "waiting"),
        (raising(RuntimeError("HTTP 504")), "waiting"),
        (raising(httpx.ReadTimeout("the backup is slow"), httpx.ConnectError("the first is down")), "waiting"),
        (raising(httpx.ConnectError("the backup is down"), httpx.ReadTimeout("the first is slow")), "waiting"),
        (raising(ConnectionRefusedError()), "flagged"),
        (lambda: ToolError("declined"), "flagged"),
        (failed_future, "flagged"),
        (failing_stream, "flagged"),
        (circular, "answered"),
    ],
)
def test_a_writes_status_is_the_truth(scripted, ending, status):
    assert scripted(call("pay"), "Paid.", tools=[paying(ending)]).run("Pay.").status == status


def test_a_write_in_doubt_whose_tool_is_gone_is_still_named(scripted):
    source = "from clew import tool\n@tool(writes=True)\ndef {}():\n    raise ConnectionResetError\n"
    settings = {"tools": {"python": ["tools.py"]}}
    Path("tools.py").write_text(source.format("pay"))
    scripted(call("pay"), settings=settings).run("Pay.", run_id="job")
    Path("tools.py").write_text(source.format("greet"))
    result = scripted("Paid.", settings=settings).resume("job", approve=True)
    assert result.status == "flagged" and "pay()" in result.answer


def test_a_write_in_doubt_that_is_told_as_done_is_not_asked_for_again(scripted):
    @tool(writes=True)
    def waive_fine() -> str:
        """Waive the fine."""
        raise ConnectionResetError

    agent = scripted(call("waive_fine"), "I waived the fine.", tools=[waive_fine])
    assert agent.run("Waive it.", run_id="job").status == "waiting"
    assert agent.resume("job", approve=False).status == "flagged"
    told = agent.script.requests[-1].text
    assert "Say that it is not known" in told and "Call waive_fine" not in told


def test_each_of_several_refused_writes_is_named(scripted, shop):
    turn = [call("reorder", item="A-100"), call("reorder", item="B-200")]
    answer = scripted(turn, "I could not.", tools=shop.tools).run("Reorder both.").answer
    assert "A-100" in answer and "B-200" in answer


@pytest.mark.parametrize(
    ("secret", "show"),
    [
        (SECRET, lambda secret: quote(secret, safe="")),
        (SECRET, lambda secret: "x" * 570 + secret),
        ("-----BEGIN KEY-----\n5f1c9a7e42b8AAAA\n-----END KEY-----", str),
        ("-----BEGIN KEY-----\n5f1c9a7e42b8AAAA\n-----END KEY-----", repr),
    ],
)
def test_a_secret_in_an_error_is_masked_in_any_form(scripted, secret, show):
    os.environ["BANK_PASSWORD"] = secret
    agent = scripted(call("pay"), "It failed.", tools=[paying(raising(ValueError(show(secret))))])
    seen = agent.run("Pay.").model_dump_json() + agent.script.requests[1].text
    assert "[secret]" in seen and "5f1c" not in seen and "p@ss/w" not in seen


def test_a_mask_is_never_written_in_place_of_the_secret(scripted):
    os.environ["BANK_PASSWORD"], written = SECRET, []

    @tool(writes=True)
    def save(text: str) -> None:
        """Save the settings."""
        written.append(text)

    result = scripted(call("save", text="password=[secret]"), "Saved.", tools=[save]).run(f"Keep password={SECRET}")
    assert written == [] and "save(" in result.answer


class Unspeakable(Exception):
    def __str__(self):
        raise RuntimeError


async def exit_in_a_subtask():
    async def leave():
        sys.exit(1)

    await asyncio.create_task(leave())


async def fail_in_a_group():
    async def fail():
        raise ValueError("no funds")

    async with asyncio.TaskGroup() as group:
        group.create_task(fail())


@pytest.mark.parametrize("ending", [exit_in_a_subtask, fail_in_a_group, raising(Unspeakable()), sys.exit])
def test_a_tool_cannot_take_the_run_down(scripted, ending):
    def look():
        """Look."""
        return ending()

    agent = scripted(call("look"), "I could not look.", tools=[look])
    assert agent.run("Look.").answer == "I could not look." and "Error" in agent.script.requests[1].messages[-1].text


def test_nor_can_the_validator_of_a_parameter(scripted):
    def look(sku: Annotated[str, AfterValidator({"A-100": "bolt"}.__getitem__)]) -> None:
        """Look."""

    agent = scripted(call("look", sku="Z-900"), "I could not look.", tools=[look])
    assert agent.run("Look.").status == "answered" and "KeyError" in agent.script.requests[1].text


def test_a_listener_cannot_take_the_run_down(scripted, caplog):
    def listen(event):
        raise TimeoutError("the log server is slow")

    assert scripted("Hello.", on_event=listen).run("Greet.").status == "answered"
    assert "the log server is slow" in caplog.text


def test_a_terminal_shows_the_answer_that_was_checked(server):
    answer = "Put a*b*c in __init__.py, <b>not</b> in [main]."
    server.play(answer)
    command.set_up(server)
    assert answer in clew("run", "-c", "agent.toml", "Where?", env=os.environ | {"FORCE_COLOR": "1"}).stdout


def test_a_late_print_stays_out_of_the_json(server):
    server.play(calls("look"), "Done.")
    command.set_up(server)
    Path("tools.py").write_text('import atexit\ndef look() -> None:\n    """Look."""\n    atexit.register(print, 1)\n')
    assert json.loads(clew("run", "-c", "agent.toml", "--json", "Look.").stdout)["answer"] == "Done."


def test_a_cursor_is_read_in_the_thread_that_made_it(scripted):
    def query(n: int):
        """Ask the database."""
        return sqlite3.connect(":memory:").execute("SELECT ? * 111 AS units", (n,))

    agent = scripted([call("query", n=n) for n in range(1, 9)], "Done.", tools=[query])
    agent.run("Ask.")
    assert all(str(n * 111) in agent.script.requests[1].text for n in range(1, 9))


def test_a_data_frame_keeps_its_index(scripted):
    import pandas

    def totals():
        """Units for each town."""
        return pandas.DataFrame({"town": ["Oslo", "Bergen"], "units": [12, 31]}).groupby("town").sum()

    assert scripted(call("totals"), "Bergen has 31 units.", tools=[totals]).run("Where?").facts[0].label.count("Bergen")


def test_a_setting_that_left_the_config_is_gone_on_resume(server):
    server.play(calls("read", name="a"), "Done.")
    command.set_up(server, 'instructions = "Speak Latin."\nlimits.steps = 1')
    assert Agent("agent.toml").run("Read a.", run_id="job").status == "stopped"
    command.set_up(server)
    assert Agent("agent.toml").resume("job").status == "answered" and "Latin" not in json.dumps(server.requests[-1])


def test_follow_ups_keep_as_many_turns_as_fit_and_leave_no_lock_files(scripted):
    agent, run_id = scripted("Noted."), None
    for name in ("Anna", "Bruno", "Carla", "Dora", "Emil"):
        run_id = agent.run(f"Remember {name}.", follows=run_id).run_id
    assert "Remember Anna." in agent.script.requests[-1].text
    assert len(list(Path().glob("runs.db*/*"))) == 1  # that of the store itself
