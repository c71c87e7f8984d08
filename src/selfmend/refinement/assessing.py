"""Turns a draft into an attempt: screens it, and checks it if it is new and honest."""

import asyncio
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from selfmend.code.edits.editor import NO_EDIT
from selfmend.code.syntax import fingerprint
from selfmend.core.attempt import Attempt, AttemptKind
from selfmend.core.backend import Traits
from selfmend.core.check import Verdict
from selfmend.core.errors import CheckError
from selfmend.core.job import Job
from selfmend.core.replies import json_in
from selfmend.core.text import clip, some_of
from selfmend.refinement.bench import Bench
from selfmend.refinement.drafting import Draft
from selfmend.refinement.verifying import verify
from selfmend.runtime.check_runs import commands_of
from selfmend.strategies import replies
from selfmend.workspace.manifests import changed_manifests

MAX_KEPT_DIFF = 200_000
NO_FILE_CHANGED = "No file was changed, and the reply held no edit."
NOT_INSTALLED = "It changes the dependencies in {}, and nothing here installs them."
_READS_LAYOUT = re.compile(r"ruff|flake8|black|isort|mypy|pyright|lint|format|style|spell")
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
    def __init__(self, bench: Bench, draft: Draft, history: Sequence[Attempt]) -> None:
        self._bench, self._draft, self._history = bench, draft, history
        self._snapshot = draft.snapshot
        self._solution = "" if draft.snapshot else replies.solution(draft.reply)
        self._approach = self._fingerprint = ""

    async def assess(self) -> Attempt:
        bench, draft = self._bench, self._draft
        breaches = await asyncio.to_thread(self._examine)
        if reason := replies.refusal(draft.reply):
            return self._rejected("refused", reason)
        if breaches:
            return self._rejected("breach", "\n".join([*breaches, "That was undone."]))
        if self._meant_no_edit() and (repeat := self._repeat()):
            return repeat
        if problem := self._problem() or self._misfit():
            return self._rejected("unusable", problem)
        if bench.job.check is None:
            return self._attempt("unchecked", Verdict(0.0, "There is no check."))
        if files := await asyncio.to_thread(self._not_installed):
            return self._rejected("held", NOT_INSTALLED.format(some_of(files, 5)))
        if repeat := self._repeat():
            return repeat
        verdict = self._known() or await verify(bench, self._snapshot, self._solution)
        if draft.remark:
            verdict = replace(verdict, feedback=f"{draft.remark}\n{verdict.feedback}")
        return self._attempt("checked", verdict)

    def unjudged(self, error: CheckError) -> Attempt:
        return self._rejected("unjudged", f"The check failed to run: {error}")

    def _examine(self) -> tuple[str, ...]:
        """Undo any breaches, and describe what is left."""
        bench, draft = self._bench, self._draft
        breaches: tuple[str, ...] = ()
        step = ""
        if bench.guard:
            store, start = bench.run.project.store, bench.round.start
            review = bench.guard.review(draft.snapshot)
            if breaches := review.breaches:
                self._snapshot = review.restored
                store.keep(bench.run.id, review.restored)
            self._solution = clip(store.diff(start, self._snapshot), MAX_KEPT_DIFF)
            unmoved = (draft.before, draft.snapshot) == (start, self._snapshot)
            step = self._solution if unmoved else store.diff(draft.before, draft.snapshot)
            if not self._solution and not bench.needs_edits:
                self._solution = replies.solution(draft.reply)
        self._approach = replies.approach(draft.reply, step)
        self._fingerprint = self._identity()
        return breaches

    def _identity(self) -> str:
        bench, start = self._bench, self._bench.round.start
        literal = any(map(_READS_LAYOUT.search, commands_of(bench.job.check)))
        if self._snapshot != start:
            store = bench.run.project.store
            changed = (change.path for change in store.changes(start, self._snapshot))
            files = {path: store.read(self._snapshot, path) for path in changed}
            return self._snapshot if literal else fingerprint(files)
        text = self._solution.encode(errors="replace")
        if _PYTHON.search(self._solution) and not literal:
            return fingerprint({"solution.py": text})
        return hashlib.sha256(text).hexdigest()

    @property
    def _traits(self) -> Traits:
        """A `resume` may have brought a shorter ladder than the draft was made on."""
        bench = self._bench
        return bench.run.agents.open(bench.ladder[: self._draft.rung + 1][-1]).traits

    @property
    def _shows_no_code(self) -> bool:
        return self._draft.problem == NO_EDIT and "```" not in self._draft.reply

    def _meant_no_edit(self) -> bool:
        """A command that writes the same files again leaves no edit, in them or in its reply."""
        if not self._shows_no_code or self._traits.small:
            return False
        return self._draft.parent > 0 or not self._draft.reply.strip()

    def _problem(self) -> str:
        """Advice on how to lay out a reply would puzzle an agent that edits files by itself."""
        if self._shows_no_code and (self._traits.explores or self._traits.runs_in_folder):
            return NO_FILE_CHANGED
        return self._draft.problem

    def _misfit(self) -> str:
        if self._bench.job.check and not (self._snapshot or self._draft.reply.strip()):
            return "The reply was empty."
        try:
            output_of(self._bench.job, self._draft.reply)
        except ValueError as error:
            return str(error)
        return ""

    def _not_installed(self) -> list[str]:
        """The manifests whose change the check would not see, so that its verdict means nothing."""
        bench = self._bench
        if bench.run.settings.setup or not self._snapshot or bench.role == "rewrite":
            return []
        return changed_manifests(bench.run.project.store, bench.round.start, self._snapshot)

    def _repeat(self) -> Attempt | None:
        round_ = self._bench.round
        if round_.has_files and self._bench.needs_edits and self._snapshot == round_.start:
            return self._attempt("repeat", Verdict(round_.baseline.score, "Nothing was changed."))
        for earlier in self._history:
            if earlier.kind == "checked" and earlier.fingerprint == self._fingerprint:
                feedback = f"The same as attempt {earlier.iteration}. Try something different."
                return self._attempt("repeat", Verdict(earlier.score, feedback))
        return None

    def _known(self) -> Verdict | None:
        """Another expert's verdict on exactly this candidate."""
        candidate = ("checked", self._snapshot or None, self._solution)
        attempts = self._bench.attempts
        return next(
            (a.verdict for a in attempts if (a.kind, a.snapshot, a.solution) == candidate), None
        )

    def _rejected(self, kind: AttemptKind, feedback: str) -> Attempt:
        return self._attempt(kind, Verdict(0.0, feedback))

    def _attempt(self, kind: AttemptKind, verdict: Verdict) -> Attempt:
        bench, draft = self._bench, self._draft
        verdict = replace(verdict, notes=(*verdict.notes, *draft.left_out))
        checked = [attempt.verdict for attempt in self._history if attempt.kind == "checked"]
        before, now = (checked[-1] if checked else bench.round.baseline).tests, verdict.tests
        return Attempt(
            bench.job.node,
            len(bench.run.log.attempts.of(bench.job.node)) + 1,
            draft.agent,
            kind,
            verdict,
            approach=self._approach,
            solution=self._solution,
            reply=draft.reply,
            snapshot=self._snapshot or None,
            fingerprint=self._fingerprint,
            fixed=tuple(t for t in now if now[t] == "passed" and before.get(t) == "failed"),
            broke=tuple(t for t in now if now[t] == "failed" and before.get(t) == "passed"),
            round=draft.round,
            expert=draft.expert,
            rung=draft.rung,
            technique=draft.technique,
            parent=draft.parent,
            usage=draft.usage,
            call=draft.call,
        )
