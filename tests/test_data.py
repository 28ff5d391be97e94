"""Data stays data: in a command, an argument, an answer and a file. Secrets stay out of the model and the store."""

import subprocess
from pathlib import Path

import command
import openpyxl
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from server import calls

from clew import ToolError, tool
from clew.testing import call
from clew.tools.items import with_values

END = "That is all."
KEY = "t4Gq9ZkP2wLx7Rb5Nc"


@pytest.fixture
def work(scripted):
    Path("work").mkdir()

    def run(*replies, tools=(), **more):
        agent = scripted(*replies, END, tools=tools, settings={"tools": {"files": "work", **more}})
        return agent.run("Do the job."), agent.script.requests[-1].text

    return run


def giving(value):
    @tool(reads=True)
    def fetch():
        """Fetch it."""
        return value

    return fetch


@settings(max_examples=60)
@given(
    st.text("ab '\"\\$`;&|()<>#*!\n~{}", min_size=1, max_size=8),
    st.sampled_from(["_", "'_'", '"_"', '"$(printf %s. _)"', '"$(printf \'%s.\' "_")"', "''_\"\""]),
)
def test_a_value_reaches_a_command_as_one_unchanged_word(value, word):
    line = with_values(f"printf %s {word}".split("_"), [value])
    printed = subprocess.run(line, shell=True, capture_output=True, text=True).stdout
    assert printed == value + "." * ("$(" in word)


@pytest.mark.parametrize(
    "template", ["sh -c 'wc _'", 'eval "wc _"', "echo `wc _`", "cat <<X\n_\nX", "ls # _", "echo $_"]
)
def test_a_place_where_no_quoting_is_safe_is_refused(template):
    with pytest.raises(ToolError, match="cannot be quoted"):
        with_values(template.split("_"), ["a; b"])


@pytest.mark.parametrize("template", ["cp {{item}} ../{{item}}.bak", 'cp "{{item}}" "../{{item}}.bak"', "{{item}}"])
def test_a_files_name_is_never_run(work, template):
    Path("work/a;mkdir made").touch()
    job = call("for_each", items="r1.path", tool="run_command", arguments={"command": template})
    work(call("list_files"), job, shell="unattended")
    assert not list(Path().rglob("made*")) and Path("a;mkdir made.bak").exists() == ("cp" in template)


def test_commands_that_the_model_lists_itself_are_run(work):
    work(call("for_each", items=["mkdir one", "mkdir two"], tool="run_command"), shell="unattended")
    assert sorted(path.name for path in Path("work").iterdir()) == ["one", "two"]


def test_an_items_value_arrives_unchanged(work):
    values, saved = ["None", "null", "", " padded ", "{{item}}", '["a"]'], []

    def save(text: str | None = None) -> None:
        """Save a text."""
        saved.append(text)

    job = call("for_each", items="r1", tool="save", arguments={"text": "{{item}}"})
    work(call("fetch"), job, tools=[giving(values), save], parallel=1)
    assert saved == values


def test_a_template_that_an_answer_quotes_is_no_reference(scripted):
    agent = scripted(call("fetch"), "It has {{r1}}, and {{len(r1)}} characters.", tools=[giving("<b>{{ r1 }}</b>")])
    assert agent.run("What does the page have?").answer == "It has {{r1}}, and 15 characters."


def test_edits_of_one_file_that_run_at_once_are_all_kept(work):
    names = [f"<{letter}>" for letter in "abcdefghijklmnopqrstuvwx"]
    Path("work/list.txt").write_text(("\n" * 3000).join(names))
    edit = {"path": "list.txt", "old": "{{item}}", "new": "done"}
    work(call("for_each", items=names, tool="edit_file", arguments=edit))
    assert Path("work/list.txt").read_text().split() == ["done"] * len(names)


@pytest.mark.parametrize("path", [".git/config", "sub/.GIT/hooks/x", "link/config"])
def test_nothing_is_written_into_git(work, path):
    Path("work/.git").mkdir()
    Path("work/link").symlink_to(".git")
    result, _ = work(call("write_file", path=path, content="x"))
    assert result.status == "flagged" and not Path("work", path).exists()


@pytest.mark.parametrize(("name", "start"), [("Ola", b"name"), ("Zoë", b"\xef\xbb\xbfname")])
def test_a_csv_has_a_byte_order_mark_only_where_excel_needs_one(work, name, start):
    work(call("fetch"), call("export", result="r1", path="out.csv"), tools=[giving([{"name": name}])])
    assert Path("work/out.csv").read_bytes().startswith(start)


def test_a_workbook_keeps_every_digit(work):
    work(call("fetch"), call("export", result="r1", path="out.xlsx"), tools=[giving([{"a": 10**15 + 1, "b": 7}])])
    assert list(openpyxl.load_workbook("work/out.xlsx").active.values)[1] == ("1000000000000001", 7)


def test_no_mask_is_exported(work, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", KEY)
    result, _ = work(call("fetch"), call("export", result="r1", path="out.json"), tools=[giving([{"url": KEY}])])
    assert result.status == "flagged" and not Path("work/out.json").exists()


@pytest.mark.parametrize("file", [".env", ".env.local", "api/prod.env"])
@pytest.mark.parametrize(
    ("line", "secret"),
    [
        (f"export MAIL_KEY='{KEY}'", KEY),
        ("DB_PASS=hunter2", "hunter2"),
        ("DB_PASSWORD=sunshine", "sunshine"),
        ("CACHE=redis://app:p%40ss-word@cache.test", "ss-word"),
        (f"HOOK=https://hooks.test/send?token={KEY}", KEY),
    ],
)
def test_the_secrets_of_a_folders_env_files_are_masked(work, file, line, secret):
    Path("work/api").mkdir()
    Path("work", file).write_text(f"REGION=eu-west-1\n{line}\n")
    _, told = work(call("read_file", path=file))
    assert "REGION=eu-west-1" in told and secret not in told and not command.stored(secret)


def test_a_password_that_is_a_plain_word_is_masked_only_as_a_password(work, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "pg://app:postgres@db.test")
    _, told = work(call("fetch"), tools=[giving("postgres refused pg://app:postgres@db.test")])
    assert "postgres refused pg://[secret]db.test" in told


@pytest.mark.parametrize("ending", ["kill", "timeout"])
def test_nothing_that_a_command_started_outlives_it_or_clew(server, ending):
    command.set_up(server)
    server.play(
        calls("run_command", command="(setsid env -i /bin/sh -c 'echo $$ > pid; exec /bin/sleep 200' &); sleep 200"),
        END,
    )
    flags = [
        "--files",
        ".",
        "--set",
        "tools.shell=unattended",
        "--set",
        f"tools.timeout={2 if ending == 'timeout' else 99}",
    ]
    process = command.start("run", "-c", "agent.toml", *flags, "Run it.")
    command.eventually(lambda: Path("pid").exists() and Path("pid").read_text())
    if ending == "kill":
        process.kill()
    process.communicate(timeout=60)
    pid = int(Path("pid").read_text())
    command.eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
