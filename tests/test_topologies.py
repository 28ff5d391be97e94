"""One suite under all four topologies, and then what each adds."""

import json
import re
import threading
from pathlib import Path

import command
import pytest
from server import Say, calls, text_of
from shop import RIGHT, STOCK, TASK, WRONG

from clew import Agent, ConfigError, events, tool
from clew.testing import call

every_topology = pytest.mark.parametrize("topology", ["loop", "plan", "reflect", "orchestrate"])
PASS = '{"verdict": "pass", "problems": []}'


def steps(*pairs):
    return json.dumps({"steps": [{"goal": "go", "tool": name, "arguments": given} for name, given in pairs]})


def part_of(body):
    return re.match(r"Handle (\S+)", body["messages"][1]["content"])


def has_results(body):
    return "<result" in text_of(body)


def team(name, parameter, items, answer):
    """A model that, in whichever role it is asked, has one tool called for each item and then answers."""

    def reply(body):
        system = body["messages"][0]["content"]
        if system.startswith("Plan"):
            return steps(*((name, {parameter: item}) for item in items))
        if system.startswith("Split"):
            return json.dumps({"parts": [f"Handle {item}" for item in items]})
        if system.startswith("Review"):
            return PASS
        part = part_of(body)
        if not has_results(body):
            return Say(calls=[(name, {parameter: item}) for item in (part.groups() if part else items)])
        return "Handled." if part else answer

    return reply


@pytest.fixture
def agent(server, shop, topology):
    return lambda **more: Agent(
        {"model": server.model(**more.pop("model", {})), "topology": topology, **more}, tools=shop.tools
    )


@every_topology
def test_a_right_answer(server, shop, agent, topology):
    server.play(team("get_stock", "sku", STOCK, RIGHT))
    result = agent().run(TASK)
    assert (result.status, result.answer, sorted(shop.ran)) == ("answered", RIGHT, list(STOCK))
    assert result.usage.steps == {"loop": 2, "plan": 2, "reflect": 3, "orchestrate": 8}[topology]


@every_topology
def test_a_wrong_figure_is_flagged(server, agent):
    server.play(team("get_stock", "sku", STOCK, WRONG))
    result = agent().run(TASK)
    assert (result.status, [problem.text for problem in result.problems]) == ("flagged", ["1,650"])


@every_topology
@pytest.mark.parametrize(("limit", "low"), [("steps", 1), ("tool_calls", 2), ("tokens", 1500), ("cost", 0.0015)])
def test_a_limit_holds_and_can_be_raised(server, shop, agent, limit, low):
    server.count_tokens = lambda body: 1200 if len(server.requests) == 1 else 500
    server.play(team("get_stock", "sku", STOCK, RIGHT))
    runner = agent(limits={limit: low}, model={"prices": {"input": 1, "output": 1}})
    stopped = runner.run(TASK, run_id="job")
    assert (stopped.status, stopped.reason) == ("stopped", limit) and getattr(stopped.usage, limit) <= low
    assert (runner.resume("job", limits={limit: low * 100}).answer, sorted(shop.ran)) == (RIGHT, list(STOCK))


@every_topology
@pytest.mark.parametrize(
    ("limit", "bad"),
    [
        ("repeats", calls("get_stock", sku="A-100")),
        ("reply_tokens", Say("Well,", finish="length")),
        ("seconds", Say(stall=30)),
    ],
)
def test_a_model_that_misbehaves_is_stopped(server, agent, limit, bad):
    good = team("get_stock", "sku", STOCK, RIGHT)
    server.play(lambda body: good(body) if text_of(body).startswith(("Plan", "Split", "Review")) else bad)
    result = agent(limits={"steps": 99, "seconds": 2 if limit == "seconds" else 100}).run(TASK)
    assert (result.status, result.reason) == ("stopped", limit)


@every_topology
def test_two_approvals_at_once(server, shop, agent):
    server.play(team("discard", "sku", ["A-100", "B-200"], "They are gone."))
    runner = agent()
    result, asked = runner.run("Discard A-100 and B-200.", run_id="job"), []
    assert (result.status, shop.ran) == ("waiting", [])
    assert len(result.pending) == (1 if runner.config.topology == "plan" else 2)  # a plan's writes keep their order
    while result.pending:
        asked.append(held := result.pending[0])
        result = runner.resume("job", approve=held.arguments["sku"] == "A-100", call=held.id)
    assert (result.status, shop.ran, len(asked)) == ("flagged", ["discard A-100"], 2)
    assert [str(problem) for problem in result.problems] == ['discard(sku="B-200") was denied, and did not run.']


