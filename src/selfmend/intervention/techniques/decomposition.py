"""Break the task into ordered subtasks, each with criteria of its own."""

from collections.abc import Sequence
from typing import TypeVar

from selfmend.core.replies import object_schema
from selfmend.core.templates import render
from selfmend.core.text import first_line
from selfmend.intervention import symptoms
from selfmend.intervention.technique import MAX_STEPS, MIN_STEPS, Retry, Situation, Split

T = TypeVar("T")
_TEXT = {"type": "string"}
_SUBTASK = object_schema(description=_TEXT, criteria=_TEXT, tests={"type": "array", "items": _TEXT})
SCHEMA = object_schema(subtasks={"type": "array", "items": _SUBTASK})


class Decomposition:
    name = "decomposition"

    def suitability(self, situation: Situation) -> float:
        if situation.attempts_left < MIN_STEPS:
            return 0.0
        divisible = len(_by_rule(situation)) >= MIN_STEPS
        if situation.small_agent and not divisible:
            return 0.0
        if situation.diagnosis.issue_type == "complexity":
            return 0.9
        return 0.5 if divisible else 0.3

    async def apply(self, situation: Situation) -> Split | None:
        steps = [] if situation.small_agent else await _by_model(situation)
        if not MIN_STEPS <= len(steps) <= _most(situation):
            steps = _by_rule(situation)
        return Split(tuple(steps)) if len(steps) >= MIN_STEPS else None


async def _by_model(situation: Situation) -> list[Retry]:
    failing = situation.verdict.tests_that("failed")
    prompt = render(
        __package__,
        "decompose.jinja",
        task=situation.task,
        failing=failing[:40],
        cause=situation.diagnosis.root_cause,
        most=_most(situation),
    )
    subtasks = (await situation.ask(prompt, SCHEMA)).get("subtasks")
    steps = []
    for subtask in subtasks if isinstance(subtasks, list) else ():
        match subtask:
            case {"description": str(description), **rest} if description.strip():
                named = rest.get("tests")
                tests = [test for test in failing if isinstance(named, list) and test in named]
                steps.append(_step(description, tests, str(rest.get("criteria") or "")))
    return steps


def _by_rule(situation: Situation) -> list[Retry]:
    """A subtask for each piece of code that fails, or else for each requirement."""
    groups = symptoms.groups(situation.verdict)
    if len(groups) >= MIN_STEPS:
        return [
            _step(f"Make {', '.join(topics)} work.", [f.subject for t in topics for f in groups[t]])
            for topics in _batches(list(groups), _most(situation))
        ]
    needs = _batches(symptoms.requirements(situation.task), _most(situation))
    return [_step(" ".join(batch)) for batch in needs]


def _step(description: str, tests: Sequence[str] = (), criteria: str = "") -> Retry:
    done = criteria.strip() or ("the failures shown are gone" if tests else "")
    ending = f"\nIt is done when: {done}" if done else ""
    advice = f"For now, do only this part: {description.strip()}{ending}"
    return Retry(advice=advice, targets=tuple(tests), title=first_line(description, 120))


def _most(situation: Situation) -> int:
    return min(MAX_STEPS, situation.attempts_left)


def _batches(items: list[T], most: int) -> list[list[T]]:
    count = min(most, len(items))
    return [items[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]
