"""Runs a command once, and records its failures, skips and attempts to use the network."""

import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from selfmend.checks.command import MAX_LOG, execute, verdict_on
from selfmend.checks.comparison import compare, family
from selfmend.checks.grading import MAX_READ, CommandRun
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.report import NOT_RUN, PATCHED
from selfmend.core.check import Completed, Verdict, Workdir
from selfmend.core.errors import CheckError
from selfmend.core.text import clip

MAX_MESSAGES = 200
LISTENER = Path(__file__).with_name("listener.py")
_WARNING = re.compile(r"(?i)\bwarn|warning\b|\bnotice\b")
_SKIPPING = re.compile(r"(?i)\bskip")


@dataclass(frozen=True)
class StandIns:
    """What an experiment puts in place of things that the check may not have."""

    env: Mapping[str, str] = field(default_factory=dict)
    paths: Collection[Path] = ()
    """Each is an empty file or folder. Like `ports`, only for a sandbox."""
    ports: Collection[int] = ()
    """Each accepts a connection and closes it."""


@dataclass(frozen=True)
class ObservedRun:
    """One run of a command. The command itself counts as a test, so there is always an outcome."""

    run: CommandRun
    verdict: Verdict | CheckError
    seconds: float
    outcomes: Mapping[str, str]
    failures: Mapping[str, str]
    """The message of each failed test."""
    skips: Mapping[str, str]
    """The reason of each skipped test, which may be empty."""
    counters: Mapping[str, int]
    """The kernel's counters for the sandbox's own network, such as `TcpAttemptFails`."""
    ports_reached: Collection[int]
    """The stand-in ports that got a connection."""

    @property
    def passed(self) -> bool:
        return self.outcomes[self.run.command] == "passed"

    def complaints(self) -> Iterator[tuple[str, str]]:
        """Each line of a failure or of a skip's reason, with its test. Warnings are left out."""
        for test, text in (*self.failures.items(), *self.skips.items()):
            yield from ((test, line) for line in text.splitlines() if not _WARNING.search(line))


async def observe(
    command: str,
    workdir: Workdir,
    timeout: float,
    *,
    offline: bool = False,
    stand_ins: StandIns | None = None,
) -> ObservedRun:
    """Run a command as a baseline. `offline` says that it has a network namespace of its own."""
    with tempfile.TemporaryDirectory(dir=workdir.scratch, ignore_cleanup_errors=True) as folder:
        monitored = _Monitored(workdir, Path(folder), offline, stand_ins or StandIns())
        started = time.monotonic()
        run = await execute(command, monitored, timeout)
        seconds = time.monotonic() - started
        counters = read_counters(monitored.read("counters") or monitored.read("counters.early"))
        reached = monitored.read("ports").split()
    ports = [port for port in monitored.stand_ins.ports if str(port) in reached]
    verdict: Verdict | CheckError
    try:
        verdict = await verdict_on(run, None)
    except CheckError as error:
        verdict = error
    passed = isinstance(verdict, Verdict) and verdict.passed
    results = _results(run, monitored.output, passed)
    return ObservedRun(run, verdict, seconds, *results, counters, ports)


