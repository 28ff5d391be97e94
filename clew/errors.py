"""The exceptions that users meet."""

from importlib.util import find_spec


class ClewError(Exception):
    """The base class of clew's own errors. The message names the cause."""


class ConfigError(ClewError, ValueError):
    """The settings, the tools or the arguments are wrong. Nothing was run."""


class RunError(ClewError):
    """The run id is unknown or taken, or another process owns the run."""


class RunFailed(ClewError, RuntimeError):
    """Raised by `Agent.graph` under a checkpointer. LangGraph retries no RuntimeError: a retry would write again."""


class StoreError(ClewError):
    """The store cannot be read or written."""


class Disconnected(StoreError):
    """The store's server cannot be reached, or the connection to it was lost."""


class ToolError(Exception):
    """Raised by a tool to tell the model what went wrong, and what to try instead."""

    def __init__(self, error: str, hint: str = "") -> None:
        super().__init__(error)
        self.error = error
        self.hint = hint


def install_hint(extra: str) -> str:
    """Say how to install an extra. It gives a path, since the package named clew in a registry is someone else's."""
    return f'In a clone of clew, run: pip install ".[{extra}]"'


def require_extra(extra: str, *modules: str, user: str) -> None:
    """Raise ConfigError unless an extra's modules are installed. `user` names the feature that needs them."""
    if not all(map(find_spec, modules)):
        raise ConfigError(f"{user} needs an extra. {install_hint(extra)}")
