"""Topologies from a user's file, and `auto`."""

import json
import re
from pathlib import Path

import pytest
from command import clew

from clew import ConfigError, Queue, tool
from clew.testing import call

ROOT = Path(__file__).parents[1]
VOTE = str(ROOT / "examples/vote/vote.py")


def test_a_vote_takes_the_commonest_answer_and_resumes_within_limits(scripted):
    agent = scripted("Red.", "Blue.", "Blue.", topology=VOTE, workers={"parallel": 1}, limits={"steps": 2})
    assert agent.run("Which colour?", run_id="job").reason == "steps"
    result = agent.resume("job", limits={"steps": 5})
    assert (result.status, result.answer, result.usage.steps) == ("answered", "Blue", 3)
    assert agent.runs()[0].topology == "vote.py" and "w3" in clew("show", "job").stdout
    assert "deal --> work" in clew("graph", "--topology", VOTE).stdout
    assert len(Path(VOTE).read_text().splitlines()) < 40


def test_the_winner_is_checked_against_the_voters_results(scripted):
    @tool(reads=True)
    def stock() -> int:
        """The stock."""
        return 1240

    agent = scripted(lambda r: "1240" if "<result id" in r.text else call("stock"), tools=[stock], topology=VOTE)
    result = agent.run("How much stock?")
    assert (result.status, result.facts[0].value) == ("answered", "1240")


def test_the_manuals_example(scripted):
    Path("doubt.py").write_text(re.search(r"# doubt\.py\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)[1])
    replies = "Hello.", '{"missing": ["A welcome."]}', "Hello, and welcome.", '{"missing": []}'
    assert scripted(*replies, topology="doubt.py").run("Greet and welcome me.").answer == "Hello, and welcome."


@pytest.mark.parametrize(
    ("text", "cause"),
    [("TOPOLOGY = 1", "must define TOPOLOGY"), ("TOPOLOGY = Topology({}, lambda *_: 'x')", "none of its nodes")],
)
def test_a_mistake_in_the_file_is_named(scripted, text, cause):
    Path("mine.py").write_text(f"from clew.topology import Topology\n{text}")
    with pytest.raises(ConfigError, match=cause):
        scripted("Hello.", topology="mine.py").run("Greet.")


def test_a_node_that_does_nothing_fails_the_run(scripted):
    text = "async def idle(view): pass\nTOPOLOGY = Topology({'idle': idle}, lambda *_: 'idle')"
    Path("mine.py").write_text(f"from clew.topology import Topology\n{text}")
    assert "idle recorded nothing" in scripted("Hello.", topology="mine.py").run("Greet.").reason


def test_a_submitted_run_cannot_name_a_file(database):
    with pytest.raises(ConfigError, match="cannot be sent through the queue"):
        Queue().submit("Greet.", settings={"topology": VOTE})


@tool(reads=True)
def page(number: int) -> str:
    """One page."""
    return f"page {number} " + "words of no interest " * 150


def test_auto_sends_what_the_loop_sends_while_all_goes_well(scripted):
    agents = [scripted(call("page", number=1), "Done.", tools=[page], topology=name) for name in ("loop", "auto")]
    assert {agent.run("Read page 1.").status for agent in agents} == {"answered"}
    assert [each.text for each in agents[0].script.requests] == [each.text for each in agents[1].script.requests]


def test_auto_plans_after_a_repeat(scripted):
    plan = json.dumps({"steps": [{"goal": "Read on.", "tool": "page", "arguments": {"number": 2}}]})
    agent = scripted(call("page", number=1), call("page", number=1), plan, "Done.", tools=[page], topology="auto")
    assert agent.run("Read pages 1 and 2.").status == "answered"
    assert "Plan the task" in agent.script.requests[2].text and "page 2 words" in agent.script.requests[3].text


@pytest.mark.parametrize("has_effects", [False, True])
def test_auto_splits_when_the_window_is_full_unless_there_were_effects(scripted, has_effects):
    def stamp() -> str:
        """Stamp it."""
        return "stamped"

    steps = iter([*[call("stamp")] * has_effects, *(call("page", number=n) for n in range(9))])

    def reply(request):
        if "Split the task" in request.text:
            return json.dumps({"parts": ["Read the front.", "Read the back."]})
        return "Done." if "one part of" in request.text or "Workers made" in request.text else next(steps, "Done.")

    agent = scripted(reply, tools=[page, stamp], topology="auto", settings={"model": {"context_tokens": 2048}})
    assert agent.run("Read it.").status == "answered"
    assert any("Workers made" in each.text for each in agent.script.requests) != has_effects
