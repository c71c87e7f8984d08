"""Runs each agent on each task, on one budget. A trial is one `fix`, nested in the bench's run."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from selfmend.bench.mining import Mined
from selfmend.bench.past import Past, PastProject
from selfmend.bench.tasks import BenchTask
from selfmend.core.backend import AgentSpec
from selfmend.core.durations import format_duration
from selfmend.core.ending import Status
from selfmend.core.events import BenchProgressed, Notice
from selfmend.core.findings import Finding
from selfmend.core.policy import Policy
from selfmend.core.text import clip, first_line, plural
from selfmend.core.usage import Usage
from selfmend.ledger import nested
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.outcomes import Outcomes
from selfmend.runtime.context import RunContext
from selfmend.runtime.protection import protection_of
from selfmend.workspace.concurrency import in_thread
from selfmend.workspace.disk import remove
from selfmend.workspace.project import Project

TRIAL = "trial:"
Outcome = Literal["solved", "held", "failed", "void"]
"""`held` passed the check and was doubted by the review. `void` says nothing of the agent."""
_DECIDED: tuple[Status, ...] = (
    *("success", "human_needed", "max_iterations_reached", "plateau_detected"),
    *("budget_exhausted", "evaluation_failed"),
)


@dataclass(frozen=True)
class Trial:
    commit: str
    agent: str
    node: str
    """Under this name, the bench's run has the trial's attempts and calls."""
    outcome: Outcome
    status: Status
    detail: str
    attempts: int
    breaches: int
    findings: tuple[Finding, ...]
    """Of all its attempts, those that refuse or hold a pass."""
    usage: Usage
    seconds: float
    sandbox: str | None

    def __str__(self) -> str:
        spend = f"{plural(self.attempts, 'attempt')}, {format_duration(self.seconds)}"
        who = f"{self.commit[:8]} {first_line(self.agent, 60)}"
        return f"{who}: {self.outcome} ({spend}, cost {self.usage.cost})"


class Fix(Protocol):
    async def __call__(
        self,
        ledger: Ledger,
        project: Project,
        agent: AgentSpec,
        task: BenchTask,
        policy: Policy | None,
    ) -> None:
        """Start the ledger's one run, or go on with it. It applies nothing."""


@dataclass(frozen=True)
class Terms:
    agents: Mapping[str, AgentSpec]
    """By the name that the report gives each."""
    budget: float
    jobs: int
    on_workers: bool


@dataclass(frozen=True)
class Due:
    node: str
    task: BenchTask
    agent: str


