"""One run's limits on cost, tokens and time, shared by everything that it does."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from functools import partial

from selfmend.core import defaults
from selfmend.core.backend import Backend, Request
from selfmend.core.durations import format_duration
from selfmend.core.ending import Halt
from selfmend.core.errors import SelfmendError
from selfmend.core.settings import Settings
from selfmend.ledger import reservations
from selfmend.ledger.calls import OpenCall
from selfmend.ledger.log import RunLog
from selfmend.ledger.reservations import Account, BudgetUse

RETRY_SECONDS = 0.5


def share_of(limit: float, account: Account, sharers: int) -> float | None:
    """What to set aside for a call, or `None` until some of those under way have finished.

    A call needs as much as the dearest so far. The first, of unknown price, needs all there is.
    """
    left = limit - account.spent
    needed = left if account.dearest is None else min(account.dearest, left)
    free = left - account.held
    return max(needed, free / sharers) if free >= needed and free > 0 else None


class Budget:
    def __init__(self, log: RunLog, settings: Settings) -> None:
        self.limits = settings
        self.shared = False
        """Other machines spend it too, so each call reserves its share in the ledger."""
        self._log = log
        self._in_flight = 0
        self._worked = log.record().seconds
        self._waited = 0.0
        self._waiters = 0
        self._last_reading = time.monotonic()

    @property
    def seconds(self) -> float:
        """The run's time over all its resumptions, less its waits for an agent to come back."""
        self._read_clock()
        return self._worked

    @property
    def wait_left(self) -> float:
        self._read_clock()
        return self.limits.max_wait - self._waited

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._read_clock()
        self._waiters += 1
        try:
            yield
        finally:
            self._read_clock()
            self._waiters -= 1

    def require_time(self) -> None:
        if self.seconds >= (limit := self.limits.max_time):
            raise self._spent(f"time limit of {format_duration(limit)}", "--max-time")

    @asynccontextmanager
    async def call(
        self, node: str, agent: Backend, request: Request
    ) -> AsyncIterator[tuple[Request, OpenCall]]:
        """The request with its share of what is left, and its record; `Halt` if nothing is left."""
        if not agent.traits.priced and self.limits.max_tokens is None:
            request = replace(request, max_tokens=self._unpriced_tokens_left())
        if self.shared:
            async with self._reserved(node, agent, request) as granted:
                yield granted
            return
        request = self._grant(request, max(self.limits.experts, self._in_flight + 1))
        self._in_flight += 1
        try:
            yield request, self._log.calls.begin(node, agent.name, request)
        finally:
            self._in_flight -= 1

    def _unpriced_tokens_left(self) -> int:
        limit = defaults.UNPRICED_TOKENS
        if (left := limit - self._log.calls.spend().unpriced_tokens) <= 0:
            raise self._spent(f"limit of {limit:,} tokens at an unknown price", "--max-tokens")
        return left

    def _grant(self, request: Request, sharers: int) -> Request:
        spend, limits = self._log.calls.spend(), self.limits
        cost, tokens = spend.usage.cost_usd or 0, spend.budgeted_tokens
        self._require_room(cost, tokens)
        max_tokens = limits.max_tokens and max(1, (limits.max_tokens - tokens) // sharers)
        max_cost = (limits.cost_limit - cost) / sharers
        return replace(request, max_cost=max_cost, max_tokens=max_tokens or request.max_tokens)

    @asynccontextmanager
    async def _reserved(
        self, node: str, agent: Backend, request: Request
    ) -> AsyncIterator[tuple[Request, OpenCall]]:
        share = partial(self._share, request, agent.traits.priced)
        while not (granted := reservations.reserve(self._log, node, agent.name, share)):  # noqa: ASYNC110
            await asyncio.sleep(RETRY_SECONDS)
        renewing = asyncio.create_task(self._renew(granted[1]))
        try:
            yield granted
        finally:
            renewing.cancel()
            with suppress(SelfmendError):  # Then it lapses.
                reservations.release(self._log, granted[1])

    async def _renew(self, call: OpenCall) -> None:
        with suppress(SelfmendError):
            while True:
                await asyncio.sleep(reservations.LIFE_SECONDS / 4)
                reservations.renew(self._log, call)

    def _share(self, request: Request, priced: bool, now: BudgetUse) -> Request | None:
        limits = self.limits
        self._require_room(now.cost.spent, now.tokens.spent)
        sharers = max(0, now.working * limits.experts - now.calling) + 1  # One for a newcomer.
        cost = share_of(limits.cost_limit, now.cost, sharers) if priced else 0
        tokens = share_of(limits.max_tokens, now.tokens, sharers) if limits.max_tokens else 0
        if cost is None or tokens is None:
            return None
        max_tokens = math.ceil(tokens) or request.max_tokens
        return replace(request, max_cost=cost or None, max_tokens=max_tokens)

    def _require_room(self, cost: float, tokens: float) -> None:
        limits = self.limits
        self.require_time()
        if cost >= limits.cost_limit:
            raise self._spent(f"cost limit of ${limits.cost_limit:g}", "--max-cost")
        if limits.max_tokens is not None and tokens >= limits.max_tokens:
            raise self._spent(f"limit of {limits.max_tokens:,} tokens", "--max-tokens")

    def _read_clock(self) -> None:
        now = time.monotonic()
        passed, self._last_reading = now - self._last_reading, now
        if self._waiters:
            self._waited += passed
        else:
            self._worked += passed

    def _spent(self, limit: str, flag: str) -> Halt:
        advice = f"To go on, run `selfmend resume {self._log.id}` with a higher {flag}."
        return Halt("budget_exhausted", f"The run reached its {limit}. {advice}")
