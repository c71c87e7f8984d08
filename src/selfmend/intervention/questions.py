"""What to ask a person when no technique is left."""

from selfmend.core.text import first_line
from selfmend.intervention import symptoms
from selfmend.intervention.technique import Situation


def question(situation: Situation) -> str:
    verdict = situation.verdict
    match situation.diagnosis.trouble:
        case "unusable":
            return "Is the agent set up properly, or should another take over?"
        case "breach":
            return "Does the task need a protected file to change? Only you can --allow that."
        case "missing":
            return f"Where should `{symptoms.absent(verdict)}` come from?"
    if not verdict.findings:
        failure = first_line(verdict.feedback, 200)
        return f'What would satisfy the check, which says "{failure}"?'
    finding = verdict.findings[0]
    return (
        f"{finding.subject} still fails: {first_line(finding.message, 200).rstrip('.')}. "
        "Is the check right about that, and if so, what is the agent missing?"
    )
