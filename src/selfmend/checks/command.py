"""The check that runs a shell command."""

import asyncio
from contextlib import closing
from dataclasses import dataclass

from selfmend.checks.grading import CommandRun, grade
from selfmend.checks.obstacles import refuse_if_unusable
from selfmend.checks.reports.collector import Collector
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import Candidate, CheckTraits, Verdict, Workdir
from selfmend.core.errors import UsageError
from selfmend.core.text import clip

MAX_LOG = 40_000


@dataclass(frozen=True)
class Command:
    """Passes when `cmd` exits with 0 and every test that the baseline had still runs and passes."""

    cmd: str

    def __post_init__(self) -> None:
        if not isinstance(self.cmd, str) or not self.cmd.strip() or "\0" in self.cmd:
            raise UsageError(f"A check needs a shell command, such as 'pytest', not {self.cmd!r}.")

    @property
    def label(self) -> str:
        return self.cmd

    @property
    def traits(self) -> CheckTraits:
        return CheckTraits(command=self.cmd, stored={"cmd": self.cmd})

    async def evaluate(self, candidate: Candidate) -> Verdict:
        workdir = candidate.workdir
        scrubber = Scrubber(workdir.path, workdir.roots, workdir.scratch)
        run = await execute(self.cmd, workdir, scrubber, candidate.timeout)
        return await verdict_on(run, candidate.baseline, scrubber)


async def execute(command: str, workdir: Workdir, scrubber: Scrubber, timeout: float) -> CommandRun:
    """Run a command, and collect the reports of the test runners that it starts."""
    with closing(await asyncio.to_thread(Collector, workdir, scrubber, timeout)) as collector:
        completed = await workdir.run(
            collector.keeping_probe(command),
            timeout=timeout,
            env=collector.env,
            on_line=collector.feed,
        )
        reports = await asyncio.to_thread(collector.reports)
    log = scrubber.clean(clip(completed.stdout, MAX_LOG))
    return CommandRun(
        command, completed.exit_code, timeout if completed.timed_out else None, log, reports
    )


async def verdict_on(run: CommandRun, baseline: Verdict | None, scrubber: Scrubber) -> Verdict:
    """Raises `CheckError` if this run is the baseline, and shows that the command cannot judge."""
    if baseline is None and run.timed_out_after is None:
        refuse_if_unusable(run.command, run.exit_code, run.log, run.reports)
    return await asyncio.to_thread(grade, run, baseline, scrubber)
