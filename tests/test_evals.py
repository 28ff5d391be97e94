"""clew eval, report, batches and compare, with a scripted model on loopback."""

import asyncio
import json
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from collector import Collector
from command import start, wait_until
from inspected import program
from playwright.sync_api import sync_playwright
from server import Refuse, Say, calls, text_of

from clew.cli.main import main
from clew.evals.compare import Comparison
from clew.evals.report_words import verdicts
from clew.evals.suite import load_suite
from clew.evals.trial import Trial, run_trial

RIGHT, WRONG, INVENTED = "There are 1240 units.", "I do not know.", "There are 99 units."
KEY = "model-key-0123456789"
HOSTILE = '</pre><script>window.hit = true</script><img src="x.png"> \x1b[2J'
FIXTURE = Path(__file__).parent / "fixtures" / "batch-1.jsonl"

CODE = '''
import os

def generate(folder, random):
    return {"lot": random.randrange(10**6)}

def look(name: str) -> str:
    """Look at a shelf."""
    os.write(1, b"chatter")
    return "empty"

def crash(result, values):
    raise KeyError("oops")
'''
HEAD = """
generator = "code.py:generate"
settings = { instructions = "There are 1240 units.", checks.retries = 0, tools.python = ["code.py"] }
"""


def write_suite(*tasks, key="parts.units.number = 1240"):
    """A task whose id begins with `hidden` is a holdout one."""
    Path("code.py").write_text(CODE)
    splits = {task: "holdout" if task.startswith("hidden") else "tuning" for task in tasks}
    tables = (
        f'[[tasks]]\nid = "{id}"\nsplit = "{splits[id]}"\ntask = "Count {id}, lot {{lot}}."\n{key}' for id in tasks
    )
    Path("shop.toml").write_text("\n".join((HEAD, *tables)))


def by_task(**replies):
    return lambda body: next((reply for task, reply in replies.items() if f"Count {task}," in text_of(body)), RIGHT)


def by_model(body):
    return RIGHT if body["model"] == "good" else WRONG


@pytest.fixture
def clew(capfd, server, monkeypatch):
    """The command, in this process. It must end with the exit code `code`."""
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("CLEW_MODEL", "openai:m")
    monkeypatch.setenv("CLEW_MODEL__RETRIES", "0")
    write_suite("nuts")
    server.play(RIGHT)

    def run(line, *more, code=0):
        found, (out, err) = main([*line.split(), *more]), capfd.readouterr()
        assert found == code, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in line and out else None)

    return run


def stored(batch):
    return Path("runs.db.evals", f"{batch}.jsonl")


def test_each_run_has_one_outcome(clew, server):
    write_suite("right", "silent", "invented", "doubted", "looping", "refused")
    doubted = f"{RIGHT} See https://example.com/stock."
    replies = {"silent": WRONG, "invented": INVENTED, "doubted": doubted, "looping": calls("look", name="a")}
    server.play(by_task(**replies, refused=Refuse(400, "No.")))
    report = clew("eval shop.toml --repeats 1 --json").json
    (score,) = report["scores"]
    assert score["counts"] == {"right": 1, "silently_wrong": 1, "flagged": 2, "stopped": 1, "failed": 1}
    assert (score["flagged_but_fitting"], score["parts"]["value"]) == (1, pytest.approx(2 / 6))
    spent = sum(run["usage"]["input_tokens"] + run["usage"]["output_tokens"] for run in report["runs"])
    assert (score["tokens_per_right"]["value"], score["cost_per_right"]) == (pytest.approx(spent), None)
    silent = report["runs"][1]
    assert f"{silent['run_id']}  silent, seed 1  silently wrong: units: " in clew("report last").out
    assert WRONG in clew("show", silent["run_id"]).out


def test_a_crash_counts_as_wrong(clew, monkeypatch):
    write_suite("nuts", key='grader = "code.py:crash"')
    shown = clew("eval shop.toml --repeats 2").out
    assert shown.count("failed: The grader crashed") == 2 and "oops" in shown and "2 runs that crashed" in shown
    monkeypatch.setattr("clew.graph.runner.Runner.start", lambda *_: 1 / 0)
    (run,) = clew("eval shop.toml --repeats 1 --json").json["runs"]
    assert (run["outcome"], run["why"]) == ("failed", "The run crashed: ZeroDivisionError: division by zero")


def test_a_matrix_goes_repeat_by_repeat_and_cell_by_cell(clew, server):
    write_suite("nuts", "bolts")
    clew("eval shop.toml --model openai:a --model openai:b --repeats 2 --concurrency 1")
    assert "".join(body["model"] for body in server.requests) == "aabbaabb"
    asked = [body["messages"][1]["content"] for body in server.requests]
    assert asked[0:2] == asked[2:4] != asked[4:6] == asked[6:8]
    clew("eval shop.toml --task bolts --repeats 1 --seed 2")
    assert server.requests[-1]["messages"][1]["content"] == asked[5]


