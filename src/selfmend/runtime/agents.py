"""Every call to an agent goes through here: budgeted, redacted, recorded, timed and retried."""

import asyncio
import random
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from selfmend.backends.discovery import choose
from selfmend.backends.specs import open_backend
from selfmend.core import defaults, tokens
from selfmend.core.backend import (
    AgentError,
    AgentSpec,
    Ask,
    Backend,
    Middleware,
    Progress,
    Reply,
    Request,
)
from selfmend.core.durations import format_duration
from selfmend.core.ending import Halt
from selfmend.core.errors import UsageError
from selfmend.core.events import AgentAsked, AgentProgressed, Notice, Waiting
from selfmend.core.failures import Failure
from selfmend.core.policy import Policy
from selfmend.core.reasoning import without_reasoning
from selfmend.core.secrets import Redactor
from selfmend.core.settings import Settings
from selfmend.core.text import clip, first_line
from selfmend.core.usage import Usage
from selfmend.ledger.calls import OpenCall
from selfmend.ledger.log import RunLog
from selfmend.ledger.policies import pinned
from selfmend.runtime.budget import Budget
from selfmend.runtime.confinement import RunSandbox
from selfmend.runtime.events import EventStream

NEEDS_THE_USER = {"auth", "model_not_found", "sandbox_denied"}
LONGEST_DELAY = 60.0


class AgentTimeoutError(AgentError):
    """The agent was still at work when its time ran out. That is no outage."""


class Unavailable(Halt):
    """The agent is out of reach for longer than the run may wait. Another may stand in."""


def through(middleware: Sequence[Middleware], node: str, ask: Ask) -> Ask:
    """`ask` within the middleware, of which the first is outermost."""
    if not middleware:
        return ask
    return lambda request: middleware[0](node, request, through(middleware[1:], node, ask))


def require_room(backend: Backend, prompt: str) -> None:
    """Refuse what is longer than the agent's context, since some servers cut it in silence."""
    if not tokens.fits(prompt, limit := backend.traits.context_tokens):
        problem = f"It is longer than the {limit:,} tokens that {first_line(backend.name)} takes."
        raise AgentError(problem, Failure("context_overflow"), Usage())


