"""clew: an agent that keeps its task, survives a kill, and checks its answers by code.

The names below, `clew.events`, `clew.testing` and `clew.topology` are public. Other modules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clew.errors import ClewError, ConfigError, RunError, RunFailed, StoreError, ToolError
from clew.version import __version__

if TYPE_CHECKING:
    from clew.agent import Agent
    from clew.config.settings import Config
    from clew.queue.client import Queue
    from clew.queue.worker import Worker
    from clew.result import Appendix, Result, ToolResult
    from clew.tools.options import tool

__all__ = [
    "Agent",
    "Appendix",
    "ClewError",
    "Config",
    "ConfigError",
    "Queue",
    "Result",
    "RunError",
    "RunFailed",
    "StoreError",
    "ToolError",
    "ToolResult",
    "Worker",
    "__version__",
    "tool",
]

# Imported on first use, so that `clew --help` does not wait for LangGraph.
_MODULES = {
    "Agent": "clew.agent",
    "Appendix": "clew.result",
    "Config": "clew.config.settings",
    "Queue": "clew.queue.client",
    "Result": "clew.result",
    "ToolResult": "clew.result",
    "Worker": "clew.queue.worker",
    "tool": "clew.tools.options",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'clew' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
