"""Takes a baseline, and ends the run if selfmend itself keeps the check from running as at home."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from selfmend.checks.combined import as_check, members
from selfmend.checks.preflight import causes
from selfmend.checks.preflight.causes import Cause
from selfmend.checks.preflight.experiments import Experiments, Rerun
from selfmend.checks.preflight.observation import ObservedRun, StandIns, observe
from selfmend.checks.preflight.suspects import Suspects, find_suspects, withheld_variables
from selfmend.checks.reports.report import LOADING, NOT_RUN
from selfmend.core.check import SKIPPED, Candidate, Check, CheckTraits, Verdict
from selfmend.core.errors import CheckError
from selfmend.ledger.log import RunLog
from selfmend.runtime.baseline_notes import keep_baseline_notes
from selfmend.runtime.check_runs import CheckRunner, Place
from selfmend.runtime.events import EventStream
from selfmend.workspace.copies import WorkingCopy
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Grant, choose_sandbox

TRIED_THE_NETWORK = (
    "The check tried to use the network, which the sandbox does not have. "
    "If that matters, use --sandbox-network."
)


Evidence = tuple[ObservedRun, Suspects, list[Cause]]
"""A command's run, what it may have lacked, and what it evidently did."""


class Preflight:
    def __init__(
        self, log: RunLog, project: Callable[[], Project], checks: CheckRunner, events: EventStream
    ) -> None:
        self._log, self._project, self._checks, self._events = log, project, checks, events
        self._experiments = Experiments()

    async def baseline(
        self, node: str, check: Check, snapshot: str, *, task: str = "", place: Place = "pooled"
    ) -> Verdict:
        """The check's baseline on a snapshot, or a `CheckError` that names what it lacks."""
        evidence: list[Evidence] = []
        examine = partial(self._examine, snapshot, evidence)
        parts = [
            _Examined(one.label, examine) if one.traits.command else one for one in members(check)
        ]
        verdict = await self._checks.run(
            node, as_check(parts), snapshot, None, task=task, place=place
        )
        doubts = []
        for one in evidence:
            rerun = partial(self._rerun, node, one[0].run.command, snapshot, place)
            doubts += await self._conclude(one, rerun)
        skips = [note for note in verdict.notes if note.startswith(SKIPPED)]
        if place == "private":
            skips = [f"In the holdout: {note}" for note in skips]
        for doubt in doubts:
            self._events.tell(doubt, warning=True)
        keep_baseline_notes(self._log, f"{node}:{place}", [*skips, *doubts])
        return verdict

    async def examine_new_skips(
        self, node: str, check: Check, snapshot: str, baseline: Verdict, now: Verdict, place: Place
    ) -> None:
        """A baseline that did not compile, or that stopped early, could not show its skips."""
        cut_short = any(test.endswith((LOADING, NOT_RUN)) for test in baseline.tests)
        skipped = now.tests_that("skipped")
        if (cut_short or not baseline.tests) and any(one not in baseline.tests for one in skipped):
            await self.baseline(node, check, snapshot, place=place)

    async def _examine(
        self, snapshot: str, evidence: list[Evidence], command: str, candidate: Candidate
    ) -> Verdict:
        """Run the command, and add to `evidence` what can be seen only while its copy is held."""
        sandbox, project, copy = self._checks.sandbox, self._project(), candidate.workdir
        assert isinstance(copy, WorkingCopy)
        seen = await observe(command, copy, candidate.timeout, offline=sandbox.offline)
        suspects = await find_suspects(seen, copy, sandbox, project, snapshot)
        withheld = withheld_variables(sandbox, copy.env)
        evident = [
            *causes.no_network(seen, withheld, offline=sandbox.offline),
            *causes.denied(seen, project.root, sandbox),
            *causes.not_copied(seen, copy.missing),
        ]
        evidence.append((seen, suspects, evident))
        return seen.verdict if isinstance(seen.verdict, Verdict) else Verdict(0.0)

    async def _conclude(self, evidence: Evidence, rerun: Rerun) -> list[str]:
        """Any doubts, or `CheckError` if the command lacks something or cannot start."""
        sandbox, (seen, suspects, evident) = self._checks.sandbox, evidence
        found = await self._experiments.investigate(seen, suspects, rerun, offline=sandbox.offline)
        chosen = sandbox.isolation.declines
        if unchosen := [c for c in (*evident, *found.causes) if not any(map(chosen, c.grants))]:
            raise causes.refusal(seen.run.command, unchosen, sandbox.isolation, self._log.id)
        if isinstance(seen.verdict, CheckError):
            raise seen.verdict
        unsure = causes.tried_the_network(seen) and not chosen(causes.NETWORK)
        return [*found.doubts, *([TRIED_THE_NETWORK] if unsure else [])]

    async def _rerun(
        self,
        node: str,
        command: str,
        snapshot: str,
        place: Place,
        grants: Sequence[Grant],
        stand_ins: StandIns,
    ) -> ObservedRun:
        self._events.tell(f"Running `{command}` again, to see whether it needs something withheld.")
        sandbox = choose_sandbox(self._checks.sandbox.isolation.granting(grants))
        async with self._checks.working_copy(node, snapshot, place, sandbox=sandbox) as copy:
            return await observe(command, copy, self._checks.timeout, stand_ins=stand_ins)


@dataclass(frozen=True)
class _Examined:
    """Takes a command's place in a check, so that `examine` runs it."""

    label: str
    examine: Callable[[str, Candidate], Awaitable[Verdict]]
    traits = CheckTraits()

    async def evaluate(self, candidate: Candidate) -> Verdict:
        return await self.examine(self.label, candidate)
