"""Finds the best of several prompts on the same examples, and drops clear losers early."""

import math
from collections.abc import Sequence
from statistics import fmean

from selfmend.tuning.prompts.evaluator import Evaluator
from selfmend.tuning.prompts.examples import Example

STANDARD_ERRORS = 1.5
"""How far behind a prompt is dropped. A wrong drop can lose a gain, but never claims one."""


class Race:
    def __init__(self, evaluator: Evaluator, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.leader = evaluator.first
        self.best: list[float] = []
        """The leader's scores."""
        self._evaluator = evaluator
        self._scores: dict[str, list[float]] = {}

    async def enter(self, prompt: str, name: str) -> list[float]:
        """The prompt's scores, with 0 for each example that it did not get to."""
        if prompt not in self._scores:
            self._scores[prompt] = scores = await self._run(prompt)
            whole = len(scores) == len(self.examples)
            ahead = (sum(scores), -len(prompt)) > (sum(self.best), -len(self.leader))
            if leads := whole and (ahead or not self.best):
                self.leader, self.best = prompt, scores
            fate = ", the best so far" if leads else "" if whole else ", and is dropped"
            self._evaluator.tell(f"{name} scores {fmean(scores):.0%} on {len(scores)}{fate}.")
        return self._scores[prompt] + [0.0] * (len(self.examples) - len(self._scores[prompt]))

    async def _run(self, prompt: str) -> list[float]:
        scores: list[float] = []
        while len(scores) < len(self.examples) and not self._is_behind(scores):
            batch = self.examples[len(scores) :][: self._evaluator.batch]
            scores += [one.score for one in await self._evaluator.answers(prompt, batch)]
        return scores

    def _is_behind(self, scores: Sequence[float]) -> bool:
        gaps = [best - score for best, score in zip(self.best, scores, strict=False)]
        cannot_catch_up = sum(scores) + len(self.examples) - len(scores) < sum(self.best)
        return cannot_catch_up or sum(gaps) > STANDARD_ERRORS * math.hypot(*gaps)
