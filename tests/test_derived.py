"""Facts that are kept up to date call by call are those that one look at all the results would give."""

from decimal import Decimal
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from clew.evidence.index import Evidence
from clew.ledger import entries as e
from clew.ledger.ledger import Ledger

few = st.sampled_from
a_record = st.fixed_dictionaries(
    {"amount": few([1, 2, 2.5, -4, "$ 7", "unknown", None]), "region": few(["north", "south", "east", None])},
    optional={
        "name": st.integers(0, 60).map(lambda n: f"item-{n}"),
        "is_open": st.booleans(),
        "due": few(["2025-01-31", "2025-03-01", "soon"]),
        "size": few(["large", "small", 3, 3, 12]),
    },
)
records = st.tuples(st.lists(a_record, max_size=12), few([1, 1, 1, 30])).map(lambda drawn: drawn[0] * drawn[1])
a_result = st.one_of(
    records,
    a_record,
    st.fixed_dictionaries({"lines": records}),
    st.integers(0, 5),
    few(["In stock: 12 units", "None."]),
)
arguments = st.fixed_dictionaries({"shop": few(["Leeds", "Leeds", "York"])}, optional={"page": st.integers(100, 109)})
calls = st.lists(st.tuples(few(["get_orders", "get_orders", "get_stock"]), arguments, a_result), max_size=12)


def ask(ledger, *asked):
    """Record a turn of calls that have started, and give their ids."""
    numbered = enumerate(asked, len(ledger.calls) + 1)
    turn = e.Turn(calls=[e.Call(id=f"r{n}", tool=tool, arguments=given) for n, (tool, given) in numbered])
    ledger.append(e.MAIN, turn, *(e.Started(call=call.id) for call in turn.calls))
    return [call.id for call in turn.calls]


def finish(ledger, id, value):
    ledger.append(e.MAIN, e.Outcome(call=id, status="ok", value=value))


def across(evidence, tool):
    return {str(figure) for figure in evidence.derived.across()[tool].figures}


@settings(max_examples=150)
@given(calls)
def test_facts_kept_up_to_date_equal_those_derived_at_once(calls):
    ledger, growing = Ledger("job"), Evidence()
    for tool, given_arguments, result in calls:
        finish(ledger, *ask(ledger, (tool, given_arguments)), result)
        growing.follow(ledger.main)
        fresh = Evidence()
        fresh.update(ledger.main.calls)
        assert growing.derived.figures == fresh.derived.figures


@settings(max_examples=60)
@given(calls, few(["Report.", "Over 2?", "Between 1 and 3?"]))
def test_a_look_up_finds_the_same_with_and_without_the_catalogue(calls, task):
    def found(recent):
        with mock.patch("clew.evidence.catalogue._RECENT", recent):
            ledger, evidence = Ledger("job"), Evidence(task)
            for tool, given_arguments, result in calls:
                finish(ledger, *ask(ledger, (tool, given_arguments)), result)
                evidence.follow(ledger.main)
            sizes = [list(evidence.between(Decimal(low), Decimal(low) + 1)) for low in (0, 2, 4, 7, 12, 30, 104)]
            keys = ("north", "leeds", "page 103", "item-7", "open", "size 3", "large")
            texts = ("item-1", "2025-01-31", "12 units", "$ 7", "$")
            named = [(evidence.names(key), evidence.figures_of(key), evidence.names_a_row(key)) for key in keys]
            return sizes, named, [list(evidence.places_of(text)) for text in texts]

    assert found(recent=0) == found(recent=100)


def test_the_names_of_the_task_count_as_given_after_long_instructions():
    ledger, evidence = Ledger("job"), Evidence()
    evidence.begin_task("What did Leeds sell?", instructions="Be brief. " * 2000)
    finish(ledger, *ask(ledger, ("get_stock", {})), [{"shop": "Leeds"}, {"shop": "York"}])
    evidence.follow(ledger.main)
    assert evidence.names_given() == {"leeds"}


def test_a_newer_result_takes_the_place_of_the_one_with_its_arguments():
    ledger, evidence, seen = Ledger("job"), Evidence(), []
    for shop, units in [("Leeds", 5), ("York", 7), ("Hull", 1), ("Hull", 30)]:
        finish(ledger, *ask(ledger, ("get_stock", {"shop": shop})), {"units": units})
        evidence.follow(ledger.main)
        seen.append(evidence.derived.across() and across(evidence, "get_stock"))
    assert {"total units: 13", "least units (Hull): 1", "greatest units (York): 7"} <= seen[2]
    assert {"total units: 42", "least units (Leeds): 5", "greatest units (Hull): 30"} <= seen[3]


def test_a_call_that_ends_after_a_later_one_still_counts():
    ledger, evidence = Ledger("job"), Evidence()
    slow, quick = ask(ledger, ("get_stock", {"shop": "Leeds"}), ("get_stock", {"shop": "York"}))
    for id in (quick, slow):
        finish(ledger, id, {"units": 20})
        evidence.follow(ledger.main)
    assert "total units: 40" in across(evidence, "get_stock")
