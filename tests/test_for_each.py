"""Jobs over many items: code keeps the count."""

import json
import re
from pathlib import Path

import command
import pytest
from langchain_core.messages import AIMessage
from server import calls

from clew import ToolError, events, tool
from clew.testing import call

TICKETS = [{"id": 700 + n, "team": ["billing", "search"][n % 2], "minutes": 5 + n * 37 % 91} for n in range(30)]
MINUTES = sum(ticket["minutes"] for ticket in TICKETS)
LIST = call("list_tickets")
GET_EACH = call("for_each", items="r1", tool="get_ticket", arguments={"id": "{{item.id}}"})
CLOSE_EACH = call("for_each", items="r1.id", tool="close_ticket", arguments={"id": "{{item}}"})
OUTPUT = {"type": "object", "properties": {"urgency": {"type": "integer", "minimum": 1, "maximum": 50}}}


class Desk:
    def __init__(self, locked=(), **options):
        self.closed, self.locked = [], set(locked)

        def list_tickets() -> dict:
            """The open tickets."""
            return {"tickets": [{"id": ticket["id"]} for ticket in TICKETS]}

        @tool(reads=True)
        def get_ticket(id: int) -> dict:
            """One ticket."""
            return TICKETS[id - 700] | {"status": "open"}

        @tool(writes=True, **options)
        def close_ticket(id: int) -> str:
            """Close one ticket."""
            if id in self.locked:
                raise ToolError("ticket_locked")
            self.closed.append(id)
            return "closed"

        self.tools = [lambda: list_tickets()["tickets"], get_ticket, close_ticket]
        self.tools[0].__name__, self.wrapped = "list_tickets", [list_tickets, get_ticket]


def table_of(agent, task="Go through the tickets."):
    seen = list(agent.stream(task))
    ended = [each for each in seen if isinstance(each, events.CallFinished) and each.tool == "for_each"]
    return ended[-1].value, seen[-1].result


def lead_and_workers(worker, *then):
    def script(request):
        if mine := re.match(r"Triage ticket (\d+)", request.messages[1].text):
            return worker(int(mine[1]), request)
        made = sum(message.type == "ai" for message in request.messages)
        delegate = call("for_each", items="r1.id", task="Triage ticket {{item}}.", output=OUTPUT)
        return (LIST, delegate, *then)[min(made, len(then) + 1)]

    return script


def test_the_table_has_a_row_an_item_and_uses_up_none_of_the_runs_calls(scripted):
    agent = scripted(LIST, GET_EACH, f"They take {MINUTES:,} minutes.", tools=Desk().wrapped, limits={"tool_calls": 3})
    rows, result = table_of(agent)
    assert rows[3] == {"item": {"id": 703}, "status": "ok", "error": None, **TICKETS[3], "value_status": "open"}
    assert (result.status, len(rows), result.usage.tool_calls) == ("answered", 30, 32)


def test_it_is_offered_once_there_is_a_long_list(scripted):
    agent = scripted(LIST, "There are 30.", tools=Desk().tools)
    agent.run("List the tickets.")
    assert ["for_each" in request.tools for request in agent.script.requests] == [False, True]


def test_failed_items_are_named_and_a_second_job_does_only_those(scripted):
    desk = Desk(locked={704, 711})
    agent = scripted(
        LIST, CLOSE_EACH, "All are closed.", tools=desk.tools, checks=[], settings={"checks": {"retries": 0}}
    )
    result = agent.run("Close the tickets.")
    assert result.status == "flagged" and "2 of the 30 items of r2 failed: 704, 711 (ticket_locked)" in result.answer

    desk = Desk(locked={704, 711})
    again = [lambda request: desk.locked.clear() or CLOSE_EACH, CLOSE_EACH]
    result = scripted(LIST, CLOSE_EACH, *again, "All are closed.", tools=desk.tools).run("Close the tickets.")
    assert (result.status, sorted(desk.closed)) == ("answered", [ticket["id"] for ticket in TICKETS])