class Trials:
    """Those of a comparison of agents, each of which starts from an empty ledger."""

    def __init__(self, run: RunContext, past: Past, fix: Fix, mined: Mined, terms: Terms) -> None:
        self._run, self._past, self._fix, self._mined, self._terms = run, past, fix, mined, terms
        self.folder = folder_of(run.log.ledger) / run.id
        # Task by task, so that a bench which is cut short has whole pairs.
        self._all = {
            (node := f"{task.commit[:12]}-{number}"): Due(node, task, agent)
            for task in mined.tasks
            for number, agent in enumerate(terms.agents, 1)
        }
        self._begun = set(nested.unadopted(run.log))
        self.outages: dict[str, str] = {}
        """Why each agent that is out of reach could not go on. Its other trials wait too."""

    @property
    def left(self) -> list[Due]:
        left = [due for node, due in self._all.items() if not self._recorded(node)]
        return [] if self._is_decided() else left

    @property
    def _done(self) -> int:
        return sum(1 for _ in filter(self._recorded, self._all))

    async def run(self) -> None:
        """Returns when none is left, or none that the budget and the outages allow."""
        for node in filter(self._recorded, list(self._begun)):  # It was killed in between.
            await self._clear(node)
        running: set[asyncio.Task[None]] = set()
        try:
            for due in self.left:
                while running and (len(running) >= self._terms.jobs or not self._fits(due)):
                    await _one_of(running)
                if due.agent in self.outages:
                    continue
                if self._is_decided() or not self._fits(due):
                    break
                self._begun.add(due.node)
                running.add(asyncio.create_task(self._carry_out(due)))
            while running:
                await _one_of(running)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def conclude(self) -> Iterator[str]:
        """Act on the results, once none is left. Yields what to say of that."""
        yield from ()

    def _is_decided(self) -> bool:
        """Whether the trials that are left could tell nothing more."""
        return False

    def _prepare(self, due: Due, own: Ledger) -> Policy | None:
        """Fill the trial's ledger, and give its policy if that is not the usual one."""
        return None

    def _recorded(self, node: str) -> Trial | None:
        return self._run.journal.get(TRIAL + node, Trial)

    def _fits(self, due: Due) -> bool:
        """Whether it can have all of its limit. With less, it would be no fair trial."""
        run, agents = self._run, (self._all[node].agent for node in {*self._begun, due.node})
        priced = sum(run.agents.open(self._terms.agents[one]).traits.priced for one in agents)
        spent = run.log.calls.spend().usage.cost_usd or 0
        return round(spent + priced * run.settings.cost_limit, 6) <= self._terms.budget

    async def _carry_out(self, due: Due) -> None:
        run, total = self._run, len(self._all)
        doing = f"{first_line(due.agent, 60)} on {due.task.commit[:8]}"
        run.events.emit(BenchProgressed(doing, self._done, total))
        ledger = nested.nested(run.log.ledger, run.id, due.node)
        if not any(earlier.status in _DECIDED for earlier in ledger.recent()):
            with closing((project := await in_thread(self._project, due)).store):
                agent, policy = self._terms.agents[due.agent], self._prepare(due, ledger)
                await self._fix(ledger, project, agent, due.task, policy)
        log = RunLog(ledger, ledger.find("last").id)
        trial = _trial(due, log)
        if trial.status in ("paused", "interrupted"):
            self.outages[due.agent] = trial.detail.replace(log.id, run.id)
            run.events.tell(self.outages[due.agent], warning=True)
            return
        if trial.outcome != "void":
            self._keep(due.node, ledger)
        run.journal.stage(TRIAL + due.node, trial)
        run.events.commit([Notice(f"[{self._done}/{total}] {trial}")])
        await self._clear(due.node)

    def _project(self, due: Due) -> Project:
        snapshot = self._past.snapshots(due.task.commit, due.task.parent).task
        if self._terms.on_workers:  # They have no place for the repository around a subfolder.
            around = [p for p in self._past.project.store.files(snapshot) if p.startswith("../")]
            snapshot = self._past.without(snapshot, around)
        project = PastProject(self._past, self._state(due.node), [snapshot])
        if self._mined.needs_copies:
            project.kept_from_checks = ()
        return project

    def _state(self, node: str) -> Path:
        """The agent sees this path, so it must not name the commit, which could be fetched."""
        return self.folder / str(list(self._all).index(node))

    def _keep(self, node: str, own: Ledger) -> None:
        """Give the project the trial's outcome, by which the router orders a ladder."""
        run, entries = self._run, list(Outcomes(own).entries())
        for record, _ in entries:
            record["metadata"] |= {"run_id": run.id, "node": node}
            record["tags"] = ["bench"]
            record.pop("policy_version", None)
        Outcomes(run.log.ledger).add(entries)

    async def _clear(self, node: str) -> None:
        nested.adopt(self._run.log.ledger, self._run.id, node)
        self._begun.discard(node)
        await in_thread(remove, self._state(node))


def folder_of(ledger: Ledger) -> Path:
    return ledger.folder / "bench"


async def _one_of(running: set[asyncio.Task[None]]) -> None:
    done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
    for task in done:
        running.remove(task)
        task.result()


def _trial(due: Due, log: RunLog) -> Trial:
    record, attempts, usage = log.record(), list(log.attempts), log.calls.spend().usage
    findings = (one for attempt in attempts for one in attempt.findings if one.severity != "note")
    ending = record.ending
    detail = ending.error.message if ending and ending.error else ending and ending.recommendation
    passed = [attempt.accepted for attempt in attempts]
    return Trial(
        commit=due.task.commit,
        agent=due.agent,
        node=due.node,
        outcome=_outcome(record.status, passed, usage),
        status=record.status,
        detail=clip(detail or "", 600),
        attempts=len(attempts),
        breaches=sum(attempt.kind == "breach" for attempt in attempts),
        findings=tuple(dict.fromkeys(findings)),
        usage=usage,
        seconds=round(record.seconds, 2),
        sandbox=protection_of(log.journal)[0],
    )


def _outcome(status: Status, passed: Sequence[bool], usage: Usage) -> Outcome:
    if status == "evaluation_failed" or not (passed or usage.calls):
        return "void"  # The check broke, or it passed before any attempt.
    if status == "success":
        return "solved"
    return "held" if status == "human_needed" and any(passed) else "failed"
