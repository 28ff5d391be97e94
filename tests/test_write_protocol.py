"""The write protocol as a state machine. Each go at the run is a real process, which the tool may kill."""

import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from command import eventually, processes
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from clew import Agent, Result, RunError
from clew.testing import ScriptedModel, call

PAYEES = ("Anna", "Bruno", "Carla")
FATES = ("pays", "declines", "dies first", "pays and dies", "hangs", "pays and hangs", "pays and is cut off", "orphan")
FATES += ("pays and is cancelled",)
NOTE_FATES = ("returns", "dies", "is cancelled")
TOOLS = '''
import json, os, subprocess, threading, time
from pathlib import Path
from clew import Agent, ToolError, tool

def _log(name, line):
    with open(name, "a") as log:
        log.write(line + "\\n")

def _cancel():
    threading.Thread(target=Agent({{"store": "runs.db"}}).cancel, args=("job",), daemon=True).start()
    time.sleep(60)

def _is_paid(to):
    if is_paid := to in Path("effects").read_text():
        _log("known", to)
    return is_paid

@tool(writes=True, approve={approve}, confirm=_is_paid if {confirm} else None, timeout=1)
def {name}(to: str, idempotency_key: str) -> str:
    """Pay someone."""
    fates = json.loads(Path("fates").read_text())[to][Path("tries").read_text().count(to) :]
    fate, effect = [*fates, "pays"][0], to + " guarded" * {approve}
    _log("tries", effect)
    if Path("unread").exists():
        _log("too early", to)
    _log("order", idempotency_key + " " + to)
    if fate == "declines":
        raise ToolError("card_declined")
    if "pays" in fate:
        _log("effects", effect)
    if fate == "orphan":
        _log("orphans", to)
        subprocess.Popen(f"until [ -e go ]; do sleep .1; done; echo {{effect}} >> effects; echo >> landed", shell=True)
    if "dies" in fate or fate == "orphan":
        os._exit(9)
    if "cancelled" in fate:
        _cancel()
    if "hangs" in fate:
        time.sleep(60)
    if "cut off" in fate:
        raise RuntimeError("The bank failed.") from ConnectionResetError()
    _log("known", to)
    return "paid"

def note(idempotency_key: str) -> str:
    """Make a note. It is unmarked, and every call has the same arguments."""
    fate = [*json.loads(Path("fates").read_text())["note"][len(Path("notes").read_text().split()) :], "returns"][0]
    _log("notes", idempotency_key)
    _log("order", idempotency_key + " note")
    if "dies" in fate:
        os._exit(9)
    if "cancelled" in fate:
        _cancel()
    return "noted"
'''


def lines(file):
    return Path(file).read_text().splitlines()


def next_reply(request):
    """The next turn's payments, less those that are known to be made. One that is in doubt is asked for again."""
    if Path("unread").exists():
        assert Path("unread").read_text() in request.text
        Path("unread").unlink()
    turns = json.loads(Path("turns").read_text())
    while turns:
        due = [payee for payee in turns.pop(0) if payee not in lines("known")]
        Path("turns").write_text(json.dumps(turns))
        if due:
            Path("asked").write_text("\n".join([*lines("asked"), *due]))
            others = {"note": call("note"), "sleep": call("sleep", seconds=0.3)}
            return [others.get(each) or call(request.tools[0], to=each) for each in due]
    return "All are paid."


def go(folder, decision):
    os.setsid()
    os.chdir(folder)
    config = {"store": "runs.db", "tools": {"python": ["tools.py"], "sleep": True}, "limits": {"repeats": 9, "idle": 0}}
    agent = Agent(config, model=ScriptedModel(next_reply))
    try:
        result = agent.resume("job", **decision) if agent.runs() else agent.run("Pay them.", run_id="job")
    except RunError as error:  # the run stays as it was
        assert "no call to deny" in str(error)
        os._exit(0)
    Path("result").write_text(result.model_dump_json())
    os._exit(0)


tool_files = st.fixed_dictionaries(
    {"name": st.sampled_from(["pay", "remit"]), "approve": st.booleans(), "confirm": st.booleans()}
)
a_turn = st.lists(st.sampled_from([*PAYEES, "note", "note", "sleep"]), min_size=1, max_size=4)


