"""Native calling uses a model's own tool calling. It acts as a bare loop, and does more only after a useless reply."""

from dataclasses import replace

from clew.calling.caller import Caller
from clew.calling.prompts import actions
from clew.calling.prompts.fit import PromptParts, Window
from clew.calling.prompts.results import facts_across
from clew.calling.prompts.side_request import relevant_results, side_request
from clew.calling.replies import reader
from clew.calling.replies.dialects import find_calls
from clew.config.texts import corrections, prompts
from clew.ledger.entries import AnyEntry, Reply, Turn
from clew.ledger.lane import Request, TurnRecord
from clew.tools.builtin import BUILT_IN, own_tools
from clew.tools.contract import Tool

_MOST_TOOLS = 128
"""OpenAI refuses a request with more."""
_GUIDED_TURNS = 5


class NativeCaller(Caller):
    """This caller offers the tools through the provider's tool-calling API."""

    def next(self, summary: str | None = None) -> list[AnyEntry]:
        context = self.context
        idle = context.lane.idle_turns(context.profile.window.reply_tokens)
        # A model that has just repeated a write knowingly may have more to do.
        if not self._is_last_chance(sum(not any(each.is_insisted for each in turn.calls) for turn in idle)):
            return self._fit(self._parts([turn for turn in idle if turn.entry.correction]), summary, self._window)
        if idle:
            return [self._for_the_answer().after(context.lane.request)]
        # A model that is making progress has only run out of steps, so it keeps its whole conversation.
        parts = PromptParts(context.system(prompts.SYSTEM_LAST_CHANCE), notes=self._notes, as_text=True)
        return self._fit(parts, summary)

    @property
    def _notes(self) -> list[str]:
        return [*self.context.topology_notes, *facts_across(self.context.evidence, self.context.lane.task)]

    def _parts(self, unusable: list[TurnRecord]) -> PromptParts:
        """Choose the prompt's parts. Each unusable reply in a row constrains the next reply further."""
        context, last = self.context, self.context.lane.last_turn
        if context.lane.is_item and not (context.tools or last) and context.output and context.output.flag:
            # A small model judges better in its own words than in JSON, and code can read those.
            today = prompts.TODAY.format(day=context.ledger.today)
            return PromptParts(prompts.system(f"{prompts.YES_OR_NO} {today}", context.config.instructions))
        parts = PromptParts(context.system(prompts.SYSTEM), self._offered(), self._notes, self._reserve())
        is_misshapen = last and last.rejection and any(each.check == "output" for each in last.rejection.problems)
        if context.output and (is_misshapen or not context.tools):  # a schema rules out tool calls
            return replace(parts, tools=[], reserve=[], as_text=True, shape=context.output.schema)
        if not last or not parts.tools or context.lane.has_unread:
            return parts
        if self._is_guided or (last.entry.correction and len(unusable) > 1):
            return self._under_schema(parts, parts.tools, may_answer=True)
        if context.has_large_window or not (reads := self._reads_to_force(last)):
            return parts
        if context.profile.forces_calls:
            return replace(parts, tools=reads, reserve=[], must_call=True)
        return self._under_schema(parts, reads, may_answer=False)

    def _under_schema(self, parts: PromptParts, tools: list[Tool], may_answer: bool) -> PromptParts:
        context = self.context
        answer = actions.record(answer=context.output.schema if context.output else {"type": "string"})
        return PromptParts(
            context.system(prompts.SYSTEM_CONSTRAINED, actions.describe(tools)),
            notes=parts.notes,
            as_text=True,
            shape=actions.action_shape(tools, context.evidence, *[answer] * may_answer),
        )

    @property
    def _is_guided(self) -> bool:
        """Whether a write was lately refused for a guessed value, and a read has found records since.

        Left free, a small model now tells the user what to call. One that has sent the same guess twice may mean it.
        """
        context = self.context
        latest = [record for turn in context.lane.own_turns[-_GUIDED_TURNS:] for record in turn.calls]
        guesses = [each for each in latest if each.is_guess and each.outcome and each.outcome.writes]
        is_meant = len({each.call.key for each in guesses}) < len(guesses)
        if not guesses or is_meant or context.has_large_window or context.profile.forces_calls:
            return False
        found = (context.evidence.sources.get(each.call.id) for each in latest if each.turn > guesses[-1].turn)
        return any(source and isinstance(source.data, list | dict) and source.data for source in found)

    def _reads_to_force(self, last: TurnRecord) -> list[Tool]:
        """List the reads of which the next reply must be one, if the last turn needed a read and made none.

        A small model that is merely told to read explains itself or gives up. Only a declared read is forced, and only
        where the model cannot have been about to call another tool or to answer.
        """
        lane, tools, said = self.context.lane, own_tools(self.context.tools), last.entry.text
        reads = [tool for tool in tools if tool.options.may_run_unasked]
        if any(record.is_guess for record in last.calls):
            served = {record.call.tool for record in last.calls if record.status == "ok"}
            return [tool for tool in reads if tool.name not in served] or reads  # or it makes the easy call again
        if (lane.own_calls and reads != tools) or any(tool.name in said for tool in tools if tool not in reads):
            return []
        written = reader.make_calls([call for each in find_calls(said) for call in each.calls], self.context.tools, 0)
        if written and all(call.key in lane.latest for call in written):  # it only tells what it has called
            return []
        if last.rejection:
            has_figures = any(problem.check == "numbers" for problem in last.rejection.problems)
            is_due = lane.sent_back("check") == 1 and has_figures and not lane.calls
        else:
            is_due = not last.calls and bool(said or (last.entry.cut_at and not lane.own_calls))
        return reads if is_due else []

    def _offered(self) -> list[Tool]:
        """List the tools to offer. In a small window a built-in one waits for a use, as it distracts a small model."""
        context, own = self.context, own_tools(self.context.tools)
        needs_calculate = not own or (context.lane.sent_back("check") and context.lane.calls)
        has_a_use = {
            "calculate": needs_calculate,
            "for_each": any(tool.properties for tool in own),
            "sql": context.config.tools.files,
        }
        is_fixed = context.has_large_window and own
        return [*own, *(tool for tool in self._reserve() if is_fixed or has_a_use.get(tool.name))]

    def _reserve(self) -> list[Tool]:
        room = max(0, _MOST_TOOLS - len(own_tools(self.context.tools)))
        return [tool for tool in self.context.usable if tool in BUILT_IN.values()][:room]

    @property
    def _window(self) -> Window:
        """The context window, with more of it kept for the reply if the model was cut off while thinking."""
        window, limits = self.context.profile.window, self.context.config.limits
        if not any(turn.entry.cut_at and turn.echo and turn.echo.thinking for turn in self.context.lane.without_calls):
            return window
        return replace(window, reply_tokens=max(window.reply_tokens, min(limits.reply_tokens, window.size // 2)))

    def _is_last_chance(self, idle_turns: int) -> bool:
        """Whether the run is about to stop, though it has results that it may be able to answer from."""
        context, lane, limits = self.context, self.context.lane, self.context.config.limits
        if not any(record.status == "ok" for record in lane.own_calls) or lane.turns[-1].is_draft or lane.has_unread:
            return False
        patience = 1 if self._is_guided else max(1, limits.repeats - 1)
        return idle_turns == patience or context.ledger.steps[lane.account] == limits.steps - 1

    def _for_the_answer(self) -> Request:
        """Build a request with only the results and the task: no tools, and none of the turns that made no progress."""
        context, lane = self.context, self.context.lane
        return side_request(
            "propose",
            context.profile.window,
            context.system(prompts.SYSTEM_LAST_CHANCE),
            lambda tokens: relevant_results(lane.calls, context.evidence, lane.task, set(), tokens * 2 // 3),
            "\n\n".join((*self._notes, lane.whole_task)),
        )

    def read(self, reply: Reply) -> Turn:
        context = self.context
        assert context.lane.request
        system = context.lane.request.messages[0].text
        if system.startswith(prompts.SYSTEM_LAST_CHANCE) and prompts.UNFINISHED in reply.text:
            return Turn(correction=corrections.GO_ON)
        is_action = system.startswith(prompts.SYSTEM_CONSTRAINED)
        return (is_action and reader.read_action(reply, context.tools, context.ledger.next_id)) or super().read(reply)
