"""The settings of outside services: MCP servers, the npm registry and LangSmith."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from clew.config.section import Amount, FromZero, Section


def _as_text(given: Any) -> Any:
    return json.dumps(given) if isinstance(given, int | float) else str(given) if isinstance(given, Path) else given


def _as_patterns(given: Any) -> Any:
    return ["*"] * given if isinstance(given, bool) else [given] if isinstance(given, str) else given


Text = Annotated[str, BeforeValidator(_as_text)]
Secret = Annotated[SecretStr, BeforeValidator(_as_text)]
Patterns = Annotated[list[str], BeforeValidator(_as_patterns)]


class McpServer(Section):
    """The settings of one MCP server, under `[tools.mcp.NAME]`."""

    command: Text | None = None
    """The program that serves over standard input and output."""
    args: list[Text] = []
    """Its arguments."""
    env: dict[str, Secret] = {}
    """Its environment variables. Never stored with a run, unless written `${NAME}`."""
    cwd: Path | None = None
    """Its working folder. Unset: that of the file that names it."""
    url: str | None = None
    """The address of a server over HTTP."""
    headers: dict[str, Secret] = {}
    """Sent with each request. Never stored with a run, unless written `${NAME}`."""
    tools: Patterns = ["*"]
    """The tools to use, by name or by a pattern such as `read_*`."""
    read_only: Patterns = []
    """Tools that only read, though they do not say so."""
    volatile: Patterns = []
    """Reads whose result changes by itself, so that polling them is no repeat."""
    approve: bool = False
    """Wait for a person before each write."""
    start_timeout: Amount = 60
    """Seconds for the server to start and list its tools."""

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if (self.command or self.args or self.env) and (self.url or self.headers):
            raise ValueError("give command, args and env, or else url and headers, but not both")
        return self


class NpmConfig(Section):
    """The settings of the npm pack, under `[tools.npm]`."""

    registry: str | None = None
    """The registry's address. Unset: as npm is configured."""
    token: Secret | None = None
    """The registry's token. Never stored with a run, unless written `${NAME}`. Unset: as npm is configured."""
    downloads: str | None = None
    """The address of a service that counts downloads. Unset: the counts in the registry's search results."""
    cache_hours: FromZero = 24
    """How long the registry's replies are used again."""


class Tracing(Section):
    """The settings of tracing to LangSmith, under `[langsmith]`."""

    enabled: bool | None = None
    """Send traces to LangSmith. Unset: only if `LANGSMITH_TRACING` is `true`."""
    project: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The project that gets the traces. Unset: `LANGSMITH_PROJECT`, else `default`."""
    base_url: str | None = None
    """The address of LangSmith's API. Unset: `LANGSMITH_ENDPOINT`, else the hosted service."""
    api_key: SecretStr | None = Field(default=None, exclude=True)
    """Never stored with a run. Unset: `LANGSMITH_API_KEY`."""
    hide_inputs: bool = False
    """Send no task, prompt or arguments. `LANGSMITH_HIDE_INPUTS=true` does the same."""
    hide_outputs: bool = False
    """Send no reply, result, answer or error text. `LANGSMITH_HIDE_OUTPUTS=true` does the same."""


def variable(*names: str) -> str | None:
    """Return the first of these LangSmith variables that is set. The SDK may have cached them before `.env` loaded."""
    values = (os.getenv(f"{prefix}_{name}", "").strip() for name in names for prefix in ("LANGSMITH", "LANGCHAIN"))
    return next(filter(None, values), None)
