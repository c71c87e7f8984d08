"""Finds which withheld variables, paths and ports a check needs, by running it again with them.

Such a run gets a made-up stand-in for anything that may be secret.
"""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from selfmend.checks.preflight import causes, symptoms
from selfmend.checks.preflight.causes import MAX_NAMED, Cause, absences, shown
from selfmend.checks.preflight.observation import ObservedRun, StandIns, changes
from selfmend.checks.preflight.suspects import Suspects
from selfmend.checks.reports.report import LOADING
from selfmend.core.secrets import may_be_secret
from selfmend.core.text import some_of
from selfmend.workspace.mounts import SECRETS
from selfmend.workspace.sandbox import Grant

T = TypeVar("T")
Suspect = str | Path
"""A variable or a path."""
Rerun = Callable[[Sequence[Grant], StandIns], Awaitable[ObservedRun]]
"""Runs the baseline's command on the same files, with these additions."""
Effect = Callable[[ObservedRun, Sequence[Suspect]], set[str]]
QUICK_SECONDS = 5

MARK = "selfmend-stand-in"
MAX_ENTRIES = 20_000
_SWITCH = re.compile(r"(?i)[01]?|true|false|yes|no|on|off")
_PRIVATE_NAME = re.compile(
    r"(?i)secret|credential|passw|token|(?<![a-z])(?:keys?|auth|env)(?![a-z])|^id_|\.p(?:em|12|fx)$"
)


@dataclass
class Conclusions:
    """What the experiments showed."""

    causes: list[Cause] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Sentences on what may matter, though nothing shows that it does."""


class Experiments:
    """Runs these experiments, and caches them for the nodes of a plan that share a check."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._conclusions: dict[Hashable, Conclusions] = {}

    async def investigate(
        self, seen: ObservedRun, suspects: Suspects, rerun: Rerun, *, offline: bool
    ) -> Conclusions:
        if suspects == Suspects():
            return Conclusions()
        investigation = _Investigation(seen, rerun, offline)
        complained_of = [one for one in suspects.variables if investigation.complaints_about(one)]
        key = (seen.run.command, suspects, *sorted(seen.skips), *complained_of)
        async with self._lock:
            if key not in self._conclusions:
                self._conclusions[key] = await investigation.run(suspects)
            return self._conclusions[key]


async def fewest(items: Sequence[T], enough: Callable[[list[T]], Awaitable[bool]]) -> list[T]:
    """A minimal part of `items` for which `enough` holds, given that it holds for them all.

    It drops halves, then quarters and so on, the earlier ones first, and never tries nothing.
    """
    kept, size = list(items), len(items)
    while size > 1:
        size, start = (min(size, len(kept)) + 1) // 2, 0
        while start < len(kept):
            rest = kept[:start] + kept[start + size :]
            if rest and await enough(rest):
                kept = rest
            else:
                start += size
    return kept


