"""Calling for a model that has none of its own: each reply is decoded under a schema of the legal next actions."""

from clew.calling.caller import Caller
from clew.calling.prompts import actions
from clew.calling.prompts.fit import PromptParts
from clew.calling.prompts.status import facts_across, latest_calls
from clew.calling.replies import reader
from clew.config.texts import prompts
from clew.ledger.entries import AnyEntry, Reply, Turn
from clew.tools.builtin import own_tools
from clew.tools.schemas import Schema


class ConstrainedCaller(Caller):
    def next(self, summary: str | None = None) -> list[AnyEntry]:
        context, off = self.context, self.context.config.aids.off
        selects = not context.output and "facts" not in off
        choices = actions.choices(context.evidence, context.lane.task) if selects else []
        notes = [*context.topology_notes, *([prompts.choices(choices)] if choices else [])]
        frame = PromptParts(
            context.system(prompts.SYSTEM_CONSTRAINED, actions.describe(context.usable)),
            notes=[*notes, *latest_calls(context.lane), *facts_across(context.evidence, context.lane.task)],
            as_text=True,
            shape=self._shape(choices),
            examples=[] if "examples" in off else actions.examples(context.usable, selects),
        )
        return self._fit(frame, summary)

    def _shape(self, choices: list[str]) -> Schema:
        context, own = self.context, own_tools(self.context.tools)
        # Own words that failed the checks once are not asked for again: the model then only selects.
        own_words = not context.lane.sent_back("check")
        answer = (
            actions.record(answer=context.output.schema) if context.output else actions.answer_shape(choices, own_words)
        )
        if "narrowing" in context.config.aids.off:
            return actions.action_shape(context.usable, None, answer)
        if (
            not context.lane.calls and own and all(tool.options.may_run_unasked for tool in own)
        ):  # it has nothing to go on
            return actions.action_shape(own, context.evidence, None)
        goes_in_circles = context.evidence.sources and any(
            record.same_result_as for record in context.lane.own_calls[-1:]
        )
        return actions.action_shape([] if goes_in_circles else context.usable, context.evidence, answer)

    def read(self, reply: Reply) -> Turn:
        context = self.context
        choices = actions.choices(context.evidence, context.lane.task)
        return reader.read_action(reply, context.tools, context.next_id, choices) or super().read(reply)
