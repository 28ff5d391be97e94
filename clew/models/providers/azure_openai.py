"""Azure OpenAI. The model's name is that of its deployment."""

import os
from typing import Any

from langchain_openai import AzureChatOpenAI

from clew.config.settings import ModelConfig
from clew.errors import ConfigError
from clew.models.dialect import Dialect
from clew.models.http import require_page, required_key
from clew.models.openai_protocol import Chat, LosslessChat, OpenAIProtocolModel

_API_VERSION = "2025-04-01-preview"


class _Chat(LosslessChat, AzureChatOpenAI):
    pass


class AzureModel(OpenAIProtocolModel):
    """A model that is deployed on Azure OpenAI."""

    price_list = "azure"

    def __init__(self, config: ModelConfig) -> None:
        url = (config.base_url or os.getenv("AZURE_OPENAI_ENDPOINT", "")).rstrip("/")
        if not url:
            raise ConfigError(f"{config.name} needs an address. Set AZURE_OPENAI_ENDPOINT, or model.base_url.")
        self._key = required_key(config, "AZURE_OPENAI_API_KEY")
        version = os.getenv("OPENAI_API_VERSION") or _API_VERSION
        options: dict[str, Any] = {"model": config.model_id, "api_key": self._key}
        if url.endswith("/openai/v1"):  # there it speaks OpenAI's own protocol
            self._listing = f"{url}/models"
            super().__init__(config, Chat, url, **options, base_url=url)
        else:
            self._listing = f"{url}/openai/models?api-version={version}"
            options |= {"azure_deployment": config.model_id, "azure_endpoint": url, "api_version": version}
            super().__init__(config, _Chat, url, **options)
        self.dialect = Dialect(limit_field=config.max_tokens_field or "max_completion_tokens")

    async def reach(self) -> None:
        await require_page(self._listing, {"api-key": self._key.get_secret_value()}, self.address)


connect = AzureModel
