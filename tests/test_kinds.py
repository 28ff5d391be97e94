"""The three kinds of tool: what may overlap, what runs again, and what clew may call by itself."""

import json
import threading
import time
from pathlib import Path
from typing import Literal

import command
import pytest
from langchain_core.messages import AIMessage
from server import calls

from clew import Agent, ConfigError, tool
from clew.testing import call


@pytest.fixture
def ran():
    return []


def marked(function, kind):
    return {"read": tool(reads=True), "unmarked": lambda given: given, "write": tool(writes=True)}[kind](function)


def test_a_tool_cannot_be_both_a_read_and_a_write():
    with pytest.raises(ConfigError, match="both"):
        tool(reads=True, confirm=lambda: True)


def test_a_write_around_a_read_is_a_write(scripted, ran):
    @tool(writes=True)
    @tool(reads=True)
    def ring() -> str:
        """Ring the bell."""
        ran.append("ring")
        return "rung"

    scripted(call("ring"), call("ring"), "Done.", tools=[ring]).run("Ring it.")
    assert ran == ["ring"]


def test_neighbouring_reads_overlap(scripted):
    both = threading.Barrier(2, timeout=30)

    @tool(reads=True)
    def gauge(tank: str) -> bool:
        """Read a gauge."""
        return both.wait() >= 0

    agent = scripted([call("gauge", tank="a"), call("gauge", tank="b")], "Done.", tools=[gauge])
    agent.run("Read both.")
    assert agent.script.requests[-1].text.count("true") == 2


@pytest.mark.parametrize("kind", ["unmarked", "write"])
def test_nothing_overlaps_a_call_that_may_have_effects(scripted, ran, kind):
    @tool(reads=True)
    def level() -> int:
        """The level of the tank."""
        ran.append("level")
        return len(ran)

    def pump(litres: int) -> str:
        """Pump."""
        time.sleep(litres / 100)
        ran.append(litres)
        return "pumped"

    turn = [call("level"), call("pump", litres=9), call("pump", litres=1), call("level")]
    scripted(turn, "Done.", tools=[level, marked(pump, kind)]).run("Pump.")
    assert ran == ["level", 9, 1, "level"]


def test_all_that_follows_a_waiting_call_waits_and_is_asked_about_at_once(scripted, shop):
    turn = [call("discard", sku="A-100"), call("reorder", sku="A-100"), call("discard", sku="B-200")]
    agent = scripted(turn, "Done.", tools=shop.tools)
    assert [each.id for each in agent.run("Renew.", run_id="job").pending] == ["r1", "r3"]
    assert (agent.resume("job", approve=True, call="r3").status, shop.ran) == ("waiting", [])
    assert agent.resume("job", approve=True).status == "answered"
    assert shop.ran == ["discard A-100", "reorder A-100", "discard B-200"]


@pytest.mark.parametrize("kind", ["read", "unmarked"])
def test_no_call_is_answered_from_a_cache(scripted, ran, kind):
    def depth() -> int:
        """The depth of the queue."""
        ran.append("depth")
        return 50 + len(ran)

    agent = scripted([call("depth")] * 2, *[call("depth")] * 6, "It is 58.", tools=[marked(depth, kind)])
    assert (agent.run("Watch it.").status, len(ran)) == ("answered", 8)


@pytest.mark.parametrize(("options", "status"), [({"reads": True}, "stopped"), ({"volatile": True}, "answered")])
def test_the_same_result_is_a_repeat_unless_the_read_is_volatile(scripted, options, status):
    def state() -> str:
        """The state of the job."""
        return "queued"

    def poll(request):
        return call("state") if len(agent.script.requests) < 8 else "It is queued."

    agent = scripted(poll, tools=[tool(**options)(state)])
    assert agent.run("Watch it.").status == status


@pytest.mark.parametrize(("again", "status"), [(False, "flagged"), (True, "answered")])
def test_an_unmarked_call_that_was_cut_off_runs_again_only_when_asked(server, again, status):
    command.set_up(server)
    Path("tools.py").write_text(command.TOOLS.replace("@tool(reads=True)\n", ""))
    server.play(calls("read", name="slow"), *[calls("read", name="slow")] * again, "That is all.")
    process = command.start("run", "-c", "agent.toml", "--id", "job", "Do it.")
    command.wait_until(command.log, process)
    process.kill()
    process.communicate()
    Path("release").touch()
    result = Agent().resume("job")
    assert (result.status, len(command.log())) == (status, 1 + again)
    assert "nobody knows whether it took effect" in json.dumps(server.requests[1])


