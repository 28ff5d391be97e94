"""The bundled suite `long`: a model that does the work is graded right, and one that does not is not."""

import json
import re
from pathlib import Path

import pytest

from clew import Agent
from clew.evals.suite import load_suite
from clew.testing import ScriptedModel, call

JOIN = "select region, sum(amount) as total from 'orders.csv' join 'customers.csv' using (customer_id) group by 1"


def graded(task, *replies):
    with load_suite("long").case(task, 3) as case:
        result = Agent(case.settings, model=ScriptedModel(*replies)).run(case.task)
        return result.status, case.grade(result).right


def test_the_parcels_total_is_the_one_that_code_derives():
    each = call("for_each", items="r1", tool="get_parcel", arguments={"parcel_id": "{{item}}"})

    def answer(request):
        return f"The total weight is {re.search(r'total weight.kg: ([0-9,]+)', request.text)[1]} kg."

    assert graded("parcels", call("list_parcels"), each, answer) == ("answered", True)
    assert graded("parcels", call("list_parcels"), "The total weight is 40 kg.")[1] is False


@pytest.mark.parametrize("seed", range(3))
def test_the_letters_overflow_the_window_and_their_key_agrees_with_them(seed):
    with load_suite("long").case("letters", seed) as case:
        letters = json.loads(Path(case.settings["tools"]["python"][0]).with_name("letters.json").read_text()).values()
    asking = [text for text in letters if re.search("money back|return what I paid|full refund|repay", text)]
    assert (len(letters), len(asking)) == (40, case.key["parts"]["refunds"]["number"])
    assert len(" ".join(letters)) > 4 * case.settings["model"]["context_tokens"]


def test_the_file_is_graded_and_no_run_finds_anothers():
    def export(query):
        return call("sql", query=query), call("export", result="r1", path="regions.csv"), "It is in regions.csv."

    assert graded("sales", *export(JOIN)) == ("answered", True)
    assert graded("sales", "It is done.")[1] is False
    assert graded("sales", *export(JOIN.replace("sum(", "max(")))[1] is False
