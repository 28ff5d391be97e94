"""`sql`, and the tools for files and commands."""

import csv
import os
import sys
from pathlib import Path

import duckdb
import openpyxl
import psutil
import pytest
from command import eventually

from clew import ConfigError, events
from clew.testing import call

SALES = [{"shop": ["south", "north"][n % 2], "fee": f"${n * 1000:,}.10", "zip": f"0{n}"} for n in range(1, 7)]


def sales() -> dict:
    """Every sale."""
    return {"count": 6, "sales": SALES}


@pytest.fixture
def work(scripted):
    Path("work").mkdir()

    def run(*replies, tools=(sales,), draft="That is all.", **config):
        """How the last call ended, and the result."""
        settings = {"tools": {"files": "work", **config}, "checks": {"retries": 0}}
        seen = list(scripted(*replies, draft, tools=tools, settings=settings).stream("Do the job."))
        return [each for each in seen if isinstance(each, events.CallFinished)][-1], seen[-1].result

    return run


def query(work, text, **more):
    return work(call("sales"), call("sql", query=text), **more)


def test_a_wrapped_list_is_a_table_with_its_amounts_as_numbers_and_its_codes_as_text(work):
    ended, _ = query(work, "select shop, sum(fee) as fees, min(zip) as zip from r1 group by shop order by shop")
    assert ended.value == [
        {"shop": "north", "fees": 9000.3, "zip": "01"},
        {"shop": "south", "fees": 12000.3, "zip": "02"},
    ]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("select round(sum(fee * fee) / 1000, 0) as n from r1 where fee > 1234", "answered"),
        ("select 90004 as n from r1", "flagged"),
        ("select count(*) + 89998 as n from r1", "flagged"),
        ("with made as (select 90004 as n) select n from made", "flagged"),
        ("select n from (values (90004)) made(n)", "flagged"),
    ],
)
def test_rows_are_evidence_unless_the_query_made_them_up(work, text, status):
    ended, result = query(work, text, draft="It is 90,004.")
    assert (ended.value[0]["n"], result.status) == (90004, status)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("copy r1 to 'work/out.csv'", "only one SELECT"),
        ("select 1; select 2", "only one SELECT"),
        ("selct 1", "invalid query"),
        ("select price from r1", "r1 has: shop VARCHAR, fee DECIMAL(38,2), zip VARCHAR"),
        ("from r9", "there is no result r9"),
        ("from '../private.csv'", "outside the folder"),
        ("from 'link.csv'", "outside the folder"),
        ("from read_csv('../private.csv')", "outside the folder"),
        ("from read_text('private' || '.csv')", "not found"),
        ("from query('from read_csv(''private.csv'')')", "disabled"),
        ("from glob('*')", "disabled"),
        ("from range(200000)", "more than 100,000 rows"),
    ],
)
def test_a_query_that_cannot_run_gets_a_hint_and_reaches_nothing(work, scripted, text, said):
    Path("private.csv").write_text("pay\n86421\n")
    Path("work/link.csv").symlink_to(Path("private.csv").absolute())
    agent = scripted(
        call("sales"), call("sql", query=text), "No.", tools=[sales], settings={"tools": {"files": "work"}}
    )
    agent.run("Do the job.")
    told = agent.script.requests[-1].messages[-1].text
    assert said in told and "86421" not in told and os.listdir("work") == ["link.csv"]  # noqa: PTH208


def test_a_query_that_never_ends_is_stopped(work):
    ended, _ = work(
        call("sql", query="with recursive t(n) as (select 1 union all from t) select count(*) from t"), timeout=1
    )
    assert "timed out" in ended.error


