"""Check a fresh installation of clew, and the wheel and sdist that it came from. `.ci/wheel` runs this in it."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import files
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.dont_write_bytecode = True
sys.path.append(str(ROOT / "tests"))

from server import ModelServer, calls, text_of  # noqa: E402

QUESTION = "How much may a hotel cost per night?"
ANSWER = "Up to 140 euros a night (travel/hotels.md)."


def clew(*words, code=0, folder="."):
    done = subprocess.run(["clew", *words], cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == code and "Traceback" not in done.stderr, (
        words,
        done.returncode,
        done.stdout,
        done.stderr,
    )
    return done


def tracked(*paths):
    listed = subprocess.run(["git", "ls-files", "-z", *paths], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    return set(listed.stdout.split("\0")[:-1])


def assert_holds(what, names, expected):
    names = {name for name in names if ".dist-info/" not in name}
    assert names == expected, f"{what} lacks {sorted(expected - names)}, and has the stray {sorted(names - expected)}"


def check_archives(wheel, sdist):
    with zipfile.ZipFile(wheel) as archive:
        assert_holds("The wheel", archive.namelist(), tracked("clew"))
    with tarfile.open(sdist) as archive:
        assert_holds("The sdist", (name.partition("/")[2] for name in archive.getnames()), tracked() | {"PKG-INFO"})


def check_data_files():
    installed = {str(path) for path in files("clew")}
    assert "clew/py.typed" in installed
    assert not (missing := tracked("clew/config/presets", "clew/*/assets/*", "clew/evals/suites") - installed), missing


def check_main_job(server):
    server.play(calls("search_docs", query="hotel"), ANSWER.replace("140", "175"), ANSWER)
    result = json.loads(clew("run", "--docs", "handbook", "--id", "hotel", "--json", QUESTION).stdout)
    assert (result["status"], result["answer"]) == ("answered", ANSWER), result
    assert len(server.requests) == 3, "the wrong figure was not sent back"


def check_page():
    clew("show", "hotel", "--html", "run.html")
    page = Path("run.html").read_text("utf-8")
    assert QUESTION in page
    for asset in tracked("clew/views/timeline/assets/*.js", "clew/views/timeline/assets/*.css"):
        assert (ROOT / asset).read_text("utf-8").strip() in page, f"the page lacks {asset}"


def check_preset(server):
    server.play(calls("search_docs", query="hotel"), ANSWER)
    assert ANSWER in clew("run", "-c", "docs", "--model", "ollama:m", QUESTION, folder="handbook").stdout
    assert "Answer from the documents alone" in text_of(server.requests[0])


def check_suite(server):
    """The model looks at the generated handbook and gives up, which the grader must count as wrong."""
    server.play(lambda body: "I cannot tell." if body["messages"][2:] else calls("list_docs"))
    batch = json.loads(clew("eval", "site", "--repeats", "1", "--html", "batch.html", "--json").stdout)
    assert [(run["outcome"], run["usage"]["tool_calls"]) for run in batch["runs"]] == [("silently_wrong", 1)] * 3, batch
    assert (ROOT / "clew/evals/assets/report.css").read_text("utf-8") in Path("batch.html").read_text("utf-8")


def check_missing_extras(server):
    server.play("Done.")
    Path("handbook/rates.html").write_text("<p>Rates</p>")
    for extra, code, words in (
        (".[docs]", 0, ["--docs", "handbook"]),
        (".[mcp]", 2, ["--set", "tools.mcp.files.command=true"]),
        (".[postgres]", 2, ["--store", server.url.replace("http", "postgresql")]),
        (".[local]", 2, ["--model", "local:handbook"]),
    ):
        said = " ".join(clew("run", *words, "Say done.", code=code).stderr.split())
        assert extra in said, said


def main():
    if sys.argv[1:]:
        check_archives(*sys.argv[1:])
    check_data_files()
    shutil.copytree(ROOT / "examples/handbook", "handbook")
    with ModelServer() as server:
        os.environ.update(CLEW_MODEL="openai:m", OPENAI_BASE_URL=f"{server.url}/v1", OLLAMA_HOST=server.url)
        os.environ.update(OPENAI_API_KEY="scripted", HF_HUB_OFFLINE="1")
        check_main_job(server)
        check_page()
        check_preset(server)
        check_suite(server)
        check_missing_extras(server)


if __name__ == "__main__":
    main()
