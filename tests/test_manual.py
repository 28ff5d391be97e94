"""The examples and links of README.md and docs/*.md.

A fence's language says how its example is exercised: see EXERCISES. One with no language holds shell commands, and
`text` marks output. To skip an example, put `<!-- not run: WHY -->` on the line above it.
"""

import ast
import asyncio
import gc
import json
import os
import re
import shlex
import shutil
import signal
import tempfile
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from crew import at_work
from markdown_it import MarkdownIt
from server import calls

from clew import Agent, Config
from clew.cli.main import main, parser
from clew.cli.options import Arguments
from clew.config import load
from clew.evals import matrix
from clew.evals.suite import load_suite
from clew.queue.submitted import Submission
from clew.tools.expression import evaluate

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): MarkdownIt().enable("table").parse(path.read_text("utf-8"))
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]

# The other commands need PostgreSQL and a worker, or probe the machine. They are parsed, and their settings validated.
RUN_COMMANDS = {"run", "resume", "fork", "runs", "show", "delete", "graph", "diff", "undo"}
BATCH_COMMANDS = {"eval", "report", "compare", "batches"}
BEYOND_THE_SCRIPTED_SERVER = re.compile(r"--queue|local:|://|base_url|langsmith|--upload")

TOOLS = '''
from clew import tool

def get_order(number: int) -> str:
    """The state of one order."""
    return "open"

@tool(writes=True, approve=True)
def cancel_order(number: int) -> str:
    """Cancel one order."""
    return "cancelled"
'''
ARGUMENTS = {
    "get_stock": {"sku": "A-100"},
    "reorder": {"sku": "B-200"},
    "get_order": {"number": 1},
    "search_docs": {"query": "hotel"},
}
RESULTS = {
    "r1": [{"order": "A", "amount": 12.5, "status": "open"}, {"order": "B", "amount": 30, "status": "shipped"}],
    "r2": {"ordered": "2026-03-01", "shipped": "2026-03-04"},
}


@dataclass
class Example:
    page: str
    line: int
    language: str
    code: str
    why_not_run: str | None


def examples_of(page):
    tokens = PAGES[page]
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            marked = before and re.fullmatch(r"<!-- not run: (.+) -->\s*", before.content)
            yield Example(page, token.map[0] + 1, token.info.strip(), token.content, marked[1] if marked else None)


def inline(page, *types):
    return [child for token in PAGES[page] for child in token.children or () if child.type in types]


def obliging_model(body):
    """Call each offered tool of ARGUMENTS once, and then answer."""
    offered = [each["function"]["name"] for each in body.get("tools") or ()]
    made = [each["function"]["name"] for message in body["messages"] for each in message.get("tool_calls") or ()]
    for name in ARGUMENTS:
        if name in offered and name not in made:
            return calls(name, **ARGUMENTS[name])
    return '{"sku": "A-100", "units": 1240}' if "get_stock" in made else "Done."


@pytest.fixture
def desk(server):
    """What the manual takes for granted: a model, a clone's examples, a folder of documents, and config files."""
    server.play(obliging_model)
    os.environ.update(CLEW_MODEL="openai:m", OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY="scripted")
    os.environ.update(OLLAMA_HOST=server.url, npm_config_registry=server.url)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "examples/handbook", "handbook")
    Path("tools.py").write_text(TOOLS)
    Path("agent.toml").write_text('tools.python = ["tools.py"]')
    Path("cells.toml").write_text("[short]\nlimits.steps = 5")


def clew(*words):
    """The command's exit code. It runs in this process, as a new one for each line would take seconds."""
    on_sigterm, thresholds = signal.getsignal(signal.SIGTERM), gc.get_threshold()
    try:
        return main(words)
    finally:
        signal.signal(signal.SIGTERM, on_sigterm)
        gc.set_threshold(*thresholds)


