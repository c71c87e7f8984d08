"""Tells tests that flip by themselves from tests that an attempt broke.

Only runs on the baseline's files can set a test aside, so an agent gains nothing by making one
flaky. They are spent only once a test has given two results. Each runs the whole command, since a
test that fails alone and passes among the others is not flaky.
"""

import os
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, replace

from selfmend.checks.command import Command
from selfmend.checks.comparison import MISSING, SHARED_MESSAGES, family
from selfmend.checks.grading import COUNTS_ONLY
from selfmend.checks.reports.report import LOADING, NOT_RUN, PATCHED
from selfmend.checks.waiving import is_target
from selfmend.core.check import Verdict
from selfmend.core.errors import CheckError
from selfmend.core.text import some_of
from selfmend.core.waivers import NO_WAIVERS, Waivers
from selfmend.runtime import waivers as stored
from selfmend.runtime.context import RunContext

RERUNS_ON_SUSPICION = 3
"""Of the baseline in a round, once a test that passed there fails in an attempt."""
RERUNS_ON_A_FLIP = 8
"""The same, once a test has both passed and failed on one attempt's files."""
CONFIRMATIONS_OF_TARGETS = 2
CONFIRMATIONS_OF_UNSTEADY = 9
MAX_SUSPECTS = 10
"""More new failures at once are an attempt's doing."""
_NOT_TESTS = (LOADING, NOT_RUN, PATCHED)


@dataclass(frozen=True)
class FlakeFinder:
    """Examines one command of one job."""

    run: RunContext
    node: str
    command: str
    start: str
    baseline: Verdict
    """The command's verdict on the snapshot `start`."""

    @property
    def waivers(self) -> Waivers:
        return stored.of_node(self.run.journal, self.node).get(self.command, NO_WAIVERS)

    async def excuses(
        self, failed: Verdict, snapshot: str, *, old_failures_count: bool = True
    ) -> bool:
        """Whether reruns have shown that the verdict on `snapshot` deserves to be taken again."""
        if not _tells_of_tests(failed):
            return False
        before = self.waivers
        if _has_new_names(self.baseline, failed):
            await self._investigate((), 1)
        suspects = _newly_failed(self.baseline, failed)
        in_vain = old_failures_count and _fails_anyway(self.baseline, failed)
        if 0 < len(suspects) <= MAX_SUSPECTS and not (in_vain or self._learnt(before)):
            await self._investigate(suspects, RERUNS_ON_SUSPICION)
            if not self._learnt(before) and self.waivers.reruns < RERUNS_ON_A_FLIP:
                await self._on_a_flip(flips(failed, await self._rerun(snapshot)))
        return self._learnt(before)

    async def confirm(self, first: Verdict, again: Callable[[], Awaitable[Verdict]]) -> Verdict:
        """Repeat a pass as often as the job needs, and return the last verdict."""
        passes = 0
        while (verdict := await again()).passed or await self._excuses_flip(first, verdict):
            passes += verdict.passed
            usual = CONFIRMATIONS_OF_TARGETS if self.waivers.targets else 1
            needed = CONFIRMATIONS_OF_UNSTEADY if self.waivers.unsteady else usual
            if verdict.passed and passes >= needed:
                break
        return verdict

    async def examine_recovery(self, failed: Collection[str], now: Verdict) -> list[str]:
        """Look into the tests that `failed` on the same files before, and pass `now`.

        Returns those that have not flipped without the edits too.
        """
        flipped = [test for test in failed if now.tests.get(test) == "passed"]
        if flipped:
            await self._on_a_flip(flipped)
        return [test for test in flipped if test not in self.waivers.flaky]

    async def _excuses_flip(self, first: Verdict, failed: Verdict) -> bool:
        before = self.waivers
        if COUNTS_ONLY not in failed.notes:
            await self._on_a_flip(flips(first, failed))
        return self._learnt(before)

    async def _on_a_flip(self, flipped: Sequence[str]) -> None:
        if others := [test for test in flipped if not is_target(test, self.waivers)]:
            await self._investigate(others, RERUNS_ON_A_FLIP)
        self.save(with_flips(self.waivers, (), unsteady=flipped))

    async def _investigate(self, suspects: Collection[str], most: int) -> None:
        """Run the baseline again until the suspects have flipped, or `most` runs are spent."""
        seen = [self.baseline]
        while (known := self.waivers).reruns < most:
            if suspects and set(suspects) <= {*known.flaky, *known.unsteady}:
                return
            if not seen[1:]:
                about = some_of(list(suspects), 3) or "the names of the tests"
                self.run.events.tell(f"Running the check again without the edits, for {about}.")
            seen.append(now := await self._rerun(self.start))
            flipped = [test for earlier in seen[:-1] for test in flips(earlier, now)]
            known = with_flips(known, *self._split(flipped))
            varying = {**known.varying, **varying_names(self.baseline, now)}
            self.save(replace(known, varying=varying, reruns=known.reruns + 1))
            if varying != known.varying:
                return

    def _split(self, flipped: Sequence[str]) -> tuple[list[str], list[str]]:
        """Those to set aside, and those to mend: targets, or all that the baseline failed on."""
        failed = set(self.baseline.tests_that("failed"))
        steady = failed.difference(flipped, self.waivers.flaky)
        is_the_job = all(test.endswith(NOT_RUN) for test in steady)
        kept = [t for t in flipped if is_target(t, self.waivers) or (is_the_job and t in failed)]
        return [test for test in flipped if test not in kept], kept

    async def _rerun(self, snapshot: str) -> Verdict:
        """Every test's own result, in a copy that no agent has touched."""
        check, whole = Command(self.command), {self.command: Waivers(keep_going=True)}
        try:
            return await self.run.checks.run(
                self.node, check, snapshot, None, place="fresh", waivers=whole
            )
        except CheckError:
            return Verdict(0.0)

    def _learnt(self, before: Waivers) -> bool:
        return (self.waivers.flaky, self.waivers.varying) != (before.flaky, before.varying)

    def save(self, waivers: Waivers) -> None:
        journal = self.run.journal
        stored.save(
            journal, self.node, {**stored.of_node(journal, self.node), self.command: waivers}
        )


