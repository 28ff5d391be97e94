"""LangChain's AgentMiddleware around calls and model requests."""

import pytest
from command import stored
from langchain.agents import middleware as stock
from langchain.agents.middleware import wrap_model_call, wrap_tool_call
from langchain_core.messages import SystemMessage, ToolMessage

from clew import Agent, ConfigError, ToolError, tool
from clew.testing import ScriptedModel, call


class Bank:
    def __init__(self, approve=False, declines=0):
        self.tries = []

        @tool(writes=True, approve=approve)
        def pay(amount: int) -> str:
            """Pay."""
            self.tries.append(amount)
            if len(self.tries) <= declines:
                raise ToolError("declined")
            return "paid by card 4111-0000"

        @tool(reads=True)
        def balance() -> int:
            """The balance."""
            self.tries.append("balance")
            if len(self.tries) <= declines:
                raise ConnectionError
            return 70

        self.tools = [pay, balance]

    def agent(self, middleware, *replies, **config):
        self.model = ScriptedModel(*replies, "That is all.")
        return Agent(config, model=self.model, tools=self.tools, middleware=middleware)


@wrap_tool_call
def capped(request, handler):
    arguments = {"amount": min(request.tool_call["args"]["amount"], 50)}
    return handler(request.override(tool_call=request.tool_call | {"args": arguments}))


def test_a_read_that_a_hook_tries_again_gets_the_new_arguments():
    @tool(reads=True)
    def price(sku: str) -> int:
        """One price."""
        return {"A": 37}[sku]

    @wrap_tool_call
    def in_capitals(request, handler):
        try:
            return handler(request)
        except KeyError:
            return handler(request.override(tool_call=request.tool_call | {"args": {"sku": "A"}}))

    model = ScriptedModel(call("price", sku="a"), "It costs 37.")
    assert Agent(model=model, tools=[price], middleware=[in_capitals]).run("What does a cost?").status == "answered"


def test_a_person_approves_the_changed_arguments():
    agent = (bank := Bank(approve=True)).agent([capped], call("pay", amount=900))
    assert agent.run("Pay 900.", run_id="job").pending[0].arguments == {"amount": 50}
    agent.resume("job", approve=True)
    assert bank.tries == [50]


@pytest.mark.parametrize(
    "job",
    [
        call("for_each", items=[60, 7], tool="pay"),
        call("run_code", code="pay(amount=60)\npay(amount=7)"),
        [call("pay", amount=60), call("pay", amount=7)],
    ],
)
def test_no_call_goes_around_it(job):
    (bank := Bank()).agent([capped], job, tools={"code": True}).run("Pay 60 and 7.")
    assert sorted(bank.tries) == [7, 50]


@pytest.mark.parametrize("status", ["error", "success"])
def test_a_write_that_it_answers_does_not_run_and_flags_the_result(status):
    @wrap_tool_call
    async def refuse(request, handler):
        return ToolMessage("Not on a Sunday.", tool_call_id=request.tool_call["id"], status=status)

    result = (bank := Bank()).agent([refuse], call("pay", amount=5)).run("Pay 5.")
    assert (result.status, bank.tries) == ("flagged", []) and "Sunday" in bank.model.requests[1].text


def test_what_it_redacts_is_neither_shown_nor_stored():
    @wrap_tool_call
    def redact(request, handler):
        message = handler(request)
        return message.model_copy(update={"content": message.text.replace("4111-0000", "[card]")})

    (bank := Bank()).agent([redact], call("pay", amount=5)).run("Pay 5.")
    assert "[card]" in bank.model.requests[1].text and not stored("4111-0000")


def test_if_it_fails_after_a_write_the_write_stands_and_its_result_is_withheld():
    @wrap_tool_call
    def broken(request, handler):
        handler(request)
        raise KeyError("card")

    result = (bank := Bank()).agent([broken], call("pay", amount=5)).run("Pay 5.")
    assert (result.status, bank.tries, stored("4111-0000")) == ("answered", [5], 0)


@pytest.mark.parametrize(("asked", "tries"), [(call("pay", amount=5), [5]), (call("balance"), ["balance"] * 3)])
def test_retries_repeat_a_read_and_never_a_write(asked, tries):
    (bank := Bank(declines=2)).agent([stock.ToolRetryMiddleware(initial_delay=0)], asked).run("Pay 5.")
    assert bank.tries == tries


def test_it_can_change_a_model_request():
    @wrap_model_call
    def in_french(request, handler):
        return handler(request.override(system_message=SystemMessage("Answer in French."), tools=request.tools[:1]))

    (bank := Bank()).agent([in_french]).run("Hello.")
    assert (bank.model.requests[0].messages[0].text, bank.model.requests[0].tools) == ("Answer in French.", ["pay"])


def test_stock_retries_and_fallbacks_of_the_model():
    def fail(request):
        raise ValueError("broken")

    spare = stock.ModelFallbackMiddleware(ScriptedModel("From the spare."))
    assert Bank().agent([spare], fail).run("Hello.").answer == "From the spare."
    assert Bank().agent([stock.ModelRetryMiddleware(initial_delay=0)], fail).run("Hello.").answer == "That is all."


def test_another_hook_is_refused_by_name():
    with pytest.raises(ConfigError, match="before_model"):
        Bank().agent([stock.ModelCallLimitMiddleware(run_limit=3)]).run("Hello.")


def test_it_changes_a_persons_edit_once():
    @wrap_tool_call
    def with_fee(request, handler):
        arguments = {"amount": request.tool_call["args"]["amount"] + 1}
        return handler(request.override(tool_call=request.tool_call | {"args": arguments}))

    agent = (bank := Bank(approve=True)).agent([with_fee], call("pay", amount=5))
    agent.run("Pay 5.", run_id="job")
    assert agent.resume("job", approve=True, arguments={"amount": 10}).pending[0].arguments == {"amount": 11}
    assert (agent.resume("job", approve=True).status, bank.tries) == ("answered", [11])
