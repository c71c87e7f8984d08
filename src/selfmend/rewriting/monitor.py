"""Observes one version as it plays, and notices what calls for an analysis."""

import re
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending
from selfmend.core.events import AgentProgressed, Event, NodeChanged
from selfmend.core.text import first_line, plural
from selfmend.core.tree import OVER, UNDER_WAY, lineage
from selfmend.ledger.journal import Journal
from selfmend.rewriting.records import NODE, PlanMetrics, Trigger, Trouble
from selfmend.runtime.context import RunContext
from selfmend.workflow import frames, usercode
from selfmend.workflow.context import Context
from selfmend.workflow.groups import Supervisor
from selfmend.workflow.nodes import seconds
from selfmend.workflow.records import NOT_BEGUN, NodeRecord, Recorded

MAX_SIGNS = 100_000
_TURN = re.compile(r"\[\d+\]")


@dataclass(frozen=True)
class PlanObservation:
    """What `rewrite_if` is given. It covers only the time since the last switch of version."""

    on: str
    metrics: PlanMetrics
    errors: tuple[str, ...]
    _journal: Journal = field(repr=False)

    @property
    def tree(self) -> str:
        return frames.as_xml(Recorded.of(self._journal).reports())


@dataclass(frozen=True)
class SwitchPoint:
    """The run's totals at the moment that it switched to a version."""

    version: str
    metrics: PlanMetrics
    attempts: dict[str, int]

    @classmethod
    def now(cls, run: RunContext, version: str) -> "SwitchPoint":
        attempts = dict(Counter(attempt.node for attempt in run.log.attempts))
        return cls(version, _totals(run, _turns(run.journal)), attempts)


