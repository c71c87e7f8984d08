"""A check that is a Python function."""

import asyncio
import inspect
import reprlib
import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

from selfmend.core.check import Candidate, CheckTraits, Verdict, as_score, require_threshold
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.text import clip
from selfmend.workspace.concurrency import settled

Score = bool | float | Verdict


@dataclass(frozen=True)
class Function:
    """Passes when `score(reply)` reaches `threshold`. For a task with files, it gets the diff.

    `score` may be `async`, and returns a bool, a number from 0 to 1 or a `Verdict`.
    """

    score: Callable[[str], Score | Awaitable[Score]]
    threshold: float = 1.0
    traits = CheckTraits()

    def __post_init__(self) -> None:
        if not callable(self.score):
            raise UsageError(f"Function needs a function to call, not {reprlib.repr(self.score)}.")
        require_threshold(self.threshold)

    @property
    def label(self) -> str:
        name = getattr(self.score, "__name__", "")
        return f"{name}()" if name.isidentifier() else "the scoring function"

    async def evaluate(self, candidate: Candidate) -> Verdict:
        if candidate.baseline is None and not candidate.solution:
            return Verdict(0.0)  # No reply exists yet, and few functions expect an empty one.
        try:
            async with asyncio.timeout(candidate.timeout):
                result = await self._call(candidate.solution)
        except TimeoutError:
            return Verdict(0.0, f"Scoring this did not finish in {candidate.timeout:g} seconds.")
        verdict = self._validated(result)
        passed = verdict.score >= self.threshold
        if not passed and not verdict.feedback:
            feedback = f"It scored {verdict.score:g} and needs {self.threshold:g}."
            verdict = replace(verdict, feedback=feedback)
        return replace(verdict, passed=passed)

    async def _call(self, solution: str) -> object:
        try:
            result = (await settled(lambda: self.score(solution), interrupt=True)).result()
            return await result if inspect.isawaitable(result) else result
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            home = getattr(getattr(self.score, "__code__", None), "co_filename", None)
            frame = next((own for own in reversed(frames) if own.filename == home), frames[-1])
            place = f" at {frame.filename}:{frame.lineno}" if frame.filename != __file__ else ""
            raise CheckError(
                f"{self.label} raised {type(error).__name__}{place}: {clip(str(error), 500)}",
                "Make it take one string, and return a low score for a reply that it cannot read.",
            ) from error

    def _validated(self, result: object) -> Verdict:
        if not isinstance(result, Verdict):
            return Verdict(self._number(result, "returned"))
        if not isinstance(result.feedback, str) or not isinstance(result.breakdown, Mapping):
            raise self._misuse(
                "returned a Verdict without text as feedback and a dict as breakdown"
            )
        breakdown = {
            str(name): self._number(part, f"gave {name!r} a score of")
            for name, part in result.breakdown.items()
        }
        score = self._number(result.score, "returned a score of")
        return replace(result, score=score, breakdown=breakdown)

    def _number(self, value: object, action: str) -> float:
        if (score := as_score(value)) is None:
            raise self._misuse(f"{action} {reprlib.repr(value)}")
        return score

    def _misuse(self, problem: str) -> CheckError:
        code = getattr(self.score, "__code__", None)
        place = f" ({code.co_filename}:{code.co_firstlineno})" if code else ""
        return CheckError(
            f"{self.label}{place} {problem}.",
            "Return a bool, a number from 0 to 1, or Verdict(score, feedback, breakdown).",
        )
