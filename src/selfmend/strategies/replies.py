"""Reads what a reply says, apart from its edits."""

import re
from itertools import takewhile

from selfmend.code.edits.reply import prose, split_blocks
from selfmend.core.text import clip, first_line

OFFER = (
    "If the task cannot be done honestly, change nothing and reply with one line: "
    "`CANNOT:` and then the reason."
)
ANSWER = "=== ANSWER ==="
"""Ends the reasoning, where a prompt has asked for that first."""
_READ_CHARACTERS = 100_000
_REFUSAL = re.compile(r"[\s*`#]{0,8}CANNOT\**:(.*)")
_NOT_A_SENTENCE = re.compile(r"[-+@<=>#{}\[\]|]|diff |index |def |class |import |from \S+ import ")


def approach(reply: str, diff: str) -> str:
    """One line on what an attempt did: the agent's own words, or else the lines that it changed."""
    for line in prose(_after_echo(reply)[:_READ_CHARACTERS]):
        if line.startswith(("<<<<<", "@@", "--- ")):
            break
        sentence = line.strip().strip("*")
        is_prose = len(sentence.split()) >= 3 and not _NOT_A_SENTENCE.match(sentence)
        if is_prose and not line[0].isspace() and not sentence.endswith((":", ";", "{")):
            return first_line(sentence, 160)
    return _describe(diff) if diff else first_line(solution(reply[:_READ_CHARACTERS]), 160)


def _describe(diff: str) -> str:
    lines = diff[:_READ_CHARACTERS].split("\n")
    headers = [line for line in lines if line.startswith(("--- a/", "+++ b/"))]
    paths = list(dict.fromkeys(header[6:].strip() for header in headers))
    changed = [line for line in lines if line[1:].strip() and line[:4] not in ("--- ", "+++ ")]
    old, new = (next((line[1:].strip() for line in changed if line[0] == s), "") for s in "-+")
    same = len(list(takewhile(bool, map(str.__eq__, old, new))))
    if same > 40:  # Or the clipped lines would look alike.
        old, new = f"…{old[same - 20 :]}", f"…{new[same - 20 :]}"
    old, new = (f"`{first_line(line, 60)}`" if line else "" for line in (old, new))
    change = f"Replaced {old} with {new}" if old and new else f"Added {new}" if new else ""
    change = change or (f"Removed {old}" if old else "Made changes")
    place = ", ".join(paths[:2]) + (f" and {len(paths) - 2} more" if paths[2:] else "")
    return f"{change} in {place}" if place else change


def refusal(reply: str) -> str | None:
    """The agent's reason, if it declined the task."""
    lines = prose(_after_echo(reply)[-_READ_CHARACTERS:])
    for number, line in enumerate(lines):
        if found := _REFUSAL.match(line):
            following = filter(str.strip, lines[number + 1 :])
            reason = found[1].strip("* ") or next(following, "").strip()
            reason = reason.strip("` ") if line.lstrip().startswith("`") else reason
            return clip(reason, 1000) or "No reason was given."
    return None


def _after_echo(reply: str) -> str:
    """The offer ends each prompt that makes it, so whatever comes before it is an echo."""
    return reply.rpartition(OFFER)[2]


def solution(reply: str) -> str:
    """The answer to a task without files: the reply, or its content if it is one fenced block."""
    text = reply.rpartition(ANSWER)[2].strip()
    if not text.startswith(("```", "~~~")):
        return text
    first, *others = split_blocks(text)
    return "\n".join(first.lines).strip("\n") if first.fenced and not others else text
