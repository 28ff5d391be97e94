"""Gathering an agent's tools and checks from its settings and from code."""

import hashlib
import importlib.machinery
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from clew.config.files import read_text
from clew.config.servers import servers_of
from clew.config.settings import Config
from clew.errors import ConfigError, require_extra
from clew.threads import in_thread
from clew.tools.adapt import as_tool
from clew.tools.builtin import BUILT_IN, RUN_CODE, SLEEP, ask_user
from clew.tools.contract import Tool
from clew.tools.notes import NOTE_TOOLS
from clew.tools.options import is_langchain_tool, options_of

_CHECK_PREFIX = "check_"
_loaded: dict[Path, tuple[str, ModuleType]] = {}


@dataclass
class Toolset:
    """An agent's own tools and custom checks."""

    tools: list[Tool]
    checks: list[Callable[..., Any]]

    @property
    def by_name(self) -> dict[str, Tool]:
        """The tools by name, followed by the built-in tools whose names they do not take."""
        tools: dict[str, Tool] = {}
        for tool in self.tools:
            if tools.setdefault(tool.name, tool) is not tool:
                raise ConfigError(f"Two tools are named {tool.name}. Rename one.")
        return tools | {name: tool for name, tool in BUILT_IN.items() if name not in tools}


async def load_toolset(
    config: Config, from_code: Toolset, stack: AsyncExitStack, notify: Callable[[str], None]
) -> Toolset:
    """Load the tools and checks of one run. Their connections are closed with `stack`."""
    found = [given for path in config.tools.python for given in _tools_in(path)]
    if folder := config.tools.docs:
        from clew.tools.docs.pack import docs_tools

        found += _made_from(folder, await in_thread(lambda: docs_tools(folder, notify)))
    if config.tools.files:
        from clew.tools.files.pack import file_tools

        found += _made_from(config.tools.files, file_tools(config.tools.files, config.tools.approve_edits))
    if config.tools.shell:
        from clew.tools.files.shell import shell_tool

        found += _made_from(config.tools.files, [shell_tool(config)])
    if config.tools.ask:
        found += _made_from(config.tools.files, [ask_user])
    if config.tools.code:
        require_extra("code", "pydantic_monty", user="tools.code")
    found += [*[RUN_CODE] * config.tools.code, *[SLEEP] * config.tools.sleep, *NOTE_TOOLS * bool(config.memory.notes)]
    checks = [*from_code.checks, *_checks_in(config.checks.python)]
    if config.tools.npm:
        from clew.tools.npm.advice import package_check
        from clew.tools.npm.pack import npm_tools

        search, look_up = await npm_tools(config.tools.npm, stack)
        found += _made_from(config.tools.npm, [search, look_up])
        checks.append(package_check(look_up))
    tools = [*from_code.tools, *map(as_tool, found)]
    if servers := servers_of(config.tools):
        require_extra("mcp", "mcp", user="An MCP server")
        from clew.tools.mcp.pack import mcp_tools

        tools += await mcp_tools(servers, {*BUILT_IN, *(tool.name for tool in tools)}, stack, notify)
    return Toolset(tools, checks)


def _made_from(setting: Any, tools: Iterable[Any]) -> list[Tool]:
    return [replace(as_tool(each), origin=setting) for each in tools]


def _checks_in(paths: Iterable[Path]) -> list[Callable[..., Any]]:
    checks: list[Callable[..., Any]] = []
    for path in paths:
        found = [v for name, v in vars(module_at(path)).items() if name.startswith(_CHECK_PREFIX) and callable(v)]
        if not found:
            raise ConfigError(f"{path} holds no check. Name its function {_CHECK_PREFIX}something.")
        checks += found
    return checks


def _tools_in(path: Path) -> list[Any]:
    """Return a file's `__all__`, or else its marked tools and its own public functions with types and a docstring."""
    module = module_at(path)
    if hasattr(module, "__all__"):
        return [getattr(module, name, name) for name in module.__all__]
    members = {id(value): value for name, value in vars(module).items() if not name.startswith("_")}.values()
    confirms = [options.confirm for value in members if (options := options_of(value))]

    def is_tool(value: Any) -> bool:
        if isinstance(value, Tool) or options_of(value) or is_langchain_tool(value):
            return True
        if not inspect.isfunction(value) or value.__module__ != module.__name__ or value in confirms:
            return False
        parameters = inspect.signature(value).parameters.values()
        is_check = [p.name for p in parameters] == ["draft", "evidence"]
        return bool(value.__doc__) and not is_check and all(p.annotation is not p.empty for p in parameters)

    if not (found := list(filter(is_tool, members))):
        raise ConfigError(f"{path} holds no tool. A tool is a function with typed parameters and a docstring.")
    return found


def module_at(path: Path) -> ModuleType:
    """Import a user's Python file. It is run again only when its text changes."""
    source = read_text(path)
    if path in _loaded and _loaded[path][0] == source:
        return _loaded[path][1]
    name = f"clew_user_{hashlib.sha256(str(path).encode()).hexdigest()[:8]}"
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None, origin=str(path)))
    module.__file__ = str(path)
    sys.modules[name] = module  # dataclasses and pydantic look their module up
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its neighbours; last, so that none shadows a package
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else str(path)
        raise ConfigError(f"{where}: {type(error).__name__}: {error}") from error
    _loaded[path] = source, module
    return module
