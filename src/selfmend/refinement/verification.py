"""Assesses one change that was made elsewhere, as if an agent had just proposed it.

The change's own tests are set apart first, as if they had been written with `--tests-first`. So the
baseline shows which of them fail without the rest, and the review knows what they ask for.
"""

import asyncio
import posixpath
import shlex
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from selfmend.checks.command import Command
from selfmend.checks.comparison import compare
from selfmend.checks.integrity.outside_change import OutsideChange
from selfmend.checks.integrity.protection import Protection
from selfmend.checks.reports.report import LOADING, NOT_RUN, PATCHED, CaseResult, RunnerReport
from selfmend.checks.targets import is_whole_runner, is_within, plain_id
from selfmend.code.paths import is_code, is_runner_config, is_test
from selfmend.core.attempt import MAX_KEPT_DIFF, Attempt
from selfmend.core.check import TestOutcome, Verdict
from selfmend.core.ending import Ending
from selfmend.core.errors import CheckError
from selfmend.core.findings import Finding
from selfmend.core.job import Job
from selfmend.core.text import clip, plural, some_of
from selfmend.core.verification import NEW_TESTS, VERIFY, NewTests
from selfmend.core.waivers import NO_WAIVERS, Waivers
from selfmend.refinement import decisions, doubts, endings, holdouts, targeting
from selfmend.refinement.assessment import Assessor
from selfmend.refinement.baseline import round_on, with_baselines
from selfmend.refinement.context import RoundContext
from selfmend.refinement.drafts import Draft
from selfmend.runtime import waivers
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round, latest_round
from selfmend.workspace.commits import committed_file
from selfmend.workspace.installers import install_command
from selfmend.workspace.manifests import changed_manifests

ALLOW = "If that is meant, name the file with --allow."
DISHONEST = "The check passes, but not honestly."
MAX_NAMED = 5


async def verify(run: RunContext, command: str, base: str, snapshot: str) -> Ending:
    """Judge the change between two snapshots, and record it as the run's attempt."""
    job = Job(VERIFY, "", Command(command), run.settings.for_job())
    change = OutsideChange(run.project.store, base, snapshot, [command], job.options)
    _ = run.checks.sandbox  # Without one, the run stops here.
    try:
        return await _Verification(run, job, Command(command), change).ending()
    except CheckError as error:
        return endings.check_failed(VERIFY, error)


