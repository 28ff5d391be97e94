"""Messages that are sent to a run while it works."""

import json
import random
import threading
import time
from pathlib import Path

import command
from command import clew, log, start, wait_until
from crew import at_work
from server import calls, text_of

from clew import Agent, Queue, RunError, events, tool
from clew.testing import call

LEAVE_OUT = "Leave out the Leeds customers."
PAY_ALL = call("for_each", items="r1", tool="pay")


class Payroll:
    """Sends the run a message, as another process would, during the payment of `at`."""

    def __init__(self, at, approve=False):
        self.paid = []

        @tool(reads=True)
        def customers() -> list:
            """The customers' numbers."""
            return list(range(1, 31))

        @tool(writes=True, approve=approve)
        def pay(customer: int) -> str:
            """Pay one."""
            self.paid.append(customer)
            if customer == at:
                Agent().send("job", LEAVE_OUT)
            return "paid"

        self.tools = [customers, pay]


def test_no_further_call_of_a_turn_starts(scripted, store):
    payroll, seen = Payroll(at=1), []
    turn = [call("pay", customer=n) for n in (1, 2, 3)]
    agent = scripted(turn, "I stopped.", tools=payroll.tools, on_event=seen.append)
    result = agent.run("Pay 1, 2 and 3.", run_id="job")
    assert (result.status, payroll.paid) == ("answered", [1])
    assert agent.script.requests[1].text.count("Not run") == 2 and LEAVE_OUT in agent.script.requests[1].text
    assert [each.text for each in seen if isinstance(each, events.Steered)] == [LEAVE_OUT]
    assert LEAVE_OUT in clew("show", "job").stdout


def test_a_job_goes_on_without_repeating_an_item(scripted, store):
    payroll = Payroll(at=5)

    def go_on(request):
        assert payroll.paid == [1, 2, 3, 4, 5]
        return PAY_ALL

    agent = scripted(
        call("customers"), PAY_ALL, go_on, "Done.", tools=payroll.tools, settings={"tools": {"parallel": 1}}
    )
    assert agent.run("Pay them.", run_id="job").status == "answered"
    assert payroll.paid == list(range(1, 31))


def test_a_program_stops_at_its_next_call(scripted):
    payroll, code = Payroll(at=5), "for each in customers():\n    pay(customer=each)"
    agent = scripted(call("run_code", code=code), "I stopped.", tools=payroll.tools, settings={"tools": {"code": True}})
    agent.run("Pay them.", run_id="job")
    assert payroll.paid == [1, 2, 3, 4, 5] and LEAVE_OUT in agent.script.requests[1].text


def test_workers_stop_and_their_leader_reads_it(scripted):
    payroll = Payroll(at=1)

    def reply(request):
        if "Split the task" in request.text:
            return json.dumps({"parts": ["Pay 1.", "Pay 2."]})
        return "I stopped." if LEAVE_OUT in request.text else call("pay", customer=len(payroll.paid) + 1)

    agent = scripted(reply, tools=payroll.tools, topology="orchestrate", workers={"parallel": 1})
    result = agent.run("Pay 1 and 2.", run_id="job")
    assert (result.status, result.answer, payroll.paid) == ("answered", "I stopped.", [1])


def test_a_planned_step_does_not_start(scripted):
    payroll = Payroll(at=1)
    steps = [{"goal": "Pay.", "tool": "pay", "arguments": {"customer": n}} for n in (1, 2)]
    agent = scripted(json.dumps({"steps": steps}), "I stopped.", tools=payroll.tools, topology="plan")
    agent.run("Pay 1 and 2.", run_id="job")
    assert payroll.paid == [1] and LEAVE_OUT in agent.script.requests[-1].text


def test_the_critic_judges_the_answer_by_it(scripted):
    payroll, passes = Payroll(at=1), json.dumps({"verdict": "pass", "problems": []})
    turn = [call("pay", customer=n) for n in (1, 2)]
    agent = scripted(turn, "I stopped.", passes, tools=payroll.tools, topology="reflect")
    assert (agent.run("Pay 1 and 2.", run_id="job").status, payroll.paid) == ("answered", [1])
    assert all(words in agent.script.requests[2].text for words in ("Draft answer", LEAVE_OUT))


def test_it_is_read_before_an_approved_call_runs(scripted):
    payroll = Payroll(at=0, approve=True)
    agent = scripted(call("pay", customer=1), "I did not pay.", tools=payroll.tools)
    agent.run("Pay 1.", run_id="job")
    agent.send("job", LEAVE_OUT)
    assert (agent.resume("job", approve=True).status, payroll.paid) == ("answered", [])


def test_it_is_evidence_and_outlasts_compaction(scripted):
    @tool(reads=True)
    def page(number: int) -> str:
        """One page."""
        if number == 1:
            Agent().send("job", "The order is ORD-77123.")
        return f"page {number} " + "words of no interest " * 150

    replies = (*(call("page", number=n) for n in range(1, 9)), "It is ORD-77123.")
    agent = scripted(*replies, tools=[page], settings={"model": {"context_tokens": 2048}})
    assert agent.run("Read the pages.", run_id="job").status == "answered"
    assert "Earlier results" in agent.script.requests[-1].text and "ORD-77123" in agent.script.requests[-1].text


def test_a_race_with_the_answer_ends_with_the_message_read_or_refused(scripted, store):
    chance, other = random.Random(1), Agent()
    for number in range(20):
        refusals, delay = [], chance.uniform(0, 0.02)

        def send(id=f"job{number}", delay=delay, refusals=refusals):
            time.sleep(delay)
            try:
                other.send(id, LEAVE_OUT)
            except RunError as error:
                refusals.append(error)

        sender = threading.Thread(target=send)
        agent = scripted(lambda request, sender=sender: sender.start() or "First.", "Second.")
        answer = agent.run("Say something.", run_id=f"job{number}").answer
        sender.join()
        assert answer == ("First." if refusals else "Second.")


def test_the_command_reaches_a_run_that_is_then_killed(server, store):
    command.set_up(server)
    server.play(calls("read", name="slow"), "I stopped.")
    with start("run", "-c", "agent.toml", "--id", "job", "Read it.") as running:
        wait_until(log, running)
        assert clew("send", "job", LEAVE_OUT).returncode == 0
        running.kill()
    Path("release").touch()
    assert clew("resume", "job").returncode == 0 and LEAVE_OUT in text_of(server.requests[-1])
    assert clew("send", "job", "Too late.").returncode == 2


def test_a_queued_run_reads_it_first(scripted, database):
    queue, agent = Queue(), scripted("Done.")
    queue.send(queue.submit("Pay them.", run_id="job"), LEAVE_OUT)
    with at_work(agent):
        assert queue.result("job").status == "answered"
    assert LEAVE_OUT in agent.script.requests[0].text
