"""This module converts a caller's LangChain messages into a new run's entries, and a run back into messages."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from clew import pictures
from clew.calling.prompts.tokens import estimate_tokens
from clew.config.texts import prompts
from clew.errors import ConfigError
from clew.graph.state import Input
from clew.inputs import task_entry
from clew.ledger import entries as e
from clew.ledger.lane import CallRecord
from clew.ledger.ledger import Ledger
from clew.ledger.parts import Call
from clew.plain import clean, jsonable, to_text
from clew.result import Result


@dataclass
class Chat:
    """A chat is the graph's input, split into the system instructions and the exchanges."""

    instructions: str
    exchanges: list[list[AnyMessage]]
    """Each exchange starts with a human message. The last exchange's is the task."""

    @classmethod
    def of(cls, state: Input) -> "Chat":
        """Read the graph's input. Raise ConfigError if it has no task."""
        messages = state.get("messages") or []
        if (task := given_task(state)) is not None:
            messages = [HumanMessage(task_entry(task).text)]
        starts = [index for index, message in enumerate(messages) if message.type == "human"]
        if not starts:
            raise ConfigError('The task is empty. Give the graph a "task", or "messages" with a human one.')
        task_entry(str(messages[starts[-1]].text))
        instructions = "\n\n".join(clean(message.text) for message in messages if message.type == "system")
        return cls(instructions, [messages[start:end] for start, end in itertools.pairwise([*starts, len(messages)])])

    def entries(self, run_id: str, tokens: int) -> Iterator[e.AnyEntry]:
        """Yield entries for the task and the earlier exchanges that fit. Storing all would take quadratic space."""
        sizes = (sum(estimate_tokens(clean(m.text)) for m in each) for each in reversed(self.exchanges))
        kept = self.exchanges[-max(1, sum(total <= tokens for total in itertools.accumulate(sizes))) :]
        ids = (f"r{number}" for number in itertools.count(1))
        had: set[str] = set()
        for exchange in kept:
            shown = pictures.given(_pictures_in(exchange[0]))
            yield from (each for each in shown if each.digest not in had)
            had.update(each.digest for each in shown)
            yield task_entry(exchange[0].text if exchange[0].text.strip() else "…", shown)
            for index, message in enumerate(exchange):
                if isinstance(message, AIMessage) and message.tool_calls:
                    yield from _turn(message, exchange[index + 1 :], ids)
            if exchange is not kept[-1]:
                answer = clean(exchange[-1].text) if exchange[-1].type == "ai" else ""
                yield e.End(result=Result(run_id=run_id, status="answered", answer=answer))


def given_task(state: Input) -> str | None:
    """Return the input's `task`, unless it is left over from an earlier turn and a newer human message replaces it."""
    task, said = state.get("task"), state.get("messages") or []
    is_stale = said and said[-1].type == "human" and any(m.type == "human" and m.text == task for m in said[:-1])
    return None if is_stale or (said and not task) else task


def _pictures_in(message: AnyMessage) -> list[str]:
    """List the pictures that are embedded in a message. Links are not followed."""
    blocks: list[Any] = [block for block in message.content_blocks if block["type"] == "image"]
    return [f"data:;base64,{block['base64']}" for block in blocks if "base64" in block]


def _turn(message: AIMessage, later: Sequence[AnyMessage], ids: Iterator[str]) -> Iterator[e.AnyEntry]:
    results = {each.tool_call_id: each for each in reversed(later) if isinstance(each, ToolMessage)}
    answered = [(next(ids), call, results[call["id"]]) for call in message.tool_calls if call["id"] in results]
    if answered:
        calls = [Call(id=id, tool=call["name"], arguments=jsonable(call["args"])) for id, call, _ in answered]
        yield e.Turn(text=clean(message.text), calls=calls)
    for id, _, result in answered:
        yield e.Started(call=id)
        if result.status == "error":
            yield e.Outcome(call=id, status="error", error=clean(result.text))
        else:
            yield e.Outcome(call=id, status="ok", value=clean(str(result.text)))


def new_messages(ledger: Ledger, state: Input) -> Iterator[AnyMessage]:
    """Yield a run's calls, results and answer as messages. A streamed one keeps its id, so it is not shown twice."""
    lane, run_id = ledger.main, ledger.run_id
    assert lane.result
    if given_task(state) is not None:
        yield HumanMessage(lane.task, id=f"{run_id}-task")
    said = list(lane.messages)
    for turn in (turn for turn in lane.own_turns if turn.entry.seq > ledger.openings[0].seq):
        while said and said[0].seq < turn.entry.seq:
            yield HumanMessage(said[0].text, id=f"{run_id}-{said.pop(0).seq}")
        if ended := {f"{run_id}-{record.call.id}": record for record in turn.calls if record.outcome}:
            calls = [{"id": id, "name": each.call.tool, "args": each.call.arguments} for id, each in ended.items()]
            streamed = turn.reply and turn.reply.message_id
            yield AIMessage(turn.entry.text, tool_calls=calls, id=streamed or f"{run_id}-{turn.entry.seq}")
            yield from (_result(id, record) for id, record in ended.items())
    last = lane.last_turn.reply if lane.final and lane.last_turn else None
    yield AIMessage(lane.result.answer, id=(last and last.message_id) or f"{run_id}-answer")


def _result(id: str, record: CallRecord) -> ToolMessage:
    outcome = record.source.outcome or record.outcome
    assert outcome
    text = to_text(outcome.value) if outcome.status == "ok" else prompts.error(outcome.error, outcome.hint)
    status = "success" if outcome.status == "ok" else "error"
    return ToolMessage(text, tool_call_id=id, name=record.call.tool, id=id, status=status)