def test_named_cells_are_crossed_with_varied_lists(clew, server):
    server.play(INVENTED)
    Path("cells.toml").write_text('[plain]\n["two tries"]\nchecks.retries = 1\nmodel.temperature = 0.5\n')
    vary = 'checks.off=[],["numbers","ids"]'
    runs = clew("eval shop.toml --cells cells.toml --repeats 1 --json --vary", vary).json["runs"]
    assert [(run["cell"], run["outcome"], run["usage"]["steps"]) for run in runs] == [
        ("plain checks.off=[]", "flagged", 1),
        ('plain checks.off=["numbers", "ids"]', "silently_wrong", 1),
        ("two tries checks.off=[]", "flagged", 2),
        ('two tries checks.off=["numbers", "ids"]', "silently_wrong", 1),
    ]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("", 2, "Name a suite"),
        ("shop.toml --vary limits.stepz=1,2", 2, "Did you mean steps?"),
        ("shop.toml --vary topology", 2, "KEY=VALUE,VALUE"),
        ("shop.toml --vary topology=plan,plan", 2, "--twice"),
        ("shop.toml --cells shop.toml", 2, "a table for each cell"),
        ("shop.toml --task screws", 2, "Its tasks are: nuts."),
        ("shop.toml --split holdout", 2, "tagged holdout"),
        ("shop.toml --predict many", 2, "percentage"),
        ("shop.toml --predict 0.7", 2, "Write 70, or else 0.7%"),
        ("shop.toml --predict other=50", 2, "no cell 'other'"),
        ("shop.toml --id ../up", 2, "cannot be a batch id"),
        ("shop.toml --html none/page.html", 2, "a folder that exists"),
        ("shop.toml --upload", 2, "LANGSMITH_API_KEY"),
        ("shop.toml --set tools.python=none.py", 2, "none.py"),
        ("shop.toml --model ollama:m", 1, "Cannot reach Ollama"),
        ("--resume last", 2, "There is no batch"),
    ],
)
def test_a_mistake_is_one_error_and_no_batch(clew, server, words, code, message):
    assert clew(f"eval {words}", code=code).err.count(message) == 1
    assert (server.requests, clew("batches --json").json) == ([], [])


def test_an_outage_stops_the_batch_and_counts_against_nobody(clew, server):
    server.play(RIGHT, Refuse(503, "Down."))
    err = clew("eval shop.toml --repeats 3 --concurrency 1 --id night", code=1).err
    assert "clew eval --resume night" in err and "Down" in err
    server.play(RIGHT)
    assert clew("eval --resume night --json").json["scores"][0]["counts"]["right"] == 3


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_batch_goes_on_where_it_was(clew, server, stop):
    server.play(RIGHT, Say(WRONG, stall=600))
    process = start("eval", "shop.toml", "--repeats", "3", "--concurrency", "1", "--id", "night")
    wait_until(lambda: len(server.requests) == 2, process)
    assert "is running: it has 1 of its 3 runs" in clew("report night").out
    assert "worked on elsewhere" in clew("eval --resume night", code=2).err
    process.send_signal(stop)
    assert ("clew eval --resume night" in process.communicate()[1]) == (stop == signal.SIGINT)
    with stored("night").open("a") as file:
        file.write('{"task":"nu')
    assert [(each["status"], each["done"]) for each in clew("batches --json").json] == [("interrupted", 1)]
    server.play(RIGHT)
    clew("eval --resume nig --repeats 4")
    assert len(server.requests) == 3
    assert [run["seed"] for run in clew("report night --json").json["runs"]] == [1, 2, 3, 4]


def test_a_batch_keeps_what_it_began_with(clew):
    begin = "eval shop.toml --vary limits.steps=5,6 --predict 50"
    clew(f"{begin} --repeats 2 --id a")
    before = stored("a").read_bytes()
    clew(f"{begin} --resume a")
    refusals = {
        "shop.toml --id a": "is taken",
        "--resume a --model openai:other": "would change its cells",
        "--resume a -c careful": "would change",
        "site --resume a": "is of the suite shop",
        "--resume a --seed 5": "keeps the seed",
        "--resume a --predict 100": "keeps the predictions",
        "--resume a --repeats 1": "has reached repeat 2",
    }
    for words, message in refusals.items():
        assert message in clew(f"eval {words}", code=2).err
    write_suite("nuts", key="parts.units.number = 7")
    assert "has changed" in clew("eval --resume a --repeats 3", code=2).err
    assert stored("a").read_bytes() == before


