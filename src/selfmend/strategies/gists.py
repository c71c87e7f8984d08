"""A failure in the few words that a small model can use."""

import re

from selfmend.core import tokens
from selfmend.core.check import Verdict

_COMPARISON = re.compile(r"`.*` (?:returned|was) .*, expected ")
_PLACE = re.compile(r"\s*(?:at .*:\d+\)?|(?:at|compare|type|file|line|column):(?: \S+)?)")


def gists(verdict: Verdict | None, most: int, budget: int) -> str:
    """Only the messages: the ids and places of tests mean nothing to the model."""
    if verdict is None or verdict.passed or verdict.measurement:
        return ""
    # Tests that crash on the same line have one thing to say.
    distinct: dict[tuple[str, ...], str] = {}
    for fault in verdict.faults[:20]:
        message = _gist(fault.message.strip())
        distinct.setdefault(tuple(message.split("\n", 2)[:2]), message)
    shown = list(distinct.values())[:most] or [verdict.feedback.strip()]
    return "\n".join(tokens.fit(message, budget // len(shown)) for message in shown)


def _gist(message: str) -> str:
    """Without its places, and cut to the input, result and expectation if it begins with those."""
    first, *rest = [line for line in message.split("\n") if not _PLACE.fullmatch(line[:500])] or [
        ""
    ]
    if _COMPARISON.match(first):
        rest = [line for line in rest if line.startswith(("with ", "AssertionError: "))]
    return "\n".join([first, *rest])
