"""The one retry layer. The SDKs' own are switched off, as they would multiply with it."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from clew.config.settings import ModelConfig
from clew.models.faults import Outage

T = TypeVar("T")

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30


async def with_retries(
    attempt: Callable[[], Awaitable[T]], config: ModelConfig, notify: Callable[[str], None] | None = None
) -> T:
    for tries in range(config.retries):
        try:
            return await attempt()
        except Outage as outage:
            backoff = min(_FIRST_WAIT * 2**tries, _LONGEST_WAIT) * random.uniform(0.75, 1.25)
            wait = max(backoff, outage.retry_after)
            if notify:
                notify(f"{outage} Trying again in {wait:.1f} s.")
            await asyncio.sleep(wait)
    return await attempt()