def test_secrets_are_not_stored_and_can_be_given_again(clew, server):
    server.play(f"The key is {KEY}.")
    Path("agent.toml").write_text(f'model.api_key = "{KEY}"')
    urls = f"{server.url.replace('//', '//me:hunter2@')}/v1,{server.url}/v1/"
    clew("eval shop.toml -c agent.toml --repeats 1 --id a")
    clew("eval --resume a -c agent.toml --repeats 2")
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}"] * 2
    clew(f"eval shop.toml --repeats 1 --id b --vary model.base_url={urls}")
    assert KEY not in stored("a").read_text() and "hunter2" not in stored("b").read_text()


def test_holdout_runs_are_hidden_in_every_output(clew, server):
    write_suite("nuts", "hidden1", "hidden2")
    server.play(by_task(hidden1="A telltale answer."))
    done = clew("eval shop.toml --repeats 1 --twice --html page.html")
    report = clew("report last --json")
    everything = done.out + done.err + report.out + Path("page.html").read_text() + clew("compare last --json").out
    assert not any(word in everything for word in ("hidden1", "hidden2", "telltale", "does not give"))
    assert not Path("page.html.runs").exists()
    rates = {score["split"]: score["rates"]["right"]["value"] for score in report.json["scores"]}
    assert rates == {"tuning": 1, "holdout": 0.5}
    assert "hidden1, default, seed 1  silently wrong" in clew("report last --show-holdout --html page.html").out
    assert len(list(Path("page.html.runs").iterdir())) == 2


def test_compare_tells_a_gain_from_noise(clew, server):
    write_suite("nuts", "bolts")
    server.play(by_model)
    clew("eval shop.toml --model openai:bad --model openai:good --repeats 1 --id a")
    (early,) = clew("compare a --json").json["comparisons"]
    assert (early["right"]["difference"]["value"], early["these_tasks"]) == (1, "within_noise")
    assert f"about {early['repeats_to_settle']} repeats" in clew("compare a").out
    clew(f"eval --resume a --repeats {early['repeats_to_settle']}")
    shown = clew("compare a:1 a:openai:good").out
    assert "B is right more often, beyond noise" in shown and "Repeats alone cannot settle" in shown
    assert clew("compare a:2 a --json").json["comparisons"][0]["these_tasks"] == "worse"
    assert "same runs" in clew("compare a a", code=2).err


def test_compare_gives_what_each_side_spends(clew, server):
    server.play(RIGHT)
    for id, tokens in (("a", 1000), ("b", 3000)):
        server.count_tokens = lambda body, tokens=tokens: tokens
        clew(f"eval shop.toml --repeats 1 --id {id} --set model.prices.input=1 --set model.prices.output=0")
    (found,) = clew("compare a b --json").json["comparisons"]
    assert (found["tokens"]["difference"], found["cost"]["difference"]) == (2000, pytest.approx(0.002))
    assert found["seconds"]["difference"] == pytest.approx(found["seconds"]["b"] - found["seconds"]["a"])


def test_a_gain_on_these_tasks_is_not_claimed_for_similar_ones():
    found = {"these_tasks": "better", "similar_tasks": "within_noise", "tasks_to_settle": None, "same_settings": False}
    assert verdicts(Comparison.model_construct(**found))[1] == "On similar tasks it is within noise."


def test_a_model_that_the_suite_names_is_the_one_that_is_checked(clew, server, monkeypatch):
    monkeypatch.setenv("CLEW_MODEL", "ollama:absent")
    Path("shop.toml").write_text(Path("shop.toml").read_text().replace("{ instr", '{ model = "openai:m", instr'))
    assert clew("eval shop.toml --repeats 1 --json").json["runs"][0]["outcome"] == "right"


def test_tasks_that_cannot_run_here_are_named_once(clew, caplog):
    Path("gone.py").write_text("import clew\ndef generate(folder, random):\n    raise clew.ConfigError('No manual.')")
    Path("gone.toml").write_text('generator = "gone.py:generate"')
    Path("both.toml").write_text('include = ["shop.toml", "gone.toml"]')
    clew("eval both.toml --repeats 1")
    assert caplog.text.count("No manual.") == 1


