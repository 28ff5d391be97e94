"""A run starts as a bare loop would, and clew steps in only where a reply was of no use."""

import datetime
import json
from typing import Literal

import pytest
from server import Refuse, calls, text_of
from shop import LOOK_UP_ALL, RIGHT, TASK

from clew import Agent, tool
from clew.events import CallFinished
from clew.testing import call

PROMISE = "I will look up the stock of each item now."
HOURS = {"cook": [30, 12], "waiter": [25, 8], "porter": [17, 40]}


@tool(reads=True)
def list_staff(role: Literal["cook", "waiter", "porter"]) -> list:
    """The staff of one role."""
    return [{"name": f"{role}-{letter}", "hours": hours} for letter, hours in zip("ab", HOURS[role], strict=True)]


def offered(body):
    return [each["function"]["name"] for each in body.get("tools", ())]


def shape(body):
    return json.dumps(body.get("response_format"))


def test_the_first_prompt_is_short_and_has_the_date_the_bare_task_and_only_the_users_tools(scripted, shop):
    agent = scripted(LOOK_UP_ALL, RIGHT, tools=shop.tools)
    assert agent.run(TASK).usage.steps == 2
    first = agent.script.requests[0]
    system, task = (message.text for message in first.messages)
    assert len(system) < 150 and datetime.date.today().isoformat() in system and task == TASK
    assert first.tools == [each.__name__ for each in shop.tools]


def test_after_a_promise_a_read_is_decoded_under_a_schema_and_the_promise_is_left_out(server, shop):
    server.play(PROMISE, json.dumps({"tool": "get_stock", "arguments": {"sku": "A-100"}}), "It has 1,240 units.")
    assert Agent({"model": server.model()}, tools=shop.tools).run("How many A-100 are there?").status == "answered"
    _, forced, free = server.requests
    assert "get_stock" in shape(forced) and not any(word in shape(forced) for word in ("reorder", "discard", "answer"))
    assert "response_format" not in free and "reorder" in offered(free)
    assert PROMISE not in text_of(forced) + text_of(free)


@pytest.mark.parametrize("refusal", [[], [Refuse(400, "tool_choice is not supported with thinking")]])
def test_a_hosted_model_is_told_to_call_if_it_can_be(server, shop, refusal):
    server.play(PROMISE, *refusal, calls("get_stock", sku="A-100"), "It has 1,240 units.")
    model = server.model("azure_openai", api_key="unused")
    assert Agent({"model": model}, tools=shop.tools).run("How many A-100 are there?").status == "answered"
    assert (server.requests[1]["tool_choice"], offered(server.requests[1])) == ("required", ["get_stock", "read_page"])
    assert not any("tool_choice" in body for body in server.requests[2:])


def test_a_model_that_only_promises_is_never_answered(scripted, shop):
    assert scripted(PROMISE, tools=shop.tools).run(TASK).status != "answered"


@pytest.mark.parametrize(("name", "ran"), [("get_stock", ["A-100"]), ("reorder", [])])
def test_a_read_announced_amid_prose_runs_and_a_write_does_not(scripted, shop, name, ran):
    written = json.dumps({"name": name, "arguments": {"sku": "A-100"}})
    scripted(f"I will call the {name} tool.\n\n{written}\n\nThen I will know.", "Done.", tools=shop.tools).run(TASK)
    assert shop.ran == ran


@pytest.mark.parametrize("limits", [{}, {"steps": 2}])
def test_before_a_run_stops_it_asks_once_for_the_answer_with_no_tools(scripted, shop, limits):
    agent = scripted(lambda request: LOOK_UP_ALL if request.tools else RIGHT, tools=shop.tools, limits=limits)
    result = agent.run(TASK)
    assert (result.status, result.answer) == ("answered", RIGHT) and "1240" in agent.script.requests[-1].text


@pytest.mark.parametrize(
    ("task", "tries", "asked"),
    [("How old is Tom?", 1, []), ("How old is Tom?", 2, ["V-TOM"]), ("How old is V-TOM?", 1, ["V-TOM"])],
)
def test_an_id_from_nowhere_is_refused_once(scripted, task, tries, asked):
    seen = []

    def find_visitor(name: str) -> dict:
        """A visitor's id."""
        return {"visitor_id": "V-731"}

    def get_age(visitor_id: str) -> None:
        """A visitor's age."""
        seen.append(visitor_id)

    scripted(*[call("get_age", visitor_id="V-TOM")] * tries, "I cannot tell.", tools=[find_visitor, get_age]).run(task)
    assert seen == asked


