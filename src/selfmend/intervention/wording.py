"""Reads a task's own words."""

import re

_SENTENCE_END = re.compile(r"(?<=[a-z)`'\"][.;?!])\s+(?=[A-Z`])|\n\s*(?:[-*•]|\d{1,2}[.)])\s+")
_SOFT = re.compile(
    r"\b(?:prefer(?:ably)?|ideally|if possible|if you can|nice to have|optional(?:ly)?|try to)\b",
    re.IGNORECASE,
)


def requirements(task: str) -> list[str]:
    """Its sentences and list items. A task that holds code is not taken apart."""
    parts = [task] if "```" in task else _SENTENCE_END.split(f"\n{task}")
    return [part.strip() for part in parts if part.strip()]


def is_preference(requirement: str) -> bool:
    return bool(_SOFT.search(requirement))


def topics(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z0-9]{2,}", text[:20_000].lower()))
