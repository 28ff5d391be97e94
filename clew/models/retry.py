"""Retrying model requests, and telling whether a model works. The SDKs' own retries are off, as they would multiply."""

import asyncio
import contextlib
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from clew.config.settings import ModelConfig
from clew.ledger.lane import Request
from clew.ledger.parts import Message
from clew.models.base import Model
from clew.models.faults import ModelFault, Outage

T = TypeVar("T")
_LONGEST_WAIT = 600
_GREETING = Request("propose", [Message(role="user", text="Hello.")], reply_tokens=64)


async def with_retries(
    attempt: Callable[[], Awaitable[T]], config: ModelConfig, notify: Callable[[str], None] = lambda text: None
) -> T:
    """Await `attempt`, and after an Outage retry it with exponential backoff, up to `model.retries` times."""
    backoff = 0.5
    for _ in range(config.retries):
        try:
            return await attempt()
        except Outage as outage:
            if outage.retry_after > _LONGEST_WAIT:  # a fallback, or a later resume, serves better
                raise
            seconds = max(backoff + random.uniform(0, 0.25), outage.retry_after)
            notify(f"{outage} Trying again in {seconds:.1f} s.")
        await asyncio.sleep(seconds)
        backoff = min(backoff * 2, 30)
    return await attempt()


async def require_working(model: Model, suspect: bool = False) -> None:
    """Raise ModelFault if the model cannot be used. A test prompt is sent only if it is suspect or `reach` fails."""
    await with_retries(model.probe, model.config)
    if not suspect:
        with contextlib.suppress(ModelFault):  # some servers, and some keys, give replies but no list of models
            await model.reach()
            return
    await with_retries(lambda: model.ask(_GREETING), model.config)