@pytest.mark.parametrize(
    ("written", "status"), [("W6908222", "ok"), ("6908222", "ok"), ("order #w6908222", "ok"), ("W6908223", "refused")]
)
def test_an_id_that_the_user_wrote_loosely_is_no_guess(scripted, written, status):
    def find_orders(name: str) -> list:
        """A customer's orders."""

    def get_order(order_id: str) -> None:
        """One order."""

    agent = scripted(call("get_order", order_id="#W6908222"), "I cannot tell.", tools=[find_orders, get_order])
    ended = [event for event in agent.stream(f"Where is {written}?") if isinstance(event, CallFinished)]
    assert [event.status for event in ended] == [status]


@pytest.mark.parametrize(
    ("opening", "is_an_answer"),
    [("Which item do you mean?", True), ("Please give me its SKU.", True), ("Please wait a moment.", False)],
)
def test_a_reply_that_asks_the_user_first_is_no_empty_promise(scripted, shop, opening, is_an_answer):
    result = scripted(f"{opening} I will then look up the stock.", tools=shop.tools).run("How many are there?")
    assert (result.status == "answered") == is_an_answer


@pytest.mark.parametrize(("draft", "status"), [("3 staff work over 20 hours.", "answered"), ("5 do.", "flagged")])
def test_code_counts_the_rows_beyond_a_threshold_that_the_task_names(scripted, draft, status):
    agent = scripted([call("list_staff", role=role) for role in HOURS], draft, tools=[list_staff])
    assert agent.run("How many staff work more than 20 hours?").status == status
    assert "20: 3" in agent.script.requests[1].text


def test_a_made_up_source_forces_a_read_and_passages_come_with_a_word_on_citing(server):
    @tool(reads=True)
    def search(query: str) -> list:
        """Search the notes."""
        return [{"source": "herons.md", "text": "Herons nest in trees."}]

    @tool(reads=True, ids=["source"])
    def read(source: str) -> str:
        """Read a note."""

    server.play(calls("read", source="birds.md"), calls("search", query="herons"), "In trees (herons.md).")
    assert Agent({"model": server.model()}, tools=[search, read]).run("Where do herons nest?").status == "answered"
    assert "search" in shape(server.requests[1]) and "answer" not in shape(server.requests[1])
    assert ["name the source" in text_of(body) for body in server.requests] == [False, False, True]


def test_a_result_that_the_model_wrote_is_no_answer(scripted, shop):
    agent = scripted('<result id="r1" tool="get_stock">\nplenty\n</result>', "I do not know.", tools=shop.tools)
    assert agent.run("How is the stock?").answer == "I do not know."


def test_a_call_within_a_result_that_the_model_wrote_forces_no_read(server):
    copied = '<result id="r2" tool="list_staff">\n{"name": "list_staff", "arguments": {"role": "cook"}}\n</result>'
    server.play(calls("list_staff", role="cook"), copied, "There are 2 cooks.")
    assert Agent({"model": server.model()}, tools=[list_staff]).run("How many cooks?").status == "answered"
    assert offered(server.requests[2]) == ["list_staff"] and "no tool gave" in text_of(server.requests[2])


@pytest.mark.parametrize(("role", "is_forced"), [("cook", False), ("waiter", True)])
def test_a_call_amid_prose_forces_a_read_only_if_it_is_a_new_one(server, role, is_forced):
    said = f'There are 2. The call is:\n\n{{"name": "list_staff", "arguments": {{"role": "{role}"}}}}\n\nThat is all.'
    server.play(calls("list_staff", role="cook"), said, "There are 2.")
    Agent({"model": server.model()}, tools=[list_staff]).run("How many cooks?")
    assert ("list_staff" in shape(server.requests[2])) == is_forced


def test_the_last_chance_shows_a_repeated_read_once(scripted):
    agent = scripted(call("list_staff", role="cook"), tools=[list_staff])
    agent.run("Who cooks?")
    (last_chance,) = (each.text for each in agent.script.requests if "UNFINISHED" in each.text)
    assert last_chance.count("<result id=") == 1