@every_topology
def test_after_a_kill_finished_work_is_not_done_again(server, topology):
    names = ["a", "b", "c", "slow-d", "slow-e", "slow-f"]
    server.play(team("read", "name", names, "All read."))
    command.set_up(server, f'topology = "{topology}"\nworkers.parallel = 6')
    process = command.start("run", "-c", "agent.toml", "--id", "job", "Read them all.")
    mark = '"kind":"end"' if topology == "orchestrate" else '"kind":"outcome"'
    command.wait_until(lambda: len(command.log()) == 6 and command.stored(mark) == 3, process)
    process.kill()
    process.communicate()
    Path("release").touch()
    result = command.result_of("resume", "job")
    assert (result["answer"], command.log()) == ("All read.", sorted(names + names[3:]))
    assert len(server.requests) == {"loop": 2, "plan": 2, "reflect": 3, "orchestrate": 14}[topology]


def test_a_run_keeps_its_topology(scripted, shop):
    scripted(call("get_stock", sku="A-100"), tools=shop.tools, limits={"steps": 1}).run(TASK, run_id="job")
    other = scripted("It has 1,240.", tools=shop.tools, topology="reflect", limits={"steps": 9})
    with pytest.raises(ConfigError, match="fork"):
        other.resume("job", settings={"topology": "plan"})
    assert other.resume("job").usage.steps == 2


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (steps(("browse", None)), "there is no tool browse"),
        (steps(("get_stock", {"colour": "red"})), "invalid arguments"),
        (steps(*[("read_page", None)] * 22), "it has 22 steps, and may have 8"),
        ("First I will think.", "not JSON"),
    ],
)
def test_with_no_valid_plan_the_run_is_a_loop_on_record(scripted, shop, bad, fault):
    agent = scripted(bad, bad, "Hello.", tools=shop.tools, topology="plan")
    seen = list(agent.stream("Say hello."))
    assert fault in agent.script.requests[1].text and seen[-1].result.answer == "Hello."
    assert any(isinstance(event, events.Notice) and "plain loop" in event.text for event in seen)


def test_code_tracks_the_steps_and_leaves_a_write_after_a_read_to_the_model(scripted, shop):
    plan = steps(("get_stock", {"sku": "C-300"}), ("reorder", {"sku": "C-300"}), ("read_page", None))
    agent = scripted(plan, call("reorder", sku="C-300"), "Done.", tools=shop.tools, topology="plan")
    assert agent.run("Reorder C-300 if it is low.").status == "answered"
    states = [re.findall(r"\): (done|to do)", request.messages[-1].text) for request in agent.script.requests[1:]]
    assert states == [["done", "to do", "to do"], ["done", "done", "to do"]]


def test_a_failed_step_leads_to_a_bounded_new_plan(scripted, shop):
    plans = [steps(("get_stock", {"sku": sku})) for sku in "xyz"]
    agent = scripted(*plans, "I could not find it.", tools=shop.tools, topology="plan")
    assert (agent.run("Find it.").status, shop.ran) == ("answered", list("xyz"))
    assert "sku_not_found" in agent.script.requests[1].text and agent.script.requests[3].tools


@tool(reads=True)
def find_item(name: str) -> list:
    """The items of that name."""
    return [{"sku": sku, "name": name} for sku in {"bolt": ["B-200"], "all": STOCK}[name]]


@pytest.mark.parametrize("link", ["{{step1.sku}}", "{{ step1 }}"])
def test_a_step_takes_an_earlier_steps_result_with_no_model_call(scripted, shop, link):
    plan = steps(("find_item", {"name": "bolt"}), ("find_item", {"name": "bolt"}), ("get_stock", {"sku": link}))
    result = scripted(plan, "There are 375.", tools=[find_item, *shop.tools], topology="plan").run("How many bolts?")
    assert (result.status, result.usage.steps, shop.ran) == ("answered", 2, ["B-200"])


