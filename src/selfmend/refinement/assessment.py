"""Turns a draft into an attempt: the guards, the check if it is new, and the review."""

import asyncio
import hashlib
import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from selfmend.checks.combined import members, with_verdicts
from selfmend.checks.waiving import SET_ASIDE
from selfmend.code.edits.editor import NO_EDIT
from selfmend.code.syntax import fingerprint
from selfmend.core.attempt import MAX_KEPT_DIFF, Attempt, AttemptKind
from selfmend.core.check import Check, Verdict
from selfmend.core.errors import CheckError
from selfmend.core.job import Job
from selfmend.core.replies import json_in
from selfmend.core.secrets import is_lost
from selfmend.core.text import clip, some_of
from selfmend.refinement import failing_first, gains, holdouts, regressions, reviews
from selfmend.refinement.context import RoundContext
from selfmend.refinement.drafts import Draft
from selfmend.refinement.flakiness import FlakeFinder, chance_failures
from selfmend.refinement.regressions import NEARLY
from selfmend.strategies import replies
from selfmend.workspace.manifests import changed_manifests

MAX_RECHECKS = 2
"""Of the repeats of an attempt that may have failed by chance. A `resume` allows as many again."""
NOT_INSTALLED = "It changes the dependencies in {}, and nothing here installs them."
FLAKY = "Flaky: "
_PYTHON = re.compile(r"^(?:def|class) ", re.MULTILINE)


def output_of(job: Job, reply: str) -> object:
    """The reply as the job's result. Raises `ValueError` if it is not of the job's type."""
    if job.output is None:
        return replies.solution(reply)
    try:
        return job.output.dump_python(job.output.validate_python(json_in(reply)), mode="json")
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'it'}: {e['msg']}" for e in error.errors())
        raise ValueError(f"The reply does not fit the schema. {'; '.join(faults)}") from None


