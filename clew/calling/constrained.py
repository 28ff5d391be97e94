"""Calling for a model that has none of its own: each reply is decoded under a schema of the legal next actions."""

from clew.calling.caller import Caller
from clew.calling.prompts import actions
from clew.calling.prompts.fit import Frame
from clew.calling.prompts.status import facts_across, latest_calls
from clew.calling.replies import reader
from clew.config.texts import prompts
from clew.ledger.entries import AnyEntry, Reply, Turn
from clew.tools.builtin import own_tools
from clew.tools.schemas import Schema


class ConstrainedCaller(Caller):
    def next(self, summary: str | None = None) -> list[AnyEntry]:
        now, off = self.now, self.now.config.aids.off
        selects = not now.output and "facts" not in off
        choices = actions.choices(now.evidence, now.lane.task) if selects else []
        notes = [*now.topology_notes, *([prompts.choices(choices)] if choices else [])]
        frame = Frame(
            now.system(prompts.SYSTEM_CONSTRAINED, actions.describe(now.usable)),
            notes=[*notes, *latest_calls(now.lane), *facts_across(now.evidence, now.lane.task)],
            as_text=True,
            shape=self._shape(choices),
            examples=[] if "examples" in off else actions.examples(now.usable, selects),
        )
        return self._fit(frame, summary)

    def _shape(self, choices: list[str]) -> Schema:
        now, own = self.now, own_tools(self.now.tools)
        # Own words that failed the checks once are not asked for again: the model then only selects.
        own_words = not now.lane.sent_back("check")
        answer = actions.record(answer=now.output.schema) if now.output else actions.answer_shape(choices, own_words)
        if "narrowing" in now.config.aids.off:
            return actions.action_shape(now.usable, None, answer)
        if not now.lane.calls and own and all(tool.options.may_run_unasked for tool in own):  # it has nothing to go on
            return actions.action_shape(own, now.evidence, None)
        goes_in_circles = now.evidence.sources and any(record.same_result_as for record in now.lane.own_calls[-1:])
        return actions.action_shape([] if goes_in_circles else now.usable, now.evidence, answer)

    def read(self, reply: Reply) -> Turn:
        now = self.now
        choices = actions.choices(now.evidence, now.lane.task)
        return reader.read_action(reply, now.tools, now.next_id, choices) or super().read(reply)
