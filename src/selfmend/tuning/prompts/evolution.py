"""Runs GEPA, which blocks, in a thread. Its calls to agents come back to the run's event loop."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from itertools import cycle
from typing import TYPE_CHECKING, Any, TypeVar

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from selfmend.core.backend import AgentSpec
from selfmend.tuning.prompts.evaluator import Answer
from selfmend.tuning.prompts.examples import Example
from selfmend.workspace.concurrency import in_daemon_thread

if TYPE_CHECKING:
    from selfmend.tuning.prompts.search import Search

T = TypeVar("T")
_PART = "prompt"


class _Stop(BaseException):
    """Carries an error through GEPA, which takes any `Exception` for a failed proposal."""


async def evolve(search: "Search", reflector: AgentSpec | None, *, reflects_well: bool) -> None:
    """Goes on from the race's leader. Each child that GEPA accepts enters that race."""
    adapter = _Adapter(search, reflector, reflects_well)
    try:
        error = await in_daemon_thread(adapter.run)
    finally:
        adapter.close()
    if error:
        raise error


class _Adapter:
    def __init__(self, search: "Search", reflector: AgentSpec | None, reflects_well: bool) -> None:
        self._search, self._loop = search, asyncio.get_running_loop()
        has_shots = any(one.expected for one in search.training)
        turns_of_shots = (1 if reflects_well else 2) if has_shots else 0
        self._reflectors = cycle([*[None] * turns_of_shots, reflector])
        self._pending: Future[Any] = Future()
        self._closed = False

    def run(self) -> BaseException | None:
        search, evaluator = self._search, self._search.evaluator
        steps = evaluator.setup.calls // evaluator.batch  # Cached answers would use no budget.
        try:
            optimize(
                {_PART: search.race.leader},
                [*search.training],
                [*search.race.examples],
                adapter=self,  # type: ignore[arg-type]
                reflection_minibatch_size=min(evaluator.batch, len(search.training)),
                stop_callbacks=lambda state: state.i >= steps or min(search.race.best) == 1,
                logger=self,
                seed=search.seed,
            )
        except _Stop as stop:
            return stop.__cause__
        return None

    def close(self) -> None:
        self._closed = True
        self._pending.cancel()

    def log(self, message: str) -> None:
        """GEPA's log holds whole prompts, so it is not shown."""

    def evaluate(
        self, batch: list[Example], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Answer, None]:
        prompt, outputs = candidate[_PART], [None] * len(batch)
        if batch == self._search.race.examples:
            return EvaluationBatch(outputs, self._wait(self._search.enter(prompt)))
        answers = self._wait(self._search.evaluator.answers(prompt, batch))
        return EvaluationBatch(outputs, [one.score for one in answers], answers)

    def make_reflective_dataset(
        self, _candidate: object, evaluated: EvaluationBatch[Answer, None], _parts: object
    ) -> dict[str, list[dict[str, Answer]]]:
        return {_PART: [{"answer": one} for one in evaluated.trajectories or ()]}

    def propose_new_texts(
        self, candidate: dict[str, str], cases: Mapping[str, Sequence[Any]], _parts: object
    ) -> dict[str, str]:
        answers = [case["answer"] for case in cases[_PART]]
        child = self._wait(self._child(candidate[_PART], answers))
        return {} if child == candidate[_PART] else {_PART: child}

    async def _child(self, parent: str, answers: Sequence[Answer]) -> str:
        if reflector := next(self._reflectors):
            return await self._search.with_other_instructions(parent, answers, reflector)
        return self._search.with_other_shots(parent, answers)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        if self._closed:
            work.close()
            raise _Stop
        try:
            self._pending = pending = asyncio.run_coroutine_threadsafe(work, self._loop)
            return pending.result()
        except Exception as error:
            raise _Stop from error
