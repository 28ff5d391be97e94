"""A scripted reply, as each service writes it."""

import json
import re


def openai(say, tokens):
    message = {"role": "assistant", "content": say.text} | ({"reasoning_content": say.thought} if say.thought else {})
    for index, (name, arguments) in enumerate(say.calls):
        function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        message.setdefault("tool_calls", []).append({"id": f"c{index}", "type": "function", "function": function})
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    return {
        "id": "chat",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": say.finish}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": say.cached}},
    }


def ollama(say, tokens):
    written = [{"function": {"name": name, "arguments": arguments}} for name, arguments in say.calls]
    done = {"done": True, "done_reason": say.finish, "prompt_eval_count": tokens, "eval_count": 10}
    message = {"role": "assistant", "content": say.text, "tool_calls": written, "thinking": say.thought}
    return {"model": "m", "message": message, **(done if say.finish else {"done": False})}


def as_events(page):
    """A reply of OpenAI's protocol, streamed a word at a time."""
    [choice] = page["choices"]
    message = choice["message"]
    deltas = [{"role": "assistant", "content": word} for word in re.findall(r"\s*\S+", message["content"]) or [""]]
    deltas += [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(message.get("tool_calls", ()))]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": choice["finish_reason"]}]
    chunks = [page | {"choices": [each | {"index": 0}], "usage": None} for each in choices] + [page | {"choices": []}]
    return "".join(f"data: {each}\n\n" for each in (*map(json.dumps, chunks), "[DONE]")).encode()


def responses(say, tokens):
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": say.thought}] * bool(say.thought)
    for n, (name, arguments) in enumerate(say.calls):
        call = {"id": f"fc_{n}", "call_id": f"c{n}", "name": name, "arguments": json.dumps(arguments)}
        output.append({"type": "function_call", **call})
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    return {"id": "resp_1", "object": "response", "model": "m", "status": "completed", "output": output, "usage": usage}


def anthropic(say, tokens):
    content = [{"type": "thinking", "thinking": "Hm.", "signature": say.thought}] * bool(say.thought)
    content += [{"type": "text", "text": say.text}] * bool(say.text)
    for n, (name, arguments) in enumerate(say.calls):
        content.append({"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": arguments})
    usage = {"input_tokens": tokens, "output_tokens": 10, "cache_creation_input_tokens": 1000}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": content,
        "stop_reason": "tool_use" if say.calls else say.finish.replace("stop", "end_turn"),
        "usage": usage | {"cache_read_input_tokens": say.cached},
    }


def gemini(say, tokens):
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in say.calls]
    first, *rest = parts or [{"text": say.text}]
    content = {"role": "model", "parts": [first | ({"thoughtSignature": say.thought} if say.thought else {}), *rest]}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10, "thoughtsTokenCount": 30}
    return {
        "candidates": [{"content": content, "finishReason": say.finish.upper()}],
        "usageMetadata": usage | {"totalTokenCount": tokens + 40},
    }


_BY_PATH = {
    "/api/chat": ollama,
    "/v1/chat/completions": openai,
    "/openai/deployments/m/chat/completions": openai,
    "/v1/responses": responses,
    "/v1/messages": anthropic,
    "/v1beta/models/m:generateContent": gemini,
}


def writer_for(path):
    return _BY_PATH.get(path.partition("?")[0].replace("streamGenerate", "generate").replace("/openai/v1", "/v1"))
