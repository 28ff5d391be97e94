"""The one retry layer. The SDKs' own are switched off, as they would multiply with it."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from clew.config.settings import ModelConfig
from clew.models.faults import Outage

T = TypeVar("T")

_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.25)


async def with_retries(
    attempt: Callable[[], Awaitable[T]], config: ModelConfig, notify: Callable[[str], None] = lambda text: None
) -> T:
    def pause(state: tenacity.RetryCallState) -> float:
        return max(_BACKOFF(state), _outage(state).retry_after)

    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(Outage),
        stop=tenacity.stop_after_attempt(config.retries + 1),
        wait=pause,
        before_sleep=lambda state: notify(f"{_outage(state)} Trying again in {state.upcoming_sleep:.1f} s."),
        reraise=True,
    )

    async def awaited() -> T:  # tenacity awaits only what is declared async
        return await attempt()

    return await retrying(awaited)


def _outage(state: tenacity.RetryCallState) -> Outage:
    outage = state.outcome and state.outcome.exception()
    assert isinstance(outage, Outage)
    return outage
