"""One run's limits on cost, tokens and time, shared by everything that it does."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from selfmend.core.backend import Request
from selfmend.core.durations import format_duration
from selfmend.core.ending import Halt
from selfmend.core.settings import Settings
from selfmend.ledger.log import RunLog


class Budget:
    def __init__(self, log: RunLog, settings: Settings) -> None:
        self._log = log
        self._settings = settings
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
        return self._settings.max_wait - self._waited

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
        if self.seconds >= (limit := self._settings.max_time):
            raise self._spent(f"time limit of {format_duration(limit)}", "--max-time")

    def grant(self, request: Request, *, sharers: int = 1) -> Request:
        """The request with its share of what is left, or `Halt` if nothing is."""
        self.require_time()
        spend, settings = self._log.calls.spend(), self._settings
        cost_left = settings.cost_limit - (spend.usage.cost_usd or 0)
        if cost_left <= 0:
            raise self._spent(f"cost limit of ${settings.cost_limit:g}", "--max-cost")
        request = replace(request, max_cost=cost_left / sharers)
        if settings.max_tokens is None:
            return request
        tokens_left = settings.max_tokens - spend.budgeted_tokens
        if tokens_left <= 0:
            raise self._spent(f"limit of {settings.max_tokens:,} tokens", "--max-tokens")
        return replace(request, max_tokens=max(1, tokens_left // sharers))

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
