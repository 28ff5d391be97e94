"""The embedded engines: llama.cpp for a GGUF file, and mistral.rs for safetensors."""

from clew.config.settings import ModelConfig
from clew.models.base import Model
from clew.models.embedded.weights import is_gguf, require_engine


def connect(config: ModelConfig) -> Model:
    """Create the model with the engine that its file format needs."""
    require_engine(config.model_id)
    if is_gguf(config.model_id):
        from clew.models.embedded.llama_cpp import GgufModel

        return GgufModel(config)
    from clew.models.embedded.mistral_rs import SafetensorsModel

    return SafetensorsModel(config)
