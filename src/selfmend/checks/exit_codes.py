"""Decides whether failed tests are the only reason for a command's exit code.

Under pytest and unittest the probe keeps failed tests out of the exit code, so the rest of the
command runs and speaks for itself. For other runners it has to be inferred, and doubt means no.
"""

import re
import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from selfmend.checks.grading import CommandRun
from selfmend.checks.integrity.footprint import Footprint, ShellCall, invocations
from selfmend.checks.reports.files import project_files, read_bounded
from selfmend.checks.reports.report import RunnerReport
from selfmend.code.paths import is_test

Script = tuple[str, str]
"""Shell code, with the folder in which it starts."""

ANOTHER_PART = "another part of the command failed"
MAX_DEPTH = 5
LOWEST_SIGNAL = 124
"""From here up, an exit code is that of `timeout`, of the shell or of a signal."""

_RUNNER = re.compile(
    r"(?:yarn |pnpm )?(?:jest|vitest|mocha|ava|tape?|bats|prove)(?: |$)|(?:go|cargo) test(?: |$)"
    r"|(?:node|tsx) (?:.* )?--test(?: |$)|mvnw? (?:.* )?test(?: -\S+)*$"
    r"|gradlew? (?=.*--continue)(?:-\S+ )*test(?: -\S+)*$"
)
_STOPS_EARLY = re.compile(r" (?:--bail|-b|--?(?:test\.)?failfast)(?:[ =]|$)")
_RUNNER_SETTINGS = re.compile(r"(?:^|/)(?:\.mocharc|(?:jest|vitest|vite)\.config|package\.json)")
_BAILS = re.compile(r"""\bbail["']?\s*:\s*(?:true|[1-9])""")
_OTHER_TROUBLE = re.compile(
    r"(?m)^(?:panic|fatal error): .*|Unhandled (?:Error|Rejection)s?|Uncaught error outside test"
    r"|process didn't exit successfully|(?i:coverage threshold|does not meet .{0,30}threshold)"
    r"|^\[INFO\] .{1,99} SKIPPED$"
)
_INERT = ("cd", "echo", "export", "set")


def other_cause(run: CommandRun) -> str | None:
    """What else may lie behind the exit code, or `None` if failed tests alone explain it."""
    failing = [report for report in run.reports if _has_failure(report)]
    if all(map(_is_probed, failing)):
        return ANOTHER_PART
    if not 0 < run.exit_code < LOWEST_SIGNAL or not all(one.finished for one in run.reports):
        return "it did not run to its end"
    if any(report.failed and not _has_failure(report) for report in run.reports):
        return "a package failed although its tests passed"
    messages = (case.message for report in failing for case in report.cases)
    if trouble := next(filter(None, map(_OTHER_TROUBLE.search, (run.log, *messages))), None):
        return f"it also reported `{trouble[0][:100]}`"
    return obstacle(run)


def obstacle(run: CommandRun) -> str | None:
    """Why the command, as it is written, cannot be trusted to do all its work after a failure."""
    if run.exit_code and not all(map(_is_probed, filter(_has_failure, run.reports))):
        return _Steps(run.scrubber.folder).objection(run.command)
    return None


def _is_probed(report: RunnerReport) -> bool:
    return report.runner in ("pytest", "unittest")


def _has_failure(report: RunnerReport) -> bool:
    return any(case.outcome == "failed" for case in report.cases)


class _Steps:
    """Reads a command, and the scripts and recipes that it leads to."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def objection(self, command: str) -> str | None:
        """None if the command ends with its one test runner, and that runs every test."""
        calls = (call for text, _ in self._reached(command, "") for call in invocations(text))
        runners = [call for call in calls if _is_runner(call)]
        if len(runners) != 1 or not self._ends_with_runner((command, ""), MAX_DEPTH):
            return "a failed test may have kept another of its steps from running"
        words = _words(runners[0])
        # The collector adds the flag to the check's own words, but cannot reach into a script.
        if words.startswith("cargo") and not ("--no-fail-fast" in words or "cargo test" in command):
            return "cargo stops at the first failure unless it has --no-fail-fast"
        settings = map(self._read, filter(_RUNNER_SETTINGS.search, self._files))
        if _STOPS_EARLY.search(words) or any(map(_BAILS.search, settings)):
            return "its runner is told to stop at the first failure"
        return None

    def _ends_with_runner(self, script: Script, depth: int) -> bool:
        text, folder = script
        if not (steps := _steps(text)) or not depth:
            return False
        if _is_runner(steps[-1]):
            return True
        moves = [call for call in invocations(text) if call.program == "cd"]
        last = "; ".join(shlex.join(call.words) for call in (*moves, steps[-1]))
        inner = {one for one in self._reached(last, folder) if one[0] != last and _steps(one[0])}
        final = [one for one in inner if _is_runner(_steps(one[0])[-1])]
        earlier = {reached for one in final for reached in self._reached(*one)}
        return bool(final) and all(self._ends_with_runner(s, depth - 1) for s in inner - earlier)

    def _reached(self, text: str, folder: str) -> set[Script]:
        started = f"cd {shlex.quote(folder or '.')}; {text}"
        followed = Footprint([started], self._files, self._read).followed
        return followed - {(started, "")} | {(text, folder)}

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(at + name for at, names in project_files(self._root) for name in names)

    def _read(self, path: str) -> str:
        return read_bounded(self._root / path).decode(errors="replace")


def _steps(text: str) -> Sequence[ShellCall]:
    return [call for call in invocations(text) if call.program not in _INERT]


def _is_runner(call: ShellCall) -> bool:
    runs_a_test_file = call.program == "node" and is_test(call.words[-1])
    return runs_a_test_file or bool(_RUNNER.match(_words(call)))


def _words(call: ShellCall) -> str:
    return " ".join([call.program, *call.words[1:]])[:2_000]
