"""The check that a command's number has improved."""

import random
from dataclasses import dataclass, replace
from statistics import median

from selfmend.checks.readings import Reading, last_number
from selfmend.checks.reports.scrubber import without_colours
from selfmend.core import measurements
from selfmend.core.check import Candidate, CheckTraits, CopyMaker, Rival, Verdict, Workdir
from selfmend.core.durations import format_duration
from selfmend.core.errors import UsageError
from selfmend.core.measurements import LARGEST, Measurement, Pair
from selfmend.core.text import clip, figure, plural

UNCHANGED = 0.5
"""The score of a number that is no better. A metric that fails scores 0."""
MAX_OUTPUT = 2_000
NEEDS_FILES = (
    "A Metric compares an agent's edit with the files before it. So it needs a task with `dir` "
    "or an Agent of a plan, and cannot be a goal."
)
ADVICE = (
    "It must exit with 0 and print a number, the last on its standard output. It runs in a "
    "sandboxed copy, as the check does: `selfmend doctor --check CMD` shows what that lacks."
)


class _NoValueError(Exception):
    """A run of the metric gave no number."""


@dataclass(frozen=True)
class Metric:
    """Passes when the last number that `cmd` prints is provably lower, or higher with `maximize`.

    A job with a metric goes on until its limits, and then tests its best attempt.
    """

    cmd: str
    maximize: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.cmd, str) or not self.cmd.strip() or "\0" in self.cmd:
            raise UsageError(f"A metric needs a command that prints a number, not {self.cmd!r}.")
        if not isinstance(self.maximize, bool):
            raise UsageError(f"maximize must be True or False, not {self.maximize!r}.")

    @property
    def label(self) -> str:
        return self.cmd

    @property
    def traits(self) -> CheckTraits:
        return CheckTraits(metric=self.cmd, stored={"metric": self.cmd, "maximize": self.maximize})

    @property
    def goal(self) -> str:
        """In the words of a task."""
        return f"{'Raise' if self.maximize else 'Lower'} the number that `{self.cmd}` prints."

    async def evaluate(self, candidate: Candidate) -> Verdict:
        """Runs in copies of its own, since what other checks leave behind may change the number."""
        copy_of, baseline, rival = candidate.copy_of, candidate.baseline, candidate.rival
        if copy_of and baseline is None:
            return await self._baseline(candidate, copy_of)
        if not (copy_of and rival and baseline and baseline.measurement):
            raise UsageError(NEEDS_FILES)
        try:
            return await self._compare(candidate, copy_of, rival, baseline.measurement)
        except _NoValueError as error:
            return Verdict(0.0, str(error))

    async def _baseline(self, candidate: Candidate, copy_of: CopyMaker) -> Verdict:
        values: list[float] = []
        unit = 0.0
        async with copy_of(candidate.snapshot) as copy:
            while (noise := measurements.noise_of(values)) is None:
                try:
                    reading = await self._read(copy, candidate.timeout)
                except _NoValueError as error:
                    raise UsageError(f"{error}\n{ADVICE}") from None
                unit = unit or reading.unit
                values.append(_in_unit(reading, unit))
        value = median(values[1:])
        spread = f"give or take {figure(noise, 2)}" if noise else "on every run"
        measured = Measurement(value, value, noise=noise, unit=unit)
        return Verdict(UNCHANGED, f"{figure(value)}, {spread}.", measurement=measured)

    async def _compare(
        self, candidate: Candidate, copy_of: CopyMaker, rival: Rival, start: Measurement
    ) -> Verdict:
        pairs: list[Pair] = []
        better, proof = None, rival.proof
        async with (
            copy_of(rival.snapshot, fresh=bool(proof)) as old,
            copy_of(candidate.snapshot, fresh=bool(proof)) as new,
        ):
            if start.noise:  # The first run fills caches.
                await self._pair(old, new, candidate.timeout, start.unit)
            while better is None:
                pairs.append(await self._pair(old, new, candidate.timeout, start.unit))
                better = measurements.is_better(
                    pairs, start.noise, maximize=self.maximize, proof=proof
                )
        measured = replace(measurements.summarise(pairs), final=bool(proof))
        said = f"{'Better' if better else 'Not shown to be better'}: {_compared(measured, rival)}"
        return Verdict(1.0 if better else UNCHANGED, said, passed=better, measurement=measured)

    async def _pair(self, old: Workdir, new: Workdir, timeout: float, unit: float) -> Pair:
        copies = (old, new)
        order = random.SystemRandom().sample(range(2), 2)
        values = {side: _in_unit(await self._read(copies[side], timeout), unit) for side in order}
        return values[0], values[1]

    async def _read(self, copy: Workdir, timeout: float) -> Reading:
        done = await copy.run(self.cmd, timeout=timeout, merge_stderr=False)
        if done.timed_out:
            problem = f"did not finish within {format_duration(timeout)} (--check-timeout)"
        elif done.exit_code:
            problem = f"exited with code {done.exit_code}"
        elif (reading := last_number(done.stdout)) is None:
            problem = "printed no number on its standard output"
        elif not abs(reading.value) <= LARGEST:
            problem = f"printed {reading.value}, which is no finite number within ±{LARGEST:g}"
        else:
            return reading
        output = clip(without_colours(f"{done.stdout}\n{done.stderr}").strip(), MAX_OUTPUT)
        raise _NoValueError(f"The metric `{self.cmd}` {problem}.\n{output}".strip())


def _in_unit(reading: Reading, unit: float) -> float:
    return reading.value * (reading.unit / unit)


def _compared(measured: Measurement, rival: Rival) -> str:
    said = f"{figure(measured.after)}, against {figure(measured.before)} for {rival.name}"
    runs = f"{plural(measured.pairs, 'pair')} of runs"
    if measured.low is None or measured.high is None or not measured.final:
        return f"{said}, in {runs}."
    ratio, low, high = map(figure, (measured.after / measured.before, measured.low, measured.high))
    return f"{said}, in {runs}. The ratio is {ratio} (95% interval {low} to {high})."