def test_all_that_need_approval_wait_together_and_one_can_be_denied(scripted):
    desk = Desk(approve=lambda id: id > 720)
    agent = scripted(LIST, CLOSE_EACH, "That is all.", tools=desk.tools)
    waiting = agent.run("Close the tickets.")
    assert (len(waiting.pending), len(desk.closed)) == (9, 21)
    agent.resume(waiting.run_id, approve=False, call=waiting.pending[0].id)
    result = agent.resume(waiting.run_id, approve=True)
    assert (result.status, len(desk.closed), "721 (a person denied" in result.answer) == ("flagged", 29, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"items": "r1", "tool": "close_ticket", "arguments": {"id": "{{item.number}}"}}, "Its fields are: id."),
        ({"items": "r1", "tool": "close_ticket", "arguments": {"id": 701}}, "no placeholder"),
        ({"items": "r1", "tool": "close_ticket", "arguments": {"id": "{{item}}"}}, "invalid arguments"),
        ({"items": "r1", "tool": "for_each", "arguments": {"items": "{{item}}"}}, "there is no tool for_each"),
        ({"items": "len(r1)", "task": "Do {{item}}."}, "items is not a list"),
        ({"items": "r1 + r1", "task": "Do {{item}}."}, "60 items, and limits.items is 40"),
        ({"items": "r1", "task": "Do {{item}}.", "output": {"type": "nothing"}}, "not a valid JSON Schema"),
        ({"items": "r1"}, "give either tool or task"),
    ],
)
def test_a_mistake_is_refused_before_any_item_starts(scripted, arguments, said):
    desk = Desk()
    agent = scripted(
        LIST, call("for_each", **arguments), "I could not close the 30.", tools=desk.tools, limits={"items": 40}
    )
    agent.run("Close the tickets.")
    assert (desk.closed, len(agent.script.requests)) == ([], 3)
    assert said in agent.script.requests[2].text


def test_a_worker_sees_only_its_item_and_one_that_goes_in_circles_fails_alone(scripted):
    def worker(id, request):
        assert "Go through" not in request.text and "729" not in request.text.replace(str(id), "")
        return call("get_ticket", id=id) if id == 705 else json.dumps({"urgency": id % 7 + 30})

    agent = scripted(lead_and_workers(worker, "That is all."), tools=Desk().tools, limits={"steps": 4})
    rows, result = table_of(agent)
    assert rows[6] == {"item": 706, "status": "ok", "error": None, "urgency": 36}
    assert (result.status, [row["item"] for row in rows if row["error"]]) == ("flagged", [705])


def test_workers_wait_together_and_a_stop_repeats_none(scripted):
    def worker(id, request):
        return "{}" if request.messages[-1].type == "tool" else call("close_ticket", id=id)

    desk = Desk(approve=True)
    agent = scripted(lead_and_workers(worker, "That is all."), tools=desk.tools, limits={"reply_tokens": 64})
    waiting = agent.run("Go through the tickets.")
    stopped = agent.resume(waiting.run_id, approve=True, limits={"tokens": waiting.usage.tokens + 3000})
    assert (len(waiting.pending), stopped.status, stopped.reason) == (30, "stopped", "tokens")
    assert agent.resume(waiting.run_id, limits={"tokens": 10**6}).status == "answered"
    assert (len(agent.script.requests), len(desk.closed), len(set(desk.closed))) == (63, 30, 30)


def test_after_a_kill_no_finished_item_is_done_again_and_show_folds_them(server):
    names = [f"file{n}" for n in range(12)]
    server.play(
        calls("for_each", items=[*names[:6], "slow", *names[6:]], tool="read", arguments={"name": "{{item}}"}), "Done."
    )
    command.set_up(server)
    process = command.start("run", "-c", "agent.toml", "--id", "job", "Read them.")
    command.wait_until(lambda: len(command.log()) == 13 and command.stored('"kind":"outcome"') == 12, process)
    process.kill()
    process.communicate()
    Path("release").touch()
    assert command.result_of("resume", "job")["status"] == "answered"
    assert command.log() == sorted([*names, "slow", "slow"])
    folded, whole = (command.clew("show", "job", *flags).stdout for flags in ([], ["--items"]))
    assert "13 of 13 items" in folded and "r1.13" not in folded and "r1.13" in whole


def test_compaction_keeps_the_place_in_a_list_and_the_models_remarks(scripted):
    def read_ticket(id: int) -> str:
        """One ticket's text."""
        return "The printer on the second floor has stopped again. " * 12

    reads = [
        AIMessage(f"Ticket {id - 1} is a duplicate.", tool_calls=[call("read_ticket", id=id)]) for id in range(700, 720)
    ]
    agent = scripted(LIST, *reads, "Done.", tools=[Desk().tools[0], read_ticket], model={"context_tokens": 4096})
    agent.run("Go through the tickets.")
    compacted = next(each.messages[1].text for each in agent.script.requests if "in brief" in each.text)
    done = int(re.search(r"read_ticket has been called for (\d+) of the 30 items of r1", compacted)[1])
    assert f"Next are: {700 + done}, " in compacted and "is a duplicate." in compacted


