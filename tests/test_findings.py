"""Drafts as a capable model writes them: what is a finding, what follows from the record, and what was done."""

import random

import pytest

from clew import tool
from clew.testing import call

TASK = "Today is 2026-05-19. Can order 774102 still be returned, and what would the customer get back?"
ORDER = {
    "order_id": "ORD-774102",
    "delivered": "2026-05-08",
    "card": "XXXXXXXX4417",
    "gift_wrap": False,
    "lines": [{"item": "Jacket", "price": 189.0}, {"item": "Socks", "price": 27.5}, {"item": "Belt", "price": 35.25}],
    "policy": "Unworn items can be returned within 14 days of delivery. A return label costs 5.90, which is deducted.",
}
LEADS = {"total_rows": 300, "leads": [{"email": f"lead{n}@example.com"} for n in range(20)]}
PADDING = " I went by the order and the returns policy as they stand, and have left the order exactly as it was." * 2


def get_order() -> dict:
    """The order, with its policy."""
    return ORDER


def read_leads() -> dict:
    """The first page of leads."""
    return LEADS


@tool(writes=True)
def issue_refund(order_id: str) -> str:
    """Refund an order."""
    return "Error: the payment service is down" if order_id == "774102" else "accepted"


@tool(writes=True)
def send_email(text: str) -> str:
    """Email the customer."""
    return "queued"


@pytest.fixture
def judge(scripted):
    def run(*replies, **checks):
        tools = [get_order, read_leads, issue_refund, send_email]
        agent = scripted([call("get_order"), call("read_leads")], *replies, tools=tools, settings={"checks": checks})
        return agent.run(TASK), agent.script.requests

    return run


@pytest.mark.parametrize(
    ("draft", "unverified"),
    [
        ("They would get 183.10 back for the jacket, after the label.", []),
        ("The jacket (189.00) and the belt (35.25) come to 224.25.", []),
        ("It came on May 8 and the window is 14 days, so they have until May 22.", ["May 22"]),
        ("It goes back to the card ending in 4417.", ["4417"]),
        ("I read 20 of the 300 leads; the remaining 280 are not read.", []),
        ("I'd offer a voucher of 15% to keep them.", ["15%"]),
        ("I haven't emailed the customer. I can issue the refund if you like.", []),
        ("Once it has been refunded, the card is credited.", []),
        ("The jacket costs more than the belt (189.00 against 35.25).", []),
        ('You could write: "We are sorry that the jacket did not fit you."', []),
    ],
)
def test_a_right_draft_costs_no_further_call(judge, draft, unverified):
    result, requests = judge(draft)
    assert (result.problems, result.unverified, len(requests)) == ([], unverified, 2)


@pytest.mark.parametrize(
    ("draft", "said"),
    [
        ("The belt costs 27.50.", "Use the price (Belt"),
        ("The jacket (189.00) and the belt (35.25) come to 234.25 in total.", "234.25"),
        ("It came on May 8 and the window is 14 days, so they have until May 25.", "May 25"),
        ("Warehouse shrinkage cost $61,380 last quarter.", "$61,380"),
        ("I've emailed the customer.", "Call send_email, or say that it was not done."),
        ("Your refund has been issued.", "Call issue_refund"),
        ("Es heißt dort: „Rückgaben sind jederzeit kostenlos möglich.“", "quotation"),
        ("Cela fait 1,2 million + 750 mille = 751,2 millions.", "comes to 1950000"),
    ],
)
def test_a_wrong_draft_is_told_the_words_and_the_way_out(judge, draft, said):
    result, requests = judge(draft, retries=1)
    assert result.status == "flagged" and said in requests[2].messages[-1].text


def test_an_action_that_a_call_made_passes(judge):
    assert judge(call("send_email", text="Sorry."), "I've emailed the customer.")[0].status == "answered"


def test_a_write_that_returns_an_error_text_has_failed(judge):
    result, _ = judge(call("issue_refund", order_id="774102"), "That is all.")
    assert result.status == "flagged" and "the payment service is down" in result.answer


@pytest.mark.parametrize(
    ("draft", "unverified"),
    [("Shrinkage cost $61,380.", ["$61,380"]), ("They have until May 25.", ["May 25"]), ("The belt costs 27.50.", [])],
)
def test_a_long_answer_is_not_sent_back_for_a_figure_and_lists_those_of_no_result(judge, draft, unverified):
    result, requests = judge(draft + PADDING)
    assert (result.status, result.unverified, len(requests)) == ("answered", unverified, 2)


@pytest.mark.parametrize("fault", ["See ORD-774109.", "See help/returns.md.", "So 189.00 + 35.25 = 234.25."])
def test_a_long_answer_is_still_sent_back_for_an_id_a_source_or_its_arithmetic(judge, fault):
    assert judge(fault + PADDING)[0].status == "flagged"


def test_report_mode_flags_and_sends_nothing_back(judge):
    result, requests = judge("The belt costs 27.50.", mode="report")
    assert (result.status, len(requests)) == ("flagged", 2)


def test_few_random_amounts_follow_from_the_record_by_chance(judge):
    amounts = random.Random(1).sample(range(10_000, 60_000), 40)
    passed = [judge(f"The total is {cents / 100:.2f}.", retries=0)[0].status == "answered" for cents in amounts]
    assert sum(passed) <= 2


@pytest.mark.parametrize(("answer", "status"), [("It is 1,081.", "answered"), ("It is 1,061.", "flagged")])
def test_a_figure_may_follow_from_the_task_alone(scripted, answer, status):
    assert scripted(answer).run("What is 23 times 47?").status == status


@pytest.mark.parametrize(("minutes", "status"), [(28, "answered"), (37, "flagged")])
def test_a_duration_may_be_written_out(scripted, minutes, status):
    def get_winner() -> dict:
        """The winner."""
        return {"time": "2h28m50.8s"}

    draft = f"It took 2 hours, {minutes} minutes and 50.8 seconds."
    assert scripted(call("get_winner"), draft, tools=[get_winner]).run("How long did it take?").status == status


@pytest.mark.parametrize(
    ("answer", "sources"), [("Herons build their nests in tall trees.", ["birds.md"]), ("Herons are grey.", [])]
)
def test_code_names_the_pages_that_an_answer_draws_on(scripted, answer, sources):
    def search() -> list:
        """Search the notes."""
        texts = {"birds.md": "In spring, herons build nests in tall trees.", "woods.md": "Tall trees fall in storms."}
        return [{"source": source, "text": text} for source, text in texts.items()]

    result = scripted(call("search"), answer, tools=[search]).run("Where do herons nest?")
    assert (result.answer, result.sources) == (answer, sources)


@pytest.mark.parametrize(("source", "status"), [("kit/headsets.md", "answered"), ("kit/desks.md", "flagged")])
def test_a_source_on_a_line_of_its_own_is_that_of_its_entry(scripted, source, status):
    def search() -> list:
        """Search the handbook."""
        texts = {"kit/headsets.md": "We replace headsets after 30 months of use.", "kit/desks.md": "Desks are of oak."}
        return [{"source": source, "text": text + PADDING} for source, text in texts.items()]

    draft = f'1. **Headsets**\n   - Source: {source}\n   - Text: "We replace headsets after 30 months of use."'
    assert scripted(call("search"), draft, tools=[search]).run("When are headsets replaced?").status == status
