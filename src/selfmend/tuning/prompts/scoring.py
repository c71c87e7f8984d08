"""Scores an answer: by exact match, by the user's function, or by a judge."""

import inspect
import re
import unicodedata
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, cast

from selfmend.checks.judge import Judge
from selfmend.core.backend import AgentSpec, Reply, Request
from selfmend.core.check import Candidate, Verdict, Workdir, as_score
from selfmend.core.errors import UsageError
from selfmend.core.text import clip
from selfmend.tuning.prompts.examples import Example
from selfmend.tuning.prompts.layout import Layout
from selfmend.workspace.concurrency import in_daemon_thread

Score = Callable[[str, str, Any], object] | Judge | None
"""A function takes the input, the output and the expected answer, which may be `None`."""
Ask = Callable[[AgentSpec, Request], Awaitable[Reply]]

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
"""As pandas writes it in a column that has a gap."""
_CORRECT = {"correct": "It does what the task asks, and agrees with any expected answer."}


async def verdict_on(output: str, example: Example, score: Score, task: str, ask: Ask) -> Verdict:
    """`task` is the prompt that the search began with, so that no candidate instructs its judge."""
    if score is None:
        return Verdict(float(_plain(output) == _plain(example.expected or "")))
    if isinstance(score, Judge):
        expected = f"\n\nExpected answer: {example.expected}" if example.expected else ""
        asked = f"{Layout.of(task).instructions}\n\nInput: {example.input}{expected}"
        judge = replace(score, criteria=score.criteria or _CORRECT)
        no_files = cast(Workdir, None)
        return await judge.evaluate(Candidate(asked, output, no_files, None, 0, ask))
    try:
        given = await in_daemon_thread(lambda: score(example.input, output, example.expected))
        given = await given if inspect.isawaitable(given) else given
    except Exception as error:
        raise UsageError(
            f"The scoring function raised {type(error).__name__}: {clip(str(error), 400)}\n"
            "It is called as score(input, output, expected)."
        ) from error
    verdict = given if isinstance(given, Verdict) else Verdict(cast(float, given))
    if (number := as_score(verdict.score)) is None:
        raise UsageError(
            f"The scoring function returned {clip(repr(given), 80)}. "
            "It should return a number from 0 to 1, a boolean or a Verdict."
        )
    return replace(verdict, score=number)


def spelt_alike(examples: Sequence[Example]) -> list[Example]:
    """Answers that match each other get their commonest spelling, so that they are one label."""
    counts = Counter(one.expected for one in examples if one.expected)
    usual = {_plain(answer): answer for answer, _ in reversed(counts.most_common())}
    return [replace(one, expected=one.expected and usual[_plain(one.expected)]) for one in examples]


def _plain(answer: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", answer).split())
    text = text.rstrip(".").strip("\"'`").rstrip(".").casefold()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text
