"""The settings of tracing."""

import os

from pydantic import Field, SecretStr

from clew.config.section import Section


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
