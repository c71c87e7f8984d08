"""GEPA's `optimize_anything` on a bug in one file, with selfmend's model, check and feedback."""

import asyncio
from types import SimpleNamespace

from benchmarks.bugs import Bug
from benchmarks.repair_report import Step
from selfmend import Command, Verdict
from selfmend.backends.specs import open_backend
from selfmend.core.backend import Request
from selfmend.core.check import Candidate
from selfmend.core.usage import Usage
from selfmend.workspace.copies import blank
from selfmend.workspace.sandbox import Isolation, choose_sandbox

FILE = "solution.py"
OBJECTIVE = "Fix the bug in this Python file, so that all of its tests pass."
TEMPERATURE = 0.7
REPLY_TOKENS = 1024


class Search:
    def __init__(self, bug: Bug, check: Command, timeout: float, agent: str, seed: int) -> None:
        self._bug, self._check, self._timeout = bug, check, timeout
        self._backend, self._seed = open_backend(agent), seed
        self._verdicts: dict[str, Verdict] = {}
        self._usage = Usage()
        self._steps: list[Step] = []

    def run(self, calls: int) -> list[Step]:
        from gepa.optimize_anything import (
            EngineConfig,
            GEPAConfig,
            ReflectionConfig,
            TrackingConfig,
            optimize_anything,
        )

        def is_over(_state: object) -> bool:
            return self._usage.calls >= calls or any(step.passed for step in self._steps)

        config = GEPAConfig(
            engine=EngineConfig(seed=self._seed, parallel=False),
            reflection=ReflectionConfig(reflection_lm=self._reflect),
            tracking=TrackingConfig(logger=SimpleNamespace(log=lambda _: None)),
            stop_callbacks=is_over,
        )
        program = self._bug.files[FILE]
        optimize_anything(program, evaluator=self._evaluate, objective=OBJECTIVE, config=config)
        return self._steps

    def _reflect(self, prompt: str) -> str:
        seed = self._seed + self._usage.calls
        request = Request(
            prompt, temperature=TEMPERATURE, seed=seed, max_output_tokens=REPLY_TOKENS
        )
        reply = asyncio.run(self._backend.ask(request, lambda _: None))
        self._usage += reply.usage
        return reply.text

    def _evaluate(self, program: str) -> tuple[float, dict[str, str]]:
        kind = "repeat" if program.strip() in self._verdicts else "checked"
        if kind == "checked":
            self._verdicts[program.strip()] = asyncio.run(self._judge(program))
        verdict, usage = self._verdicts[program.strip()], self._usage
        # The first evaluation after a call is of its proposal. The others are of a parent.
        if usage.calls > (self._steps[-1].calls if self._steps else 0):
            self._steps.append(Step(kind, None, verdict.passed, usage.calls, usage.tokens))
        return verdict.score, {"Test results": verdict.feedback}

    async def _judge(self, program: str) -> Verdict:
        baseline = next(iter(self._verdicts.values()), None)
        async with blank(choose_sandbox(Isolation()), {**self._bug.files, FILE: program}) as folder:
            candidate = Candidate("", program, folder, baseline, self._timeout, None)
            return await self._check.evaluate(candidate)
