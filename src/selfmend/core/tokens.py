"""Measures text without a tokenizer, erring on the high side."""

import re
from functools import lru_cache

from selfmend.core.text import clip

# Common tokenizers spend one token on a few letters, a digit, a sign or a run of spaces.
_PIECE = re.compile(r"[A-Za-z][a-z]{0,3}| {2,8}|[^ ]| (?![A-Za-z])")
_GIBBERISH = re.compile(r"[a-z]{14,}")
_MOST_CHARACTERS_PER_TOKEN = 8


@lru_cache(maxsize=128)  # Most of a prompt is counted several times, and in the next one again.
def count(text: str) -> int:
    beyond_ascii = len(text.encode(errors="replace")) - len(text)
    gibberish = sum(len(run) // 2 for run in _GIBBERISH.findall(text))
    return len(_PIECE.findall(text)) + beyond_ascii + gibberish


def fits(text: str, tokens: int) -> bool:
    return len(text) <= tokens * _MOST_CHARACTERS_PER_TOKEN and count(text) <= tokens


def fit(text: str, tokens: int) -> str:
    """The text, with as much cut from its middle as it takes."""
    limit = max(0, tokens) * _MOST_CHARACTERS_PER_TOKEN
    while (size := count(kept := clip(text, limit))) > tokens and kept:
        limit = int(len(kept) * max(0, tokens) / size * 0.97)
    return kept
