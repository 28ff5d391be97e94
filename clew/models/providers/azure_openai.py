"""Azure OpenAI. The model's name is that of its deployment."""

import os

from langchain_openai import AzureChatOpenAI

from clew.config.settings import ModelConfig
from clew.errors import ConfigError
from clew.models.dialect import Dialect
from clew.models.http import require_page, required_key
from clew.models.openai_protocol import LosslessChat, OpenAIProtocolModel

_API_VERSION = "2025-04-01-preview"


class _Chat(LosslessChat, AzureChatOpenAI):
    pass


class AzureModel(OpenAIProtocolModel):
    """A model that is deployed on Azure OpenAI."""

    price_list = "azure"

    def __init__(self, config: ModelConfig) -> None:
        self._url = (config.base_url or os.getenv("AZURE_OPENAI_ENDPOINT", "")).rstrip("/")
        if not self._url:
            raise ConfigError(f"{config.name} needs an address. Set AZURE_OPENAI_ENDPOINT, or model.base_url.")
        self._key = required_key(config, "AZURE_OPENAI_API_KEY")
        self._version = os.getenv("OPENAI_API_VERSION") or _API_VERSION
        super().__init__(
            config,
            _Chat,
            self._url,
            model=config.model_id,
            azure_deployment=config.model_id,
            azure_endpoint=self._url,
            api_key=self._key,
            api_version=self._version,
        )
        self.dialect = Dialect(limit_field=config.max_tokens_field or "max_completion_tokens")

    async def reach(self) -> None:
        headers = {"api-key": self._key.get_secret_value()}
        await require_page(f"{self._url}/openai/models?api-version={self._version}", headers, self.address)


connect = AzureModel
