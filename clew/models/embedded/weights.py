"""A model's weights: on disk, or downloaded from the Hugging Face hub."""

import contextlib
import functools
import json
from pathlib import Path

from clew.errors import require_extra
from clew.models.faults import ModelFault
from clew.plain import shorten

_INDEX = "model.safetensors.index.json"
_OPTIONAL = (
    *("tokenizer.json", "tokenizer.model", "special_tokens_map.json", "chat_template.jinja", "chat_template.json"),
    *("generation_config.json", "preprocessor_config.json", "processor_config.json", _INDEX),
)


def is_gguf(model_id: str) -> bool:
    """Return whether a model id names a GGUF file, and not a folder of safetensors."""
    return model_id.lower().endswith(".gguf")


def require_engine(model_id: str) -> None:
    """Raise ConfigError if the engine that this model needs is not installed."""
    engine = "xllamacpp" if is_gguf(model_id) else "mistralrs"
    require_extra("local", engine, "huggingface_hub", user="The embedded engine")


@functools.cache
def fetch_weights(model_id: str) -> Path:
    """Return the path of the model's file or folder. A model on the hub is downloaded once, with a progress bar."""
    if Path(model_id).exists():
        return Path(model_id)
    download = _download_file if is_gguf(model_id) else _download_folder
    with contextlib.suppress(OSError, ValueError):
        return download(model_id, offline=True)
    try:
        return download(model_id, offline=False)
    except Exception as error:  # the hub's client raises its own errors, and those of its HTTP library
        cause = shorten(str(error), 160)
        raise ModelFault(f"{model_id} is not on this disk, and cannot be downloaded: {cause}") from error


def _download_file(model_id: str, offline: bool) -> Path:
    from huggingface_hub import hf_hub_download

    if model_id.count("/") < 2 or model_id.startswith((".", "/")):
        raise ValueError("a file on the hub is written OWNER/REPOSITORY/FILE.gguf")
    owner, repository, file = model_id.split("/", 2)
    return Path(hf_hub_download(f"{owner}/{repository}", file, local_files_only=offline))


def _download_folder(model_id: str, offline: bool) -> Path:
    """Fetch file by file, since not every mirror lists a repository. The weights come last, to mark it complete."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    fetch = functools.partial(hf_hub_download, model_id, local_files_only=offline)
    folder = Path(fetch("config.json")).parent
    for name in _OPTIONAL:
        with contextlib.suppress(EntryNotFoundError):
            fetch(name)
    index = folder / _INDEX
    weights = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    for name in ("tokenizer_config.json", *sorted(weights)):
        fetch(name)
    return folder