def run_python(example, request):
    if example.code.startswith("# clew/"):  # a file to add to the package, which test_extending.py does
        return
    assert not BEYOND_THE_SCRIPTED_SERVER.search(example.code), "It may leave the scripted server: mark it as not run."
    placed = "\n" * example.line + example.code  # so that a traceback shows the page's own line
    code = compile(placed, ROOT / example.page, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    with ExitStack() as stack:
        if "Queue(" in example.code:
            request.getfixturevalue("database")
            stack.enter_context(at_work(Agent("agent.toml")))
        if awaited := eval(code, {"__name__": "__main__"}):
            asyncio.run(awaited)
    output = request.getfixturevalue("capfd")
    output.readouterr()
    clew("runs", "--json")
    assert {run["status"] for run in json.loads(output.readouterr().out)} <= {"answered"}


def calculate(example, request):
    for line in example.code.splitlines():
        assert evaluate(line, RESULTS.__getitem__).value


def load_toml(example, request):
    (path := Path("example.toml").absolute()).write_text(example.code, "utf-8")
    keys = tomllib.loads(example.code).keys()
    if "tasks" in keys:
        for other in examples_of(example.page):
            if named := re.match(r"# (\w+\.py)\n", other.code):
                Path(named[1]).write_text(other.code, "utf-8")
        load_suite(str(path))
    elif keys & Config.model_fields.keys():
        load.load(path)
    else:
        matrix.matrix({}, {}, matrix.named_cells(path), [])


def load_json(example, request):
    if "task" in (data := json.loads(example.code)):
        Submission.of(data, {})


def run_shell(example, request):
    for line in example.code.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        while words and re.match(r"export$|[A-Z_]+=", words[0]):
            check_variable(*words.pop(0).partition("=")[::2])
        match words:
            case ["clew", *rest]:
                run_command(rest, request.getfixturevalue("server"))
            case ["pip", "install", *rest]:
                named = {extra for extras in re.findall(r"\[(.*?)\]", " ".join(rest)) for extra in extras.split(",")}
                assert named <= EXTRAS.keys(), line
            case ["make", target, *_]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8"), line
            case ["python", "-m", module, *_]:
                place = ROOT / module.replace(".", "/")
                assert place.with_suffix(".py").is_file() or (place / "__main__.py").is_file(), line
            case ["python", script, *_]:
                assert (ROOT / script).is_file(), line
            case [] | ["langgraph" | "ollama", *_]:
                pass
            case [program, *_]:
                assert (ROOT / program).is_file(), f"{program} is not known. Mark output as `text`."


def check_variable(name, value):
    """It is not set, as it may name a hosted service."""
    if name.startswith("CLEW_"):
        key = name.removeprefix("CLEW_").lower().replace("__", ".")
        load.validate(load.from_pairs([f"{key}={value}"]))


def run_command(words, server):
    args = parser().parse_args(words, Arguments())
    matrix.matrix({}, args.flags, {}, matrix.axes_of(getattr(args, "vary", ())))
    if words[0] not in RUN_COMMANDS | BATCH_COMMANDS or BEYOND_THE_SCRIPTED_SERVER.search(" ".join(words)):
        return
    if words[0] in BATCH_COMMANDS and "last" in words:
        clew("eval", "site", "--repeats", "1")
    elif "ID" in words or "last" in words:
        record_run(server, waiting=words[0] == "resume")
    if words[0] == "eval":
        words = [*words, "--repeats", "1"]
    # A denied write flags a result, and so does advice that names no package.
    is_flagged = "--deny" in words or (words[0], args.source) == ("run", "npm")
    assert clew(*words) == (3 if is_flagged else 0), words


def record_run(server, waiting):
    """The run that the manual calls ID, in a new store. It has four steps, and its call r3 needs approval."""
    reads = (calls("get_order", number=number) for number in (1, 2))
    server.play(*reads, calls("cancel_order", number=2), obliging_model)
    os.environ["CLEW_STORE"] = str(Path(tempfile.mkdtemp(dir=".")).absolute() / "runs.db")
    agent = Agent("agent.toml")
    assert agent.run("Cancel the later of orders 1 and 2.", run_id="ID").status == "waiting"
    if not waiting:
        agent.resume("ID", approve=True)


EXERCISES = {
    "python": run_python,
    "python calculate": calculate,
    "toml": load_toml,
    "json": load_json,
    "sh": run_shell,
    "": run_shell,
}
# test_topologies.py holds the diagrams against the graphs, and test_tutorial.py follows that page in its order.
EXAMPLES = [
    each
    for page in sorted(PAGES.keys() - {"docs/tutorial.md"})
    for each in examples_of(page)
    if each.language not in ("text", "mermaid")
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: f"{example.page}:{example.line}")
def test_an_example_works(example, desk, request):
    if example.why_not_run:
        pytest.skip(example.why_not_run)
    EXERCISES[example.language](example, request)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_in_the_prose_exist(page, capsys):
    for span in inline(page, "code_inline"):
        if named := re.match(r"clew ([a-z]+)\b", span.content):
            with pytest.raises(SystemExit, match="0"):
                parser().parse_args([named[1], "--help"])
            given, known = (set(re.findall(r"--[a-z-]+", text)) for text in (span.content, capsys.readouterr().out))
            assert given <= known, span.content


def anchors_of(path):
    """As GitHub makes them from the headings."""
    tokens = MarkdownIt().parse(path.read_text("utf-8"))
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    broken = []
    for token in inline(page, "link_open", "image"):
        link = urlsplit(token.attrs.get("href") or token.attrs["src"])
        target = (ROOT / page).parent / unquote(link.path) if link.path else ROOT / page
        if not link.scheme and not (target.exists() and (not link.fragment or link.fragment in anchors_of(target))):
            broken.append(link.geturl())
    assert not broken
