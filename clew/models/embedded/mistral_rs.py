"""A folder of safetensors, run by mistral.rs in this process at 8 bits."""

import functools
import json
import os
import threading
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from clew.config.settings import ModelConfig
from clew.ledger.lane import Request
from clew.models.base import DEFAULT_WINDOW, Bound, Capabilities, Model
from clew.models.embedded.weights import fetch_weights
from clew.models.faults import ModelFault
from clew.models.prices import FREE
from clew.plain import to_json
from clew.threads import in_thread

_ROLES = {"system": "system", "human": "user", "ai": "assistant", "tool": "tool"}
# Without this the grammar allows any run of white space, and a small model fills its reply with it.
_ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
_loading = threading.Lock()


@functools.cache
def _engine(folder: Path) -> Any:
    os.environ.setdefault("RUST_LOG", "error")  # else it logs a screenful on loading
    import mistralrs

    which: Any = mistralrs.Which.Plain(model_id=str(folder))
    return mistralrs.Runner(which, in_situ_quant="Q8_0", token_source="none")


def _as_sent(message: BaseMessage) -> dict[str, str]:
    """Convert a message for the engine. It takes only text, so earlier tool calls are written as JSON."""
    calls = (to_json({"name": call["name"], "arguments": call["args"]}) for call in getattr(message, "tool_calls", ()))
    return {"role": _ROLES[message.type], "content": "\n".join(calls) or str(message.text)}


class _Chat(BaseChatModel):
    config: ModelConfig

    @property
    def _llm_type(self) -> str:
        return "mistralrs"

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        with _loading:
            engine = _engine(fetch_weights(self.config.model_id))
        import mistralrs

        request: Request = options["request"]
        settings: dict[str, Any] = {
            "messages": list(map(_as_sent, messages)),
            "max_tokens": request.reply_tokens,
            "temperature": self.config.temperature or 0.0,
            "enable_thinking": self.config.reasoning not in (None, "off"),
        }
        if request.shape:
            settings |= {"grammar_type": "json_schema", "grammar": json.dumps(request.shape | _ONE_LINE)}
        if request.tools:
            settings |= {"tool_schemas": list(map(to_json, request.tools)), "tool_choice": mistralrs.ToolChoice.Auto}
        sent = mistralrs.ChatCompletionRequest(model="default", **settings | self.config.extra_body)
        response = engine.send_chat_completion_request(sent)
        choice, used = response.choices[0], response.usage
        calls = (call.function for call in choice.message.tool_calls or ())
        message = AIMessage(
            choice.message.content or "",
            # Their arguments are still text, which the reader of replies takes.
            invalid_tool_calls=[{"name": each.name, "args": each.arguments, "id": None} for each in calls],
            response_metadata={"finish_reason": choice.finish_reason},
            usage_metadata={
                "input_tokens": used.prompt_tokens,
                "output_tokens": used.completion_tokens,
                "total_tokens": used.total_tokens,
            },
        )
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        return await in_thread(lambda: self._generate(messages, **options))


class SafetensorsModel(Model):
    """A safetensors model that mistral.rs runs in this process."""

    listing = FREE

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, _Chat(config=config))

    async def probe(self) -> Capabilities:
        folder = await in_thread(lambda: fetch_weights(self.config.model_id))
        try:
            trained = json.loads((folder / "config.json").read_bytes()).get("max_position_embeddings")
        except (OSError, ValueError):
            raise ModelFault(f"{folder} is not a model's folder: it has no readable config.json.") from None
        wanted = self.config.context_tokens or DEFAULT_WINDOW
        return Capabilities(min(wanted, trained or wanted), "tools" in _template(folder), forces_calls=False)

    def bind(self, request: Request) -> Bound:
        return self.chat.bind(request=request)


def _template(folder: Path) -> str:
    if (file := folder / "chat_template.jinja").exists():
        return file.read_text("utf-8")
    file = folder / "tokenizer_config.json"
    return str(json.loads(file.read_bytes()).get("chat_template")) if file.exists() else ""
