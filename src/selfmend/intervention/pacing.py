"""The record of an intervention, and pure functions on when one is due and how long it lasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.core.text import plural
from selfmend.core.usage import Usage
from selfmend.intervention.diagnosis import Diagnosis
from selfmend.intervention.technique import Retry

TRIES_AT_A_TECHNIQUE = 3
"""The most attempts that a technique gets at a time."""
TRIES_AT_A_SUBTASK = 2
VARIETY = 4
"""How many different techniques a stuck task tries, if it has attempts enough."""


Kind = Literal["fixed", "decomposed", "escalate"]


@dataclass(frozen=True, kw_only=True)
class Intervention:
    round: int
    expert: int
    after: int
    """The last iteration before it. The expert's attempts up to the next one are its own."""
    technique: str | None
    """`None` where none was left."""
    diagnosis: Diagnosis
    rung: int
    base: int = 0
    """The iteration that it builds on; 0 for the starting point."""
    steps: tuple[Retry, ...] = ()
    """One, or a subtask each."""
    first: str | None = None
    """The task that is to go first."""
    question: str | None = None
    declined: tuple[str, ...] = ()
    """The techniques that were asked first, and had nothing to offer."""
    usage: Usage = Usage()
    """What it cost to diagnose and prepare it."""

    @property
    def kind(self) -> Kind:
        """The kind of remedy, whether or not it worked."""
        if self.question:
            return "escalate"
        return "decomposed" if self.steps[1:] else "fixed"


@dataclass(frozen=True)
class Position:
    """How far an intervention has come."""

    step: int
    base: int
    """The iteration that the next attempt builds on."""
    tries: int
    """Attempts at this step."""
    over: bool


def since_gain(history: Sequence[Attempt], baseline: float) -> Sequence[Attempt]:
    """The attempts after the last that beat the baseline and all before it."""
    best, start = baseline, 0
    for number, attempt in enumerate(history, 1):
        if attempt.kind == "checked" and attempt.score > best:
            best, start = attempt.score, number
    return history[start:]


def trigger(attempts: Sequence[Attempt], *, after: int, plateau: bool) -> str | None:
    """Why an intervention is due after these attempts without a gain, or `None` if it is not."""
    if attempts and attempts[-1].kind == "repeat":
        return "a candidate was repeated"
    if plateau:
        return "the score has stopped rising"
    return f"{plural(len(attempts), 'attempt')} failed" if len(attempts) >= after else None


def position(intervention: Intervention, history: Sequence[Attempt], baseline: Verdict) -> Position:
    made = [attempt for attempt in history if attempt.iteration > intervention.after]
    verdicts = {0: baseline} | {attempt.iteration: attempt.verdict for attempt in history}
    steps, base = intervention.steps, intervention.base
    if len(steps) == 1:
        for attempt in made:
            if attempt.kind == "checked" and attempt.score > verdicts[base].score:
                base = attempt.iteration
        unchecked = bool(made) and made[-1].kind != "checked"
        return Position(0, base, len(made), over=unchecked or len(made) >= TRIES_AT_A_TECHNIQUE)
    step = tries = 0
    for attempt in made:
        tries += 1
        if step < len(steps) and _completes(attempt, steps[step], verdicts[base]):
            step, base, tries = step + 1, attempt.iteration, 0
            while step < len(steps) and steps[step].targets and _met(steps[step], attempt.verdict):
                step += 1
        elif attempt.kind == "checked" and attempt.score > verdicts[base].score:
            base, tries = attempt.iteration, 0
    return Position(step, base, tries, over=step == len(steps) or tries >= TRIES_AT_A_SUBTASK)


def progressed(intervention: Intervention, history: Sequence[Attempt], baseline: float) -> bool:
    """Whether it raised the best score."""
    checked = [attempt for attempt in history if attempt.kind == "checked"]
    bar = max([baseline, *(one.score for one in checked if one.iteration <= intervention.after)])
    return any(attempt.score > bar for attempt in checked)


def owed(interventions: Sequence[Intervention], rungs_above: int) -> int:
    """The attempts to keep back for techniques and agents that have had no turn."""
    met = {intervention.technique for intervention in interventions} - {None}
    climbs_that_add_no_variety = max(0, rungs_above - ("tool_change" not in met))
    return max(max(0, VARIETY - len(met)) + climbs_that_add_no_variety, rungs_above)


def _completes(attempt: Attempt, step: Retry, before: Verdict) -> bool:
    unharmed = attempt.kind == "checked" and attempt.score >= before.score
    return unharmed and _met(step, attempt.verdict)


def _met(step: Retry, verdict: Verdict) -> bool:
    return all(verdict.tests.get(test) == "passed" for test in step.targets)
