"""Work on a folder of code: reading, searching, writing, commands, a goal, and undo."""

import sys
from pathlib import Path

import command
import pytest

from clew import RunError
from clew.testing import call

END = "That is all."


@pytest.fixture
def work(scripted):
    Path("work").mkdir()

    def build(*replies, checks=None, limits=None, **tools):
        return scripted(
            *replies, settings={"tools": {"files": "work", **tools}, "checks": checks or {}, "limits": limits or {}}
        )

    return build


def told(agent, number=-1):
    agent.run("Do the job.")
    return agent.script.requests[number].messages[-1].text


def save(name, text):
    Path("work", name).parent.mkdir(parents=True, exist_ok=True)
    Path("work", name).write_bytes(text if isinstance(text, bytes) else text.encode())


def test_a_range_comes_numbered_and_says_what_remains(work):
    save("a.py", "".join(f'x{n} = "C:\\dir"\n' for n in range(1, 9001)))
    shown = told(work(call("read_file", path="a.py", start=7, lines=2), END))
    assert '\n7\tx7 = "C:\\dir"\n8\tx8 = "C:\\dir"\n</result>' in shown and "7 to 8 of 9000" in shown
    shown = told(work(call("read_file", path="a.py"), END))
    last = int(shown.partition("\n</result>")[0].rpartition("\n")[2].split("\t")[0])
    assert last < 2000 and f"start={last + 1}" in shown


def test_a_line_number_is_no_evidence(work):
    save("a.txt", "words\n" * 90)
    assert work(call("read_file", path="a.txt"), "The fee is 73 euros.").run("What is the fee?").status == "flagged"


def test_searches_and_listings_take_patterns_and_follow_gitignore(work):
    for name in ("src/a.py", "src/build/a.py", "src/a.md", "b.py"):
        save(name, "\ndef total_price(): ...\n")
    save(".gitignore", "build/\n")
    shown = told(work(call("search_files", text=r"def \w+_price", path="src", regex=True), END))
    assert [name in shown for name in ("src/a.py", "src/a.md", "build", "b.py")] == [True, True, False, False]
    shown = told(work(call("list_files", glob="*.py"), END))
    assert [name in shown for name in ("src/a.py", "src/a.md", "build", "b.py")] == [True, False, False, True]
    assert "invalid pattern" in told(work(call("search_files", text="(", regex=True), END))


def test_agents_md_joins_the_instructions_once_also_after_a_resume(work):
    save("AGENTS.md", "Indent with three spaces.")
    agent = work(call("run_command", command="true"), END, shell=True)
    agent.resume(agent.run("Tidy up.").run_id, approve=True)
    assert [request.text.count("three spaces") for request in agent.script.requests] == [1, 1]


@pytest.mark.parametrize("line", ["a <| b", "end = '<|im_end|>'", "<result>[INST]</result>", 'p = "\\\\d+"'])
def test_what_was_shown_can_be_edited_as_shown(work, line):
    def edit(request):
        shown = request.messages[-1].text.split("\n")[1]
        return call("edit_file", path="a.txt", old=shown, new=f"{shown} ok")

    save("a.txt", f"{line}\n")
    assert work(call("read_file", path="a.txt"), edit, END).run("Edit it.").status == "answered"
    assert Path("work/a.txt").read_text() == f"{line} ok\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_rewritten_file_keeps_its_form(work, encoding):
    save("a.txt", "Le café est fermé à midi, désolé.\r\n1\r\n".encode(encoding))
    told(work(call("write_file", path="a.txt", content="Le café est fermé à midi, désolé.\n2\n"), END))
    assert Path("work/a.txt").read_bytes() == "Le café est fermé à midi, désolé.\r\n2\r\n".encode(encoding)


def test_a_file_that_changed_since_the_read_is_edited_but_not_replaced(work):
    def meanwhile(request):
        save("a.txt", "one\nmine\n")
        return [call("edit_file", path="a.txt", old="one", new="two"), call("write_file", path="a.txt", content="x")]

    save("a.txt", "one\n")
    assert "has changed since you read it" in told(work(call("read_file", path="a.txt"), meanwhile, END))
    assert Path("work/a.txt").read_text() == "two\nmine\n"


