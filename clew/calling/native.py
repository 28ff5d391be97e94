"""A model's own tool calling. It starts as a bare loop would, and does more only once a reply was of no use."""

from dataclasses import replace

from clew.calling.caller import Caller
from clew.calling.prompts import actions
from clew.calling.prompts.fit import Frame, Window
from clew.calling.prompts.side_request import grounds, side_request
from clew.calling.prompts.status import facts_across
from clew.calling.replies import reader
from clew.config.texts import corrections, prompts
from clew.ledger.entries import AnyEntry, Reply, Turn
from clew.ledger.lane import Request, TurnRecord
from clew.tools.builtin import BUILT_IN, own_tools
from clew.tools.contract import Tool


class NativeCaller(Caller):
    def next(self, summary: str | None = None) -> list[AnyEntry]:
        now = self.now
        idle = now.lane.idle_turns(now.profile.window.reply_tokens)
        if not self._is_last_chance(len(idle)):
            return self._fit(self._frame([turn for turn in idle if turn.entry.correction]), summary, self._window)
        if idle:
            return [self._for_the_answer().after(now.lane.request)]
        # A model that is getting on well has only run out of steps, and loses none of what it has seen.
        return self._fit(Frame(now.system(prompts.SYSTEM_LAST_CHANCE), notes=self._notes, as_text=True), summary)

    @property
    def _notes(self) -> list[str]:
        return [*self.now.topology_notes, *facts_across(self.now.evidence, self.now.lane.task)]

    def _frame(self, unusable: list[TurnRecord]) -> Frame:
        """Each unusable reply in a row takes one more liberty away."""
        now, last = self.now, self.now.lane.last_turn
        if now.lane.is_item and not (now.tools or last) and now.output and now.output.flag:
            # A small model judges better in its own words than in JSON, and code can read those.
            return Frame(
                prompts.system(f"{prompts.YES_OR_NO} {prompts.today(now.ledger.today)}", now.config.instructions)
            )
        frame = Frame(now.system(prompts.SYSTEM), self._offered(), self._notes, self._reserve())
        is_misshapen = last and last.rejection and any(each.check == "output" for each in last.rejection.problems)
        if now.output and (is_misshapen or not now.tools):  # a schema rules out tool calls
            return replace(frame, tools=[], reserve=[], as_text=True, shape=now.output.schema)
        if not last or not frame.tools:
            return frame
        if last.entry.correction and len(unusable) > 1:
            return self._under_schema(frame, frame.tools, may_answer=True)
        if not (reads := self._reads_to_force(last)):
            return frame
        if now.profile.forces_calls:
            return replace(frame, tools=reads, reserve=[], must_call=True)
        return self._under_schema(frame, reads, may_answer=False)

    def _under_schema(self, frame: Frame, tools: list[Tool], may_answer: bool) -> Frame:
        now = self.now
        answer = actions.record(answer=now.output.schema if now.output else {"type": "string"})
        return Frame(
            now.system(prompts.SYSTEM_CONSTRAINED, actions.describe(tools)),
            notes=frame.notes,
            as_text=True,
            shape=actions.action_shape(tools, now.evidence, answer if may_answer else None),
        )

    def _reads_to_force(self, last: TurnRecord) -> list[Tool]:
        """List the reads of which the next reply must be one, if the last turn needed a read and made none.

        Only told so, a small model explains itself or gives up. Nothing but a declared read is forced, and that only
        where the model cannot have been about to call another tool or to answer.
        """
        lane, tools, said = self.now.lane, own_tools(self.now.tools), last.entry.text
        reads = [tool for tool in tools if tool.options.may_run_unasked]
        if (lane.own_calls and reads != tools) or any(tool.name in said for tool in tools if tool not in reads):
            return []
        if last.rejection:
            has_figures = any(problem.check == "numbers" for problem in last.rejection.problems)
            is_due = lane.sent_back("check") == 1 and has_figures and not lane.calls
        elif last.calls:
            is_due = any(r.outcome and r.status == "refused" and r.outcome.cause == "argument" for r in last.calls)
            served = {record.call.tool for record in last.calls if record.status == "ok"}
            reads = [tool for tool in reads if tool.name not in served] or reads  # or it makes the easy call again
        else:
            is_due = bool(said or (last.entry.cut_at and not lane.own_calls))
        return reads if is_due else []

    def _offered(self) -> list[Tool]:
        """A built-in tool costs every request its description, and lures a small model, so it waits for a use."""
        now, own = self.now, own_tools(self.now.tools)
        needs_calculate = not own or (now.lane.sent_back("check") and now.lane.calls)
        has_a_use = {
            "calculate": needs_calculate,
            "for_each": any(tool.properties for tool in own),
            "sql": now.config.tools.files,
        }
        return [*own, *(tool for tool in self._reserve() if has_a_use.get(tool.name))]

    def _reserve(self) -> list[Tool]:
        return [tool for tool in self.now.usable if tool in BUILT_IN.values()]

    @property
    def _window(self) -> Window:
        """A model that was cut off while it thought gets more of the window to think in."""
        window, limits = self.now.profile.window, self.now.config.limits
        if not any(turn.entry.cut_at and turn.echo and turn.echo.thinking for turn in self.now.lane.without_calls):
            return window
        return replace(window, reply_tokens=max(window.reply_tokens, min(limits.reply_tokens, window.size // 2)))

    def _is_last_chance(self, idle_turns: int) -> bool:
        """Whether the run is about to stop, though it has results that it may be able to answer from."""
        now, limits = self.now, self.now.config.limits
        if not any(record.status == "ok" for record in now.lane.own_calls) or now.lane.turns[-1].is_draft:
            return False
        return idle_turns == max(1, limits.repeats - 1) or now.ledger.steps[now.lane.account] == limits.steps - 1

    def _for_the_answer(self) -> Request:
        """The results and the task, with no tools and none of the turns that led nowhere."""
        now = self.now
        return side_request(
            "propose",
            now.profile.window,
            now.system(prompts.SYSTEM_LAST_CHANCE),
            lambda tokens: grounds(now.lane.calls, now.evidence, now.lane.task, set(), tokens * 2 // 3),
            "\n\n".join((*self._notes, now.lane.task)),
        )

    def read(self, reply: Reply) -> Turn:
        now = self.now
        assert now.lane.request
        system = now.lane.request.messages[0].text
        if system.startswith(prompts.SYSTEM_LAST_CHANCE) and prompts.UNFINISHED in reply.text:
            return Turn(correction=corrections.GO_ON)
        is_action = system.startswith(prompts.SYSTEM_CONSTRAINED)
        return (is_action and reader.read_action(reply, now.tools, now.next_id, [])) or super().read(reply)