def flips(one: Verdict, other: Verdict) -> list[str]:
    """The tests that passed in one run and failed in the other."""
    unreached = {
        fault.subject for fault in (*one.faults, *other.faults) if fault.message in SHARED_MESSAGES
    }
    return [
        test
        for test, outcome in one.tests.items()
        if {outcome, other.tests.get(test)} == {"passed", "failed"}
        if test not in unreached and not test.endswith(_NOT_TESTS)
    ]


def chance_failures(baseline: Verdict, failed: Verdict) -> list[str]:
    """The failed tests, if they are few and all passed in the baseline, so may be flaky."""
    suspects = _newly_failed(baseline, failed)
    is_possible = _tells_of_tests(failed) and not _fails_anyway(baseline, failed)
    return suspects if is_possible and len(suspects) <= MAX_SUSPECTS else []


def _tells_of_tests(failed: Verdict) -> bool:
    return not (COUNTS_ONLY in failed.notes or "timed out" in failed.feedback.partition("\n")[0])


def _newly_failed(baseline: Verdict, now: Verdict) -> list[str]:
    return [test for test in flips(baseline, now) if now.tests[test] == "failed"]


def with_flips(waivers: Waivers, flaky: Collection[str], unsteady: Collection[str]) -> Waivers:
    aside = tuple(dict.fromkeys([*waivers.flaky, *flaky]))
    kept = (test for test in dict.fromkeys([*waivers.unsteady, *unsteady]) if test not in aside)
    keep_going = waivers.keep_going or bool(aside)
    return replace(waivers, flaky=aside, unsteady=tuple(kept), keep_going=keep_going)


def varying_names(one: Verdict, other: Verdict) -> dict[str, tuple[str, ...]]:
    """How the ids start that differ between two runs on the same files, as `Waivers.varying`."""
    first, second = ({*verdict.tests, *verdict.waived} for verdict in (one, other))
    first = {test.removesuffix(NOT_RUN) for test in first}
    gone, new = (
        sorted(test for test in ids if not test.endswith(_NOT_TESTS))
        for ids in (first - second, second - first)
    )
    if len(gone) != len(new):
        return {}
    # What two random parts share by chance is cut off, with the rest of that word.
    common = map(os.path.commonprefix, zip(gone, new, strict=True))
    stems = {re.sub(r"(?<=\[).*|[^\W_]+$", "", start, count=1) for start in common}
    fixed = sorted(first & second)
    return {stem: tuple(t for t in fixed if t.startswith(stem)) for stem in sorted(stems) if stem}


def _has_new_names(baseline: Verdict, now: Verdict) -> bool:
    """Whether tests went missing while others arrived, as happens to names with a random part."""
    known = {test.removesuffix(NOT_RUN) for test in baseline.tests}
    arrived = any(test not in known and not test.endswith(_NOT_TESTS) for test in now.tests)
    lost = (
        t for t, outcome in baseline.tests.items() if outcome == "passed" and t not in now.tests
    )
    families = set(map(family, now.tests.keys() - known))
    missing = any(fault.message == MISSING for fault in now.faults)
    return arrived and (missing or any(family(test) not in families for test in lost))


def _fails_anyway(baseline: Verdict, now: Verdict) -> bool:
    """Whether a test fails that is new, or that failed in the baseline too."""
    failed = now.tests_that("failed")
    return any(
        baseline.tests.get(t) != "passed" and t + NOT_RUN not in baseline.tests for t in failed
    )
