"""Takes a baseline, and ends the run if selfmend itself keeps the check from running as at home."""

from collections.abc import Sequence

from selfmend.checks.combined import as_check, members
from selfmend.checks.command import Command
from selfmend.checks.preflight import causes
from selfmend.checks.preflight.causes import Cause
from selfmend.checks.preflight.observation import ObservedRun, StandIns, observe
from selfmend.checks.preflight.suspects import Suspects, find_suspects, withheld_variables
from selfmend.checks.reports.report import LOADING, NOT_RUN
from selfmend.core.check import SKIPPED, Candidate, Check, Verdict
from selfmend.core.errors import CheckError
from selfmend.runtime.baseline_notes import keep_baseline_notes
from selfmend.runtime.check_runs import Place, trial, working_copy
from selfmend.runtime.context import RunContext
from selfmend.workspace.copies import WorkingCopy
from selfmend.workspace.sandbox import Grant, Sandbox

TRIED_THE_NETWORK = (
    "The check tried to use the network, which the sandbox does not have. "
    "If that matters, use --sandbox-network."
)


async def preflight(
    run: RunContext,
    node: str,
    check: Check,
    snapshot: str,
    *,
    task: str = "",
    place: Place = "pooled",
) -> Verdict:
    """The check's baseline on a snapshot, or a `CheckError` that names what it was not given."""
    checks = [
        _Examined(run, node, one.cmd, snapshot, place) if isinstance(one, Command) else one
        for one in members(check)
    ]
    examined = [one for one in checks if isinstance(one, _Examined)]
    verdict = await trial(run, node, as_check(checks), snapshot, None, task=task, place=place)
    doubts = [doubt for one in examined for doubt in await one.conclude()]
    skips = [note for note in verdict.notes if note.startswith(SKIPPED)]
    if place == "private":
        skips = [f"In the holdout: {note}" for note in skips]
    for doubt in doubts:
        run.tell(doubt, warning=True)
    keep_baseline_notes(run.log, f"{node}:{place}", [*skips, *doubts])
    return verdict


async def examine_new_skips(
    run: RunContext, node: str, check: Command, snapshot: str, baseline: Verdict, now: Verdict
) -> None:
    """A baseline that did not compile, or that stopped early, could not show its skips."""
    cut_short = any(test.endswith((LOADING, NOT_RUN)) for test in baseline.tests)
    skipped = (test for test, outcome in now.tests.items() if outcome == "skipped")
    if (cut_short or not baseline.tests) and any(test not in baseline.tests for test in skipped):
        holdout = run.holdout and check.cmd == run.holdout.command
        await preflight(run, node, check, snapshot, place="private" if holdout else "fresh")


class _Examined:
    """A command as a check that also gathers evidence, while it has the working copy."""

    def __init__(
        self, run: RunContext, node: str, command: str, snapshot: str, place: Place
    ) -> None:
        self.label = command
        self._run, self._node, self._snapshot, self._place = run, node, snapshot, place
        self._evidence: tuple[ObservedRun, Suspects, list[Cause]] | None = None

    async def evaluate(self, candidate: Candidate) -> Verdict:
        run, sandbox, copy = self._run, self._run.sandbox, candidate.workdir
        assert isinstance(copy, WorkingCopy)
        seen = await observe(self.label, copy, candidate.timeout, offline=sandbox.offline)
        suspects = await find_suspects(seen, copy, sandbox, run.project, self._snapshot)
        withheld = withheld_variables(sandbox, copy.env)
        evident = [
            *causes.no_network(seen, withheld, offline=sandbox.offline),
            *(causes.read_only(seen, run.project.root) if sandbox.active else ()),
            *causes.not_copied(seen, copy.missing),
        ]
        self._evidence = seen, suspects, evident
        return seen.verdict if isinstance(seen.verdict, Verdict) else Verdict(0.0)

    async def conclude(self) -> list[str]:
        """Any doubts, or `CheckError` if the command lacks something or cannot start."""
        assert self._evidence is not None
        run, (seen, suspects, evident) = self._run, self._evidence
        found = await run.inquiries.settle(seen, suspects, self._rerun, offline=run.sandbox.offline)
        chosen = run.isolation.declines
        if unchosen := [c for c in (*evident, *found.causes) if not any(map(chosen, c.grants))]:
            raise causes.refusal(self.label, unchosen, run.isolation, run.id)
        if isinstance(seen.verdict, CheckError):
            raise seen.verdict
        unsure = causes.tried_the_network(seen) and not chosen(causes.NETWORK)
        return [*found.doubts, *([TRIED_THE_NETWORK] if unsure else [])]

    async def _rerun(self, grants: Sequence[Grant], stand_ins: StandIns) -> ObservedRun:
        run = self._run
        run.tell(f"Running `{self.label}` again, to see whether it needs something withheld.")
        sandbox = Sandbox.choose(run.isolation.granting(grants))
        leased = working_copy(run, self._node, self._snapshot, self._place, sandbox=sandbox)
        async with leased as copy:
            return await observe(self.label, copy, run.settings.check_timeout, stand_ins=stand_ins)
