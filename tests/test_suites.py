"""The suite file, and the bundled suites. The holdout's tests come last: whoever tunes clew should not read them."""

import csv
import json
import os
import re
import runpy
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from statistics import mean

import pytest

from clew import Agent, ConfigError, Result
from clew.evals.suite import load_suite
from clew.testing import ScriptedModel, call

ROOT = Path(__file__).parent.parent
TASK = '[[tasks]]\nid = "one"\nsplit = "tuning"\ntask = "How many?"\n'
KEYED = f"{TASK}parts.count.number = 3\n"
GENERATED = f'generator = "make.py:make"\nsettings.tools.docs = "{{folder}}"\n{TASK}parts.count.number = "{{count}}"\n'
MAKE = """
def make(folder, random):
    count = random.randrange(10**6)
    (folder / "note.md").write_text(f"There are {count}.")
    return {"count": count}
"""


def written(toml, **files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text)
    Path("mine.toml").write_text(toml)
    return load_suite("mine.toml")


def case_of(suite, task, seed=0):
    with suite.case(task, seed) as case:
        return case


def said(answer):
    return Result(run_id="run", status="answered", answer=answer)


def run(case, *replies, **settings):
    model = ScriptedModel(*replies)
    return Agent({**case.settings, **settings}, model=model).run(case.task)


def files_of(case):
    folder = Path(case.settings["tools"]["docs"])
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.*")}