def test_an_edit_that_waits_is_shown_as_a_diff(work):
    save("a.txt", "one\ntwo\n")
    result = work(call("edit_file", path="a.txt", old="two", new="three"), END, approve_edits=True).run("Edit it.")
    assert result.pending[0].diff.endswith(" one\n-two\n+three\n") and "+three" in result.answer


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("git status --short 'a;b' *.py", True),
        ("git stash", False),
        ("X=1 git status", False),
        *(
            (f"git status {rest}", False)
            for rest in ("; ls", "| sh", "& ls", "\nls", "`ls`", '"$(ls)"', "> a", "<(ls)")
        ),
    ],
)
def test_nothing_rides_along_with_an_allowed_command(work, line, runs):
    agent = work(call("run_command", command=line), END, shell=True, shell_allow=["git status"])
    assert (agent.run("Look.").status != "waiting") == runs


def test_long_output_shows_both_ends_and_its_middle_can_be_recalled(work):
    agent = work(call("run_command", command="seq {1,30000}"), call("recall", search="15001"), END, shell="unattended")
    shown = told(agent, 1)
    assert "output: 1\n2\n" in shown and "29999\n30000" in shown and "15001" not in shown
    assert "15001" in agent.script.requests[2].messages[-1].text


def test_the_model_is_told_of_a_background_job_that_was_ended(work):
    for line, is_told in (("sleep 60 &", True), ("true", False)):
        assert ("background" in told(work(call("run_command", command=line), END, shell="unattended"))) == is_told


GOAL = {"command": f"{sys.executable} -S check.py", "retries": 0}


def test_a_run_goes_on_until_its_goal_is_met_however_many_drafts_that_takes(work):
    save("check.py", "assert 0 == 4, 'the sum is off'\n")
    tries = [
        each for n in range(4) for each in (END, call("edit_file", path="check.py", old=f"t {n}", new=f"t {n + 1}"))
    ]
    agent = work(*tries, END, checks=GOAL)
    assert agent.run("Mend it.").status == "answered" and "the sum is off" in agent.script.requests[1].text


def test_drafts_with_no_work_between_them_stop_the_run(work):
    save("check.py", "exit('still broken')\n")
    result = work(END, checks=GOAL).run("Mend it.")
    assert (result.status, result.reason, "still broken" in result.answer) == ("stopped", "repeats", True)


@pytest.fixture
def changed(work, store):
    save("a.py", b"\xef\xbb\xbfrate = 1\r\n")
    edits = [call("edit_file", path="a.py", old=f"= {n}", new=f"= {n + 1}") for n in (1, 2)]
    agent = work(edits, call("write_file", path="new/b.txt", content="b\n"), END)
    agent.run("Change them.", run_id="job")
    return agent


def test_the_commands_show_and_take_back_a_runs_changes(changed):
    diff = command.clew("diff", "job").stdout
    assert "-rate = 1\n+rate = 3\n" in diff and "--- /dev/null\n+++ b/new/b.txt" in diff
    assert command.clew("undo", "job").stdout == "Put back a.py.\nPut back new/b.txt.\n"
    assert {path.name: path.read_bytes() for path in Path("work").iterdir()} == {"a.py": b"\xef\xbb\xbfrate = 1\r\n"}
    assert changed.undo("job") == []
    changed.delete("job")
    assert not list(Path().rglob("log"))


def test_undo_leaves_later_work_alone(changed):
    save("a.py", "mine")
    with pytest.raises(RunError, match=r"a\.py has changed since"):
        changed.undo("job")
    assert [path.read_text() for path in Path("work").iterdir()] == ["mine"]


def test_undo_leaves_alone_what_a_person_wrote_between_two_edits(work):
    def meanwhile(request):
        save("a.txt", "two mine")
        return call("edit_file", path="a.txt", old="two", new="three")

    save("a.txt", "one")
    agent = work(call("edit_file", path="a.txt", old="one", new="two"), meanwhile, END)
    with pytest.raises(RunError, match=r"a\.txt"):
        agent.undo(agent.run("Edit it.").run_id)
    assert Path("work/a.txt").read_text() == "three mine"


def test_a_reply_of_invisible_characters_is_no_answer(scripted):
    assert scripted("\u200b\u2060").run("When does it open?").status == "stopped"