def test_compare_pairs_by_seed_and_warns(clew, server):
    for command in ("init", "add code.py", "-c user.name=a -c user.email=a@example.com commit -m first"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    server.play(WRONG, RIGHT, WRONG)
    assert clew("eval shop.toml --repeats 3 --concurrency 1 --id a --json").json["warnings"] == []
    Path("code.py").write_text(f"{CODE}\n# changed")
    server.play(RIGHT, WRONG)
    assert "dirty tree" in clew("eval shop.toml --repeats 2 --concurrency 1 --seed 2 --id b").err
    found = clew("compare a b --json").json
    assert [found["comparisons"][0][key] for key in ("pairs", "only_a_right", "only_b_right")] == [2, 0, 0]
    assert all(words in " ".join(found["warnings"]) for words in ("b has runs from a dirty tree", "The key changed"))
    assert "only one cell" in clew("compare a", code=2).err


def test_noise_and_predictions_are_scored(clew, server):
    server.play(RIGHT, WRONG, RIGHT)
    shown = clew("eval shop.toml --twice --repeats 3 --concurrency 1 --predict 70 --predict default=5%").out
    assert "disagree in 1 of 3 pairs" in shown
    assert "5% for default missed" in shown and "70% for default again held" in shown


def test_a_trial_is_a_function_of_json(clew, server):
    suite, settings = load_suite("shop.toml"), {"model": server.model("ollama")}
    sent = {"suite": "shop", "key_hash": suite.key_hash, "task": "nuts", "seed": 3, "settings": settings}
    graded = asyncio.run(run_trial(Trial.model_validate(sent), suite))
    assert json.loads(graded.model_dump_json()).items() >= {"outcome": "right", "seed": 3, "answer": RIGHT}.items()


def test_format_1_opens(clew):
    """The fixture stands for users' stored batches. Never regenerate it."""
    stored("old").parent.mkdir()
    shutil.copy(FIXTURE, stored("old"))
    report = clew("report old --json --show-holdout --html page.html").json
    assert (report["status"], report["done"], len(report["predictions"])) == ("finished", 24, 4)
    assert {run["outcome"] for run in report["runs"]} == {"right", "silently_wrong", "flagged"}
    assert len(clew("compare old --json").json["comparisons"]) == 6


def test_a_damaged_or_newer_batch_is_named_and_spoils_no_other(clew):
    stored("good").parent.mkdir()
    lines = FIXTURE.read_text().splitlines(keepends=True)
    stored("good").write_text("".join(lines))
    stored("damaged").write_text("".join([*lines[:3], "{}\n", *lines[3:]]))
    stored("newer").write_text('{"format": 99}\n')
    assert "Line 4 of" in clew("report damaged", code=1).err
    assert "Upgrade clew" in clew("report newer", code=1).err
    assert [each["id"] for each in clew("batches --json").json] == ["good"]


def test_the_page_plots_and_links_and_keeps_text_as_text(clew, server):
    write_suite("nuts", "bolts")
    server.play(by_task(bolts=HOSTILE))
    assert "\x1b" not in clew("eval shop.toml --repeats 1 --html", "my #1.html").out
    file, noise = Path("my #1.html").absolute(), []
    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        page = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"]).new_page(offline=True)
        page.on("request", lambda request: noise.append(request.url))
        page.on("console", lambda message: noise.append(message.text))
        page.goto(file.as_uri())
        assert noise == [file.as_uri()] and page.locator("script, img").count() == 0
        assert any(HOSTILE in text for text in page.locator("pre").all_text_contents())
        chart, dot = (page.locator(selector).bounding_box() for selector in ("svg.right", "svg.right circle"))
        assert dot["x"] + dot["width"] / 2 == pytest.approx(chart["x"] + chart["width"] / 2, abs=1)
        page.get_by_role("link").click()
        assert page.locator("#task").inner_text().startswith("Count bolts")


def test_upload_makes_a_dataset_and_an_experiment_for_each_cell(clew, server, monkeypatch):
    write_suite("nuts", "hidden1")
    server.play(by_model)
    with Collector() as collector:
        monkeypatch.setenv("LANGSMITH_ENDPOINT", collector.url)
        monkeypatch.setenv("LANGSMITH_API_KEY", KEY)
        clew("eval shop.toml --model openai:bad --model openai:good --repeats 1")
        assert collector.bodies == []
        collector.refusal = 401
        assert "To try again: clew report" in clew("report last --upload", code=1).err
        collector.refusal = None
        clew("report last --upload")
        assert clew("eval --resume last --repeats 2 --upload").err.count("Experiment: http") == 2
        (dataset,) = collector.datasets.values()
        assert [project["reference_dataset_id"] for project in collector.projects.values()] == [dataset["id"]] * 2
        assert (len(collector.examples), len(collector.spans), len(collector.feedback)) == (2, 4, 12)
        for span in collector.spans.values():
            assert collector.examples[span["reference_example_id"]]["inputs"] == span["inputs"]
            assert collector.ratings(span)["right"]["score"] == (span["outputs"]["answer"] == RIGHT)
        assert "hidden1" not in collector.everything and KEY not in collector.everything
        monkeypatch.setenv("LANGSMITH_HIDE_INPUTS", "true")
        clew("report last --upload --show-holdout")
        assert len(collector.spans) == 8 and "Count hidden1" not in collector.everything
