"""Puts error messages that differ only in their variable parts into one group."""

import re
from collections.abc import Iterable

from selfmend.core.failures import classify


def group_errors(messages: Iterable[str]) -> list[str]:
    """One key for each message: a template, equal for the messages of one group."""
    signatures = [*map(signature, messages)]
    keys = merge(signatures)
    return [keys[each] for each in signatures]


def signature(message: str) -> str:
    """The message with its evident variables masked. It depends on no other message."""
    masked = re.sub(r"\S*[\d/]\S*", "<*>", message[:500])
    return f"{classify(message).kind}: {masked}"


def merge(signatures: Iterable[str]) -> dict[str, str]:
    """The group key of each distinct signature."""
    return {each: each for each in signatures}