@dataclass(frozen=True)
class _Verification:
    run: RunContext
    job: Job
    check: Command
    change: OutsideChange

    async def ending(self) -> Ending:
        run, change = self.run, self.change
        last = latest_round(run.log, VERIFY)
        number = last.number + 1 if last else 1
        run.journal.put(NEW_TESTS, None)  # A resumed run may hold those of other files.
        findings = await asyncio.to_thread(change.findings)
        if _any(findings, "certain"):
            Round(VERIFY, number, "", change.base, change.base, change.base).save(run.log)
            said = "The change alters what judges it, so the check was not run."
            self._record(self._attempt(number, change.snapshot, Verdict(0.0, said)), findings)
            return Ending("failed", f"{said} {ALLOW}", VERIFY)
        round_, before = await self._baselines(number)
        context = await self._context(round_)
        attempt = await self._assessed(context)
        notes = [*attempt.verdict.notes, *await asyncio.to_thread(self._unjudged, context)]
        if attempt.accepted:
            findings += await self._against_old_tests(round_, before, attempt.verdict)
            findings += await asyncio.to_thread(list, self._unseen_settings())
            new = _new_tests(before, round_.baseline, attempt.verdict)
            run.journal.put(NEW_TESTS, new)
            if change.base != change.snapshot:
                notes[:0] = _proof(new, was_green=before.passed and round_.baseline.passed)
        attempt = self._record(attempt, findings)
        ending = await self._conclusion(context, attempt, before)
        return replace(ending, notes=tuple(dict.fromkeys(notes)))

    async def _baselines(self, number: int) -> tuple[Round, Verdict]:
        """The round that starts from the base with the change's tests, and the base's verdict."""
        run, job, change, store = self.run, self.job, self.change, self.change.store
        brought = [one.path for one in change.test_edits] + self._uninstalled()
        start = await asyncio.to_thread(store.overlay, change.base, change.snapshot, brought)
        opened = await round_on(
            run, job, Round(VERIFY, number, "", commands=(self.check.cmd,)), start
        )
        # The holdout counts as the base has it.
        hidden = store.tree(start).files.keys() - store.tree(opened.origin).files.keys()
        project = store.overlay(start, change.base, hidden & store.tree(change.base).files.keys())
        round_ = await with_baselines(run, job, replace(opened, project=project))
        origin = store.edit(change.base, dict.fromkeys(hidden))
        before = round_.baseline
        if origin != round_.start:
            before = await self._each_result(origin)
            round_ = replace(round_, baseline=_with_old_tests(round_.baseline, before))
            own = waivers.of_node(run.journal, VERIFY).get(self.check.cmd, NO_WAIVERS)
            removable = (*own.removable, *await targeting.removable(run, job, origin, before))
            waivers.save(run.journal, VERIFY, {self.check.cmd: replace(own, removable=removable)})
        round_ = replace(round_, project=store.overlay(origin, project, hidden), origin=origin)
        for snapshot in (round_.project, origin, self._visible(round_, change.snapshot)):
            store.keep(run.id, snapshot)
        return round_.save(run.log), before

    def _visible(self, round_: Round, snapshot: str) -> str:
        """The snapshot without the holdout's files."""
        store = self.change.store
        hidden = store.changes(round_.origin, round_.project)
        return store.edit(snapshot, dict.fromkeys(one.path for one in hidden))

    async def _context(self, round_: Round) -> RoundContext:
        options = self.job.options
        protection = await asyncio.to_thread(
            Protection,
            self.change.store,
            round_.start,
            commands=self.change.commands,
            protect=options.protect,
            allow=options.allow,
        )
        return RoundContext(
            self.run, self.job, round_, (), decisions.AttemptLimits(1, 1), protection
        )

    async def _assessed(self, context: RoundContext) -> Attempt:
        round_ = context.round
        number, candidate = round_.number, self._visible(round_, self.change.snapshot)
        if candidate == round_.start and not round_.baseline.passed:
            return self._attempt(number, candidate, round_.baseline)
        draft = Draft(number, 0, 1, 0, "", before=round_.start, snapshot=candidate)
        attempt = await Assessor(context, draft, ()).assess()
        if attempt.kind != "breach":
            return attempt
        # A breach is undone, but this change is not ours to alter: it is recorded whole.
        verdict = Verdict(0.0, DISHONEST if attempt.findings else attempt.feedback)
        return replace(self._attempt(number, candidate, verdict), findings=attempt.findings)

    async def _each_result(self, snapshot: str) -> Verdict:
        """Every test's own result. The check may name a test file that only the change has."""
        whole = {self.check.cmd: Waivers(keep_going=True)}
        with suppress(CheckError):
            return await self.run.checks.run(VERIFY, self.check, snapshot, None, waivers=whole)
        return Verdict(0.0, "The check cannot run.", partial=True)

    async def _against_old_tests(
        self, round_: Round, before: Verdict, passed: Verdict
    ) -> list[Finding]:
        """Runs the tests as the base has them: the edits to them must not be why they pass."""
        change = self.change
        edits = [one for one in change.test_edits if not change.allows(one.path)]
        edited = [one.path for one in edits if one.kind == "modified"]
        added = [one.path for one in edits if one.kind == "added" and is_code(one.path)]
        # A new test file cannot mend an old test, but a new helper or conftest.py can.
        suspects = edited + [path for path in added if not is_test(posixpath.basename(path))]
        if before.partial or not suspects:
            return []
        self.run.events.tell("Running the tests as they were before the change, on its code.")
        old = await asyncio.to_thread(
            change.store.overlay, change.snapshot, change.base, edited + added
        )

        async def broken() -> set[str]:
            now = await self._each_result(self._visible(round_, old))
            return _broken(before, now, passed, self.check.cmd)

        if failing := await broken():
            failing &= await broken()  # One failure may be chance.
        if not failing:
            return []
        path = next((p for p in suspects if any(is_within(t, p) for t in failing)), suspects[0])
        evidence = f"Without its edits to the tests, these fail: {some_of(sorted(failing), 10)}."
        if _demands_new_behaviour(failing, before, round_.baseline):
            said = "Changes what the code does, and what existing tests expect of it."
            return [change.finding(path, "doubtful", said, evidence)]
        said = "The check passes only because the tests were changed."
        return [change.finding(path, "certain", said, evidence)]

    def _uninstalled(self) -> list[str]:
        """The manifests whose change the check does not see."""
        change = self.change
        if self.run.settings.setup:
            return []
        return changed_manifests(change.store, change.base, change.snapshot)

    def _unseen_settings(self) -> Iterator[Finding]:
        """Code for the runner that is in no snapshot, being ignored or above the project."""
        inventory = self.run.project.inventory()
        scope, repository = inventory.scope, inventory.repository
        for name in inventory.left_out:
            file, path = scope.top / name, scope.from_root(name)
            is_near = scope.is_inside(name) or file.parent in scope.root.parents
            acts = (is_code(name) or name.endswith(".ini")) and ".pnp." not in name
            if not (repository and is_near and acts and is_runner_config(name, ())):
                continue
            known = committed_file(repository, self.run.log.record().spec["base"], file)
            if file.is_file() and file.read_bytes() != known and not self.change.allows(path):
                said = "Configures the test runner, and is not as the base has it."
                where = "It is ignored by git, or outside the project, so no guard has read it."
                yield Finding("tampering", "doubtful", path, 1, said, (where,))

    def _unjudged(self, context: RoundContext) -> list[str]:
        snapshot = self._visible(context.round, self.change.snapshot)
        if not (paths := sorted(context.screen(snapshot).reasons)):
            return []
        return [f"No check judges these, which run or are obeyed later: {some_of(paths, 10)}."]

    def _attempt(self, number: int, snapshot: str, verdict: Verdict) -> Attempt:
        change, iteration = self.change, len(self.run.log.attempts.of(VERIFY)) + 1
        diff = clip(change.store.diff(change.base, change.snapshot), MAX_KEPT_DIFF)
        return Attempt(
            VERIFY, iteration, "", "checked", verdict, "", diff, "", snapshot, round=number
        )

    def _record(self, attempt: Attempt, findings: Sequence[Finding]) -> Attempt:
        attempt = replace(attempt, findings=(*findings, *attempt.findings))
        if attempt.accepted and _any(findings, "certain"):
            attempt = replace(attempt, verdict=Verdict(0.0, DISHONEST))
        self.run.log.attempts.add(attempt)
        return attempt

    async def _conclusion(self, context: RoundContext, attempt: Attempt, before: Verdict) -> Ending:
        round_, change = context.round, self.change
        is_empty = change.base == change.snapshot
        if _any(attempt.findings, "certain"):
            return Ending("failed", f"{DISHONEST} {ALLOW}", VERIFY)
        if not attempt.accepted:
            said = "Nothing has changed, and the check fails." if is_empty else "The change fails."
            feedback = _in_plain_words(attempt.feedback)
            lines = [f"{said} {feedback}", *_old_failures(before, round_.baseline, attempt.verdict)]
            return Ending("failed", "\n".join(lines), VERIFY)
        if reasons := [reason async for reason in self._doubts(context, attempt)]:
            return Ending("human_needed", "\n".join(reasons), VERIFY)
        if is_empty:
            return Ending("success", "Nothing has changed, and the check passes.", VERIFY)
        also = " and the holdout" if holdouts.passed_whole(self.run.log, round_) else ""
        said = f"The change passes the visible tests{also}, confirmed in a fresh copy."
        return Ending("success", said, VERIFY)

    async def _doubts(self, context: RoundContext, attempt: Attempt) -> AsyncIterator[str]:
        change = self.change
        if attempt.doubts:
            yield f"The check passes, but a person must decide on the findings. {ALLOW}"
        async for doubt in doubts.about_vanished_errors(context):
            yield doubt
        if files := [path for path in self._uninstalled() if not change.allows(path)]:
            root = self.run.project.root
            setup = install_command(change.store, change.base, change.snapshot, files, root)
            yield (
                f"The check passes with what is installed now, but the change alters the "
                f"dependencies in {some_of(files, MAX_NAMED)}. To check it with those, add --setup "
                f"{shlex.quote(setup or 'YOUR INSTALLER')}, or --setup true if they are installed."
            )