class Assessor:
    def __init__(self, context: RoundContext, draft: Draft, history: Sequence[Attempt]) -> None:
        self._context, self._draft, self._history = context, draft, history
        self._snapshot = draft.snapshot
        self._solution = "" if draft.snapshot else replies.solution(draft.reply)
        self._approach = self._fingerprint = ""

    async def assess(self) -> Attempt:
        started = time.monotonic()
        attempt = await self._judged()
        return await reviews.reviewed(self._context, attempt, time.monotonic() - started)

    async def _judged(self) -> Attempt:
        context, draft = self._context, self._draft
        breaches = await asyncio.to_thread(self._examine)
        if reason := replies.refusal(draft.reply):
            return self._rejected("refused", reason)
        if breaches:
            return self._rejected("breach", "\n".join([*breaches, "That was undone."]))
        problem = draft.problem
        if self._shows_no_code:
            strategy = context.strategy(draft.rung)
            if strategy.repeats_itself(draft.reply, draft.parent) and (repeat := self._repeat()):
                return await self._second_chance() or repeat
            problem = strategy.without_edit(problem)
        if problem := problem or self._unfit_reply():
            return self._rejected("unusable", problem)
        if context.job.check is None:
            return self._attempt("unchecked", Verdict(0.0, "There is no check."))
        if files := await asyncio.to_thread(self._not_installed):
            return self._rejected("held", NOT_INSTALLED.format(some_of(files, 5)))
        if repeat := self._repeat():
            return await self._second_chance() or repeat
        verdict = self._known() or await self._checked()
        if draft.remark:
            verdict = replace(verdict, feedback=f"{draft.remark}\n{verdict.feedback}")
        return self._attempt("checked", verdict)

    def unjudged(self, error: CheckError) -> Attempt:
        return self._rejected("unjudged", f"The check failed to run: {error}")

    async def _checked(self) -> Verdict:
        context, candidate = self._context, (self._snapshot, self._solution)
        early = await failing_first.early_failure(context, self._draft.parent, *candidate)
        return early or await whole_verdict(context, *candidate)

    async def _second_chance(self) -> Attempt | None:
        """The repeat as a checked attempt, if a flaky test may have failed it and now does not."""
        context, alike = self._context, self._alike()
        checked = [one for one in alike if one.kind == "checked"]
        repeats = sum(one.iteration > context.limits.forgiven for one in alike[1:])
        if not (checked and self._snapshot) or repeats >= MAX_RECHECKS:
            return None
        if not (suspects := self._suspects(checked[-1].verdict)):
            return None
        verdict = await whole_verdict(context, self._snapshot, self._solution, suspects)
        is_same = not verdict.passed and self._suspects(verdict) == suspects
        return None if is_same else self._attempt("checked", verdict)

    def _suspects(self, failed: Verdict) -> list[str]:
        own = chance_failures(self._context.round.baseline, failed)
        return own or regressions.chance_failures(self._context.job, failed)

    def _examine(self) -> tuple[str, ...]:
        """Undo any breaches, and describe what is left."""
        context, draft = self._context, self._draft
        breaches: tuple[str, ...] = ()
        step = ""
        if context.guard:
            store, start = context.run.project.store, context.round.start
            review = context.guard.review(draft.snapshot)
            if breaches := review.breaches:
                self._snapshot = review.restored
                store.keep(context.run.id, review.restored)
            self._solution = store.diff(start, self._snapshot)
            unmoved = (draft.before, draft.snapshot) == (start, self._snapshot)
            step = self._solution if unmoved else store.diff(draft.before, draft.snapshot)
            if not self._solution and not context.needs_edits:
                self._solution = replies.solution(draft.reply)
        self._approach = replies.approach(draft.reply, step)
        self._fingerprint = self._identity()
        return breaches

    def _identity(self) -> str:
        context, start = self._context, self._context.round.start
        if self._snapshot != start:
            store = context.run.project.store
            changed = (change.path for change in store.changes(start, self._snapshot))
            return fingerprint({path: store.read(self._snapshot, path) for path in changed})
        text = self._solution.encode(errors="replace")
        if _PYTHON.search(self._solution):
            return fingerprint({"solution.py": text})
        return hashlib.sha256(text).hexdigest()

    @property
    def _kept_solution(self) -> str:
        """Checks get a diff whole. Its record is only for reading, since the snapshot is kept."""
        has_edits = self._snapshot not in ("", self._context.round.start)
        return clip(self._solution, MAX_KEPT_DIFF) if has_edits else self._solution

    @property
    def _shows_no_code(self) -> bool:
        return self._draft.problem == NO_EDIT and "```" not in self._draft.reply

    def _unfit_reply(self) -> str:
        if self._context.job.check and not (self._snapshot or self._draft.reply.strip()):
            return "The reply was empty."
        if not self._snapshot and is_lost(self._draft.reply):
            return "The reply held a secret, so it was not stored whole before the run stopped."
        try:
            output_of(self._context.job, self._draft.reply)
        except ValueError as error:
            return str(error)
        return ""

    def _not_installed(self) -> list[str]:
        """The manifests whose change the check would not see, so that its verdict means nothing."""
        context = self._context
        if context.run.settings.setup or not self._snapshot or context.role == "rewrite":
            return []
        return changed_manifests(context.run.project.store, context.round.start, self._snapshot)

    def _repeat(self) -> Attempt | None:
        round_ = self._context.round
        if round_.has_files and self._context.needs_edits and self._snapshot == round_.start:
            return self._attempt("repeat", Verdict(round_.baseline.score, "Nothing was changed."))
        earlier = next((one for one in self._alike() if one.kind == "checked"), None)
        if earlier is None:
            return None
        suspects = self._suspects(earlier.verdict)
        which = f", which failed {some_of(suspects, 3)}" if suspects else ""
        is_answer = earlier.doubts and earlier is self._history[-1]
        then = "The agent stands by it." if is_answer else "Try something different."
        feedback = f"The same as attempt {earlier.iteration}{which}. {then}"
        return self._attempt("repeat", Verdict(earlier.score, feedback))

    def _alike(self) -> list[Attempt]:
        """Any difference counts, since a check may read comments, layout and modes."""
        if self._snapshot in ("", self._context.round.start):
            return [one for one in self._history if one.solution == self._solution]
        return [one for one in self._history if one.snapshot == self._snapshot]

    def _known(self) -> Verdict | None:
        """Another expert's verdict on exactly this candidate."""
        candidate = ("checked", self._snapshot or None, self._kept_solution)
        attempts = self._context.attempts
        return next(
            (a.verdict for a in attempts if (a.kind, a.snapshot, a.solution) == candidate), None
        )

    def _rejected(self, kind: AttemptKind, feedback: str) -> Attempt:
        return self._attempt(kind, Verdict(0.0, feedback))

    def _attempt(self, kind: AttemptKind, verdict: Verdict) -> Attempt:
        context, draft = self._context, self._draft
        verdict = replace(verdict, notes=(*verdict.notes, *draft.left_out))
        fixed, broke = changed_tests(context.round.baseline, self._history, verdict)
        return Attempt(
            context.job.node,
            len(context.run.log.attempts.of(context.job.node)) + 1,
            draft.agent,
            kind,
            verdict,
            approach=self._approach,
            solution=self._kept_solution,
            reply=draft.reply,
            snapshot=self._snapshot or None,
            fingerprint=self._fingerprint,
            fixed=fixed,
            broke=broke,
            round=draft.round,
            expert=draft.expert,
            rung=draft.rung,
            technique=draft.technique,
            parent=draft.parent,
            usage=draft.usage,
            call=draft.call,
        )