def test_files_of_each_kind_are_tables_and_join_with_results(work):
    Path("work/heads.csv").write_bytes(
        "shop;head;staff\r\nnorth;Jürgen Weiß;1.200,5\r\nsouth;Zoë Müller;3,5\r\n".encode("cp1252")
    )
    duckdb.sql("copy (select 'north' as shop, 7 as vans) to 'work/vans.parquet'")
    joined = "r1 join 'heads.csv' using (shop) join read_parquet('vans.parquet') using (shop)"
    text = f"select distinct head, staff, vans from {joined}"
    assert query(work, text)[0].value == [{"head": "Jürgen Weiß", "staff": 1200.5, "vans": 7}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_keeps_the_encoding_and_the_line_endings(work, encoding, ending):
    def saved(text):
        return f"# Größe des Cafés, für später\n{text}\nend".replace("\n", ending).encode(encoding)

    Path("work/a.txt").write_bytes(saved("one\ntwo"))
    Path("work/a.txt").chmod(0o751)
    ended, _ = work(
        call("edit_file", path="a.txt", old="one\ntwo", new="zwölf\nthree"), call("read_file", path="a.txt")
    )
    assert (Path("work/a.txt").read_bytes(), Path("work/a.txt").stat().st_mode & 0o777) == (
        saved("zwölf\nthree"),
        0o751,
    )
    assert ended.value == "# Größe des Cafés, für später\nzwölf\nthree\nend"


@pytest.mark.parametrize(
    ("made", "said"),
    [
        (call("edit_file", path="a.txt", old="a", new="b"), "2 times"),
        (call("edit_file", path="a.txt", old="", new="b"), "0 times"),
        (call("read_file", path="blob"), "not text"),
        (call("read_file", path="a.txt", start=2), "has 1 lines"),
        (call("read_file", path="a\0"), "invalid path"),
        (call("write_file", path="out/a.txt", content=""), "outside the folder"),
        (call("write_file", path="a.txt/b", content=""), "cannot be written"),
        (call("export", result="r1", path="a.txt"), "invalid path"),
    ],
)
def test_a_bad_call_changes_nothing(work, made, said):
    Path("work/a.txt").write_text("a a")
    Path("work/blob").write_bytes(bytes(range(256)))
    Path("work/out").symlink_to(Path.cwd())
    assert said in work(call("sales"), made)[0].error
    assert (Path("work/a.txt").read_text(), Path("a.txt").exists()) == ("a a", False)


def test_listing_and_searching_stay_inside(work):
    Path("private.txt").write_text("needle")
    Path("work/link.txt").symlink_to(Path("private.txt").absolute())
    write = call("write_file", path="new/b.txt", content="hay\nNeedle")
    assert work(write, call("list_files"))[0].value == [{"path": "new/b.txt", "bytes": 10}]
    assert work(call("search_files", text="needle"))[0].value == [{"path": "new/b.txt", "line": 2, "text": "Needle"}]


def test_exported_text_is_never_a_formula(work):
    def notes() -> list:
        """Every note."""
        return [{"=n": -1, "note": "=1+1"}, {"=n": 2, "note": "a|b\nc", "tags": ["x"]}]

    work(
        call("notes"),
        [call("export", result="r1", path=f"out.{kind}") for kind in ("csv", "xlsx", "md")],
        tools=[notes],
    )
    with Path("work/out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=n", "note", "tags"], ["-1", "'=1+1", ""], ["2", "a|b\nc", '["x"]']]
    cell = openpyxl.load_workbook("work/out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert "| 2 | a\\|b c |" in Path("work/out.md").read_text()


def test_a_command_gives_its_code_and_both_ends_of_its_output_and_gets_no_secret(work):
    os.environ.update(SHOP_TOKEN="t" * 20, COPY=f"Bearer {'t' * 20}", COLOUR="green")
    script = (
        "import os; print(*map(os.getenv, ['SHOP_TOKEN', 'COPY', 'COLOUR'])); print('x' * 2 * 10**6, 'end'); exit(3)"
    )
    ended, result = work(call("run_command", command=f'{sys.executable} -c "{script}"'), shell="unattended")
    output = ended.value["output"]
    assert (ended.value["exit_code"], result.status, "bytes left out" in output) == (3, "answered", True)
    assert output.startswith("None None green") and output.endswith("end\n")


@pytest.mark.parametrize("rest", ["true", "sleep 60"])
def test_a_commands_processes_end_with_it(work, rest):
    command = f"setsid sh -c 'echo $$ > pid; exec sleep 600' & while [ ! -s pid ]; do sleep 0.01; done; {rest}"
    ended, result = work(call("run_command", command=command), shell="unattended", timeout=2)
    assert (result.status, ended.status) == (("answered", "ok") if rest == "true" else ("flagged", "error"))
    pid = int(Path("work/pid").read_text())
    eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    ("tools", "said"), [({"files": "nowhere"}, "does not exist"), ({"shell": True}, "need a folder")]
)
def test_a_missing_folder_is_named(scripted, tools, said):
    with pytest.raises(ConfigError, match=said):
        scripted("Done.", settings={"tools": tools}).run("Do the job.")
