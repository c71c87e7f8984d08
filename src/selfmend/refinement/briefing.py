"""Gathers what an attempt's prompt is made from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.intervention.remedies import Retry
from selfmend.refinement.bench import Bench
from selfmend.refinement.course import Course
from selfmend.strategies.brief import Brief
from selfmend.workspace.candidates import LEFT_OUT


def brief_for(
    bench: Bench,
    course: Course,
    history: Sequence[Attempt],
    base: Attempt | None,
    folder: Path | None,
    seed: int,
) -> Brief:
    job, retry = bench.job, course.retry
    starting = bench.round.baseline if folder and job.check else None
    notes = history[-1].verdict.notes if history else ()
    left_out = [note for note in notes if note.startswith(LEFT_OUT)]
    paragraphs = (
        retry.task or job.task or ("Make the check pass." if left_out else ""),
        f"Work in {job.folder}/. Paths here start at the project's root." if job.folder else "",
        *(f"Your last attempt was not taken whole. {note}" for note in left_out),
        *(f"The user adds: {answer}" for answer in job.answers),
    )
    brief = Brief(
        task="\n\n".join(filter(None, paragraphs)),
        check=job.check.label if job.check else "",
        verdict=_narrowed(base.verdict if base else starting, retry),
        folder=folder,
        history=tuple(history[-bench.run.settings.history :]),
        base=base,
        role=bench.role,
        system=job.system,
        schema=job.output.json_schema() if job.output else None,
        seed=seed,
        retry=retry,
        tries=course.tries,
    )
    return replace(brief, protected=bench.guard.covers) if bench.guard else brief


def _narrowed(verdict: Verdict | None, retry: Retry) -> Verdict | None:
    """With only the failures that the attempt is to see."""
    if verdict is None or not (retry.targets or retry.prune):
        return verdict
    aimed = [one for one in verdict.findings if one.subject in retry.targets] or verdict.findings
    if not aimed:
        return verdict
    return replace(verdict, findings=tuple(aimed[:1] if retry.prune else aimed), feedback="")
