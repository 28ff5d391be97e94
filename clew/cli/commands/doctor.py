"""clew doctor: say what is wrong with a set-up, and how to mend it."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing
from typing import Literal

from clew.calling.prompts.tokens import estimate_tokens
from clew.cli.options import Arguments
from clew.cli.terminal import console, plain_text
from clew.config.settings import Config, ModelConfig
from clew.config.texts import prompts
from clew.errors import ClewError
from clew.ledger.store import open_store
from clew.models.choose import choose, connect
from clew.models.faults import ModelFault
from clew.plain import to_json
from clew.threads import iterate
from clew.tools.builtin import own_tools
from clew.tools.load import Toolset, load_toolset

Finding = tuple[Literal["ok", "warning", "problem"], str]
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_COMFORTABLE_ROOM = 1500


def main(args: Arguments) -> int:
    """Check the store, the tools and the models, and return 1 if any has a problem."""
    out, levels = console(), set()
    for level, text in iterate(_diagnose(args.config)):
        levels.add(level)
        out.print(plain_text(f"{level:8}", _COLOURS[level]) + plain_text(text), soft_wrap=True)
    return int("problem" in levels)


async def _diagnose(config: Config) -> AsyncGenerator[Finding, None]:
    try:
        yield "ok", f"Store: {open_store(config.store).place}"
    except ClewError as error:
        yield "problem", str(error)
    notices: list[str] = []
    try:
        async with AsyncExitStack() as stack:
            tools = (await load_toolset(config, Toolset([], []), stack, notices.append)).by_name
        own = ", ".join(tool.name for tool in own_tools(tools))
        yield ("ok", f"Tools: {own}") if own else ("warning", "No tools. Give --docs, or tools.python.")
    except ClewError as error:
        tools = {}
        yield "problem", str(error)
    undescribed = [name for name, tool in tools.items() if not tool.description]
    for notice in notices + [f"Tool {name} has no description. Give it a docstring." for name in undescribed]:
        yield "warning", notice
    fixed = estimate_tokens(prompts.SYSTEM + config.instructions + to_json([tool.schema for tool in tools.values()]))
    for settings in config.models:
        try:
            async for finding in _diagnose_model(settings, config, fixed):
                yield finding
        except (ClewError, ModelFault) as error:
            yield "problem", str(error)


async def _diagnose_model(settings: ModelConfig, config: Config, fixed: int) -> AsyncIterator[Finding]:
    if not settings.name:
        name, why = await choose(download=False)
        yield "ok", f"No model is set, so a run would use {name}: {why}"
        if name.startswith("local:"):  # looking closer would start a large download
            return
        settings = settings.model_copy(update={"name": name})
    async with aclosing(connect(settings)) as model:
        await model.reach()
        traits = await model.probe()
    how = "calls tools" if traits.calls_tools else "has no tool calling, so its replies are constrained"
    yield "ok", f"Model: {model.name} {how}. Its window is {traits.window:,} tokens."
    if settings.context_tokens and settings.context_tokens > traits.window:
        yield "warning", f"model.context_tokens is above the {traits.window:,} that the model can take. Lower it."
    if (room := traits.window - config.limits.reply_room(traits.window) - fixed) < _COMFORTABLE_ROOM:
        left = f"the tools and the reply leave {max(0, room):,} tokens for the task and results"
        fix = "Raise model.context_tokens, or use fewer tools."
        yield "problem" if room < 300 else "warning", f"The window is too small: {left}. {fix}"
    model.require_price(config.limits)
