"""Short advice for later prompts, in the words of an agent whose fix was verified.

An outcome's error and notes may hold a customer's text and show no cause, so no lesson uses them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from selfmend.core.failures import Failure
from selfmend.core.templates import render
from selfmend.core.text import first_line
from selfmend.ledger.attempts import Attempts
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.outcomes.advice import BEYOND_A_PROMPT, advice_for
from selfmend.tuning.outcomes.outcome import SOURCE, Outcome
from selfmend.tuning.policies.history import History

MAX_CONSIDERED = 20
MIN_FAILURES = 2


@dataclass(frozen=True)
class Lesson:
    failure: str
    """Only for choosing among lessons. It is no part of the text."""
    cure: str
    runs: tuple[str, ...]

    @property
    def text(self) -> str:
        return render(__package__, "lesson.jinja", cure=self.cure)

    @property
    def basis(self) -> str:
        return f"A lesson from the verified fix of run {self.runs[0]} may prevent it."


def lesson_for(ledger: Ledger, pattern: Pattern, history: History) -> Lesson | None:
    """The untried lesson whose failure is most like the pattern's, if a lesson could help."""
    if advice_for(pattern.issue).category in BEYOND_A_PROMPT or Failure(pattern.issue).outage:
        return None
    if pattern.frequency < MIN_FAILURES:
        return None
    failure = _line(next(iter(pattern.sample_errors), ""))
    tried = {
        change.details["tweak"]["lesson"] for change in history.changes if change.details["version"]
    }
    lessons = (*islice(_cures(ledger, history), MAX_CONSIDERED),)
    fresh = [lesson for lesson in lessons if lesson.text not in tried]
    return max(
        fresh, key=lambda one: SequenceMatcher(None, one.failure, failure).ratio(), default=None
    )


def _cures(ledger: Ledger, history: History) -> Iterator[Lesson]:
    """Lessons from recent runs that failed and then passed, the newest first."""
    for outcome in reversed(history.recent):
        if outcome.success and outcome.source == SOURCE and "run_id" in outcome.metadata:
            yield from _from_run(ledger, outcome)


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
        yield Lesson(failure, cure, (run_id,))


def _line(text: str) -> str:
    return first_line(text, 200)
