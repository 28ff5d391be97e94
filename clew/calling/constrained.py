"""Constrained calling serves a model with no tool calling, by decoding each reply under a schema of legal actions."""

from clew.calling.caller import Caller
from clew.calling.prompts import actions
from clew.calling.prompts.fit import PromptParts
from clew.calling.prompts.results import facts_across, latest_calls
from clew.calling.replies import reader
from clew.config.texts import prompts
from clew.ledger.entries import AnyEntry, Reply, Turn
from clew.tools.builtin import own_tools
from clew.tools.schemas import Schema


class ConstrainedCaller(Caller):
    """This caller asks for each reply as one JSON object, which holds a call or the answer."""

    def next(self, summary: str | None = None) -> list[AnyEntry]:
        context = self.context
        facts = facts_across(context.evidence, context.lane.task)
        shown = [] if "examples" in context.config.aids.off else actions.example_calls(context.usable)
        parts = PromptParts(
            context.system(prompts.SYSTEM_CONSTRAINED, actions.describe(context.usable)),
            notes=[*context.topology_notes, *latest_calls(context.lane), *facts],
            as_text=True,
            shape=self._shape(),
            examples=actions.as_turns(shown),
        )
        return self._fit(parts, summary)

    def _shape(self) -> Schema:
        context, own = self.context, own_tools(self.context.tools)
        answer = actions.record(answer=context.output.schema if context.output else {"type": "string"})
        if "narrowing" in context.config.aids.off:
            return actions.action_shape(context.usable, None, answer)
        if not context.lane.calls and own and all(tool.options.may_run_unasked for tool in own):
            return actions.action_shape(own, context.evidence)  # it has nothing to answer from yet
        is_repeating = context.evidence.sources and any(each.same_result_as for each in context.lane.own_calls[-1:])
        return actions.action_shape([] if is_repeating else context.usable, context.evidence, answer)

    def read(self, reply: Reply) -> Turn:
        return reader.read_action(reply, self.context.tools, self.context.ledger.next_id) or super().read(reply)