class Monitor:
    """Follows a version's events, and reports trouble: errors, stalls, time and tokens."""

    def __init__(
        self,
        run: RunContext,
        settings: Supervisor,
        mark: SwitchPoint,
        muted: Collection[Trigger],
        ready_at: float,
    ) -> None:
        """Before `ready_at` only a stall is noticed, and the `muted` triggers never are."""
        self._run, self._settings, self._mark = run, settings, mark
        self._muted, self._ready_at = set(muted), ready_at
        self._turns = _turns(run.journal)
        self._running: dict[str, str] = {}
        self._signs: set[int] = set()
        self._due: str | None = None
        self._failing = False
        self._observed_at = self.moved_at = time.monotonic()
        self.found: Trouble | None = None
        self.overcome: Trouble | None = None
        """Errors that the agents got past. They interrupt nothing, and wait for the run's end."""
        self.pausing = False
        self.paused = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, AgentProgressed) and event.node != NODE:
            self._sign(event.node, event.progress.text)
        elif isinstance(event, NodeChanged):
            self._follow(event)

    async def pause(self, _ctx: Context) -> bool:
        """A stop condition that holds once there is trouble and no agent is at work."""
        await self.observe()
        wanted = self.pausing or (self.found is not None and not self._failing)
        now = wanted and not self._agents
        self.paused |= now
        return now

    @property
    def metrics(self) -> PlanMetrics:
        return _totals(self._run, self._turns, len(self._errors())) - self._mark.metrics

    async def observe(self) -> None:
        interval = seconds(self._settings.interval)
        if interval and time.monotonic() - self._observed_at >= interval:
            self._due = self._due or "interval"
        due, self._due = self._due, None
        if due and self.found is None:
            self._observed_at = time.monotonic()
            if (found := await self.trouble(due)) and found.trigger == "errors":
                self._muted.add("errors")
                self.overcome, found = found, await self.trouble(due)
            self.found = found

    async def trouble(self, on: str, ending: Ending | None = None) -> Trouble | None:
        if on not in (*self._settings.observe_on, "interval") or time.time() < self._ready_at:
            return None
        settings, metrics, errors = self._settings, self.metrics, self._errors()
        found: dict[Trigger, tuple[str, str | None]] = {}
        for error, count in Counter(error for _, error in errors).most_common(1):
            if settings.repeated_errors and count >= settings.repeated_errors:
                node = next(node for node, one in reversed(errors) if one == error)
                found["errors"] = (
                    f"The run got past it, but this came {count} times: {error}",
                    node,
                )
        if (bound := seconds(settings.time_over)) and metrics.seconds > bound:
            spent, most = format_duration(metrics.seconds), format_duration(bound)
            found["time"] = (f"The plan took {spent}, and should take {most}.", None)
        if (bound := settings.tokens_over) and metrics.tokens > bound:
            spent = plural(metrics.tokens, "token")
            found["tokens"] = (f"The plan used {spent}, and should use {bound:,}.", None)
        seen = PlanObservation(on, metrics, tuple(error for _, error in errors), self._run.journal)
        if "custom" not in self._muted and (reason := await self._ask_user(seen)):
            found["custom"] = (reason, None)
        for trigger, (message, path) in found.items():
            if trigger not in self._muted:
                return Trouble(trigger, message, metrics, path, ending)
        return None

    def stall(self) -> Trouble | None:
        """The trouble, if nothing has made progress for too long. Agents have their own timeout."""
        limit = seconds(self._settings.stall_after)
        if self._agents:
            self.moved_at = time.monotonic()
        idle = time.monotonic() - self.moved_at
        if not (limit and idle >= limit and self._running and "stall" in self._settings.observe_on):
            return None
        node = max(self._running, key=len)
        loops = (path for path in lineage(node) if self._running.get(path) == "While")
        for loop in loops:
            if (turns := self._record(loop).iteration) > 2:
                said = f"The loop never ends: after {turns} turns, each does what the last did."
                return Trouble("stall", said, self.metrics, loop)
        said = f"It never ends, and has printed nothing for {format_duration(limit)}."
        return Trouble("stall", said, self.metrics, node)

    @property
    def _agents(self) -> list[str]:
        """The agents at work. Their records are read, since events about them come later."""
        told = (path for path, kind in self._running.items() if kind == "Agent")
        return [path for path in told if self._record(path).status in UNDER_WAY]

    def _follow(self, event: NodeChanged) -> None:
        path, over = event.node, event.status in OVER
        self._failing |= event.status == "failed"
        if event.status in UNDER_WAY:
            self._running[path] = event.kind
        else:
            self._running.pop(path, None)
        self._sign(path, event.status, repr(self._record(path).output) if over else "")
        if event.kind == "Iteration":
            self._turns += event.status == "running"
            self._due = "iteration" if over else self._due
        elif event.kind == "Agent" and over and any(node == path for node, _ in self._errors()):
            self._due = "error"

    def _sign(self, path: str, *what: str) -> None:
        """Note progress, unless it only repeats what an earlier turn of a loop did."""
        sign = hash((_TURN.sub("", path), *what))
        if sign not in self._signs:
            if len(self._signs) >= MAX_SIGNS:
                self._signs.clear()
            self._signs.add(sign)
            self.moved_at = time.monotonic()

    def _errors(self) -> list[tuple[str, str]]:
        """The node and message of each unusable reply, except from agents still at work."""
        excused = (NODE, *self._agents)
        return [
            (one.node, first_line(one.feedback, 300))
            for one in self._run.log.attempts
            if one.kind == "unusable"
            and one.node not in excused
            and one.iteration > self._mark.attempts.get(one.node, 0)
        ]

    async def _ask_user(self, seen: PlanObservation) -> str:
        if self._settings.rewrite_if is None:
            return ""
        try:
            said = await usercode.call(
                self._settings.rewrite_if, seen, timeout=usercode.QUICK_SECONDS
            )
        except usercode.PlanError as error:
            self._run.events.tell(f"rewrite_if failed: {error}", warning=True)
            return ""
        return said if isinstance(said, str) else "`rewrite_if` asks for it." if said else ""

    def _record(self, path: str) -> NodeRecord:
        return self._run.journal.get(f"node:{path}", NodeRecord) or NOT_BEGUN


def _turns(journal: Journal) -> int:
    return sum(path.endswith("]") for path, _ in journal.items("node:", NodeRecord))


def _totals(run: RunContext, turns: int, errors: int = 0) -> PlanMetrics:
    """What the run has used, without the supervisor's own calls."""
    whole, own = run.log.calls.spend(), run.log.calls.spend(NODE)
    cost = (whole.usage.cost_usd or 0.0) - (own.usage.cost_usd or 0.0)
    tokens = whole.budgeted_tokens - own.budgeted_tokens
    calls, unpriced = whole.usage.calls - own.usage.calls, whole.unpriced_calls - own.unpriced_calls
    return PlanMetrics(run.budget.seconds, tokens, cost, turns, errors, calls, unpriced)