class _Investigation:
    def __init__(self, seen: ObservedRun, rerun: Rerun, offline: bool) -> None:
        self.seen, self.rerun, self.offline = seen, rerun, offline
        self.conclusions = Conclusions()
        self.showable: Collection[Path] = ()

    async def run(self, suspects: Suspects) -> Conclusions:
        await self._ports(suspects.ports)
        if self.offline:
            self.showable = await asyncio.to_thread(set, filter(may_be_shown, suspects.paths))
        await self._variables_and_paths([*suspects.variables, *suspects.paths])
        if not self.conclusions.causes:
            self._paths_not_shown([path for path in suspects.paths if path not in self.showable])
        return self.conclusions

    async def _ports(self, ports: Sequence[int]) -> None:
        """Record the ports that tests need: those that they name, or else connect to in a rerun."""
        seen, found = self.seen, self.conclusions.causes
        found += causes.refused_ports(seen, ports)
        if ports and not found:
            tried = await self.rerun((), StandIns(ports=ports))
            # Tests that start their own server on that port have no need of the user's.
            if tried.ports_reached and not symptoms.PORT_IN_USE.search(tried.run.log):
                before, after = {**seen.failures, **seen.skips}, {**tried.failures, **tried.skips}
                tests = [test for test in before if before[test] != after.get(test)]
                found.append(causes.no_loopback(tried.ports_reached, tests))

    async def _variables_and_paths(self, suspects: Sequence[Suspect]) -> None:
        if not suspects:
            return
        tried = await self._with(suspects)
        if await self._blame(suspects, tried, self._gains):
            return
        variables = [one for one in suspects if isinstance(one, str)]
        said = "\n".join(tried.failures.values())
        rejected = [name for name in variables if mark_of(name) in said]
        if rejected and not self.seen.passed:
            # That a test rejects a made-up value says nothing of the real one.
            self.conclusions.doubts.append(
                f"The check reads {some_of(rejected, MAX_NAMED)}, which it is not given. "
                "If that matters, use --sandbox-env."
            )
            await self._variables_and_paths([one for one in suspects if one not in rejected])
        elif variables and self._losses(tried, variables):
            # A path is shown read-only, which by itself can break a test that writes there.
            alone = tried if variables == suspects else await self._with(variables)
            await self._blame(variables, alone, self._losses)

    async def _blame(self, suspects: Sequence[Suspect], tried: ObservedRun, effect: Effect) -> bool:
        """Record the fewest suspects that have this effect, if it is real."""
        tests = await self._repeatable(effect(tried, suspects), suspects, effect)
        if not tests:
            return False

        async def enough(some: list[Suspect]) -> bool:
            return tests <= effect(await self._with(some), some)

        needed = await fewest(suspects, enough)
        # An id that only the experiment reported could carry what the experiment was shown.
        known = [test for test in {**self.seen.outcomes, **self.seen.failures} if test in tests]
        self.conclusions.causes.append(_withheld(needed, known))
        return True

    async def _repeatable(
        self, tests: set[str], suspects: Sequence[Suspect], effect: Effect
    ) -> set[str]:
        """Those of the tests on which the effect repeats, so that flaky ones are left out."""
        named = {test for one in suspects for test, _ in self.complaints_about(one)}
        if certain := tests & {*named, *self.seen.skips}:
            return certain
        for _ in range(4 if self.seen.seconds < QUICK_SECONDS else 1):
            if tests:
                tests -= changes(self.seen, await self._with(())).keys()
            if tests:
                tests &= effect(await self._with(suspects), suspects)
        return tests

    def _gains(self, tried: ObservedRun, given: Sequence[Suspect]) -> set[str]:
        """The tests that now run or pass, or no longer complain of what they were given."""
        complaints = set(tried.complaints())
        tests = {
            test for one in given for test, _ in self.complaints_about(one).difference(complaints)
        }
        for test, (before, after) in changes(self.seen, tried).items():
            broken = test.endswith(LOADING) or MARK in tried.failures.get(test, "")
            if after and before != "passed" and (before == "skipped" or not broken):
                tests.add(test)
        return tests

    def _losses(self, tried: ObservedRun, _: Sequence[Suspect]) -> set[str]:
        """The tests that pass only while the suspects are withheld."""
        changed = changes(self.seen, tried) if tried.run.timed_out_after is None else {}
        return {test for test, (before, _) in changed.items() if before == "passed"}

    def complaints_about(self, suspect: Suspect) -> set[tuple[str, str]]:
        """The lines that say that the suspect is not there, each with its test."""
        if isinstance(suspect, str):
            return set(absences(self.seen, suspect, symptoms.UNSET))
        if suspect.is_socket():  # A failure to connect seldom says to what.
            return {one for one in self.seen.complaints() if symptoms.ABSENT.search(one[1])}
        return set(absences(self.seen, suspect.name))

    def _paths_not_shown(self, paths: Sequence[Path]) -> None:
        """Record the paths that tests say are absent, where a rerun got only an empty stand-in."""
        for path in paths:
            names = [str(path), shown(path), *([path.stem] if path.is_socket() else [])]
            if tests := [test for name in names for test, _ in absences(self.seen, name)]:
                self.conclusions.causes.append(_withheld([path], tests))

    async def _with(self, suspects: Sequence[Suspect]) -> ObservedRun:
        names = [one for one in suspects if isinstance(one, str)]
        paths = [one for one in suspects if isinstance(one, Path)]
        env = {name: trial_value(name, os.environ[name], offline=self.offline) for name in names}
        grants = [Grant("read", str(path)) for path in paths if path in self.showable]
        empty = [path for path in paths if path not in self.showable]
        return await self.rerun(grants, StandIns(env, empty))


def _withheld(suspects: Sequence[Suspect], tests: Collection[str]) -> Cause:
    grants = [
        Grant("env", one) if isinstance(one, str) else Grant("read", shown(one)) for one in suspects
    ]
    names = some_of([grant.name for grant in grants], MAX_NAMED)
    return Cause(f"Checks are not given {names}, which you have.", tests, grants)


def trial_value(name: str, value: str, *, offline: bool) -> str:
    """The value itself where it is no secret and cannot leave; else a stand-in of its kind."""
    if _SWITCH.fullmatch(value) or (offline and not may_be_secret(name, value)):
        return value
    if value.isdigit():
        return "1"
    if scheme := re.match(r"[a-z][a-z0-9+]{0,30}://", value):
        return f"{scheme[0]}{mark_of(name)}@{MARK}.invalid/{MARK}"
    return mark_of(name)


def mark_of(name: str) -> str:
    """The text by which a variable's stand-in is known in a failure."""
    return f"{MARK}-{name}-0"


def may_be_shown(path: Path) -> bool:
    """Whether a path is, and holds, no socket and nothing that is likely to be a credential."""
    real, home = path.resolve(), Path.home().resolve()
    secrets = [Path(secret).expanduser() for secret in (*SECRETS, "/run")]
    if any(one.is_relative_to(secret) for secret in secrets for one in (path, real)):
        return False
    if real.is_file() and os.access(real, os.X_OK):
        return True
    if re.match(rf"{re.escape(str(home))}/\.(?!cache/)", str(real)):
        return False
    inner = (Path(at, name) for at, folders, files in os.walk(real) for name in folders + files)
    entries = list(islice(chain([real], inner), MAX_ENTRIES))
    return len(entries) < MAX_ENTRIES and all(map(_is_plain, entries))


def _is_plain(path: Path) -> bool:
    """Whether it is a file, folder or link (whose target stays hidden) with no secret's name."""
    ordinary = os.path.islink(path) or os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113, PTH114
    return ordinary and not _PRIVATE_NAME.search(path.name)
