"""Say the task more clearly. Its original words stay, so no requirement can be lost."""

from selfmend.core.replies import object_schema
from selfmend.core.templates import render
from selfmend.core.text import clip, first_line
from selfmend.intervention import symptoms
from selfmend.intervention.technique import Retry, Situation

SCHEMA = object_schema(task={"type": "string"})


class PromptRestructure:
    name = "prompt_restructure"

    def suitability(self, situation: Situation) -> float:
        if situation.small_agent:
            return 0.4
        return 0.85 if situation.diagnosis.issue_type == "clarity" else 0.4

    async def apply(self, situation: Situation) -> Retry:
        clearer = None if situation.small_agent else await _by_model(situation)
        advice = f"To be precise:\n{clearer or _checklist(situation)}"
        return Retry(advice=advice, hide=situation.small_agent)


async def _by_model(situation: Situation) -> str | None:
    prompt = render(
        __package__,
        "restructure.jinja",
        task=situation.task,
        failures=clip(symptoms.messages(situation.verdict), 2_000),
        cause=situation.diagnosis.root_cause,
    )
    clearer = (await situation.ask(prompt, SCHEMA)).get("task")
    return clearer.strip() if isinstance(clearer, str) else None


def _checklist(situation: Situation) -> str:
    faults = [first_line(fault.message, 200) for fault in situation.verdict.faults]
    checked = (one.verdict for one in situation.history if one.kind == "checked")
    seen = dict.fromkeys(filter(None, faults or map(symptoms.summary, checked)))
    items = symptoms.requirements(situation.task)
    items += [f"This must no longer happen: {fault}" for fault in list(seen)[:3]]
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))
