"""For a feature: the agent first writes tests that fail, which then judge its work."""

from dataclasses import dataclass, replace

from selfmend.checks.combined import with_verdicts
from selfmend.checks.comparison import NEVER_REACHED
from selfmend.checks.integrity.added_tests import only_gains_tests
from selfmend.checks.integrity.contents import FileEdit
from selfmend.checks.integrity.protection import Globs, Review
from selfmend.code.paths import is_runner_config, is_test
from selfmend.core.check import Candidate, Check, CheckTraits, Verdict
from selfmend.core.errors import UsageError
from selfmend.refinement.context import Guard, RoundContext
from selfmend.workspace.store import Store


@dataclass(frozen=True)
class NewTestsFail:
    """The check of the attempts that write tests."""

    command: Check
    traits = CheckTraits()

    @property
    def label(self) -> str:
        return self.command.label

    async def evaluate(self, candidate: Candidate) -> Verdict:
        before = candidate.baseline
        assert before is not None
        now = await self.command.evaluate(candidate)
        failing = [t for t, got in now.tests.items() if got == "failed" and t not in before.tests]
        if not candidate.solution.startswith("diff "):
            return Verdict(0.0, "No test was added. Write the tests where the check runs them.")
        if any(fault in now.feedback for fault in ("SyntaxError", "IndentationError")):
            return Verdict(0.0, f"The new tests must be able to run.\n{now.feedback}")
        if broken := _broken(before, now):
            return Verdict(0.0, f"The new tests must not break the old ones, as {broken[0]}.")
        if failing or (before.passed and not now.passed and not now.tests):
            return Verdict(1.0, f"The new tests fail, as they must.\n{now.feedback}", passed=True)
        if now.tests and now.tests.keys() <= before.tests.keys():
            advice = "Put them in a file that it runs. You may add them to an existing one."
            return Verdict(0.0, f"`{self.label}` ran none of the new tests. {advice}")
        advice = f"They must be run by `{self.label}`, and fail until the task is done."
        return Verdict(0.0, f"No new test fails. {advice}")


def _broken(before: Verdict, now: Verdict) -> list[str]:
    """The old tests that fail now, other than those that the run did not get to.

    A test that imports what is yet to be written stops most runners before the other tests.
    """
    failed = now.tests_that("failed")
    if any(fault.message == NEVER_REACHED for fault in now.faults):
        failed = [fault.subject for fault in now.faults if fault.message != NEVER_REACHED]
    return [test for test in failed if before.tests.get(test) == "passed"]


@dataclass(frozen=True)
class TestsOnly:
    """Forbids any change that is not to a test, and all that `protection` does but adding tests."""

    protection: Guard
    store: Store
    start: str
    pinned: Globs
    """The files that the user protected, which cannot even gain a test."""

    def covers(self, path: str) -> bool:
        return self.protection.covers(path)

    def review(self, snapshot: str) -> Review:
        edited = (change.path for change in self.store.changes(self.start, snapshot))
        extended = [path for path in edited if self._only_gains_tests(path, snapshot)]
        review = self.protection.review(self.store.overlay(snapshot, self.start, extended))
        changes = self.store.changes(self.start, review.restored)
        others = [change.path for change in changes if not is_test(change.path)]
        breaches = [f"{path} is not a test. Write only tests for now." for path in others]
        restored = self.store.overlay(review.restored, self.start, others)
        return Review(
            (*review.breaches, *breaches), self.store.overlay(restored, snapshot, extended)
        )

    def _only_gains_tests(self, path: str, snapshot: str) -> bool:
        if not is_test(path) or is_runner_config(path, ()) or self.pinned.match(path):
            return False
        old, new = (self.store.read(tree, path) for tree in (self.start, snapshot))
        if not (old and new) or old == new or self.store.link_target(snapshot, path):
            return False
        return only_gains_tests(FileEdit(path, old, new))


def with_its_tests(node: str) -> tuple[str, str]:
    """The node, and the name under which the attempts to write its tests are recorded."""
    return node, f"{node}:tests"


def context_for_tests(context: RoundContext) -> RoundContext:
    """The same agents on the same files, with failing tests as their aim."""
    round_ = context.round
    parts = with_verdicts(context.job.check, round_.baseline)
    found = next(((one, part) for one, part in parts if one.traits.command), None)
    if found is None or context.guard is None or not context.job.task:
        raise UsageError(
            "--tests-first needs a TASK to write tests for, and a command as the check."
        )
    _, node = with_its_tests(context.job.node)
    pinned = Globs("--protect", context.job.options.protect)
    return replace(
        context,
        job=replace(context.job, node=node, check=NewTestsFail(found[0]), output=None, keeps=()),
        round=replace(round_, node=node, baseline=found[1], holdout_baseline=None),
        guard=TestsOnly(context.guard, context.run.project.store, round_.start, pinned),
        role="tests",
        limits=replace(context.limits, intervene_after=None),
    )
