"""The ledger's data in the forms that LangSmith displays."""

from typing import Any

from clew.ledger import entries as e
from clew.ledger.lane import Request
from clew.ledger.parts import Message
from clew.plain import to_text

Payload = dict[str, Any]

_LONGEST_RESULT = 400_000
_STAMPS = set(e.Entry.model_fields) | {"kind"}


def prompt(request: Request) -> Payload:
    """Return a request in OpenAI's form, which LangSmith shows as a conversation and opens in its playground."""
    sent: Payload = {"messages": [_message(message) for message in request.messages]}
    if request.tools:
        sent["tools"] = request.tools
    if request.shape:
        sent["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.shape}}
    return sent


def reply(entry: e.Reply, turn: e.Turn | None) -> Payload:
    """Return a model's reply in OpenAI's form. Its calls are those of its turn, whose ids later prompts have too."""
    message: Payload = {"role": "assistant", "content": entry.text}
    if turn and turn.calls:
        message["tool_calls"] = [_call(call.id, call.tool, call.arguments) for call in turn.calls]
    elif entry.calls:
        message["tool_calls"] = [_call(str(n), call.name, call.arguments) for n, call in enumerate(entry.calls, 1)]
    choice = {"message": message, "finish_reason": "length" if entry.cut_off else "stop"}
    return {"choices": [choice], "usage_metadata": _usage(entry)}


def model_metadata(entry: e.Reply) -> Payload:
    """Return the metadata of a model's span. Here its usage is counted even when outputs are hidden."""
    provider, _, model = entry.model.partition(":")
    return {
        "ls_provider": provider,
        "ls_model_name": model or provider,
        "ls_max_tokens": entry.reply_tokens,
        "ls_message_format": "completions",
        "usage_metadata": _usage(entry),
    }


def _usage(entry: e.Reply) -> Payload:
    return {
        "input_tokens": entry.input_tokens,
        "output_tokens": entry.output_tokens,
        "total_tokens": entry.input_tokens + entry.output_tokens,
        "input_token_details": {"cache_read": entry.cached_tokens},
        **({} if entry.cost is None else {"total_cost": entry.cost}),
    }


def outcome(entry: e.Outcome) -> Payload:
    """Return a tool call's outcome, with a very long result cut short."""
    told = entry.model_dump(include={"status", "hint", "same_as"}, exclude_defaults=True) | {"tool_call_id": entry.call}
    if entry.status != "ok":
        return told
    text = to_text(entry.value)
    return told | {"result": entry.value if len(text) <= _LONGEST_RESULT else text[:_LONGEST_RESULT] + "…"}


def decided(entries: list[e.AnyEntry]) -> Payload:
    """Return the entries that a node appended, grouped by kind, as the output of its span."""
    kinds: dict[str, list[Payload]] = {}
    for entry in entries:
        wanted = {"tokens", "window"} if isinstance(entry, e.Prompt) else set(type(entry).model_fields) - _STAMPS
        kinds.setdefault(entry.kind, []).append(entry.model_dump(mode="json", include=wanted, exclude_defaults=True))
    return {kind: found[0] if len(found) == 1 else found for kind, found in kinds.items()}


def _message(message: Message) -> Payload:
    shown: Payload = {"role": message.role, "content": message.text}
    if message.calls:
        shown["tool_calls"] = [_call(call.id, call.tool, call.arguments) for call in message.calls]
    if message.answers:
        shown["tool_call_id"] = message.answers
    return shown


def _call(call_id: str, name: str, arguments: Any) -> Payload:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": to_text(arguments)}}
