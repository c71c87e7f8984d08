"""Short advice for later prompts, drawn where possible from a fix that was verified."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from selfmend.core.failures import Failure
from selfmend.core.templates import render
from selfmend.core.text import first_line
from selfmend.ledger.attempts import Attempts
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.analysis.advice import advice_for
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.outcomes.outcome import SOURCE, Outcome
from selfmend.tuning.policies.history import History

MAX_CONSIDERED = 20
_BEYOND_A_PROMPT = {"model_routing", "environment", "error_cluster"}


@dataclass(frozen=True)
class Lesson:
    failure: str
    cure: str = ""
    runs: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return render(__package__, "lesson.jinja", failure=self.failure, cure=self.cure)

    @property
    def basis(self) -> str:
        if self.runs:
            return f"A lesson from the verified fix of run {self.runs[0]} may prevent it."
        advice = "A note from a later success" if self.cure else "A warning"
        return f"{advice}, added to the prompt, may prevent it."


def lesson_for(ledger: Ledger, pattern: Pattern, history: History) -> Lesson | None:
    """The untried lesson whose failure is most like the pattern's, if a lesson could help."""
    if advice_for(pattern.issue).category in _BEYOND_A_PROMPT or Failure(pattern.issue).outage:
        return None
    failure = _line(next(iter(pattern.sample_errors), ""))
    tried = {
        change.details["tweak"]["lesson"] for change in history.changes if change.details["version"]
    }
    lessons = (*islice(_cures(ledger, pattern, history), MAX_CONSIDERED),)
    fresh = [lesson for lesson in lessons if lesson.text not in tried]
    if fresh:
        return max(fresh, key=lambda one: SequenceMatcher(None, one.failure, failure).ratio())
    # selfmend's own prompts show each failure anyway.
    return Lesson(failure) if failure and pattern.sources != [SOURCE] else None


def _cures(ledger: Ledger, pattern: Pattern, history: History) -> Iterator[Lesson]:
    """Lessons from recent successes that followed a failure, the newest first."""
    recent = history.recent
    for index in reversed(range(len(recent))):
        outcome, before = recent[index], recent[max(0, index - 1)]
        if outcome.success and outcome.source == SOURCE and "run_id" in outcome.metadata:
            yield from _from_run(ledger, outcome)
        elif (
            outcome.success
            and outcome.notes
            and not before.success
            and pattern.issue in before.issues
        ):
            yield Lesson(_line(before.error_message or pattern.issue), _line(outcome.notes))


def _from_run(ledger: Ledger, outcome: Outcome) -> Iterator[Lesson]:
    """The lesson of a run that failed and then passed. A first-attempt pass has none."""
    if outcome.metadata.get("attempts") == 1:
        return
    run_id, node = str(outcome.metadata["run_id"]), str(outcome.metadata.get("node"))
    attempts = Attempts(ledger, run_id).of(node)
    passed = next((one for one in attempts[::-1] if one.kind == "checked" and one.accepted), None)
    failed = [one for one in attempts if not one.accepted and one.kind != "unjudged"]
    if passed and passed.approach and failed:
        faults = failed[-1].verdict.faults
        said = (faults[0].message if faults else failed[-1].feedback, passed.approach)
        failure, cure = (_line(ledger.codec.text(text)) for text in said)
        yield Lesson(failure or "the check failed", cure, (run_id,))


def _line(text: str) -> str:
    return first_line(text, 200)