class WriteProtocol(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.result, self.approved = tempfile.mkdtemp(), None, Counter()
        os.chdir(self.folder)
        self.messages = 0
        for log in ("effects", "tries", "known", "asked", "orphans", "landed", "notes", "order", "too early"):
            Path(log).touch()

    @initialize(
        turns=st.lists(a_turn, min_size=1, max_size=2),
        fates=st.fixed_dictionaries(
            {payee: st.lists(st.sampled_from(FATES), max_size=2) for payee in PAYEES}
            | {"note": st.lists(st.sampled_from(NOTE_FATES), max_size=2)}
        ),
        file=tool_files,
    )
    def start(self, turns, fates, file):
        Path("turns").write_text(json.dumps(turns))
        Path("fates").write_text(json.dumps(fates))
        self.edit_the_tool(file)
        self.go_on()

    @rule(file=tool_files)
    def edit_the_tool(self, file):
        Path("tools.py").write_text(TOOLS.format(**file))

    @precondition(lambda self: not self.has_ended)
    @rule()
    def resume(self):
        self.go_on()

    @precondition(lambda self: not self.has_ended)
    @rule()
    def steer(self):
        self.messages += 1
        Agent({"store": "runs.db"}).send("job", text := f"This is message {self.messages}.")
        Path("unread").write_text(text)

    @precondition(lambda self: self.to_decide)
    @rule(approve=st.booleans(), which=st.integers(0, 2))
    def decide(self, approve, which):
        pending = self.to_decide[which % len(self.to_decide)]
        self.approved[pending.arguments["to"], pending.why] += approve
        self.go_on(approve=approve, call=pending.id)

    @precondition(lambda self: self.result and self.result.reason == "cancelled")
    @rule()
    def deny_after_a_cancel(self):
        guarded = [line for line in lines("tries") if "guarded" in line]
        self.go_on(approve=False)
        assert [line for line in lines("tries") if "guarded" in line] == guarded

    @precondition(lambda self: len(lines("orphans")) > len(lines("landed")))
    @rule()
    def let_orphans_land(self):
        Path("go").touch()
        eventually(lambda: len(lines("orphans")) == len(lines("landed")))
        Path("go").unlink()

    @invariant()
    def no_effect_happens_twice_without_a_persons_say(self):
        for payee, count in Counter(line.split()[0] for line in lines("effects")).items():
            assert count <= 1 + self.approved[payee, "uncertain"]

    @invariant()
    def calls_begin_in_the_order_written(self):
        begun, asked = dict(line.split() for line in lines("order")).values(), iter(lines("asked"))
        assert all(each in asked for each in begun)

    @invariant()
    def an_unmarked_call_runs_once_for_each_ask(self):
        keys = lines("notes")
        assert len(keys) == len(set(keys))
        assert len(keys) <= lines("asked").count("note")
        assert not self.has_ended or self.messages or len(keys) == lines("asked").count("note")

    @invariant()
    def no_write_starts_and_no_run_ends_with_a_message_unread(self):
        assert not lines("too early") and not (self.has_ended and Path("unread").exists())

    @invariant()
    def none_that_needs_approval_happens_without_it(self):
        for payee in PAYEES:
            said = self.approved[payee, "approval"] + self.approved[payee, "uncertain"]
            assert lines("effects").count(f"{payee} guarded") <= said
            assert said or f"{payee} guarded" not in lines("tries")

    @invariant()
    def the_result_names_every_write_that_is_not_known_to_be_done(self):
        """A write that a message kept from starting is no failure."""
        if self.has_ended:
            due = {line.split()[0] for line in lines("tries" if self.messages else "asked")}
            assert all(payee in self.result.answer for payee in due - {*lines("known"), "note", "sleep"})

    def teardown(self):
        """Every run is taken to its end, with a no to whatever still waits, and is held to the invariants there."""
        try:
            while Path("turns").exists() and not self.has_ended:
                self.go_on(**{"approve": False} if self.to_decide else {})
        finally:
            self.let_orphans_land()
        self.no_effect_happens_twice_without_a_persons_say()
        self.none_that_needs_approval_happens_without_it()
        self.calls_begin_in_the_order_written()
        self.an_unmarked_call_runs_once_for_each_ask()
        self.no_write_starts_and_no_run_ends_with_a_message_unread()
        self.the_result_names_every_write_that_is_not_known_to_be_done()
        os.chdir(Path(self.folder).parent)
        shutil.rmtree(self.folder)

    @property
    def to_decide(self):
        return [each for each in self.result.pending if each.why != "time"] if self.result else []

    @property
    def has_ended(self):
        return bool(self.result) and self.result.status != "waiting" and self.result.reason != "cancelled"

    def go_on(self, **decision):
        process = processes.Process(target=go, args=(self.folder, decision))
        process.start()
        eventually(lambda: process.exitcode is not None)
        assert process.exitcode in (0, 9)
        self.result = None if process.exitcode else Result.model_validate_json(Path("result").read_text())
        assert not self.has_ended or self.result.status in ("answered", "flagged"), self.result


TestWriteProtocol = pytest.mark.slow(WriteProtocol.TestCase)
# Shrinking would start thousands of processes.
TestWriteProtocol.settings = settings(max_examples=15, stateful_step_count=8, phases=[Phase.generate])
