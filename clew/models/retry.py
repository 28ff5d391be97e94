"""The only retry layer for model requests. The SDKs' own retries are off, since the two would multiply."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from clew.config.settings import ModelConfig
from clew.models.faults import Outage

T = TypeVar("T")
_LONGEST_WAIT = 600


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