@pytest.mark.parametrize("calling", ["native", "constrained"])
@pytest.mark.parametrize(("kind", "is_forced"), [("read", True), ("unmarked", False), ("write", False)])
def test_only_a_declared_read_is_forced_on_the_model(server, calling, kind, is_forced):
    def sweep() -> str:
        """Sweep the yard."""
        return "swept"

    server.play("There are 730 leaves.", "I cannot tell.")
    Agent({"model": server.model(calling=calling)}, tools=[marked(sweep, kind)]).run("How many leaves are there?")
    shapes = [json.dumps(body["response_format"]) for body in server.requests if "response_format" in body]
    assert any('"answer"' not in shape for shape in shapes) == is_forced


class TestCompletingAnEnumeration:
    def read(self, scripted, task, *replies, kind="read"):
        seen = []

        def list_boats(dock: Literal["inner", "outer", "dry"], day: str = "") -> list:
            """The boats in one dock."""
            seen.append((dock, day))
            return ["skiff"]

        @tool(reads=True)
        def find_owner() -> dict:
            """The owner."""
            return {"dock": "outer"}

        scripted(*replies, "A skiff.", tools=[marked(list_boats, kind), find_owner]).run(task)
        return seen

    def test_the_other_values_are_read_with_the_same_arguments(self, scripted):
        seen = self.read(scripted, "Combien de bateaux?", call("list_boats", dock="outer", day="Monday"))
        assert sorted(seen) == [("dry", "Monday"), ("inner", "Monday"), ("outer", "Monday")]

    @pytest.mark.parametrize("kind", ["unmarked", "write"])
    def test_only_a_declared_read_is_completed(self, scripted, kind):
        assert len(self.read(scripted, "List all the boats.", call("list_boats", dock="dry"), kind=kind)) == 1

    def test_a_value_that_the_task_or_a_result_gives_is_meant(self, scripted):
        assert len(self.read(scripted, "List all boats in the outer dock.", call("list_boats", dock="outer"))) == 1
        assert len(self.read(scripted, "List her boats.", call("find_owner"), call("list_boats", dock="outer"))) == 1


class TestCompletingAList:
    TASK = "What do the crates weigh?"
    CHOICE = '{"call": "weigh(crate=item.code)"}'

    @pytest.fixture
    def yard(self, scripted, ran):
        def build(*replies, kind="read"):
            @tool(reads=True)
            def list_crates() -> list:
                """The crates."""
                return [{"code": f"K-{300 + n}"} for n in range(25)]

            def weigh(crate: str) -> dict:
                """Weigh one crate."""
                ran.append(crate)
                return {"kilos": 12}

            return scripted(call("list_crates"), *replies, tools=[list_crates, marked(weigh, kind)])

        return build

    @pytest.mark.parametrize(
        "giving_up",
        ["I cannot tell.", "They weigh 777 kilos.", AIMessage("K-300", response_metadata={"finish_reason": "length"})],
    )
    def test_the_model_chooses_the_read_and_its_first_reply_leaves_no_trace(self, yard, ran, giving_up):
        agent = yard(giving_up, self.CHOICE, "They weigh 300 kilos.")
        result = agent.run(self.TASK)
        assert (result.status, result.answer, len(set(ran))) == ("answered", "They weigh 300 kilos.", 25)
        assert [message.type for message in agent.script.requests[-1].messages].count("human") == 1

    @pytest.mark.parametrize("choice", ['{"call": "none"}', "Whatever."])
    def test_the_draft_stands_if_it_chooses_none(self, yard, ran, choice):
        assert (yard("I cannot tell.", choice).run(self.TASK).answer, ran) == ("I cannot tell.", [])

    @pytest.mark.parametrize("draft", ["There are 25 crates.", "The first is K-300."])
    def test_a_draft_that_rests_on_the_list_costs_no_question(self, yard, draft):
        assert yard(draft).run("Which crates are there?").usage.steps == 2

    def test_an_unmarked_tool_is_not_offered(self, yard, ran):
        assert (yard("I cannot tell.", self.CHOICE, kind="unmarked").run(self.TASK).usage.steps, ran) == (2, [])
