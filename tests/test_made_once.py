"""A call is known by its place in the run. A finished write is made again only when the model asks knowingly."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import command
import pytest

from clew import RunError, ToolError, tool
from clew.testing import call

GIFTS = [{"gift": f"G-{n}", "to": name} for n, name in enumerate(("ada", "bo", "ada"))]
POST_EACH = call("for_each", items="r1", tool="post", arguments={"to": "{{item.to}}"})


class Office:
    def __init__(self, approve=False):
        self.posted, self.fates, self.gifts = [], [], GIFTS

        @tool(reads=True)
        def list_gifts() -> list:
            """The gifts to post."""
            return self.gifts

        @tool(writes=True, approve=approve)
        def post(to: str, card: str = "") -> str:
            """Post a gift."""
            fate = self.fates.pop(0) if self.fates else "slip issued"
            if isinstance(fate, Exception):
                raise fate
            self.posted.append(to)
            return fate() if callable(fate) else fate

        self.tools = [list_gifts, post]


@pytest.fixture
def office():
    return Office()


def unless_told(request):
    """It writes, each time in other words, unless its prompt shows that the write was made."""
    return "Done." if "slip issued" in request.text else call("post", to="ada", card=str(id(request)))


def test_a_second_equal_write_in_a_turn_waits_for_the_model_to_confirm_it(scripted, office):
    twice = [call("post", to="ada")] * 2
    assert scripted(twice, "Done.", tools=office.tools).run("Post.").status == "flagged"
    assert office.posted == ["ada"]
    assert scripted(twice, call("post", to="ada"), "Done.", tools=office.tools).run("Post.").status == "answered"
    assert office.posted == ["ada"] * 3


def test_items_with_equal_arguments_are_each_made_and_a_second_job_makes_only_the_failed(scripted, office):
    office.fates = ["slip issued", "slip issued", ToolError("van_full")]
    agent = scripted(
        call("list_gifts"), *[POST_EACH] * 3, "Done.", tools=office.tools, settings={"tools": {"parallel": 1}}
    )
    assert (agent.run("Post the gifts.").status, office.posted) == ("answered", ["ada", "bo", "ada"])
    assert "3 of the items had been done before" in agent.script.requests[-1].text


def test_what_a_write_returns_never_lets_it_run_again(scripted, office):
    office.fates = [{"status": "rejected"}] * 3
    result = scripted(call("list_gifts"), POST_EACH, POST_EACH, "Done.", tools=office.tools).run("Post the gifts.")
    assert (result.status, len(office.posted)) == ("flagged", 3)


@pytest.mark.parametrize(("asks", "status", "posted"), [(1, "flagged", 3), (2, "answered", 6)])
def test_a_follow_up_repeats_a_job_only_when_it_asks_twice(scripted, office, asks, status, posted):
    first = scripted(call("list_gifts"), POST_EACH, "Done.", tools=office.tools).run("Post the gifts.")
    result = scripted(*[POST_EACH] * asks, "Done.", tools=office.tools).run("Once more.", follows=first.run_id)
    assert (result.status, len(office.posted)) == (status, posted)


def test_a_worker_that_is_tried_again_is_told_of_its_writes(scripted, office):
    def reply(request):
        if request.messages[1].text != "Post to ada.":
            return "Hello."
        return "It weighs 730 grams." if (said := unless_told(request)) == "Done." else said

    split = json.dumps({"parts": ["Post to ada.", "Greet me."]})
    scripted(split, reply, tools=office.tools, topology="orchestrate").run("Post a gift, and greet me.")
    assert office.posted == ["ada"]


def test_a_job_that_is_sent_again_keeps_the_answers_of_its_finished_workers(scripted, office):
    job, asked = call("for_each", items=["ada"], task="Post to {{item}}."), []

    def reply(request):
        if request.messages[1].text == "Post to ada.":
            asked.append(request)
            return unless_told(request)
        return "Done." if "done before" in request.text else job

    assert scripted(reply, tools=office.tools).run("Post a gift to ada.").status == "answered"
    assert (office.posted, len(asked)) == (["ada"], 2)


def test_a_fork_and_its_forks_are_told_of_the_later_writes(scripted, office, store):
    agent = scripted(unless_told, tools=office.tools)
    fork = agent.fork(agent.run("Post to ada.").run_id, at=0)
    assert (agent.fork(fork.run_id, at=0).status, office.posted) == ("answered", ["ada"])


def test_a_fork_holds_back_the_same_write(scripted, office):
    first = scripted(call("post", to="ada"), "Done.", tools=office.tools).run("Post to ada.")
    fork = scripted(call("post", to="ada"), "Done.", tools=office.tools).fork(first.run_id, at=0)
    assert office.posted == ["ada"] and "was not run, as it had been made before" in fork.answer


def test_a_follow_up_is_told_of_the_writes_of_one_that_had_no_answer(scripted, office, store):
    first = scripted("Hello.", tools=office.tools).run("Hello.").run_id
    agent = scripted(unless_told, tools=office.tools)
    assert agent.run("Post to ada.", follows=first, settings={"limits": {"steps": 1}}).status == "stopped"
    assert (agent.run("Post to ada.", follows=first).status, office.posted) == ("answered", ["ada"])


def test_a_denial_after_a_cancel_takes_back_the_approvals_that_are_left(scripted):
    office, release = Office(approve=True), threading.Event()
    office.fates = [release.wait]
    agent = scripted(call("list_gifts"), POST_EACH, "Done.", tools=office.tools, settings={"tools": {"parallel": 1}})
    agent.run("Post the gifts.", run_id="job")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(agent.resume, "job", approve=True)
        command.eventually(lambda: office.posted)
        agent.cancel("job")
    release.set()
    result = agent.resume("job", approve=False, note="They are for next year.")
    assert (result.status, office.posted) == ("flagged", ["ada"])
    assert agent.script.requests[-1].text.count("They are for next year.") == 1


def test_a_denial_with_nothing_to_deny_does_not_go_on(scripted, office):
    agent = scripted(call("post", to="ada"), "Done.", tools=office.tools, limits={"tool_calls": 0})
    agent.run("Post to ada.", run_id="job")
    with pytest.raises(RunError, match="no call to deny"):
        agent.resume("job", approve=False, limits={"tool_calls": 5})
    assert office.posted == []


def test_every_call_that_one_approval_would_run_is_shown(scripted):
    office = Office(approve=True)
    office.gifts = [{"to": f"guest-{n}"} for n in range(120)]
    answer = scripted(call("list_gifts"), POST_EACH, tools=office.tools).run("Post the gifts.").answer
    assert all(f'"{gift["to"]}"' in answer for gift in office.gifts)
