"""Finds the outage that a program prints as if it were a reply."""

import re

from selfmend.core import failure_signs as signs
from selfmend.core.backend import AgentError, Request
from selfmend.core.failure_words import WORDS
from selfmend.core.failures import classify
from selfmend.core.text import clip
from selfmend.core.usage import Usage

LAST_LINES = 5
LIMITS = ("rate_limit", "quota_exhausted", "overloaded")
# An edit or a refusal, anywhere in the output.
ANSWER = re.compile(r"^\W{0,8}CANNOT\b|^\s*(?:```|~~~|<{5}|@@ )", re.MULTILINE)
FIRST_PERSON = re.compile(r"\bI\b")


def last_lines(output: str) -> str:
    """Earlier output may quote files and logs, whose errors are not the agent's own."""
    return clip("\n".join(output.strip().splitlines()[-LAST_LINES:]), 2000)


async def raise_if_only_a_limit(request: Request, output: str, usage: Usage) -> None:
    """Raises `AgentError` if the agent did none of what was asked, and ended on a limit."""
    ending = last_lines(output)
    failure = classify(ending)
    if failure.kind not in LIMITS or ANSWER.search(output) or FIRST_PERSON.search(ending):
        return
    if _repeats(request.prompt, ending):
        return
    if request.lacks_edit:
        did_nothing = await request.lacks_edit()
    else:  # Any text could be an answer, unless JSON was asked for.
        did_nothing = bool(request.schema) and not output.rstrip().endswith(("}", "]", '"'))
    if did_nothing:
        raise AgentError(f"It only reported: {ending}", failure, usage)


def _repeats(prompt: str, ending: str) -> bool:
    """Whether the task speaks of the same limit, as when it is about code that handles one."""
    found = [signs.find(words, ending.lower()) for kind, words in WORDS if kind in LIMITS]
    phrases = [one[0] for one in found if one] or re.findall(r"\b[45]\d\d\b", ending)
    return any(phrase in prompt.lower() for phrase in phrases)
