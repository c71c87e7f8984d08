"""Looks for the fault on behalf of a stuck agent that cannot look for itself."""

from selfmend.checks.spectrum import Spectrum, take_spectrum
from selfmend.core.check import Verdict
from selfmend.core.events import CheckStarted
from selfmend.refinement.bench import Bench
from selfmend.runtime.check_runs import commands_of, working_copy


async def locate(bench: Bench, snapshot: str, verdict: Verdict) -> Spectrum:
    """Costs one more run of the check for each snapshot, and only Python's tests can tell."""
    run, commands = bench.run, commands_of(bench.job.check)
    places = (place for finding in verdict.findings for place in finding.trace)
    if not (commands and verdict.tests and any(place.path.endswith(".py") for place in places)):
        return Spectrum()
    key = f"spectrum:{bench.job.node}:{snapshot}"
    if (spectrum := run.journal.get(key, Spectrum)) is None:
        run.emit(CheckStarted(bench.job.node, " and ".join(commands)))
        async with working_copy(run, bench.job.node, snapshot) as copy:
            spectrum = await take_spectrum(commands, copy, run.settings.check_timeout)
        run.journal.put(key, spectrum)
    return spectrum
