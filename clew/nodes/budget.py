"""This module enforces a run's limits. A model call reserves its worst case, so workers cannot overshoot together."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Literal, NamedTuple

from clew.config.settings import Limits
from clew.ledger.entries import Halt
from clew.ledger.lane import CallRecord, Lane, Request
from clew.ledger.ledger import Ledger
from clew.models.base import Model

CANCELLED = "cancelled"
_SHORTEST_REPLY = 64
_STEPS_AHEAD = 3


class Halted(Exception):
    """The lane cannot go on until the run is resumed."""

    def __init__(
        self, status: Literal["stopped", "waiting", "failed"], reason: str | None = None, outage: bool = False
    ) -> None:
        super().__init__(reason)
        self.status, self.reason, self.outage = status, reason, outage

    @classmethod
    def like(cls, halt: Halt) -> "Halted":
        """Build the exception from a recorded Halt, such as a worker's."""
        return cls(halt.status, halt.reason, halt.outage)


class _Reservation(NamedTuple):
    account: str
    tokens: int
    cost: float


class Budget:
    """A budget enforces the limits on steps, calls, tokens, cost and time for all the lanes of a run."""

    def __init__(self, limits: Limits, ledger: Ledger) -> None:
        self.limits, self._ledger = limits, ledger
        self._reserved: list[_Reservation] = []
        self._released = asyncio.Event()
        self._deadlines: set[asyncio.Timeout] = set()
        self._is_cancelled, self._sleepers = False, 0

    @property
    def seconds_left(self) -> float:
        """The running time that is left."""
        return self.limits.seconds - self._ledger.clock

    def calls_left(self, lane: Lane) -> int:
        """Count the tool calls that a lane may still make."""
        return self.limits.tool_calls - self._ledger.tool_calls[lane.account]

    def allows(self, record: CallRecord) -> bool:
        """Whether a call fits the limit on calls. One that has begun, or is a part of another, is counted already."""
        return bool(record.started or record.parent) or self.calls_left(self._ledger.lanes[record.lane]) > 0

    def nearly_spent(self, lane: Lane) -> str | None:
        """Name the limit that about one more step like the lane's last would reach, if any."""
        last, usage, limits = lane.last_turn and lane.last_turn.reply, self._ledger.usage, self.limits
        if not last:
            return None
        left = {
            "tokens": limits.tokens - usage.tokens < _STEPS_AHEAD * (last.input_tokens + last.output_tokens),
            "cost": limits.cost and limits.cost - (usage.cost or 0) < _STEPS_AHEAD * (last.cost or 0),
            "seconds": self.seconds_left < _STEPS_AHEAD * last.seconds,
            "tool_calls": self.calls_left(lane) <= 0,
        }
        return next((name for name, is_near in left.items() if is_near), None)

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Interrupt the block with Halted when the run's time is up, or the run is cancelled."""
        if self.seconds_left <= 0 or self._is_cancelled:
            raise self._ended()
        try:
            async with asyncio.timeout(None if self._sleepers else self.seconds_left) as deadline:
                self._deadlines.add(deadline)
                try:
                    yield
                finally:
                    self._deadlines.remove(deadline)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise self._ended() from None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the run's clock, and its deadlines, while any lane is within this block."""
        self._add_sleeper(1)
        try:
            yield
        finally:
            self._add_sleeper(-1)

    def _add_sleeper(self, count: int) -> None:
        self._sleepers += count
        self._ledger.set_asleep(self._sleepers > 0)
        for deadline in (each for each in self._deadlines if not each.expired() and not self._is_cancelled):
            deadline.reschedule(None if self._sleepers else asyncio.get_running_loop().time() + self.seconds_left)

    def cancel(self) -> None:
        """Interrupt every `in_time` block, now and from now on."""
        self._is_cancelled = True
        for deadline in (each for each in self._deadlines if not each.expired()):
            deadline.reschedule(0)

    def _ended(self) -> Halted:
        return Halted("stopped", CANCELLED if self._is_cancelled else "seconds")

    @asynccontextmanager
    async def step(self, lane: Lane, model: Model, request: Request) -> AsyncIterator[int]:
        """Reserve one model call, and yield the tokens that its reply may have. Record the reply without awaiting."""
        allowed = request.reply_tokens
        while limit := self._passed(lane.account, model, request.tokens, allowed):
            if any(limit != "steps" or each.account == lane.account for each in self._reserved):
                # Others may use less than they reserved.
                self._released.clear()
                await self._released.wait()
            elif limit == "steps" or allowed <= _SHORTEST_REPLY:
                raise Halted("stopped", limit)
            else:
                allowed = max(_SHORTEST_REPLY, allowed * 3 // 4)
        reservation = _Reservation(lane.account, request.tokens + allowed, model.cost(request.tokens, allowed) or 0.0)
        self._reserved.append(reservation)
        try:
            yield allowed
        finally:
            self._reserved.remove(reservation)
            self._released.set()

    def _passed(self, account: str, model: Model, prompt: int, reply: int) -> str | None:
        usage, limits = self._ledger.usage, self.limits
        if self._ledger.steps[account] + sum(each.account == account for each in self._reserved) >= limits.steps:
            return "steps"
        if usage.tokens + sum(each.tokens for each in self._reserved) + prompt + reply > limits.tokens:
            return "tokens"
        cost = (usage.cost or 0) + sum(each.cost for each in self._reserved) + (model.cost(prompt, reply) or 0)
        return "cost" if limits.cost and cost > limits.cost else None

    def require_progress(self, lane: Lane, reply_tokens: int) -> None:
        """Stop a lane whose latest turns all brought nothing new."""
        idle = lane.idle_turns(reply_tokens)
        if len(idle) > self.limits.repeats:
            raise Halted("stopped", "reply_tokens" if idle[0].entry.cut_at else "repeats")