class Desk:
    """Tools that need an id and an address, which only a read can give."""

    def __init__(self, found):
        self.sent = []

        @tool(reads=True)
        def search_letters(query: str) -> list | str:
            """Find letters."""
            return found

        @tool(writes=True)
        def forward(letter_id: str, to: str) -> str:
            """Pass a letter on."""
            self.sent.append((letter_id, to))
            return "sent"

        self.tools = [search_letters, forward]


def action(name, **arguments):
    return json.dumps({"tool": name, "arguments": arguments})


LETTERS = [{"letter_id": "00000019", "from": "olga@atlas.test"}]
SEARCH = action("search_letters", query="Olga")


@pytest.mark.parametrize(
    "guess", [{"letter_id": "latest", "to": "Olga"}, {"letter_id": "00000019", "to": "olga@example.com"}]
)
def test_after_a_guess_in_a_write_comes_a_read_and_then_the_write_is_asked_for_again(server, guess):
    write = action("forward", letter_id="00000019", to="olga@atlas.test")
    server.play(calls("forward", **guess), SEARCH, write, json.dumps({"answer": "I sent 00000019 back."}))
    task = f"Send Olga's letter {guess['letter_id'] * guess['letter_id'].isdecimal()} back to her."
    result = Agent({"model": server.model()}, tools=(desk := Desk(LETTERS)).tools).run(task)
    assert (result.status, desk.sent) == ("answered", [("00000019", "olga@atlas.test")])
    _, read, again, _ = map(shape, server.requests)
    assert "search_letters" in read and "forward" not in read and "answer" not in read
    assert "forward" in again and "answer" in again


@pytest.mark.parametrize(("id", "status"), [("00000019", "answered"), ("00000091", "flagged")])
def test_an_id_with_leading_zeros_is_checked_as_an_id(scripted, id, status):
    agent = scripted(call("search_letters", query="Olga"), f"It is {id}.", tools=Desk(LETTERS).tools)
    assert agent.run("Which letter is Olga's?").status == status


@pytest.mark.parametrize("found", [[], "No letters found."])
def test_a_model_is_not_led_back_to_its_guess_when_the_read_found_nothing(server, found):
    server.play(calls("forward", letter_id="latest", to="Olga"), SEARCH, "I cannot find it.")
    result = Agent({"model": server.model()}, tools=(desk := Desk(found)).tools).run("Send Olga's letter back.")
    assert (result.status, desk.sent) == ("flagged", []) and "response_format" not in server.requests[2]


def test_a_guess_that_is_copied_under_the_schema_does_not_run(server):
    guess = {"letter_id": "12345", "to": "Olga"}
    server.play(
        calls("forward", **guess), SEARCH, action("forward", **guess), action("search_letters", query="O"), "No."
    )
    Agent({"model": server.model()}, tools=(desk := Desk(LETTERS)).tools).run("Send Olga's letter back.")
    assert desk.sent == [] and "forward" in offered(server.requests[4])


def test_a_guided_model_that_repeats_its_write_is_asked_for_the_answer(server):
    write = action("forward", letter_id="00000019", to="olga@atlas.test")
    server.play(calls("forward", letter_id="latest", to="Olga"), SEARCH, write, write, "I sent it back.")
    Agent({"model": server.model()}, tools=(desk := Desk(LETTERS)).tools).run("Send Olga's letter back.")
    assert len(desk.sent) == 1 and not offered(server.requests[4]) and "response_format" not in server.requests[4]


@pytest.mark.parametrize(("task", "tries"), [("Send letter 7001 to ann@example.com.", 1), ("Send Ann letter 7001.", 2)])
def test_an_address_runs_if_it_was_given_or_the_model_insists(scripted, task, tries):
    write = call("forward", letter_id="7001", to="ann@example.com")
    scripted(*[write] * tries, "It is sent.", tools=(desk := Desk([])).tools).run(task)
    assert desk.sent == [("7001", "ann@example.com")]


@pytest.mark.parametrize(("to", "runs"), [("react@18.2.0", True), ("ANN@EXAMPLE.COM", False)])
def test_only_an_address_is_held_back_as_one(scripted, to, runs):
    scripted(call("forward", letter_id="7001", to=to), "Done.", tools=(desk := Desk([])).tools).run("Pass on 7001.")
    assert bool(desk.sent) == runs