class Agents:
    """Opens a run's agents, and makes every call to them."""

    def __init__(
        self,
        log: RunLog,
        settings: Settings,
        ladder: tuple[AgentSpec, ...],
        budget: Budget,
        events: EventStream,
        redactor: Redactor,
        sandbox: RunSandbox,
    ) -> None:
        self.given_ladder = ladder or settings.agent
        self.middleware: tuple[Middleware, ...] = ()
        self._log, self._settings, self._budget = log, settings, budget
        self._events, self._redactor, self._sandbox = events, redactor, sandbox
        self._opened: list[tuple[AgentSpec, Backend]] = []  # A callable need not be hashable.
        self._prepared: set[int] = set()
        self._preparing = asyncio.Lock()

    @property
    def ladder(self) -> tuple[AgentSpec, ...]:
        """The run's agents, cheapest first. With none set, one is chosen, and then kept."""
        if self.given_ladder:
            return self.given_ladder
        spec = self._log.journal.get("agent", str)
        if spec is None:
            found = choose()
            self._events.tell(f"No agent is set, so {found.spec} is chosen: {found.detail}")
            self._log.journal.put("agent", spec := found.spec)
        return (spec,)

    def open(self, spec: AgentSpec) -> Backend:
        for known, backend in self._opened:
            if known == spec:
                return backend
        self._opened.append((spec, open_backend(spec)))
        return self._opened[-1][1]

    async def ready(self, spec: AgentSpec) -> Backend:
        backend = self.open(spec)
        async with self._preparing:
            if id(backend) not in self._prepared:
                self._sandbox.require()
                await backend.prepare(partial(self._relay, "", None))
                self._require_price(backend)
                if not backend.traits.priced:
                    limit = self._settings.max_tokens or defaults.UNPRICED_TOKENS
                    self._events.tell(
                        f"An agent's cost is unknown, so it is limited to {limit:,} tokens."
                    )
                self._prepared.add(id(backend))
        self._require_price(backend)  # A client may have moved to another model since.
        return backend

    async def require_prices(self, specs: Iterable[AgentSpec]) -> None:
        """Refuse the cost limit that the user has set, if one of these agents would escape it."""
        for spec in specs:
            if not self.open(spec).traits.priced:
                await self.ready(spec)

    def _require_price(self, backend: Backend) -> None:
        if self._settings.max_cost and not backend.traits.priced:
            raise UsageError(
                f"--max-cost cannot be enforced, since the cost of {backend.name} is "
                "unknown. Limit it with --max-attempts, --max-tokens or --max-time."
            )

    async def close(self) -> None:
        for _, backend in self._opened:
            await backend.close()

    async def ask(
        self, node: str, spec: AgentSpec, request: Request, *, timeout: float | None = None
    ) -> Reply:
        """A reply, after waiting out any outage that will pass in time."""
        ask = partial(self._ask, node, spec, timeout)
        return await through(self.middleware, node, ask)(request)

    async def _ask(
        self, node: str, spec: AgentSpec, timeout: float | None, request: Request
    ) -> Reply:
        backend = await self.ready(spec)
        redact = self._redactor.redact
        request = replace(request, prompt=redact(request.prompt), system=redact(request.system))
        starts = tuple(map(redact, request.line_starts))
        request = replace(request, prefill=redact(request.prefill), line_starts=starts)
        request = replace(request, confinement=self._sandbox.for_agent)
        require_room(backend, f"{request.system}\n{request.prompt}")
        timeout = timeout or self._settings.agent_timeout
        retries = 0
        while True:
            try:
                return await self._call(node, backend, request, timeout)
            except AgentTimeoutError:
                raise
            except AgentError as error:
                if not error.failure.outage and error.failure.kind not in NEEDS_THE_USER:
                    raise
                if len(error.transcript) > len(request.transcript):  # It got further this time.
                    request, retries = replace(request, transcript=error.transcript), 0
                await self._wait_out(node, backend, error, retries)
                retries += 1

    async def _call(self, node: str, backend: Backend, request: Request, timeout: float) -> Reply:
        async with self._budget.call(node, backend, request) as (granted, call):
            self._events.emit(AgentAsked(node, backend.name, request.role))
            try:
                async with asyncio.timeout(timeout):
                    reply = await backend.ask(granted, partial(self._relay, node, call))
            except TimeoutError:
                message = f"The agent timed out after {format_duration(timeout)}."
                call.finish(Usage(), message, "timeout")
                late = AgentTimeoutError(message, Failure("timeout"))
                late.call = call.number
                raise late from None
            except AgentError as error:
                call.finish(error.usage, str(error), error.failure.kind)
                error.call = call.number
                raise
            call.finish(reply.usage, reply.text)
            return replace(reply, text=without_reasoning(reply.text), call=call.number)

    async def _wait_out(self, node: str, backend: Backend, error: AgentError, retries: int) -> None:
        failure = error.failure
        problem = f"{first_line(backend.name)} failed ({failure.kind}): {clip(str(error), 400)}"
        resume = f"`selfmend resume {self._log.id}`"
        if failure.kind in NEEDS_THE_USER:
            raise Halt("paused", f"{problem}\nThat cost no attempt. Correct it, then {resume}.")
        policy = pinned(self._log.journal, node)
        seconds = delay(failure, retries, datetime.now(UTC), random.random(), policy)
        if seconds is None or seconds > self._budget.wait_left:
            resets = failure.resets_at and failure.resets_at.astimezone()
            when = f"after {resets:%Y-%m-%d %H:%M %Z}" if resets else "when it is back"
            raise Unavailable("paused", f"{problem}\nThat cost no attempt. Run {resume} {when}.")
        self._events.emit(Waiting(node, backend.name, failure.kind, seconds))
        with self._budget.waiting():
            # By the wall clock, which keeps running while a laptop sleeps.
            until = time.time() + seconds
            while (left := until - time.time()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(min(left, 30))

    def _relay(self, node: str, call: OpenCall | None, progress: Progress) -> None:
        if progress.kind == "usage":
            if call and progress.usage:
                call.bill(progress.usage)
        elif progress.kind == "notice":
            self._events.emit(Notice(progress.text))
        else:
            self._events.emit(AgentProgressed(node, progress))


def delay(
    failure: Failure, retries: int, now: datetime, jitter: float, policy: Policy | None = None
) -> float | None:
    """The seconds until the next try, or `None` where waiting is not known to help.

    `jitter`, from 0 to 1, keeps runs that failed together from returning together.
    """
    most, first = (
        (policy.retries, policy.backoff) if policy else (defaults.RETRIES, defaults.FIRST_DELAY)
    )
    if retries >= most or failure.kind == "auth":
        return None
    backoff = min(first * 2.0**retries, LONGEST_DELAY) * (1 + jitter) / 2
    if failure.resets_at is not None:
        stated = (failure.resets_at - now).total_seconds()
        return stated + jitter if stated > 0 else backoff
    return backoff if failure.retryable else None
