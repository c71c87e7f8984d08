"""Asks an agent for a lesson, and makes a proposal of one that passes the vetting."""

from collections.abc import Callable
from dataclasses import asdict

from pydantic import BaseModel, ValidationError

from selfmend.core.backend import AgentError, AgentSpec, Request
from selfmend.core.change import Change
from selfmend.core.replies import json_in, object_schema
from selfmend.core.templates import render
from selfmend.core.text import clip
from selfmend.runtime.context import RunContext
from selfmend.tuning.lessons import vetting
from selfmend.tuning.lessons.cases import MIN_FAILURES, Case, all_text, texts_of
from selfmend.tuning.outcomes.outcome import SOURCE
from selfmend.tuning.policies.tweaks import KIND, TrialDetails, Tweak

NODE = "lessons"
TRIES = 2
MAX_FIELD = 600
"""The characters that are shown of each text of a failure."""
_CITATION = object_schema(failure={"type": "integer"}, quote={"type": "string"})
_SCHEMA = object_schema(evidence={"type": "array", "items": _CITATION}, lesson={"type": "string"})


class _Citation(BaseModel):
    failure: int
    quote: str


class _Answer(BaseModel):
    lesson: str | None
    evidence: list[_Citation] = []


async def write(run: RunContext, agent: AgentSpec, case: Case) -> Change | str:
    """A proposal with the lesson, or why there is none."""
    redact, policy = run.log.ledger.codec.text, case.history.policy
    # The failures have up to 40 fields, which must fit a small model's context too.
    room = min(MAX_FIELD, (await run.agents.ready(agent)).traits.context_tokens // 30)
    shown = [
        {name: clip(redact(text), room) for name, text in texts_of(failure).items()}
        for failure in case.failures
    ]
    refusal = ""
    for _ in range(TRIES):
        prompt = render(
            __package__,
            "lesson.jinja",
            issue=case.pattern.issue,
            prompt=clip(policy.prompt or "", 5 * room),
            lessons=policy.lessons,
            failures=shown,
            characters=vetting.MAX_CHARACTERS,
            least=MIN_FAILURES,
            refusal=refusal,
        )
        request = Request(prompt, "analyze", schema=_SCHEMA, seed=run.settings.seed)
        try:
            answer = _answer((await run.agents.ask(NODE, agent, request)).text)
            if not (lesson := " ".join((answer.lesson or "").split())):
                return "The agent found nothing in common that an instruction could prevent."
            cited = [(one.failure, one.quote) for one in answer.evidence]
            support = vetting.require_support(cited, shown)
            _require_usable(lesson, case, redact)
        except AgentError as error:
            return f"The agent failed ({error.failure.kind}): {clip(str(error), 300)}"
        except ValueError as error:
            refusal = str(error)
        else:
            return _proposal(lesson, case, support)
    fault = refusal.partition(". ")[0].rstrip(".")  # The rest is addressed to the agent.
    return f"The agent's answer was refused. {fault}."


def _answer(reply: str) -> _Answer:
    try:
        return _Answer.model_validate(json_in(reply))
    except ValidationError:
        raise ValueError("The reply is not a JSON object with `evidence` and `lesson`.") from None


def _require_usable(lesson: str, case: Case, redact: Callable[[str], str]) -> None:
    if redact(lesson) != lesson or "[redacted]" in lesson:
        raise ValueError("The lesson holds a secret.")
    if any(TrialDetails.of(change).tweak.lesson == lesson for change in case.history.changes):
        raise ValueError("That lesson was proposed before. Write another, or none.")
    vetting.require_general(lesson, [*all_text(case.history)], case.history.policy.prompt or "")


def _proposal(lesson: str, case: Case, support: int) -> Change:
    pattern, tweak = case.pattern, Tweak(lesson=lesson)
    runs = (str(one.metadata.get("run_id")) for one in case.failures if one.source == SOURCE)
    details = TrialDetails(
        tweak, "lessons", pattern.id, pattern.frequency, learnt_from=(*dict.fromkeys(runs),)
    )
    reason = (
        f"{pattern.description}. An agent wrote this lesson from {len(case.failures)} of those "
        f"failures, and cited {support} for it."
    )
    return Change(KIND, pattern.task_type, reason, tweak.diff, details=asdict(details))
