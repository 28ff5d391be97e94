"""The embedded engine: mistral.rs in this process, with no server and no key."""

import functools
import importlib.util
import json
import os
import threading
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from clew.config.settings import ModelConfig, Prices
from clew.errors import ConfigError, install_hint
from clew.ledger.lane import Request
from clew.models.base import DEFAULT_WINDOW, FREE, Bound, Model, Traits
from clew.models.faults import ModelFault
from clew.plain import shorten
from clew.threads import in_thread

_ROLES = {"system": "system", "human": "user", "ai": "assistant"}
# Without this the grammar allows any run of white space, and a small model fills its reply with it.
_ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
_loading = threading.Lock()


def require_engine() -> None:
    if not all(map(importlib.util.find_spec, ("mistralrs", "huggingface_hub"))):
        raise ConfigError(f"The embedded engine is not installed. {install_hint('local')}")


@functools.cache
def fetch_weights(model_id: str) -> Path:
    """The model's folder. A hub id is downloaded once, with a progress bar."""
    if Path(model_id).is_dir():
        return Path(model_id)
    from huggingface_hub import snapshot_download

    files = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
    try:
        folder = Path(snapshot_download(model_id, allow_patterns=files, local_files_only=True))
        if _is_whole(folder):
            return folder
    except (OSError, ValueError):
        pass
    try:
        return Path(snapshot_download(model_id, allow_patterns=files))
    except Exception as error:  # the hub's client raises its own errors, and those of its HTTP library
        raise ModelFault(f"{model_id} is no folder, and cannot be downloaded: {shorten(str(error), 160)}") from error


def _is_whole(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return all(
        (folder / name).exists() for name in (*weights, "config.json", "tokenizer.json", "tokenizer_config.json")
    )


@functools.cache
def _engine(folder: Path) -> Any:
    os.environ.setdefault("RUST_LOG", "error")  # else it logs a screenful on loading
    import mistralrs

    which: Any = mistralrs.Which.Plain(model_id=str(folder))
    return mistralrs.Runner(which, in_situ_quant="Q8_0", token_source="none")


class _Chat(BaseChatModel):
    model: str

    @property
    def _llm_type(self) -> str:
        return "mistralrs"

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        with _loading:
            engine = _engine(fetch_weights(self.model))
        import mistralrs

        shape = options["shape"]
        response = engine.send_chat_completion_request(
            mistralrs.ChatCompletionRequest(
                model="default",
                messages=[{"role": _ROLES[message.type], "content": str(message.text)} for message in messages],
                max_tokens=options["max_tokens"],
                temperature=options["temperature"],
                grammar_type="json_schema" if shape else None,
                grammar=json.dumps(shape | _ONE_LINE) if shape else None,
                enable_thinking=False,
            )
        )
        choice, used = response.choices[0], response.usage
        message = AIMessage(
            choice.message.content or "",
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


class LocalModel(Model):
    def __init__(self, config: ModelConfig) -> None:
        require_engine()
        if config.calling == "native":
            raise ConfigError('The embedded engine always decodes under a schema. Remove model.calling = "native".')
        super().__init__(config, _Chat(model=config.model_id))

    @property
    def prices(self) -> Prices | None:
        return self.config.prices or FREE

    async def probe(self) -> Traits:
        folder = await in_thread(lambda: fetch_weights(self.config.model_id))
        try:
            trained = json.loads((folder / "config.json").read_bytes()).get("max_position_embeddings")
        except (OSError, ValueError):
            raise ModelFault(f"{folder} is not a model's folder: it has no readable config.json.") from None
        wanted = self.config.context_tokens or DEFAULT_WINDOW
        parameters = sum(file.stat().st_size for file in folder.glob("*.safetensors")) // 2  # they are 16-bit
        return Traits(min(wanted, trained or wanted), calls_tools=False, parameters=parameters)

    def bind(self, request: Request) -> Bound:
        temperature = self.config.temperature or 0.0
        return self.chat.bind(shape=request.shape, max_tokens=request.reply_tokens, temperature=temperature)
