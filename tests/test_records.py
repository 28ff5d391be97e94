"""What stands beside an id, in a message that lists records."""

import pytest

from clew import ToolError, tool
from clew.testing import call

ORDERS = {
    "SO-48210": {"placed": "2026-03-02", "lines": [("7710452", "Desk Fan", 61.35), ("7710988", "Floor Lamp", 140.12)]},
    "SO-48377": {"placed": "2026-03-19", "lines": [("7723016", "Door Mat", 22.47), ("7723570", "Wall Clock", 48.91)]},
}
OPENING = (
    "Thank you for waiting. I have looked through the account, and here is what it shows at present. " * 2 + "\n\n"
)


def get_order(order_id: str) -> dict:
    """One order."""
    lines = [dict(zip(("item_id", "name", "price"), line, strict=True)) for line in ORDERS[order_id]["lines"]]
    return {"order_id": order_id, "date": ORDERS[order_id]["placed"], "items": lines}


@tool(writes=True)
def cancel_order(order_id: str, reason: str, notify: bool) -> str:
    """Cancel an order."""
    if reason != "unwanted":
        raise ToolError("Give one of the listed reasons.")
    return "done"


@tool(writes=True)
def tag_customer(tag: str) -> str:
    """Put a tag on the customer."""
    return "done"


@pytest.fixture
def problems(scripted):
    def run(draft, *writes):
        reads = [call("get_order", order_id=id) for id in ORDERS]
        settings = {"checks": {"mode": "report"}}
        agent = scripted(
            reads, *writes, OPENING + draft, tools=[get_order, cancel_order, tag_customer], settings=settings
        )
        return [problem.message for problem in agent.run("Help me with SO-48210 and SO-48377.").problems]

    return run


@pytest.mark.parametrize(
    ("draft", "right", "wrong", "said"),
    [
        (
            "- Item ID: 7710452\n- In stock: yes\n- Price: {}",
            "$61.35",
            "$48.91",
            "7710452, for which the results give 61.35",
        ),
        ("Desk Fan (item 7710452), price {}", "$61.35", "$72.80", "61.35"),
        ("Order SO-48210\n- Date: {}", "March 2, 2026", "March 19, 2026", "2026-03-02"),
        ("The Wall Clock is in order {}.", "SO-48377", "SO-48210", "Wall Clock"),
        ("- Order: {}\n- Item: 7723016", "SO-48377", "SO-48210", "7723016"),
        ("- Lighting: $140.12\n- Cooling: {}\n- Total: $201.47", "$61.35", "$66.20", "61.35"),
        ("- Now: $48.91\n- Before: {}\n- Difference: $91.21", "$140.12", "$128.40", "140.12"),
    ],
)
def test_a_value_must_be_that_of_the_record_beside_it(problems, draft, right, wrong, said):
    assert problems(draft.format(right)) == []
    assert said in " ".join(problems(draft.format(wrong)))


@pytest.mark.parametrize(
    "draft",
    [
        "Item 7710452: $122.70 for two.",
        "Item 7710452 qualifies for a voucher of $10.",
        "If you like, order SO-48210 could go out on April 6, 2026.",
        "We last wrote on April 6, 2026, because SO-48210 was late.",
        "The Wall Clock from SO-48377 can travel with SO-48210.",
    ],
)
def test_a_value_that_is_not_given_as_the_records_own_is_left_alone(problems, draft):
    assert problems(draft) == []


@pytest.mark.parametrize(
    "draft",
    [
        "I tagged your account.",
        "Order SO-48377: Cancellation requested for both items.",
        "Both orders have been cancelled.\n- SO-48210: Cancelled.\n- SO-48377: Cancelled.",
    ],
)
def test_one_write_does_not_stand_for_another(problems, draft):
    made = call("cancel_order", order_id="SO-48210", reason="unwanted", notify=True)
    assert "what no call did" in " ".join(problems(draft, made))


@pytest.mark.parametrize(("second", "left_open"), [("SO-48210", 0), ("SO-48377", 1)])
def test_another_try_that_keeps_most_arguments_makes_any_error_good(problems, second, left_open):
    tries = [("SO-48210", "too dear"), (second, "unwanted")]
    writes = [call("cancel_order", order_id=id, reason=reason, notify=True) for id, reason in tries]
    assert len(problems("That is all.", *writes)) == left_open


@pytest.mark.parametrize(("id", "status"), [("#8812", "answered"), ("#8813", "flagged")])
def test_an_id_that_is_stored_as_a_number_may_be_written_with_a_hash(scripted, id, status):
    def oldest_ticket() -> dict:
        """The oldest ticket."""
        return {"id": 8812, "subject": "Printer"}

    assert scripted(call("oldest_ticket"), f"It is {id}.", tools=[oldest_ticket]).run("Which?").status == status


def test_an_id_with_a_hash_that_is_stored_as_text_is_a_checked_fact(scripted):
    def oldest_ticket() -> dict:
        """The oldest ticket."""
        return {"id": "#8812", "subject": "Printer"}

    result = scripted(call("oldest_ticket"), "It is #8812.", tools=[oldest_ticket]).run("Which?")
    assert [fact.text for fact in result.facts] == ["#8812"]