@pytest.mark.parametrize(
    ("name", "link"),
    [("bolt", "{{step1.code}}"), ("all", "{{step1.sku}}"), ("bolt", "{{step2}}"), ("bolt", "the {{step9.sku}}")],
)
def test_a_link_that_leads_to_no_single_value_is_left_to_the_model(scripted, shop, name, link):
    plan = steps(("find_item", {"name": name}), ("get_stock", {"sku": link}))
    replies = plan, call("get_stock", sku="B-200"), "There are 375."
    agent = scripted(*replies, tools=[find_item, *shop.tools], topology="plan")
    assert (agent.run("How many bolts?").usage.steps, shop.ran) == (3, ["B-200"])
    assert "(get_stock): done" in agent.script.requests[-1].messages[-1].text


@pytest.mark.parametrize(("name", "ran"), [("get_stock", list(STOCK)), ("reorder", [])])
def test_a_step_can_be_a_for_each_but_its_writes_wait_for_the_model(scripted, shop, name, ran):
    each = {"items": "{{step1}}", "tool": name, "arguments": {"sku": "{{item.sku}}"}}
    plan = steps(("find_item", {"name": "all"}), ("for_each", each))
    result = scripted(plan, "That is it.", tools=[find_item, *shop.tools], topology="plan").run("Go through all.")
    assert (result.usage.steps, sorted(shop.ran)) == (2, ran)


def test_the_orchestrator_looks_before_it_splits(server, shop):
    rest = team("get_stock", "sku", STOCK, RIGHT)
    server.play('{"tool": "find_item", "arguments": {"name": "all"}}', rest)
    result = Agent({"model": server.model(), "topology": "orchestrate"}, tools=[find_item, *shop.tools]).run("Count.")
    assert (result.status, sorted(shop.ran)) == ("answered", list(STOCK)) and "C-300" in text_of(server.requests[1])


@pytest.mark.parametrize(("name", "ran"), [("get_stock", ["A-100"] * 2), ("reorder", [])])
def test_a_look_never_writes_and_the_looks_end(scripted, shop, name, ran):
    look = json.dumps({"tool": name, "arguments": {"sku": "A-100"}})
    agent = scripted(
        lambda r: look if r.text.startswith("Split") else "Hello.", tools=shop.tools, topology="orchestrate"
    )
    assert (agent.run("Look at A-100.").answer, shop.ran) == ("Hello.", ran)


FAIL = '{"verdict": "fail", "problems": ["The season is not named."]}'


def test_the_critic_sees_the_evidence_and_sends_a_draft_back(scripted):
    def manual() -> str:
        """The manual."""
        return "".join(f"Clause {n} is dull. " for n in range(9000)) + "Herons nest in spring."

    agent = scripted(
        call("manual"), "Herons nest.", FAIL, "Herons nest in spring.", PASS, tools=[manual], topology="reflect"
    )
    assert agent.run("When do herons nest?").answer == "Herons nest in spring."
    assert "Herons nest in spring." in agent.script.requests[2].text and "not named" in agent.script.requests[3].text


@pytest.mark.parametrize(("verdict", "reviews"), [(FAIL, 3), ("Looks good to me!", 2), ('{"verdict": "maybe"}', 2)])
def test_what_the_critic_does_not_pass_is_flagged(scripted, verdict, reviews):
    agent = scripted(lambda request: verdict if request.text.startswith("Review") else "Done.", topology="reflect")
    result = agent.run("Do it.")
    assert (result.status, result.problems[0].check) == ("flagged", "critic")
    assert sum(request.text.startswith("Review") for request in agent.script.requests) == reviews


def test_only_failed_parts_are_retried_and_workers_prose_is_no_evidence(server, shop):
    good = team("get_stock", "sku", STOCK, "C-300 has 999 units.")
    server.play(lambda body: "It has 999." if "\nHandle C-300" in text_of(body) else good(body))
    config = {"model": server.model(), "topology": "orchestrate", "checks": {"retries": 0}}
    result = Agent(config, tools=shop.tools).run(TASK)
    asked = [part_of(body)[1] for body in server.requests[1:-1]]
    assert sorted(asked) == ["A-100", "A-100", "B-200", "B-200", "C-300", "C-300"]
    assert [problem.check for problem in result.problems] == ["numbers", "workers"] and "Handle C-300" in result.answer