def _results(
    run: CommandRun, output: str, passed: bool
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """The outcomes, the failures' messages and the skips' reasons."""
    scrubber = run.scrubber
    clean = partial(scrubber.clean, keep=os.path.exists)  # The check may need such a folder.
    cases = [
        case for case in compare(run.reports, None) if not case.id.endswith((NOT_RUN, PATCHED))
    ]
    unnamed = [case for report in run.reports for case in report.failures or ()]
    failed = [case for case in (*cases, *unnamed) if case.outcome == "failed" and case.message]
    failures = {case.id: clean(case.message[:MAX_READ]) for case in failed[:MAX_MESSAGES]}
    skips = {case.id: scrubber.relative(case.reason) for case in cases if case.outcome == "skipped"}
    if not passed and not (failures and all(report.finished for report in run.reports)):
        failures[run.command] = clean(clip(output, MAX_LOG))
    elif not cases and (said := list(filter(_SKIPPING.search, run.log.splitlines()))):
        skips[run.command] = "\n".join(said)
    overall = "passed" if passed else "failed" if cases else f"failed with code {run.exit_code}"
    return {**{case.id: case.outcome for case in cases}, run.command: overall}, failures, skips


def changes(old: ObservedRun, new: ObservedRun) -> dict[str, tuple[str | None, str | None]]:
    """The tests whose outcomes differ, with both. `None` is for one that was not reported.

    Tests whose ids differ only in parameters or numbers are taken for the same.
    """

    def unmatched(one: ObservedRun, other: ObservedRun) -> Counter[tuple[str, str]]:
        return Counter((family(t), o) for t, o in one.outcomes.items() if t not in other.outcomes)

    lost, found = unmatched(old, new), unmatched(new, old)
    differing = {}
    for test in {**old.outcomes, **new.outcomes}:
        before, after = old.outcomes.get(test), new.outcomes.get(test)
        kind = family(test), before or after or ""
        if before != after and ((before and after) or lost[kind] != found[kind]):
            differing[test] = before, after
    return differing


async def invisible(paths: Sequence[Path], command: str, workdir: Workdir) -> list[Path]:
    """Those of the paths that do not exist for this command, which is not run."""
    if not paths:
        return []
    # The sandbox lets in what a command spells out. So this one spells out only the check.
    script = workdir.scratch / "invisible.sh"
    tests = (f"[ -e {shlex.quote(str(path))} ] || echo {n}\n" for n, path in enumerate(paths))
    script.write_text("".join(tests), errors="surrogateescape")
    done = await workdir.run(f". {shlex.quote(str(script))}; exit\n{command}", timeout=60)
    script.unlink()
    absent = set(done.stdout.split())
    return [path for n, path in enumerate(paths) if str(n) in absent]


class _Monitored:
    """A `Workdir` whose commands get stand-ins, and leave their network's counters in `folder`."""

    def __init__(self, inner: Workdir, folder: Path, offline: bool, stand_ins: StandIns) -> None:
        self.path, self.scratch, self.roots = inner.path, inner.scratch, inner.roots
        self.env = {**inner.env, **stand_ins.env}
        self.output = ""
        self._inner, self._folder = inner, folder
        self._offline, self.stand_ins = offline, stand_ins

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        on_line: Callable[[str], None] | None = None,
        merge_stderr: bool = True,
    ) -> Completed:
        if self._offline:
            save = f"command -p cat /proc/net/snmp* 2>/dev/null >{self._file('counters')}"
            # The loop is for a command that waits for the network until it is timed out.
            loop = f"(while command -p sleep 1; do {save}.early; done) >/dev/null 2>&1 &"
            command = f"{loop} ( {command}\n); code=$?; {save}; exit $code"
        command = "".join(f"{step} >/dev/null 2>&1; " for step in self._preparations()) + command
        env = {**self.stand_ins.env, **(env or {})}
        done = await self._inner.run(
            command, timeout=timeout, env=env, on_line=on_line, merge_stderr=merge_stderr
        )
        self.output = done.stdout
        return done

    def _preparations(self) -> Iterator[str]:
        if paths := self.stand_ins.paths:
            # The sandbox would let in paths that the command itself spells out.
            script = "".join(map(_creation, paths))
            (self._folder / "paths.sh").write_text(script, errors="surrogateescape")
            yield f"/bin/sh {self._file('paths.sh')}"
        if ports := self.stand_ins.ports:
            shutil.copy(LISTENER, self._folder)
            python = shlex.quote(str(Path(sys.executable).resolve()))
            arguments = " ".join([self._file(LISTENER.name), self._file("ports"), *map(str, ports)])
            yield f"{python} -I -S {arguments}"

    def _file(self, name: str) -> str:
        return shlex.quote(str(self._folder / name))

    def read(self, name: str) -> str:
        return read_bounded(self._folder / name).decode(errors="replace")


def _creation(path: Path) -> str:
    name, parent = shlex.quote(str(path)), shlex.quote(str(path.parent))
    return f"mkdir -p {name}\n" if path.is_dir() else f"mkdir -p {parent} && touch {name}\n"


def read_counters(text: str) -> dict[str, int]:
    """From /proc/net/snmp, which has rows of names above rows of values, and snmp6, with pairs."""
    pairs = re.findall(r"(?m)^(\w+6\w+)[ \t]+(\d+)$", text)
    for group, names, values in re.findall(r"(?m)^(\w+): ([A-Za-z].*)\n\1: (.*)$", text):
        pairs += zip((group + name for name in names.split()), values.split(), strict=False)
    return {name: int(value) for name, value in pairs if re.fullmatch(r"[0-9]{1,20}", value)}
