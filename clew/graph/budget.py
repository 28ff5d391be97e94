"""The run's one budget. A model call reserves its worst case first, so that workers cannot overshoot together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from clew.config.settings import Limits
from clew.ledger.lane import Lane, Request
from clew.ledger.ledger import Ledger
from clew.models.base import Model

_SHORTEST_REPLY = 64


class Halted(Exception):
    """The lane cannot go on until the run is resumed."""

    def __init__(
        self, status: Literal["stopped", "waiting", "failed"], reason: str | None = None, outage: bool = False
    ) -> None:
        super().__init__(reason)
        self.status, self.reason, self.outage = status, reason, outage


class Budget:
    def __init__(self, limits: Limits, ledger: Ledger) -> None:
        self.limits, self._ledger = limits, ledger
        self._reserved: list[tuple[int, float]] = []
        self._released = asyncio.Event()

    @property
    def seconds_left(self) -> float:
        return self.limits.seconds - self._ledger.clock

    @property
    def calls_left(self) -> int:
        return self.limits.tool_calls - self._ledger.usage.tool_calls

    @asynccontextmanager
    async def step(self, model: Model, request: Request) -> AsyncIterator[int]:
        """Reserve one model call, and give the length that its reply may have. Record the reply without awaiting."""
        allowed = request.reply_tokens
        while limit := self._passed(model, request.tokens, allowed):
            if self._reserved:  # others may use less than they reserved
                self._released.clear()
                await self._released.wait()
            elif limit == "steps" or allowed <= _SHORTEST_REPLY:
                raise Halted("stopped", limit)
            else:
                allowed = max(_SHORTEST_REPLY, allowed * 3 // 4)
        reservation = (request.tokens + allowed, model.cost(request.tokens, allowed) or 0.0)
        self._reserved.append(reservation)
        try:
            yield allowed
        finally:
            self._reserved.remove(reservation)
            self._released.set()

    def _passed(self, model: Model, prompt: int, reply: int) -> str | None:
        usage, limits = self._ledger.usage, self.limits
        if usage.steps + len(self._reserved) >= limits.steps:
            return "steps"
        if usage.tokens + sum(tokens for tokens, _ in self._reserved) + prompt + reply > limits.tokens:
            return "tokens"
        cost = (usage.cost or 0) + sum(cost for _, cost in self._reserved) + (model.cost(prompt, reply) or 0)
        return "cost" if limits.cost and cost > limits.cost else None

    def require_progress(self, lane: Lane, reply_tokens: int) -> None:
        """Stop a lane whose latest turns all brought nothing new."""
        idle = lane.idle_turns(reply_tokens)
        if len(idle) > self.limits.repeats:
            raise Halted("stopped", "reply_tokens" if idle[0].entry.cut_at else "repeats")