def test_workers_run_together_up_to_a_number_and_share_the_budget(server):
    pair, running, most = threading.Barrier(2, timeout=20), [], []

    @tool
    def work(item: str) -> str:
        """Do one item."""
        running.append(item)
        most.append(len(running))
        pair.wait()
        running.remove(item)
        return "done"

    server.play(team("work", "item", "abcdef", "Done."))
    agent = Agent({"model": server.model(), "topology": "orchestrate", "workers": {"parallel": 2}}, tools=[work])
    assert (agent.run("Do them all.").status, max(most)) == ("answered", 2)
    server.play(team("get_stock", "item", "abcdef", "Done."))
    agent = Agent({"model": server.model(), "topology": "orchestrate", "limits": {"steps": 4}})
    assert (agent.run("Do them all.").reason, len(server.requests)) == ("steps", 4)


@pytest.mark.parametrize(
    "split", ['{"things": 1}', '{"parts": []}', '{"parts": ["All of it."]}', json.dumps({"parts": list("abcdefghi")})]
)
def test_a_task_that_does_not_split_runs_as_a_loop(scripted, split):
    agent = scripted(lambda request: split if request.text.startswith("Split") else "Hello.", topology="orchestrate")
    assert all(event.worker is None for event in agent.stream("Say hello."))
    assert agent.resume("last").answer == "Hello."


def test_a_plan_that_begins_with_a_job_over_no_list_is_not_carried_out(scripted, shop):
    job = steps(("for_each", {"items": "{{list_items}}", "tool": "get_stock"}))
    agent = scripted(job, job, "Hello.", tools=shop.tools, topology="plan")
    assert agent.run("Say hello.").answer == "Hello."
    assert "no list yet" in agent.script.requests[1].text and "for_each" not in agent.script.requests[2].text


def test_the_parts_combine_and_each_role_has_its_own_model(server, shop):
    server.play(team("get_stock", "sku", STOCK, RIGHT))
    roles = {"planner": {"model": "openai:p"}, "critic": {"enabled": True, "model": "openai:c"}}
    workers = {"topology": "reflect", "model": "openai:w"}
    config = {"model": server.model(), "topology": "orchestrate", "workers": workers, **roles}
    assert Agent(config, tools=shop.tools).run(TASK).answer == RIGHT
    assert "".join(sorted(body["model"] for body in server.requests)) == "cccc" + "m" + "p" + "wwwwww"


@every_topology
def test_the_docs_draw_the_compiled_graph(topology):
    assert (
        command.clew("graph", "--topology", topology).stdout
        in (Path(__file__).parents[1] / "docs/topologies.md").read_text()
    )


def test_a_new_plan_does_not_make_a_write_again(scripted, shop):
    plan = steps(("reorder", {"sku": "A-100"}), ("get_stock", {"sku": "x"}))
    assert scripted(plan, plan, plan, "Done.", tools=shop.tools, topology="plan").run(TASK).status == "answered"
    assert shop.ran.count("reorder A-100") == 1


def test_workers_that_propose_one_write_at_once_make_it_once(server, shop):
    together, to_come = threading.Barrier(4, timeout=20), set("abcd")
    otherwise = team("", "", "abcd", "Done.")

    def reply(body):
        if (part := part_of(body)) and part[1] in to_come:
            to_come.remove(part[1])
            together.wait()
            return calls("reorder", sku="A-100")
        return "Handled." if part else otherwise(body)

    server.play(reply)
    Agent({"model": server.model(), "topology": "orchestrate"}, tools=shop.tools).run(TASK)
    assert shop.ran == ["reorder A-100"] and not (to_come or together.broken)


def test_reading_what_another_worker_read_is_no_repeat(server, shop):
    otherwise = team("", "", "ab", "Done.")

    def reply(body):
        read = sum(message["role"] == "tool" for message in body["messages"])
        return calls("read_page", page=read) if part_of(body) and read < 5 else otherwise(body)

    server.play(reply)
    config = {"model": server.model(), "topology": "orchestrate", "workers": {"parallel": 1}}
    assert (Agent(config, tools=shop.tools).run("Read.").status, shop.ran) == ("answered", [*range(5)] * 2)


def test_auto_does_not_plan_after_a_refused_call(scripted, shop):
    agent = scripted(call("nonesuch"), "I cannot tell.", tools=shop.tools, topology="auto")
    assert agent.run(TASK).usage.steps == 2


def test_a_plan_may_begin_with_a_job_over_a_list_that_it_spells_out(scripted, shop):
    job = steps(("for_each", {"items": "['A-100']", "tool": "get_stock"}))
    scripted(job, "Done.", tools=shop.tools, topology="plan").run(TASK)
    assert shop.ran == ["A-100"]