def test_a_run_that_is_about_to_reach_a_limit_is_told_in_time(scripted, shop):
    def script(request):
        is_told = "about to reach its limit on tokens" in request.text
        return "I read only some of them." if is_told else call("read_page", page=len(request.messages))

    agent = scripted(script, tools=shop.tools, limits={"tokens": 20_000, "reply_tokens": 100})
    assert agent.run("Read the manual.").status == "answered"


def test_the_item_needs_no_placeholder_where_it_has_one_place_to_go(scripted):
    agent = scripted(LIST, call("for_each", items="r1", tool="get_ticket"), "Seen.", tools=Desk().tools)
    assert [row["minutes"] for row in table_of(agent)[0]] == [ticket["minutes"] for ticket in TICKETS]


ALL = "How long do all the tickets take?"
TWO = [call("get_ticket", id=700), call("get_ticket", id=701)]


@pytest.mark.parametrize("replies", [["There are 30, and I would need get_ticket."], [TWO, "The total is 47."]])
def test_a_draft_that_shows_unfinished_reading_gets_the_closed_question(scripted, replies):
    choice = '{"call": "get_ticket(id=item.id)"}'
    result = scripted(LIST, *replies, choice, f"They take {MINUTES:,} minutes.", tools=Desk().tools).run(ALL)
    assert (result.status, result.answer) == ("answered", f"They take {MINUTES:,} minutes.")


@pytest.mark.parametrize(
    ("task", "replies"),
    [
        ("How many tickets are there in all?", ["There are 30."]),
        ("Which of all the tickets is the first?", ["Ticket 700."]),
        ("Are there tickets?", ["Yes.", '{"call": "none"}']),
        ("Close all the tickets.", [CLOSE_EACH, "They are closed."]),
    ],
)
def test_an_answer_that_needs_no_more_reading_stands(scripted, task, replies):
    result = scripted(LIST, *replies, tools=Desk().tools).run(task)
    assert (result.status, result.usage.steps) == ("answered", 1 + len(replies))


def test_texts_that_were_too_long_to_show_get_a_worker_each(scripted):
    def list_reviews() -> list:
        """The reviews."""
        return [f"{'It is fine. ' * 20}Signed, {'Abe' if n % 4 else 'Zoe'} {n}." for n in range(24)]

    job = {"goal": "count or pick items", "question": "Is this item by Zoe?"}
    lead = iter([call("list_reviews"), "None of them.", json.dumps(job), "Zoe signed 6."])

    def script(request):
        mine = request.messages[1].text
        return ("Yes, it is." if "Signed, Zoe" in mine else "No.") if mine.endswith("by Zoe?") else next(lead)

    agent = scripted(script, tools=[list_reviews], memory={"result_tokens": 400})
    rows, result = table_of(agent, "Of all the reviews, how many did Zoe sign?")
    assert (sum(row["by_zoe"] for row in rows), result.status, result.answer) == (6, "answered", "Zoe signed 6.")
    assert "(by_zoe): 6" in agent.script.requests[-1].text


def test_a_yes_or_no_that_code_cannot_read_is_asked_for_again_as_json(scripted):
    output = {"type": "object", "properties": {"late": {"type": "boolean"}}, "required": ["late"]}
    job = call("for_each", items=["a"], task="Is {{item}} late?", output=output, needs_tools=False)
    agent = scripted(job, "No one can tell.", '{"late": true}', "It is late.", tools=Desk().tools)
    rows, _ = table_of(agent, "Which are late?")
    assert rows[0]["late"] is True
    assert ["JSON" in request.messages[0].text for request in agent.script.requests[1:3]] == [False, True]


def test_a_worker_that_needs_no_tools_can_use_none(scripted):
    desk, job = Desk(), call("for_each", items=[700], task="Judge {{item}}.", needs_tools=False)
    agent = scripted(job, call("close_ticket", id=700), "It is urgent.", "Judged.", tools=desk.tools)
    assert (agent.run("Judge ticket 700.").status, desk.closed, agent.script.requests[1].tools) == ("answered", [], [])


def test_json_is_not_taken_for_a_yes_by_the_name_of_its_field(scripted):
    output = {"type": "object", "properties": {"yes": {"type": "boolean"}}, "required": ["yes"]}
    job = call("for_each", items=["a"], task="Is {{item}} late?", output=output, needs_tools=False)
    rows, _ = table_of(scripted(job, '{"yes": false}', "It is not.", tools=Desk().tools), "Which are late?")
    assert rows[0]["yes"] is False