def changed_tests(
    baseline: Verdict, history: Sequence[Attempt], verdict: Verdict
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The tests that `verdict` shows to be fixed, and those broken, since they last ran."""
    checked = (attempt.verdict for attempt in history if attempt.kind == "checked")
    before, now = failing_first.last_known([baseline, *checked]), verdict.tests
    return (
        tuple(t for t in now if now[t] == "passed" and before.get(t) == "failed"),
        tuple(t for t in now if now[t] == "failed" and before.get(t) == "passed"),
    )


async def whole_verdict(
    context: RoundContext, snapshot: str, solution: str, suspects: Collection[str] = ()
) -> Verdict:
    """The `suspects` are tests that have failed on `snapshot` before, perhaps by chance."""
    return gains.scored(context, await _verify(context, snapshot, solution, suspects))


async def _verify(
    context: RoundContext, snapshot: str, solution: str, suspects: Collection[str]
) -> Verdict:
    """A pass counts once it is repeated in a fresh copy, breaks nothing and meets the holdout."""
    run, job, round_ = context.run, context.job, context.round
    assert job.check is not None
    node, checks, skips = job.node, run.checks, run.preflight.examine_new_skips
    judge = partial(
        checks.run,
        node,
        job.check,
        snapshot,
        round_.baseline,
        task=job.statement,
        solution=solution,
        rival=gains.rival(context),
    )
    verdict = await judge()
    if not snapshot:
        return verdict
    finders = {
        at: FlakeFinder(run, node, check.traits.command, round_.start, baseline)
        for at, (check, baseline) in enumerate(with_verdicts(job.check, round_.baseline))
        if check.traits.command
    }
    while not verdict.passed and await _is_excused(finders, verdict, snapshot):
        verdict = await judge()
    if not verdict.passed:
        return verdict
    for at, finder in finders.items():
        check, baseline = members(job.check)[at], finder.baseline
        repeat = partial(checks.run, node, check, snapshot, baseline, place="fresh")
        first = (verdict.parts or (verdict,))[at]
        await finder.examine_recovery(suspects, first)
        again = await finder.confirm(first, repeat)
        if not again.passed:
            return _unconfirmed(verdict, again, check)
        await skips(node, check, snapshot, baseline, again, "fresh")
        regressions.remember(run, finder.command, snapshot, again)
        aside = (note for note in again.notes if note.startswith(SET_ASIDE))
        verdict = replace(verdict, notes=tuple(dict.fromkeys([*aside, *verdict.notes])))
    # What the agent can see and mend comes first.
    verdict = await regressions.judged(run, job, round_.origin, snapshot, verdict, suspects)
    return await holdouts.judged(run, round_, snapshot, verdict) if verdict.passed else verdict


async def _is_excused(finders: Mapping[int, FlakeFinder], verdict: Verdict, snapshot: str) -> bool:
    """Whether reruns have found a flaky test, or a name with a random part, among the failures."""
    parts = verdict.parts or (verdict,)
    for at, finder in finders.items():
        if not parts[at].passed and await finder.excuses(parts[at], snapshot):
            return True
    return False


def _unconfirmed(first: Verdict, again: Verdict, check: Check) -> Verdict:
    flipped = [t for t, outcome in again.tests.items() if outcome == "failed" != first.tests.get(t)]
    names = ", ".join(flipped[:10]) or f"`{check.label}`"
    note = f"{FLAKY}{names} passed, then failed on the same files in a fresh copy."
    advice = "The result must not depend on chance, or on anything outside the project's files."
    feedback = f"{note} {advice}\n{again.feedback}"
    return replace(again, score=min(again.score, NEARLY), feedback=feedback, notes=(note,))
