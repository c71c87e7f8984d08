"""What a `Metric` adds to a round: a best attempt to beat, and a score for beating it.

An attempt that beats the best so far is kept, and scores higher, but has not passed. So the loop
goes on to its limits. Only the final test, against the original, makes an attempt a pass.
"""

from dataclasses import replace

from selfmend.checks.combined import with_verdicts
from selfmend.checks.metric import NEEDS_FILES
from selfmend.core.attempt import best_kept
from selfmend.core.check import Rival, Verdict
from selfmend.core.errors import UsageError
from selfmend.core.job import Job
from selfmend.core.text import clip
from selfmend.refinement.context import RoundContext
from selfmend.refinement.regressions import NEARLY
from selfmend.runtime.rounds import Round

ORIGINAL = "the original"


def require_green(job: Job, round_: Round) -> None:
    """Refuse a job with a metric unless its commands pass before the first attempt."""
    if not round_.has_files:
        raise UsageError(NEEDS_FILES)
    if job.options.tests_first:
        raise UsageError("--tests-first writes failing tests, and a metric needs passing ones.")
    advice = "Make it pass first, as with `selfmend fix`."
    for check, got in with_verdicts(job.check, round_.baseline):
        if check.traits.command and not got.passed:
            problem = (
                f"The check `{check.label}` fails, so it cannot show that a gain breaks nothing."
            )
            raise UsageError(f"{problem} {advice}\n{clip(got.feedback, 2_000)}".strip())
    if round_.must_mend_holdout:
        raise UsageError(f"The holdout fails before any change. {advice}")


def rival(context: RoundContext) -> Rival:
    """What the next candidate must beat."""
    if best := best_kept(context.attempts):
        return Rival(str(best.snapshot), f"attempt {best.iteration}")
    return Rival(context.round.start, ORIGINAL)


def scored(context: RoundContext, verdict: Verdict) -> Verdict:
    """The verdict with a score above the best so far if it is kept, and else below the baseline."""
    if not context.metric:
        return verdict
    baseline, measured = context.round.baseline.score, verdict.measurement
    own = next((part for part in verdict.parts or (verdict,) if part.measurement), None)
    if not (verdict.passed and own and measured):
        feedback = own.feedback if own and not own.passed else verdict.feedback
        return replace(verdict, score=baseline * min(verdict.score, NEARLY), feedback=feedback)
    best = best_kept(context.attempts)
    bar = best.score if best else baseline
    gain = abs(measured.after - measured.before) / (abs(measured.after) + abs(measured.before) or 1)
    return replace(
        verdict,
        score=bar + (NEARLY - bar) * max(gain / 2, 0.01),
        feedback=own.feedback,
        passed=False,
        measurement=replace(measured, kept=True),
    )
