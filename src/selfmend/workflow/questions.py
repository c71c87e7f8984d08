"""What a run asks of people, and how their answers are read."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from selfmend.core.ending import FINISHED
from selfmend.core.errors import UsageError
from selfmend.core.text import some_of
from selfmend.ledger.ledger import RunRecord
from selfmend.workflow.records import Recorded

YES_OR_NO = ("yes", "no")
RETRY_OR_SKIP = ("retry", "skip")
MAX_ANSWER = 100_000
_SYNONYMS = {
    **dict.fromkeys(("y", "ok", "true", "approve", "approved"), "yes"),
    **dict.fromkeys(("n", "false", "reject", "rejected", "refuse", "deny"), "no"),
}


@dataclass(frozen=True)
class Question:
    node: str
    question: str
    choices: tuple[str, ...]
    """Empty where any text will do."""
    why_again: str = ""
    """If it has been asked before, what has changed since."""


def open_questions(recorded: Recorded) -> list[Question]:
    return [
        Question(path, record.detail, record.choices, record.why_again)
        for path, record in recorded.records.items()
        if record.status == "waiting" and record.detail and recorded.status(path) == "waiting"
    ]


def choice_in(answer: str, choices: Sequence[str]) -> str | None:
    """The choice that the answer begins with. A comment may follow after punctuation."""
    found = re.match(r"\s*(\w+)\s*(?:$|[,.:;!-])", answer.lower())
    choice = found and _SYNONYMS.get(found[1], found[1])
    return choice if choice in choices else None


def how_to_answer(run_id: str, path: str, choices: Sequence[str]) -> str:
    reply = "|".join(choices) or "TEXT"
    return f"Answer with `selfmend answer {run_id} {shlex.quote(path)} {reply}`."


def addressee(run: RunRecord, recorded: Recorded, node: str, answer: str) -> str:
    """The path of the waiting node that `node` names, if the answer is one that it can take."""
    if not (questions := open_questions(recorded)):
        over = run.status in (*FINISHED, "running")
        advice = "" if over else f" `selfmend resume {run.id}` goes on with it."
        raise UsageError(f"Run {run.id} has no open question; its status is {run.status}.{advice}")
    named = [one for one in questions if one.node == node]
    named = named or [one for one in questions if one.node.endswith(f"/{node}")]
    if len(named) != 1:
        problem = "could be several nodes" if named else "is not waiting for an answer"
        waiting = some_of([one.node for one in named or questions], 20)
        raise UsageError(f"{node!r} {problem}. You can answer {waiting}.")
    (question,) = named
    if not answer.strip() or len(answer) > MAX_ANSWER:
        raise UsageError(f"An answer needs from 1 to {MAX_ANSWER:,} characters.")
    if question.choices and not choice_in(answer, question.choices):
        raise UsageError(f"{question.node} takes {' or '.join(question.choices)}, not {answer!r}.")
    return question.node