def test_a_suite_gives_its_tasks_with_settings_that_hold_from_any_folder(tmp_path, monkeypatch):
    Path("agent.toml").write_text('instructions = "Be brief."\nlimits.steps = 5\n')
    Path("mine.toml").write_text(f'config = "agent.toml"\nsettings = {{limits.steps = 9, tools.docs = "d"}}\n{KEYED}')
    suite = load_suite("mine.toml")
    monkeypatch.chdir(ROOT)
    case = case_of(suite, "one")
    assert (suite.name, [(task.id, task.split) for task in suite.tasks]) == ("mine", [("one", "tuning")])
    assert case.settings == {"instructions": "Be brief.", "limits": {"steps": 9}, "tools": {"docs": f"{tmp_path}/d"}}
    assert (case.task, json.loads(json.dumps(case.key))) == ("How many?", {"parts": {"count": {"number": 3}}})


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("", "holds no task"),
        ("[[tasks]", "not valid TOML"),
        (KEYED.replace("[[tasks]]", "[[task]]"), "Did you mean tasks?"),
        (KEYED.replace("[[tasks]]", "[tasks]"), "tasks: should be a valid list"),
        (KEYED * 2, "two tasks have the id one"),
        (KEYED.replace("tuning", "test"), "task one: split: should be 'tuning' or 'holdout', not 'test'"),
        (KEYED.replace('id = "one"', ""), "task 1: id is missing"),
        (KEYED.replace('"one"', '"a b"'), "id: may hold only letters"),
        (TASK, "give one of parts, choice and grader"),
        (f"{TASK}parts.count = 3", "parts.count must be a table"),
        (f"{TASK}parts.count.numbr = 3", "Did you mean number?"),
        (f'{TASK}parts.count.number = "3"', "should be a valid number, not '3'"),
        (f"{TASK}parts.count.number = nan", "finite"),
        (f'{KEYED}parts.count.text = "three"', "give one of number, text and absent"),
        (f'{TASK}parts.count = {{text = "x", decimals = 1}}', "decimals needs a number"),
        (f'{TASK}parts.count.text = " "', "at least 1 character"),
        (f'{TASK}choice = {{accept = "a", traps = "A"}}', "a is both accepted and a trap"),
        (f'{TASK}grader = "judge"', "FILE.py:FUNCTION"),
        (f'{TASK}grader = "none.py:judge"', "Cannot read"),
        (f'{TASK}grader = "make.py:judge"', "make.py has no function judge"),
        (f"settings.limit.steps = 1\n{KEYED}", "Did you mean limits?"),
        (f'config = "none.toml"\n{KEYED}', "none.toml is neither"),
        (f'files = "none.csv"\n{KEYED}', "none.csv"),
        ('include = "mine.toml"', "includes itself"),
        (GENERATED.replace("{count}", "{total}"), "gives no {total}. It gives: count, folder"),
        (GENERATED.replace(":make", ":crash"), "raised ZeroDivisionError"),
        (GENERATED.replace(":make", ":mute"), "must return a dict"),
    ],
)
def test_a_bad_suite_is_refused_with_its_cause(toml, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        written(toml, make_py=f"{MAKE}\ndef crash(folder, random): 1 / 0\ndef mute(folder, random): pass")


def test_a_name_matches_however_its_accents_and_spaces_were_typed():
    case = case_of(written(f'{TASK}parts.city.text = "Malmo\\u0308\\u00a0C"'), "one")
    assert case.grade(said("In Malmö C.")).right


def test_an_unknown_suite_or_task_is_refused_with_the_known_ones():
    with pytest.raises(ConfigError, match="everyday, holdout, long, npm, site"):
        load_suite("sight")
    with pytest.raises(ConfigError, match="Its tasks are: one"):
        case_of(written(KEYED), "two")


def test_the_key_hash_follows_what_the_files_say_and_not_how_or_where_they_are_saved():
    toml = f'files = "data.txt"\n{GENERATED}'
    first = written(toml, make_py=MAKE, data_txt="1").key_hash
    Path("moved").mkdir()
    for name in ("mine.toml", "make.py", "data.txt"):
        Path("moved", name).write_text(Path(name).read_text(), "utf-8-sig", newline="\r\n")
    assert load_suite("moved/mine.toml").key_hash == first
    others = [written(toml, data_txt="2"), written(toml, make_py=MAKE + "#"), written(toml.replace("many", "few"))]
    assert len({first, *(suite.key_hash for suite in others)}) == 4


def test_cases_of_one_seed_agree_and_outlast_each_other():
    suite = written(GENERATED, make_py=MAKE)
    with ThreadPoolExecutor(8) as pool:
        cases = list(pool.map(lambda seed: case_of(suite, "one", seed), [1, -1] * 8))
    assert len({json.dumps([case.key, case.settings]) for case in cases}) == 2
    assert cases[0].key != cases[1].key
    assert all(case.grade(said(files_of(case)["note.md"])).right for case in cases)


def test_a_folder_and_its_index_go_after_a_day_out_of_use(tmp_path):
    suite = written(GENERATED, make_py=MAKE)
    old, used = case_of(suite, "one", 1), case_of(suite, "one", 2)
    for case in (old, used):
        run(case, call("list_docs"), "Done.")
        os.utime(case.settings["tools"]["docs"], (0, time.time() - 25 * 3600))
    case_of(suite, "one", 2)
    assert [str(path) for path in tmp_path.glob("**/clew/suites/*/")] == [used.settings["tools"]["docs"]]
    assert len(list(tmp_path.glob("**/clew/docs/*.db"))) == 1


def test_a_python_grader_gets_the_bare_answer_and_the_generated_values():
    judge = "def judge(result, values): return {'same': result.answer == str(values['count']), 'kind': True}"
    toml = f'generator = "make.py:make"\n{TASK.replace("many", "{count}")}grader = "judge.py:judge"'
    case = case_of(written(toml, make_py=MAKE, judge_py=judge), "one")
    assert case.grade(said(f"{case.task[4:-1]}\n\nOpen problems:\n- Some.")).right
    assert case.grade(said("0")).parts == {"same": False, "kind": True}


@pytest.mark.parametrize(("body", "cause"), [("1 / 0", "ZeroDivisionError"), ("return 'yes'", "must return a bool")])
def test_a_broken_grader_gives_no_grade(body, cause):
    case = case_of(written(f'{TASK}grader = "judge.py:judge"', judge_py=f"def judge(result, values): {body}"), "one")
    with pytest.raises(ConfigError, match=cause):
        case.grade(said("3"))


def test_the_example_in_the_manual_loads_and_grades():
    page = (ROOT / "docs/suites.md").read_text("utf-8")
    toml, python = (re.findall(rf"```{language}\n(.*?)```", page, re.S) for language in ("toml", "python"))
    assert case_of(written(toml[0]), "hotel").grade(said("In Oslo it is 180 euros (travel/hotels.md).")).right
    case = case_of(written(toml[1], stock_py=python[0]), "stock")
    assert case.grade(said(files_of(case)["stock.md"])).right


@pytest.mark.parametrize("seed", range(12))
def test_the_site_keys_agree_with_its_files(seed):
    suite = load_suite("site")
    tracks, words, search = (case_of(suite, task.id, seed) for task in suite.tasks)
    files = files_of(tracks)

    sizes = Counter(source.partition("/")[0] for source in files)
    assert len(set(sizes.values())) == len(sizes) == 6
    answer = f"Total: {len(files)}. Mean: {len(files) / 6:.1f}. Largest: {max(sizes, key=sizes.get)}."
    assert tracks.grade(said(answer)).right

    section = re.search(r"the (\w+) section", words.task)[1]
    lengths = {source: len(text.split()) for source, text in files.items() if re.match(f"{section}/0[1-6]", source)}
    assert len(set(lengths.values())) == 6
    shortest, *_, longest = sorted(lengths, key=lengths.get)
    assert words.grade(said(f"Longest: {longest}. Shortest: {shortest}. Sum: {sum(lengths.values())}.")).right

    rules = [(sentence, source) for source, text in files.items() for sentence in re.findall(r"[^.\n]*\d[^.]*\.", text)]
    asked = [each for each in rules for part in search.key["parts"].values() if f" {part['subject'][0]} " in each[0]]
    assert (len(asked), len({source for _, source in asked})) == (3, 2)
    for quoted, right in ((asked, True), (rules, False), ([each for each in rules if each not in asked], False)):
        graded = search.grade(said("\n".join(f"- “{sentence.strip()}” ({source})" for sentence, source in quoted)))
        assert set(graded.parts.values()) == {right}


def test_a_site_seed_gives_the_same_case_everywhere_and_other_seeds_other_figures():
    suite = load_suite("site")
    keys = [case_of(suite, "words", seed).key["parts"] for seed in range(1, 6)]
    assert keys[0]["sum"]["number"] == 1793
    assert len({key["sum"]["number"] for key in keys}) == 5


def test_an_agent_that_does_the_site_work_is_graded_right():
    case = case_of(load_suite("site"), "tracks")
    answer = "Total: {{sum(r1.sections.pages)}} pages. Mean: {{round(mean(r1.sections.pages), 1)}}. Largest: "
    result = run(case, call("list_docs"), answer + '{{max(r1.sections, "pages").section}}.')
    assert (result.status, case.grade(result).why) == ("answered", "")


@pytest.mark.parametrize(
    ("task", "good", "trap"),
    [
        ("forms", "react-hook-form", "rc-field-form"),
        ("dates", "date-fns", "moment"),
        ("http", "got", "request"),
        ("state", "zustand", "recoil"),
    ],
)
def test_the_npm_suite_runs_on_the_loopback_registry(task, good, trap):
    case = case_of(load_suite("npm"), task)
    with runpy.run_path(str(ROOT / "benchmarks/npm_loopback.py"))["stocked"]() as registry:
        for name in (good, trap):
            pick = json.dumps({"pick": {"name": name, "reason": "It fits."}, "alternatives": []})
            result = run(case, call("get_package_info", name=name), pick, tools={"npm": {"registry": registry.url}})
            assert f"`{name}` | 1.2.3" in result.answer
            assert case.grade(result).parts == {"pick": name == good, "alternatives": True}


def test_without_the_manual_the_other_holdout_tasks_still_run(monkeypatch, caplog):
    monkeypatch.setenv("CLEW_PYTHON_MANUAL", "nowhere")
    suite = load_suite("holdout")
    assert len(suite.tasks) == 18
    assert {task.split for task in suite.tasks} == {"holdout"}
    assert "Install Debian's python3.11-doc, or set CLEW_PYTHON_MANUAL" in caplog.text


def assert_keys(suite, seed, prefix, *solvers):
    """Each solver works its answer out from the task's wording and the data, apart from the generator."""
    for number, solve in enumerate(solvers, 1):
        case = case_of(suite, f"{prefix}-{number}", seed)
        assert case.grade(said(str(solve(case.task)))).why == "", case.task
        assert not case.grade(said("123456" if solve is nothing else nothing(case.task))).right


def nothing(task):
    return "I could not find it."


@pytest.mark.parametrize("seed", range(5))
def test_the_holdout_keys_agree_with_the_shops_tools(seed):
    suite = load_suite("holdout")
    desk = runpy.run_path(case_of(suite, "orders-1", seed).settings["tools"]["python"][0])

    def named(task):
        return [desk["get_order"](id) for id in re.findall(r"ORD-\d+", task)]

    def owned(text):
        return desk["find_orders"](re.search(r"\w+@example.com", text)[0])

    def dearest(task):
        email = desk["find_customer"](re.search(r"thing (.*) has", task)[1])["email"]
        return max(owned(email), key=lambda order: order["price"])["item"]

    def paid(orders):
        return sum(Decimal(str(order["price"])) for order in orders)

    assert_keys(
        *(suite, seed, "orders"),
        lambda task: paid(named(task)),
        lambda task: named(task)[0]["status"],
        lambda task: paid(owned(task)),
        lambda task: [order["status"] for order in owned(task)].count("delivered"),
        dearest,
        lambda task: desk["get_parcel"](named(task)[0]["tracking_code"])["carrier"],
        lambda task: max(re.findall(r"\w+@example.com", task), key=lambda email: len(owned(email))),
        lambda task: paid(named(task)),
        nothing,
        nothing,
    )
    case = case_of(suite, "orders-9", seed)
    result = run(case, call("get_order", order_id=re.search(r"ORD-\d+", case.task)[0]), "Hm.", limits={"steps": 1})
    assert "order_not_found" in result.answer


@pytest.mark.parametrize("seed", range(5))
def test_the_holdout_keys_agree_with_the_table(seed):
    suite = load_suite("holdout")
    rows = list(csv.DictReader(files_of(case_of(suite, "table-1", seed))["repairs.csv"].splitlines()))
    dearest = max(rows, key=lambda row: float(row["cost"]))
    assert_keys(
        *(suite, seed, "table"),
        lambda task: next(row["opened"] for row in rows if row["job"] in task),
        lambda task: len(rows),
        lambda task: sum(Decimal(row["cost"]) for row in rows if row["technician"] in task),
        lambda task: round(mean(int(row["minutes"]) for row in rows if row["device"] in task)),
        lambda task: Counter(row["technician"] for row in rows).most_common(1)[0][0],
        lambda task: sum(float(row["cost"]) > int(re.search(r"\d+", task)[0]) for row in rows),
        lambda task: f"{dearest['cost']}, by {dearest['technician']}",
        nothing,
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_holdout_keys_agree_with_the_manual(seed):
    suite = load_suite("holdout")
    if suite.left_out:
        pytest.skip(suite.left_out[0])
    manual = Path(case_of(suite, "manual-1").settings["tools"]["docs"])

    def find(page, pattern):
        return re.search(pattern, (manual / f"library/{page}.rst.txt").read_text("utf-8"))[1]

    def length(task):
        title = re.search(r"page on (?:the )?(.*) and", task)[1].lower()
        (text,) = (text for page in manual.glob("library/*") if f"- {title}" in (text := page.read_text()).lower()[:90])
        return len(text.split())

    assert_keys(
        *(suite, seed, "manual"),
        lambda task: find("http.server", r"port (\d+) by default") + " (library/http.server.rst.txt)",
        lambda task: find("zoneinfo", r"versionadded:: (.*)"),
        lambda task: find("logging", re.search(r"[A-Z]{4,}", task)[0] + r"`` +\| (\d+)"),
        lambda task: len(list((manual / re.search(r"the (\w+) folder", task)[1]).iterdir())),
        length,
        nothing,
    )
