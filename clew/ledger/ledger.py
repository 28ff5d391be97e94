"""The ledger, which is a run's append-only list of entries. The run's state is computed from them alone."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

from clew.config.masking import mask, may_hold
from clew.ledger import entries as e
from clew.ledger.lane import CallRecord, Lane, Request, TurnRecord
from clew.ledger.parts import Effect
from clew.ledger.upgrade import FORMAT, upgraded
from clew.result import PendingCall, Usage

Save = Callable[[list[e.AnyEntry], list[str]], None]
"""A function that stores entries, given with their JSON, in one transaction."""


class Ledger:
    """One run's entries, with the lanes, calls and usage that follow from them."""

    def __init__(self, run_id: str, entries: Iterable[e.AnyEntry] = (), save: Save | None = None) -> None:
        self.run_id = run_id
        self.entries: list[e.AnyEntry] = []
        """The entries as they were stored. All other state is computed from their upgraded form."""
        self.lanes = {e.MAIN: Lane(e.MAIN)}
        self.calls: dict[str, CallRecord] = {}
        self.latest: dict[str, CallRecord] = {}
        """For each call key, the latest call that was held, was held back, or started as no declared read."""
        self.in_doubt: dict[str, CallRecord] = {}
        """The writes that began, and are known neither to have happened nor to have failed."""
        self.openings: list[e.Opened] = []
        self.learned: list[e.Learned] = []
        self.usage = Usage()
        self.steps: Counter[str] = Counter()
        self.tool_calls: Counter[str] = Counter()
        """The steps and the tool calls that each lane's `account` has used."""
        self.workers: list[Lane] = []
        """The workers that the current task was split among."""
        self.next_id = 1
        """The number of the next call. The calls of a `for_each` are numbered under its own."""
        self.pictures: dict[str, e.Picture] = {}
        self.secrets: list[str] = []
        self.has_masks = False
        self.listeners: list[Callable[[e.AnyEntry], object]] = []
        self.span_of: Callable[[str], Any] = lambda call: None
        """If the run is traced, this gives a call's span, under which its tool may trace by itself."""
        self._entered: dict[str, tuple[str, float]] = {}
        self._worker_for: dict[str, Lane] = {}
        self._save = save
        self._format = FORMAT
        self._asleep_since = 0.0
        self._unsaved: tuple[list[e.AnyEntry], list[str]] = [], []
        for entry in entries:
            self._apply(entry)
        self.start_clock()

    def hand_over(self, run_id: str, save: Save) -> "Ledger":
        """Make a finished run's ledger that of its follow-up, so that a long chat is not read again at each turn."""
        self.run_id, self._save, self.usage = run_id, save, self.usage.model_copy()
        self.listeners, self.secrets, self.span_of = [], [], lambda call: None
        return self

    def start_clock(self) -> None:
        """Start counting running time from now, on top of the time that the entries record."""
        self._origin = time.monotonic() - self.usage.seconds

    @property
    def main(self) -> Lane:
        """The run's main lane."""
        return self.lanes[e.MAIN]

    @property
    def clock(self) -> float:
        """The seconds that the run has been running, over all its resumes. Sleep does not count."""
        return (self._asleep_since or time.monotonic()) - self._origin

    def set_asleep(self, is_asleep: bool) -> None:
        """Stop the run's clock, or let it go on."""
        self._origin, self._asleep_since = time.monotonic() - self.clock, time.monotonic() * is_asleep

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the run was last opened with."""
        return self.openings[-1].settings

    @property
    def thread(self) -> str:
        """The id of the run that began the conversation."""
        return next((opening.thread for opening in reversed(self.openings) if opening.thread), self.run_id)

    @property
    def today(self) -> date:
        """The day on which the run was last opened. A change at midnight would alter the start of its prompts."""
        return date.fromtimestamp(self.openings[-1].at)

    @property
    def pending(self) -> list[PendingCall]:
        """The calls that wait for a person, or for their time."""
        waiting = ((record.call, record.held) for record in self.calls.values() if record.held and record.waiting)
        return [PendingCall.model_validate({**dict(call), **dict(held)}) for call, held in waiting]

    @property
    def answers_by_part(self) -> dict[str, str]:
        """The workers' answers that passed their checks. Failed writes are listed for the whole run, not retried."""
        results = ((worker.task, worker.result) for worker in self.workers if worker.final)
        return {part: r.answer for part, r in results if r and all(p.check == "writes" for p in r.problems)}

    def until_step(self, step: int) -> list[e.AnyEntry]:
        """Return the entries up to a step of the current task, with that step's calls and verdicts, but no `End`."""
        kept, steps = self.entries[: self.main.began], 0
        for entry in self.entries[self.main.began :]:
            is_next = isinstance(entry, e.Reply) or (isinstance(entry, e.Compaction | e.Prompt) and not entry.lane)
            is_last_end = isinstance(entry, e.End) and not entry.lane and entry is self.entries[-1]
            if (steps == step and is_next) or is_last_end:
                break
            steps += isinstance(entry, e.Reply)
            kept.append(entry)
        return kept

    def enter(self, lane: str, node: str) -> None:
        """Note that a lane has entered a node of the graph. Its next entry will say so."""
        self._entered[lane] = node, time.time()

    def replay(self, entries: Iterable[e.AnyEntry]) -> None:
        """Apply stored entries, and tell the listeners of each, as if they had just been appended."""
        for entry in entries:
            self._apply(entry)
            for listener in self.listeners:
                listener(entry)

    def append(self, lane: str, *entries: e.AnyEntry, may_wait: bool = False) -> None:
        """Store the entries, all or none, in `lane` unless they name their own.

        Nothing is awaited, so no cancellation can come between.

        Args:
            may_wait: Losing these entries in a kill does no harm, so they are stored along with the next ones.
        """
        stamped, texts, clock = [], [], round(self.clock, 3)
        for seq, entry in enumerate(entries, len(self.entries) + 1):
            entry.seq, entry.lane, entry.at = seq, entry.lane or lane, round(time.time(), 3)
            entry.clock = 0.0 if isinstance(entry, e.Task) and entry.lane == e.MAIN else clock
            clock = entry.clock
            if entry.lane == lane and (entered := self._entered.pop(lane, None)):
                entry.node = entered[0], max(0.0, round(entry.at - entered[1], 3))
            text = e.dump(entry)
            if may_hold(text, self.secrets) and (safe := mask(data := entry.model_dump(), self.secrets)) != data:
                entry = e.ENTRY.validate_python(safe | {"masked": True})
                text = e.dump(entry)
            stamped.append(entry)
            texts.append(text)
        unsaved = self._unsaved[0] + stamped, self._unsaved[1] + texts
        if self._save and not may_wait:
            self._save(*unsaved)
        self._unsaved = unsaved if may_wait else ([], [])
        for entry in stamped:
            self._apply(entry)
        for entry in stamped:
            for listener in self.listeners:
                listener(entry)

    def _apply(self, entry: e.AnyEntry) -> None:
        self.entries.append(entry)
        if isinstance(entry, e.Opened):
            self._format = entry.format
        lane = self.lanes.get(entry.lane) or self.lanes.setdefault(entry.lane, Lane(entry.lane))
        entry = upgraded(entry, self._format, lane)
        self.usage.seconds = entry.clock
        self.has_masks |= entry.masked
        match entry:
            case e.Opened():
                self._open(entry)
            case e.Task():
                self._begin(lane, entry)
            case e.Picture():
                self.pictures[entry.digest] = entry
            case e.Items():
                parent = self.calls[entry.call]
                parent.items = entry
                parent.children = [CallRecord(call, entry.lane, parent.turn, parent=parent) for call in entry.calls]
                self.calls.update((record.call.id, record) for record in parent.children)
            case e.Called():
                program = self.calls[entry.program]
                if entry.call.id not in self.calls:
                    self.calls[entry.call.id] = CallRecord(entry.call, entry.lane, program.turn, parent=program)
                    program.children.append(self.calls[entry.call.id])
                program.reached += [] if entry.foreseen else [self.calls[entry.call.id]]
            case e.Steered():
                lane.messages.append(entry)
                lane.unsent = False
            case e.Inherited():
                lane.inherited += (self._inherit(effect, entry) for effect in entry.effects)
            case e.Learned():
                self.learned.append(entry)
                lane.unsent = False
            case e.Compaction():
                lane.compaction = entry
            case e.Prompt():
                lane.request = Request.restore(entry, lane.request)
                lane.unsent = entry.purpose == "propose"
                if entry.purpose == "propose":
                    lane.reminders[lane.place], lane.prompted_at = entry.reminder, entry.seq
            case e.Reply():
                lane.unsent = False
                lane.read_until = lane.prompted_at if entry.purpose == "propose" else lane.read_until
                lane.chose_at = entry.seq if entry.purpose == "choose" else lane.chose_at
                self.steps[lane.account] += 1
                self._count(entry)
            case e.Turn():
                records = [CallRecord(call, entry.lane, entry.seq) for call in entry.calls]
                self.calls.update((record.call.id, record) for record in records)
                self.next_id += len(records)
                reply = next((each for each in self.entries[-2:] if isinstance(each, e.Reply)), None)
                lane.add_turn(TurnRecord(entry, records, reply))
            case e.Held() | e.Decision() | e.Amended() | e.Started() | e.Outcome():
                self._advance(self.calls[entry.call], entry)
            case e.Verdict(by="check"):
                lane.turns[-1].verdict = entry
            case e.Verdict():
                lane.turns[-1].critique = entry
            case e.Plan():
                lane.plans.append(entry)
            case e.Split():
                lane.split = entry
            case e.Gathered():
                lane.gathered = True
                for turn in (turn for worker in self.workers for turn in worker.turns if turn.calls):
                    lane.add_turn(turn)
            case e.Halt():
                lane.halt = entry
            case e.End():
                lane.result = entry.result
                if lane.parent and not lane.shared_halt:
                    lane.parent.ended.add(lane.name)

    def _begin(self, lane: Lane, task: e.Task) -> None:
        lane.begin_task(task)
        if task.parent:
            lane.parent = self.calls[task.parent]
            lane.parent.workers.append(lane)
            lane.account = lane.name if lane.is_item else self.lanes[lane.parent.lane].account
        elif lane.is_worker:
            self.workers.append(lane)
        else:  # a follow-up has a budget of its own, and the world may have changed
            self.usage, self._origin = Usage(), time.monotonic()
            self.steps, self.tool_calls, self.workers, self._worker_for = Counter(), Counter(), [], {}
        if not lane.leads:
            before, self._worker_for[task.text] = self._worker_for.get(task.text), lane
            if before:  # of two equal items of one job, neither has begun, so neither is taken for the other
                lane.inherited = before.inherited + before.effects

    def _inherit(self, effect: Effect, entry: e.Inherited) -> CallRecord:
        call, is_ok = effect.call, effect.status == "ok"
        record = self.calls[call.id] = self.latest[call.key] = CallRecord(call, entry.lane, entry.seq)
        record.started = e.Started(call=call.id, writes=effect.writes)
        record.outcome = e.Outcome(call=call.id, status=effect.status, writes=effect.writes)
        record.outcome.value, record.outcome.error = (effect.text, "") if is_ok else (None, effect.text)
        if effect.writes and effect.status == "unconfirmed":
            self.in_doubt[call.id] = record
        return record

    def _open(self, entry: e.Opened) -> None:
        has_failed = self.main.halt is not None and self.main.halt.status == "failed"
        if has_failed or (self.openings and entry.settings.get("model") != self.settings.get("model")):
            self.learned.clear()
        self.learned = [lesson for lesson in self.learned if not lesson.down]
        self.openings.append(entry)
        for lane in self.lanes.values():
            is_over = lane.final or (lane.parent is not None and lane.parent.outcome is not None)
            if not is_over and not entry.continues:
                lane.halt, lane.result, lane.unsent = None, None, False

    def _count(self, reply: e.Reply) -> None:
        usage = self.usage
        usage.steps += 1
        usage.input_tokens += reply.input_tokens
        usage.cached_tokens += reply.cached_tokens
        usage.output_tokens += reply.output_tokens
        if reply.cost is not None:
            usage.cost = (usage.cost or 0.0) + reply.cost

    def _advance(self, record: CallRecord, entry: e.Held | e.Decision | e.Amended | e.Started | e.Outcome) -> None:
        match entry:
            case e.Held():
                record.held, record.decision = entry, None
            case e.Decision():
                record.decision = entry
                if entry.reply is not None:
                    record.replies.append(entry.reply)
                if entry.arguments is not None:  # the model's own arguments stay in its turn
                    record.asked = record.asked or record.call
                    record.call = record.edited = record.call.model_copy(update={"arguments": entry.arguments})
                if entry.approved and record.held:
                    record.approved_as = record.held.signature
                record.note = entry.note
            case e.Amended():
                self._withdraw(record)
                record.asked = record.asked or record.call
                record.call = record.call.model_copy(update={"arguments": entry.arguments, "key": entry.key})
                record.held = record.decision = record.approved_as = None
            case e.Started():
                if record.started is None:
                    self.usage.tool_calls += 1
                    self.tool_calls[self.lanes[record.lane].account] += record.parent is None
                    record.call.key = entry.call_key or record.call.key
                    record.is_insisted = self.latest.get(record.call.key, record).status == "held_back"
                record.started, record.held, record.decision = entry, None, None
            case e.Outcome():
                record.outcome, record.original = entry, self.calls.get(entry.same_as)
                if entry.status == "skipped":
                    self._withdraw(record)
                if entry.slept:  # the world has had time to change, so the same read is no repeat
                    self.lanes[record.lane].latest.clear()
                if record.parent:
                    record.parent.ended.add(entry.call)
                elif record.started:
                    self._compare(record, entry, record.started.volatile)
        counts = isinstance(entry, e.Held) or (entry is record.started and not entry.reads)
        if (counts or record.status == "held_back") and (before := self.latest.get(record.call.key)) is not record:
            record.replaced, self.latest[record.call.key] = before, record
        if record.started and record.started.writes:
            self.in_doubt[record.call.id] = record
            if record.status in ("ok", "error"):
                del self.in_doubt[record.call.id]

    def _withdraw(self, record: CallRecord) -> None:
        """Forget that a call was held, now that it will not run. An equal one is then no repeat of it."""
        if self.latest.get(record.call.key) is record and not record.started:
            del self.latest[record.call.key]
            self.latest |= {record.call.key: record.replaced} if record.replaced else {}

    def _compare(self, record: CallRecord, outcome: e.Outcome, is_volatile: bool) -> None:
        """Note whether a call brought its lane anything that the same call had not brought before."""
        latest = self.lanes[record.lane].latest
        before, latest[record.call.key] = latest.get(record.call.key), record
        old = before.outcome if before and not is_volatile else None
        if old and (old.status, old.value, old.error) == (outcome.status, outcome.value, outcome.error):
            record.same_result_as = before
        record.is_progress = not record.same_result_as and not record.is_insisted
