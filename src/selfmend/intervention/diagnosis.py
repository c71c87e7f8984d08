"""Why a task is stuck: by rules, and by a model where the rules are unsure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.core.replies import object_schema
from selfmend.core.templates import render
from selfmend.core.text import clip, first_line, plural
from selfmend.intervention import symptoms

IssueType = Literal["complexity", "clarity", "environment", "unknown"]
Trouble = Literal["unusable", "breach", "missing", "broad", "repetition", "crash", "wrong"]
SURE = 0.6
_CRASH = re.compile(r"(?<!Assertion)Error\b|\wException\b|panicked")
SCHEMA = object_schema(
    root_cause={"type": "string", "maxLength": 300},
    issue_type={"type": "string", "enum": list(get_args(IssueType))},
    suggested_approaches={"type": "array", "items": {"type": "string"}, "maxItems": 3},
    confidence={"type": "number"},
)


@dataclass(frozen=True)
class Diagnosis:
    trouble: Trouble
    """The kind of failure, under which results are kept. Always found by rule."""
    issue_type: IssueType
    root_cause: str
    suggested_approaches: tuple[str, ...]
    confidence: float
    asked: bool = False
    """A model was asked for its view."""
    by_model: bool = False
    """Its reply could be used."""

    def __str__(self) -> str:
        ways = "; ".join(self.suggested_approaches)
        return f"The likely cause: {self.root_cause}" + (f"\nWorth trying: {ways}" if ways else "")


def by_rules(task: str, verdict: Verdict, history: Sequence[Attempt]) -> Diagnosis:
    """A diagnosis made without a model. `verdict` is that of the best files so far."""
    last = history[-1] if history else None
    failure = symptoms.summary(verdict) or "the check does not pass"
    if last and last.kind == "unusable":
        cause = f"The agent's replies cannot be used: {first_line(last.feedback, 200)}"
        return Diagnosis("unusable", "environment", cause, ("another agent or edit format",), 0.8)
    if last and last.kind == "breach":
        cause = "The agent keeps changing the check instead of the code."
        return Diagnosis("breach", "clarity", cause, ("say what the tests require",), 0.7)
    if verdict.measurement:
        cause = "The metric has stopped improving."
        return Diagnosis("wrong", "unknown", cause, ("profile it", "try another algorithm"), 0.5)
    if name := symptoms.absent(verdict):
        ways = ("provide it first", "do without it")
        return Diagnosis("missing", "environment", f"The check cannot find {name}.", ways, 0.8)
    parts, demands = len(symptoms.groups(verdict)), len(symptoms.requirements(task))
    if parts >= 3 or demands >= 5:
        cause = f"It has {plural(parts, 'failing part')} and {plural(demands, 'requirement')}."
        return Diagnosis("broad", "complexity", cause, ("do one part at a time",), 0.7)
    if _repeats(history):
        cause = f"The agent repeats what has failed: {failure}"
        return Diagnosis("repetition", "unknown", cause, ("start afresh",), 0.7)
    if _CRASH.search(failure if verdict.faults else symptoms.messages(verdict)):
        return Diagnosis("crash", "unknown", f"It crashes: {failure}", ("trace the input",), 0.5)
    issue: IssueType = "unknown" if verdict.faults else "clarity"
    return Diagnosis("wrong", issue, f"The result is wrong: {failure}", ("study examples",), 0.4)


def _repeats(history: Sequence[Attempt]) -> bool:
    """Whether the last attempt has the code of an earlier one, whatever its comments say."""
    earlier = {one.fingerprint for one in history[:-1] if one.kind == "checked"} - {""}
    return any(last.kind == "repeat" or last.fingerprint in earlier for last in history[-1:])


def prompt(task: str, verdict: Verdict, history: Sequence[Attempt]) -> str:
    values = {"task": task, "failures": clip(symptoms.messages(verdict), 3_000)}
    return render(__package__, "diagnose.jinja", history=history[-8:], **values)


def amended(diagnosis: Diagnosis, reply: Mapping[str, Any]) -> Diagnosis:
    """The diagnosis with the cause that a model gave, unless its reply is unusable."""
    match reply:
        case {
            "root_cause": str(cause),
            "issue_type": "complexity" | "clarity" | "environment" | "unknown" as issue,
            "suggested_approaches": list(ways),
            "confidence": int(confidence) | float(confidence),
        } if cause.strip() and 0 <= confidence <= 1:
            return replace(
                diagnosis,
                issue_type=issue,
                root_cause=first_line(cause, 300),
                suggested_approaches=tuple(first_line(str(way), 200) for way in ways[:3]),
                confidence=confidence,
                asked=True,
                by_model=True,
            )
    return replace(diagnosis, asked=True)


def question(trouble: Trouble, verdict: Verdict) -> str:
    """What to ask a person when no technique is left."""
    match trouble:
        case "unusable":
            return "Is the agent set up properly, or should another take over?"
        case "breach":
            return "Does the task need a protected file to change? Only you can --allow that."
        case "missing":
            return f"Where should `{symptoms.absent(verdict)}` come from?"
    if not verdict.faults:
        failure = symptoms.summary(verdict)
        return f'What would satisfy the check, which says "{failure}"?'
    fault = verdict.faults[0]
    error = symptoms.headline(fault.message).rstrip(".")
    return (
        f"{fault.subject} still fails: {error}. "
        "Is the check right about that, and if so, what is the agent missing?"
    )
