"""Puts error messages that differ only in their variable parts into one group.

`signature` reads one message alone, so it can be stored with the message. `merge` compares the
signatures, to find the variables that look like plain words.
"""

from collections.abc import Iterable

from selfmend.core.errors import UsageError
from selfmend.tuning.grouping.clusters import merge
from selfmend.tuning.grouping.signatures import signature

__all__ = ["group_errors", "merge", "signature"]


def group_errors(messages: Iterable[str]) -> list[str]:
    """One key for each message: a readable template, equal for the messages of one group."""
    if isinstance(messages, str | bytes):
        raise UsageError("group_errors takes a list of messages. Put a single one in a list.")
    texts = [*map(str, messages)]
    signatures = {text: signature(text) for text in set(texts)}
    keys = merge(signatures.values())
    return [keys[signatures[text]] for text in texts]
