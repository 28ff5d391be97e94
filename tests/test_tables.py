"""A table means the same in a result, a small file and a large one, and the model hears of a doubt that it touches."""

import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.errors import ToolError
from clew.evidence.index import Evidence
from clew.plain import jsonable
from clew.testing import call
from clew.threads import wait_for
from clew.tools.scope import ToolScope
from clew.tools.sql import sources
from clew.tools.sql.query import run_query


def answer(query):
    """The values of a query's rows, and what the model is told beside them."""
    try:
        result = wait_for(run_query(query, ToolScope(Evidence(query), folder=Path())))
    except ToolError as error:
        return None, error.hint
    return [value for row in jsonable(result.value) for value in row.values()], result.fields["hint"]


@pytest.fixture(params=["small", "large"])
def ask(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setitem(sources.SMALL_FILE, ".csv", 0)

    def run(text, query, encoding="utf-8"):
        Path("t.csv").write_bytes(text.encode(encoding))
        return answer(query.replace(" t ", " 't.csv' ").replace("FROM t", "from 't.csv'"))

    return run


SHOPS = "shop,sales\nLeeds,110\nYork,220\nNorth Total,330\nBath,50\nHove,60\nSouth Total,110\n"


@pytest.mark.parametrize(
    ("text", "query", "values"),
    [
        ("a,n\nx,1100.10\nx,2200.20\nx,-3300.30\n", "select sum(n) = 0 FROM t", [True]),
        ("a,n\nx,1234567890123.45\ny,10.01\n", "select sum(n) FROM t", [1234567890133.46]),
        ('a,n\nx,"9,880"\ny,"10,950,000"\nz,n/a\n', "select max(n) FROM t", [10950000]),
        ("a;n\nx;1.200\ny;1.034,25\nz;7,5\n", "select sum(n) FROM t", [2241.75]),
        ("a;n;m\nx;1.200;2,5\ny;3.000;1\n", "select sum(n) FROM t", [4200]),
        ("a,n\nx,$5.50\ny,($2.00)\n", "select sum(n) FROM t", [3.5]),
        ("a,n\nx,0012\ny,89440000000000000001\n", "select n FROM t", ["0012", "89440000000000000001"]),
        ('a,n\nx,="007"\ny,="008"\n', "select max(n) FROM t", ["008"]),
        ("a,n\nx,20-04-15\ny,30-11-12\n", "select max(n) FROM t", ["30-11-12"]),
        ("a,n\nx,13/01/2024\ny,02/03/2024\n", "select max(n) FROM t", ["2024-03-02"]),
        ("a,n\nx,2024-01-02T03:04:05Z\ny,2024-01-02T07:00:00.5Z\n", "select max(hour(n)) FROM t", [7]),
        ("Spring,,\n,,\na,b,n\nx,y,1\n\na,b,n\nx,y,2\n", "select count(*), sum(n) FROM t", [2, 3]),
        ("a;n\nx;9,50\ny;120,25\n", "select r.a from read_csv('t.csv', header = true) r order by n desc", ["y", "x"]),
        ("a,n\nx,$5\ny,€6\n", "select count(*) FROM t", [2]),
        (SHOPS, "select sales FROM t where shop = 'York'", [220]),
    ],
)
def test_a_settled_table_gives_the_exact_answer_and_no_note(ask, text, query, values):
    assert ask(text, query) == (values, "")


@pytest.mark.parametrize(
    ("text", "query", "values", "told"),
    [
        ("a,n\nx,$5\ny,€6\n", "select sum(n) FROM t", None, "mixed units ($, €)"),
        ("a,n\nx,980\ny,**\nz,4310\n", "select max(n) FROM t", [4310], "line 3: '**'"),
        ("a,n\nx,01/12/2023\ny,02/03/2024\n", "select * FROM t limit 1", ["x", "01/12/2023"], "more than one date"),
        ("a,n\nx,1.1\ny,1.10\n", "select count(distinct n) FROM t", [2], "beside 1.10"),
        ("a;n\nx;1.234\ny;2.500\n", "select max(n) FROM t", ["2.500"], "could be 1.234 or 1234"),
        (SHOPS, "select sum(sales) FROM t", [440], "line 4 (North Total 330) holds totals"),
        ("a,n\nx,10.4\ny,10.4\nTotal,21\n", "select sum(n) FROM t", [41.8], "line 4 (Total 21) may hold totals"),
        ("a,n\nx,1\ny,2\n,3\n", "select sum(n) FROM t", [3], "line 4 holds totals"),
        ("a,n\nx,1\ny,2\nSource: the till\n", "select count(*) FROM t", [2], "line 4 and below"),
        ("a,n,N\nx,1,2\ny,1,2\n", "select sum(n) FROM t", [2], "named N_2"),
        ("a,n\nx,1\n", "from read_csv('t.csv', skip = 1)", None, "all_varchar"),
    ],
)
def test_a_doubt_that_the_query_touches_is_told(ask, text, query, values, told):
    found, hint = ask(text, query)
    assert found == values and told in hint


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_alike_however_it_was_saved(ask, encoding):
    text = 'name;cost\r\nJürgen Weiß;1,5\n"Zoë\nMüller";2\r\n'
    assert ask(text, "select max(name), sum(cost) FROM t", encoding) == (["Zoë\nMüller", 3.5], "")


CELLS = ["1", "20", "-3.5", "4.25", "1.234", "2,5", "$7.00", "007", "", "n/a", "**", "2024-03-01", "13/01/2024", "true"]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(CELLS), min_size=2, max_size=5))
def test_a_large_file_is_typed_as_a_small_one_is(monkeypatch, cells):
    Path("t.csv").write_text("name|cell\n" + "".join(f"row|{cell}\n" for cell in cells))
    answers = []
    for size in (10**6, 0):
        monkeypatch.setitem(sources.SMALL_FILE, ".csv", size)
        answers.append(answer("select cell, typeof(cell) from 't.csv'")[0])
    assert answers[0] == answers[1]


@pytest.mark.parametrize("size", [10**6, 0])
def test_json_lines_keep_exact_amounts_and_nested_data(monkeypatch, size):
    monkeypatch.setitem(sources.SMALL_FILE, ".jsonl", size)
    rows = [{"fee": fee, "to": {"city": "Ely"}, "tags": ["a", "b"]} for fee in (0.1, 0.2)]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    query = "select sum(fee) = 0.3, max(\"to\".city), sum(len(tags)) from read_json('t.jsonl')"
    assert answer(query) == ([True, "Ely", 4], "")


def test_joined_sheets_are_told_unless_the_query_names_the_sheet():
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, [["nails", 120], ["glue", 45]]), (book.create_sheet("Sum"), [["May", 165]])):
        for row in (["item", "cost"], *rows):
            sheet.append(row)
    book.save("t.xlsx")
    assert "it joins Sheet, Sum" in answer("select sum(cost) from 't.xlsx'")[1]
    assert answer("select sum(cost) from 't.xlsx' where sheet = 'Sheet'") == ([165], "")


def test_a_result_is_read_as_a_file_is(scripted):
    def fetch() -> list:
        """Every row."""
        return [{"litres": litres, "card": 8944 * 10**16 + n} for n, litres in enumerate(["7,5", "1.200", "N/A"])]

    query = "select sum(litres) as litres, count(distinct card) as cards from r1"
    agent = scripted(call("fetch"), call("sql", query=query), "Done.", tools=[fetch])
    agent.run("Add them up.")
    assert '[{"litres": 1207.5, "cards": 3}]' in agent.script.requests[-1].text
