"""What to do next, and which attempt is best. Pure functions of the recorded attempts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from selfmend.core.attempt import Attempt
from selfmend.core.ending import Status
from selfmend.core.job import Edit
from selfmend.intervention.technique import Retry
from selfmend.runtime.rounds import Round


@dataclass(frozen=True)
class AttemptLimits:
    """How many attempts one expert has in a round, and when it counts as stuck."""

    attempts: int
    plateau: int
    rungs: int = 1
    forgiven: int = 0
    """Attempts up to this iteration were followed by a `resume`, and end nothing again."""
    renewed: int = 0
    """Attempts up to this iteration were followed by a person's answer, and no longer count."""
    intervene_after: int | None = None
    """Unset for the plain loop, which ends at a plateau."""
    rechecked: int = 0
    """Attempts up to this iteration are an earlier round's, checked again, and do not count."""
    open_ended: bool = False
    """A number can always get better, so being stuck ends nothing."""

    def rung(self, history: Sequence[Attempt]) -> int:
        """Where the ladder stands. A `resume` may have brought a shorter one."""
        return min(history[-1].rung, self.rungs - 1) if history else 0

    def left(self, history: Sequence[Attempt]) -> int:
        free = max(self.renewed, self.rechecked)
        return self.attempts - sum(attempt.iteration > free for attempt in history)


@dataclass(frozen=True)
class AttemptPlan:
    """How the next attempt is to be made."""

    rung: int
    technique: str | None = None
    retry: Retry = field(default_factory=Retry)
    base: int | None = None
    """The iteration to build on, or 0 for the starting point. Unset, it is the best so far."""
    tries: int = 0
    """How many attempts this step of the technique has had."""


def conclusion(history: Sequence[Attempt], limits: AttemptLimits) -> Status | None:
    """Why the loop must end now, if it must."""
    if any(attempt.accepted for attempt in history):
        return None if questioned(history) and limits.left(history) > 0 else "success"
    if held(history, limits.renewed):
        return "human_needed"
    if history and history[-1].kind == "refused" and history[-1].iteration > limits.forgiven:
        return "human_needed"
    if limits.left(history) <= 0:
        return "max_iterations_reached"
    plain = limits.intervene_after is None and not limits.open_ended
    if plain and _stuck(history, limits) and history[-1].rung >= limits.rungs - 1:
        return "plateau_detected"
    return None


def questioned(history: Sequence[Attempt]) -> Attempt | None:
    """The last attempt, if it is the first that the review doubts. The agent gets to answer."""
    first = next((attempt for attempt in history if attempt.doubts), None)
    return first if first and first is history[-1] else None


def held(history: Sequence[Attempt], renewed: int = 0) -> list[Attempt]:
    """The attempts that wait for `--setup`: no answer and no attempt of their expert followed."""
    latest = {attempt.expert: attempt for attempt in history}.values()
    return [one for one in latest if one.kind == "held" and one.iteration > renewed]


def next_rung(history: Sequence[Attempt], limits: AttemptLimits) -> int:
    """Climb when an agent is stuck, and early enough that each rung gets an attempt."""
    if not history:
        return 0
    rung, top = history[-1].rung, limits.rungs - 1
    climb = _stuck(history, limits) or limits.left(history) <= top - rung
    return min(rung + climb, top)


def since_progress(history: Sequence[Attempt]) -> Sequence[Attempt]:
    """The attempts after the last that raised the best score. The first one sets the bar."""
    best, last_gain = 0.0, 0
    for index, attempt in enumerate(history):
        if attempt.kind == "checked" and attempt.score > best:
            best, last_gain = attempt.score, index
    return history[last_gain + 1 :]


def base_of(
    plan: AttemptPlan, history: Sequence[Attempt], round_: Round, *, persist: bool
) -> Attempt | None:
    """The attempt that the planned one builds on, or `None` for the starting point."""
    if plan.base is not None:
        return next((one for one in history if one.iteration == plan.base), None)
    if not round_.has_files:
        return best(history)
    return foundation(history, round_.baseline.score, persist=persist)


def foundation(history: Sequence[Attempt], baseline: float, *, persist: bool) -> Attempt | None:
    """The attempt to build on, or `None` for the starting point.

    With `persist`, work that scores no worse is kept: a coarse check cannot see half a fix.
    """
    checked = [attempt for attempt in history if attempt.kind == "checked"]
    top = max(reversed(checked) if persist else checked, key=lambda a: a.score, default=None)
    return top if top and (top.score > baseline or (persist and top.score == baseline)) else None


def best(history: Sequence[Attempt]) -> Attempt | None:
    """By the check and the review first; then by how many experts agree; then the earliest.

    Short of a pass, an attempt that is held comes first, since it is the one to decide on.
    """
    if (waiting := held(history)) and not any(attempt.accepted for attempt in history):
        return max(waiting, key=lambda attempt: attempt.iteration)
    candidates = [attempt for attempt in history if attempt.kind in ("checked", "unchecked")]
    if not candidates:
        return next((one for one in history if one.kind in ("unjudged", "held")), None)
    behaviours = Counter(
        behaviour for behaviour, _ in {(_behaviour(a), a.expert) for a in candidates}
    )
    codes = Counter(attempt.fingerprint for attempt in candidates)
    return max(
        candidates,
        key=lambda a: (
            a.accepted,
            a.accepted and not a.doubts,
            a.score,
            behaviours[_behaviour(a)],
            codes[a.fingerprint],
        ),
    )


def edit_of(round_: Round, attempts: Sequence[Attempt]) -> Edit | None:
    """The round's best attempt as a change to the project, if it changes anything."""
    chosen = best(attempts)
    if chosen is None or chosen.snapshot is None or chosen.snapshot == round_.origin:
        return None
    commands = round_.commands if chosen.accepted else ()
    files = (round_.project, round_.origin, chosen.snapshot)
    return Edit(round_.node, round_.number, *files, commands)


def votes(chosen: Attempt, history: Sequence[Attempt]) -> int:
    """How many experts made a candidate that behaves like `chosen`."""
    alike = [a for a in history if a.kind == chosen.kind and _behaviour(a) == _behaviour(chosen)]
    return len({attempt.expert for attempt in alike})


def _behaviour(attempt: Attempt) -> object:
    verdict = attempt.verdict
    return (
        attempt.fingerprint
        if attempt.kind == "unchecked"
        else (verdict.score, verdict.feedback, frozenset(verdict.breakdown.items()))
    )


def _stuck(history: Sequence[Attempt], limits: AttemptLimits) -> bool:
    forgiven = max(limits.forgiven, limits.rechecked)
    idle = [
        attempt
        for attempt in since_progress(history)
        if attempt.rung == history[-1].rung and attempt.iteration > forgiven
    ]
    return len(idle) >= limits.plateau
