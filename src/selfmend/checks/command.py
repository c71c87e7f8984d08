"""The check that runs a shell command, and the errors for a command that cannot judge."""

import asyncio
import re
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass

from selfmend.checks.diagnostics.steps import marked, steps_taken
from selfmend.checks.grading import CommandRun, grade
from selfmend.checks.reports import cargo
from selfmend.checks.reports.collector import Collector
from selfmend.checks.waiving import grade_waived
from selfmend.core.check import Candidate, CheckTraits, Verdict, Workdir
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.text import clip
from selfmend.core.waivers import NO_WAIVERS, Waivers

MAX_LOG = 40_000
INSTALL = "Install it, give its full path, or prepare it with --setup (such as --setup '{}')."
CORRECT = "Correct the check so that it runs from the project's folder."
NAME_TESTS = "Point the check at the tests, or have them written first with --tests-first."

_NODE = re.compile(r"\b(?:npm|npx|pnpm|yarn|node|jest|vitest|mocha)\b")
_SHELL = r"(?:/\S*/)?(?:ba|da|z)?sh: (?:-c: )?(?:line )?(?:\d+: )?"
_OBSTACLES = [
    (re.compile(pattern, re.MULTILINE), suggestion)
    for pattern, suggestion in [
        (rf"^{_SHELL}(?:[Ss]yntax error|unexpected EOF).*", "Correct the check's quoting."),
        (rf"^{_SHELL}.*(?:can't cd to|cd: .*No such file|cannot open).*", CORRECT),
        (rf"^{_SHELL}.*(?:not found|No such file or directory)$", INSTALL),
        (rf"^{_SHELL}.*Permission denied$", "Make it executable, with chmod +x."),
        (r"^\S*python[\d.]*: No module named (?:pytest|tox|nox|coverage|mypy|ruff)$", INSTALL),
        (r"^error: Failed to spawn: .*|^error: no such command: .*", INSTALL),
        (
            r"^make(?:\[\d+\])?: [^\s*]+: (?:No such file or directory|[Cc]ommand not found)",
            INSTALL,
        ),
        (r"^npm (?:error|ERR!) (?:could not determine executable|npx canceled).*", INSTALL),
        (r"^ERROR: (?:file or directory not found|not found): .*", NAME_TESTS),
        (
            r"error: unrecognized arguments: .*(?=\n  inifile:)",
            f"{CORRECT} A plugin may need --setup.",
        ),
        (r"^npm (?:error|ERR!) Missing script: .*", "Name a script that `npm run` lists."),
        (
            r'^Unknown command: ".{1,99}"(?=[\s\S]{0,999}supported npm commands)',
            "Correct the spelling. A script of package.json needs `npm run`.",
        ),
        (r"^npm (?:error|ERR!) enoent Could not read package.json", CORRECT),
        (r"^make: \*\*\* No rule to make target \S+\.  Stop\.", "Name a target of the Makefile."),
        (r"^make: \*\*\* No targets specified and no makefile found.*", CORRECT),
        (r"^error: could not find `Cargo.toml`|^.*does not contain main module.*", CORRECT),
        (r"^go: (?:cannot find main module|go.mod file not found)", CORRECT),
        (r"^Error: no test specified|^No test(?:s| files) found.*", NAME_TESTS),
    ]
]
_CANNOT_RUN = re.compile(r"(?m)^.*(?:not found|No such file or directory|Permission denied)$")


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
        waivers = candidate.waivers.get(self.cmd, NO_WAIVERS)
        run = await execute(
            self.cmd, candidate.workdir, candidate.timeout, keep_going=waivers.keep_going
        )
        return await verdict_on(run, candidate.baseline, waivers)


async def execute(
    command: str,
    workdir: Workdir,
    timeout: float,
    *,
    only: Collection[str] = (),
    keep_going: bool = False,
) -> CommandRun:
    """Run a command, and collect the reports of the test runners that it starts.

    With `only`, the runners that allow it leave out the tests that have other ids.
    """
    with closing(await asyncio.to_thread(Collector, workdir, timeout, only=only)) as collector:
        script = collector.keep_going(command) if keep_going else command
        done = await collector.run(marked(script), on_line=collector.output.feed)
        reports = cargo.of_tests(await asyncio.to_thread(collector.reports), command)
        found = await asyncio.to_thread(collector.output.diagnostics.result, collector.scrubber)
        steps = steps_taken(command, collector.folder)
    log = collector.scrubber.clean(clip(done.stdout, MAX_LOG))
    timed_out_after = timeout if done.timed_out else None
    return CommandRun(
        command,
        done.exit_code,
        timed_out_after,
        log,
        reports,
        collector.scrubber,
        found,
        steps,
        done.seconds,
    )


async def verdict_on(
    run: CommandRun, baseline: Verdict | None, waivers: Waivers = NO_WAIVERS
) -> Verdict:
    """Raises `CheckError` if this run is the baseline, and shows that the command cannot judge."""
    if baseline is None and run.timed_out_after is None:
        _refuse_if_unusable(run)
    if waivers != NO_WAIVERS:
        return await asyncio.to_thread(grade_waived, run, baseline, waivers)
    return await asyncio.to_thread(grade, run, baseline)


def _refuse_if_unusable(run: CommandRun) -> None:
    """Raise `CheckError` if the baseline run shows that the check cannot start or has no tests."""
    label, exit_code, log, reports = run.command, run.exit_code, run.log, run.reports
    if exit_code in (126, 127) and (said := _CANNOT_RUN.findall(log)):
        advice = INSTALL if exit_code == 127 else "Make it executable, with chmod +x."
        raise _cannot_start(label, said[-1], advice)
    if any(report.cases for report in reports):
        return
    # A pipe hides the exit code, but then the complaint is the last thing that was said.
    relevant = log if exit_code else log.rpartition("\n")[2]
    for pattern, suggestion in _OBSTACLES:
        if match := pattern.search(relevant):
            raise _cannot_start(label, match[0], suggestion)
    nothing_else = exit_code in (0, 5) or any(report.runner == "pytest" for report in reports)
    if reports and nothing_else and all(report.finished for report in reports):
        raise CheckError(f"The check `{label}` found no tests.", NAME_TESTS)
    if exit_code == 4 and "pytest" in label and (usage := re.search(r"(?m)^ERROR: .*", log)):
        raise _cannot_start(label, usage[0], CORRECT)


def _cannot_start(label: str, said: str, advice: str) -> CheckError:
    setup = "npm ci" if _NODE.search(label) else "uv sync"
    return CheckError(f"The check `{label}` cannot start: {said.strip()}", advice.format(setup))