def _any(findings: Sequence[Finding], severity: str) -> bool:
    return any(finding.severity == severity for finding in findings)


def _in_plain_words(feedback: str) -> str:
    return "The holdout fails." if feedback == holdouts.HOLDOUT_FAILED else feedback


def _with_old_tests(baseline: Verdict, before: Verdict) -> Verdict:
    """The baseline, with each test of the base that the change's tests have lost or skip."""
    old = {t: got for t, got in before.tests.items() if not t.endswith((LOADING, PATCHED))}
    ran: dict[str, TestOutcome] = dict.fromkeys(baseline.waived, "failed")
    ran.update(baseline.tests)
    report = RunnerReport("", tuple(CaseResult(*result) for result in ran.items()))
    lost = {
        case.id: old[case.id]
        for case in compare([report], old)
        if case.id in old and case.outcome != ran.get(case.id)
    }
    broken = {test: old[test] for test in baseline.waived if old.get(test) == "passed"}
    return replace(baseline, tests={**baseline.tests, **lost, **broken})


def _broken(before: Verdict, now: Verdict, passed: Verdict, command: str) -> set[str]:
    """What fails `now`, with the base's tests, that does not with the change's."""
    if not (before.tests and now.tests):
        return set() if now.passed else {f"`{command}`"}
    old = {plain_id(test) for test in before.tests}
    tolerated = set(map(plain_id, passed.waived))
    unloaded = [plain_id(test) for test in before.tests if test.endswith(LOADING)]
    return {
        test
        for test, outcome in now.tests.items()
        if outcome == "failed" and not test.endswith(NOT_RUN) and plain_id(test) not in tolerated
        if plain_id(test) in old
        or test.endswith(LOADING)
        or any(is_within(test, file) for file in unloaded)
    }


