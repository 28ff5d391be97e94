"""Jobs and workers that repeat a write, or leave one undone: none is lost or doubled in silence."""

import asyncio

import pytest
from langchain_core.messages import AIMessage

from clew import ToolError, tool
from clew.testing import call

DOORS = ["north", "south", "east"]
LIST = call("list_doors")


@pytest.fixture
def house():
    class House:
        log, jammed = [], set()

    @tool(reads=True)
    def list_doors() -> list:
        """List the doors."""
        return DOORS

    @tool(writes=True)
    async def lock(door: str) -> str:
        """Lock a door."""
        await asyncio.sleep(0.01)
        if door in House.jammed:
            raise ToolError("jammed")
        House.log.append("lock")
        return "locked"

    @tool(writes=True)
    def unlock(door: str) -> str:
        """Unlock a door."""
        House.log.append("unlock")
        return "unlocked"

    House.tools = [list_doors, lock, unlock]
    return House


def each(name, items="r1"):
    return call("for_each", items=items, tool=name, arguments={"door": "{{item}}"})


def workers(task, items="r1"):
    return call("for_each", items=items, task=task)


def staged(main, worker):
    """Give the main lane's replies in order, and answer each worker from its task and its results."""
    main = iter(main)

    def reply(request):
        task = next(message.text for message in request.messages if message.type == "human")
        results = [message.text for message in request.messages if message.type == "tool"]
        return next(main) if task.startswith("Go.") else worker(task.split("\n")[0], results)

    return reply


@pytest.mark.parametrize(("asks", "locks", "status"), [(1, 3, "flagged"), (2, 6, "answered")])
def test_a_finished_job_that_other_writes_may_have_undone_is_held_back_once(scripted, house, asks, locks, status):
    agent = scripted(LIST, each("lock"), each("unlock"), *[each("lock")] * asks, "Done.", tools=house.tools)
    assert (agent.run("Go.").status, house.log.count("lock")) == (status, locks)


def test_a_finished_job_that_is_simply_sent_again_never_runs_again(scripted, house):
    agent = scripted(LIST, *[each("lock")] * 3, "Done.", tools=house.tools)
    assert (agent.run("Go.").status, house.log) == ("answered", ["lock"] * 3)


def test_items_that_are_skipped_after_other_writes_are_named(scripted, house):
    def mend(request):
        house.jammed.clear()
        return each("lock")

    house.jammed.add("south")
    result = scripted(LIST, each("lock"), each("unlock"), mend, "Done.", tools=house.tools).run("Go.")
    assert house.log.count("lock") == 3
    assert "2 of the items of r4 had been done before other writes" in result.answer


def test_a_job_that_is_sent_twice_in_one_turn_is_not_asked_for_knowingly(scripted, house):
    agent = scripted(LIST, each("lock"), "Done.", [each("lock"), each("lock")], "Done.", tools=house.tools)
    agent.run("More.", follows=agent.run("Go.").run_id)
    assert house.log == ["lock"] * 3


@pytest.mark.parametrize(("made", "status"), [(DOORS[:1], "flagged"), (DOORS, "answered")])
def test_a_refused_job_is_made_good_only_by_a_call_for_each_item(scripted, house, made, status):
    refused = call("for_each", items="r1", tool="lock", arguments={"door": "{{item.name}}"})
    agent = scripted(LIST, refused, [call("lock", door=door) for door in made], "Done.", tools=house.tools)
    assert agent.run("Go.").status == status


@pytest.mark.parametrize(("second", "status"), [("Describe {{item}}", "flagged"), ("Lock {{item}} now", "answered")])
def test_a_workers_failed_write_is_made_good_by_the_write_and_not_by_another_task(scripted, house, second, status):
    def work(task, results):
        if task.endswith("now"):
            house.jammed.clear()
        is_due = task.startswith("Lock south") and (not results or "Not run" in results[-1])
        return call("lock", door="south") if is_due else "Fine."

    house.jammed.add("south")
    reply = staged([LIST, workers("Lock {{item}}"), workers(second), "Done."], work)
    result = scripted(reply, tools=house.tools).run("Go.")
    assert result.status == status


def test_a_write_that_is_held_back_in_a_worker_is_named_in_the_answer(scripted, house):
    reply = staged(
        [LIST, workers("Do {{item}}"), "Done."], lambda _, got: "Fine." if got else call("lock", door="east")
    )
    result = scripted(reply, tools=house.tools, workers={"parallel": 1}).run("Go.")
    assert house.log == ["lock"] and 'lock(door="east") was not run' in result.answer


def test_workers_side_by_side_can_each_insist_on_a_write(scripted, house):
    def work(task, results):
        return (
            "Fine."
            if results and "locked" in results[-1] and "Not run" not in results[-1]
            else call("lock", door="east")
        )

    result = scripted(staged([LIST, workers("Do {{item}}"), "Done."], work), tools=house.tools).run("Go.")
    assert (result.status, house.log) == ("answered", ["lock"] * 3)


def test_two_workers_that_send_one_job_at_once_make_it_once_and_ask_nobody(scripted, house):
    job = workers("Do {{item}}: north south east", ["a", "b"])
    reply = staged([job, "Done."], lambda _, got: "Fine." if got else each("lock", DOORS))
    result = scripted(reply, tools=house.tools).run("Go. a b north south east")
    assert (result.status, house.log) == ("flagged", ["lock"] * 3)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('<tool_call>{"name": "lock", "arguments": {"door": "nor', "flagged"),
        ('{"tool": "lock", "arguments": {"door": "nor', "flagged"),
        ('[TOOL_CALLS]lock[ARGS]{"door": "nor', "flagged"),
        ('<tool_call>{"name": "list_doors", "argum', "answered"),
        ('{"answer": "To lock a door, you', "answered"),
    ],
)
def test_a_write_that_is_written_as_text_and_cut_off_flags_the_result(scripted, house, text, status):
    cut = AIMessage(text, response_metadata={"finish_reason": "length"})
    assert scripted(cut, "Done.", tools=house.tools).run("Go.").status == status