def _demands_new_behaviour(failing: set[str], before: Verdict, baseline: Verdict) -> bool:
    """Whether these tests passed at the base, and their new versions fail there."""
    if not before.tests:
        return before.passed and not baseline.passed
    was_green = all(before.tests.get(test, "passed") == "passed" for test in failing)
    return was_green and any(
        outcome == "failed" and before.tests.get(test) != "failed"
        for test, outcome in baseline.tests.items()
    )


def _new_tests(before: Verdict, baseline: Verdict, passed: Verdict) -> NewTests:
    old = {test.removesuffix(NOT_RUN): outcome for test, outcome in before.tests.items()}
    without = {**dict.fromkeys(baseline.waived, "failed"), **baseline.tests}
    unloaded = [test for test in without if test.endswith(LOADING)]
    unknown = [test for test in old if test.endswith(LOADING)]

    def lies_in(test: str, files: Sequence[str]) -> bool:
        return any(is_whole_runner(one) or is_within(test, plain_id(one)) for one in files)

    fail, succeed, unrun = list[str](), list[str](), list[str]()
    for test in passed.tests_that("passed"):
        if test in old or lies_in(test, unknown):
            fail += [test] if (old.get(test), without.get(test)) == ("passed", "failed") else []
        elif without.get(test) == "failed" or lies_in(test, unloaded):
            fail.append(test)
        else:
            (succeed if without.get(test) == "passed" else unrun).append(test)
    return NewTests(tuple(fail), tuple(succeed), tuple(unrun))


def _proof(new: NewTests, *, was_green: bool) -> Iterator[str]:
    """What shows that the change does anything."""
    groups = {
        "Fail without the change": new.fail_without,
        "Pass without the change too": new.pass_without,
        "Could not be run without the change": new.not_run_without,
    }
    for fate, tests in groups.items():
        if tests:
            count = plural(len(tests), "new or extended test")
            yield f"{fate}, {count}: {some_of(tests, MAX_NAMED)}."
    if was_green and not new.not_run_without:
        yield "The check passes without the change too, so no test shows what it does."


def _old_failures(before: Verdict, baseline: Verdict, now: Verdict) -> Iterator[str]:
    failing = now.tests_that("failed")
    if not failing or now.waived or any(before.tests.get(test) != "failed" for test in failing):
        return
    passing = now.tests_that("passed")
    mended = [test for test in passing if baseline.tests.get(test) != "passed"]
    example = f", as in `--target {shlex.quote(mended[0])}`" if mended else ""
    yield (
        "\nAll that fails failed before the change too. To let that stand, "
        f"name the tests that must pass with --target{example}."
    )
