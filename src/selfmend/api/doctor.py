"""Runs a check in the user's folder and in a copy, and finds settings that make the two agree."""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.api.home import Home, open_home
from selfmend.api.settings import load_settings
from selfmend.checks.preflight import causes, symptoms
from selfmend.checks.preflight.experiments import fewest
from selfmend.checks.preflight.observation import ObservedRun, changes, observe
from selfmend.checks.preflight.suspects import find_suspects, withheld_variables
from selfmend.core.check import Verdict
from selfmend.core.durations import format_duration
from selfmend.core.errors import CheckError, SelfmendError
from selfmend.core.settings import Settings
from selfmend.core.text import first_line
from selfmend.workspace.copies import Folder, lease
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Grant, Isolation, Unconfined, choose_sandbox

MAX_WIDENINGS = 5
_OBSTACLES = (symptoms.ABSENT, symptoms.READ_ONLY, symptoms.REFUSED, symptoms.NO_ROUTE)
_NUMBER = re.compile(r"\b(?:0x)?[\da-f]*\d[\da-f]*\b|\d+")
"""Times, process ids, ports and hashes differ between any two runs."""


@dataclass(frozen=True)
class Difference:
    test: str
    """A test's id, or the command where no test differs."""
    home: str | None
    copy: str | None
    """The outcome in each place; `None` where the test was not reported."""
    detail: str
    """The line of its failure or skip that says the most."""


@dataclass(frozen=True)
class CheckComparison:
    check: str
    home: str
    """How the check ended in the user's folder."""
    same: bool
    differences: tuple[Difference, ...]
    settings: tuple[str, ...]
    """The lines of `selfmend.toml` that close the differences, as far as any do."""
    unexplained: tuple[str, ...]
    """The tests that still differ with those."""
    summary: str
    """What the check said in the user's folder, such as how many tests passed."""


async def compare(
    directory: Path, given: Mapping[str, Any], tell: Callable[[str], None]
) -> CheckComparison:
    """Runs the check in the user's own folder, with no sandbox, and in copies."""
    with open_home(directory) as home:
        return await compare_under(home, load_settings(home.root, given), tell)


async def compare_under(
    home: Home, settings: Settings, tell: Callable[[str], None]
) -> CheckComparison:
    redact = home.redactor.redact
    snapshot = await asyncio.to_thread(home.project.snapshot)
    copies = _Copies(home.project, snapshot, settings, lambda text: tell(redact(text)))
    # The copy goes first, so that it has nothing that the run at home leaves behind.
    first = await copies.run(copies.isolation)
    tell(redact(f"Running `{copies.command}` in your own folder, {home.root}, unsandboxed."))
    with tempfile.TemporaryDirectory(prefix="selfmend-") as scratch:
        folder = Folder(Unconfined(Isolation("off")), home.root, Path(scratch).resolve(), ())
        folder.env = dict(os.environ)  # At home nothing is withheld, not even GIT_DIR.
        at_home = await observe(copies.command, folder, settings.check_timeout)
    if obstacle := _obstacle(at_home, first.seen):
        raise SelfmendError(redact(obstacle))
    isolation, closest = await _closest(copies, at_home, first)
    left = _differing(at_home, closest.seen)
    outcomes = changes(at_home, first.seen).keys() | changes(at_home, closest.seen).keys()
    # Two failures may differ in their words by chance. That counts only if a setting mends it.
    wants = _differing(at_home, first.seen)
    tests = [test for test in wants if test in outcomes or test not in left]
    tests = [test for test in tests if test != copies.command] or tests
    return CheckComparison(
        redact(copies.command),
        at_home.outcomes[copies.command],
        not tests,
        tuple(_difference(test, wants[test], at_home, first.seen, redact) for test in tests),
        tuple(_toml(copies.isolation, isolation)),
        tuple(redact(test) for test in tests if test in left),
        first_line(redact(at_home.verdict.feedback), 200)
        if isinstance(at_home.verdict, Verdict)
        else "",
    )


def _obstacle(at_home: ObservedRun, in_copy: ObservedRun) -> str | None:
    """Why the run at home is nothing to compare a copy with."""
    if (seconds := at_home.run.timed_out_after) is not None:
        return (
            f"The check did not end within {format_duration(seconds)} in your folder. Turn off any "
            "watch mode, or raise `check_timeout`."
        )
    if not isinstance(error := at_home.verdict, CheckError):
        return None
    if isinstance(in_copy.verdict, CheckError):
        return f"{error}\n{error.suggestion}"
    return (
        f"{error}\nThat is in your own folder. It does run in a copy, which has `.venv/bin` and "
        "`node_modules/.bin` on its PATH, and what --setup builds. Activate or install the same "
        "here, or give the program's path."
    )


@dataclass(frozen=True)
class _CopyRun:
    seen: ObservedRun
    suspects: list[Grant]
    """What the run gives some reason to grant."""
    others: list[Grant]
    """The network, and every variable that was withheld."""


class _Copies:
    def __init__(
        self, project: Project, snapshot: str, settings: Settings, tell: Callable[[str], None]
    ) -> None:
        self.command, self.isolation = str(settings.check), Isolation.of(settings)
        self._project, self._snapshot = project, snapshot
        self._settings, self._tell = settings, tell

    async def run(self, isolation: Isolation) -> _CopyRun:
        sandbox, project, settings = choose_sandbox(isolation), self._project, self._settings
        tried = first_line("; ".join(_toml(self.isolation, isolation)))
        self._tell(f"Running it in a copy, with {tried}" if tried else "Running it in a copy.")
        async with lease(project, sandbox, setup=settings.setup) as copy:
            await copy.reset(self._snapshot)
            timeout, offline = settings.check_timeout, sandbox.offline
            seen = await observe(self.command, copy, timeout, offline=offline)
            found = await find_suspects(seen, copy, sandbox, project, self._snapshot)
            withheld = withheld_variables(sandbox, copy.env)
        network = [causes.NETWORK] if sandbox.mechanism and not isolation.network else []
        writes = causes.denied(seen, project.root, sandbox)
        suspects = [
            *(network if found.ports or causes.tried_the_network(seen) else ()),
            *(grant for cause in writes for grant in cause.grants),
            *(Grant("read", causes.shown(path)) for path in found.paths),
            *(Grant("env", name) for name in found.variables),
        ]
        suspects = list(dict.fromkeys(suspects))
        others = [*network, *(Grant("env", name) for name in withheld)]
        suspects, others = (
            [g for g in some if not isolation.declines(g)] for some in (suspects, others)
        )
        return _CopyRun(seen, suspects, others)


async def _closest(
    copies: _Copies, at_home: ObservedRun, first: _CopyRun
) -> tuple[Isolation, _CopyRun]:
    """The narrowest isolation under which a copy comes as near to home as it can, and its run."""

    def distance(run: _CopyRun) -> int:
        return len(_differing(at_home, run.seen))

    grants: list[Grant] = []
    best, last, best_grants = first, first, grants
    for _ in range(MAX_WIDENINGS):  # One grant can show the need for the next.
        fresh = [
            [one for one in some if one not in grants] for some in (last.suspects, last.others)
        ]
        if not distance(last) or not any(fresh):
            break
        grants = [*grants, *(fresh[0] or fresh[1])]
        last = await copies.run(copies.isolation.granting(grants))
        if distance(last) < distance(best):
            best, best_grants = last, grants

    async def enough(some: list[Grant]) -> bool:
        return distance(await copies.run(copies.isolation.granting(some))) <= distance(best)

    # The riskiest are dropped first.
    ordered = sorted(
        best_grants, key=lambda one: ["network", "write", "read", "env"].index(one.kind)
    )
    isolation = copies.isolation.granting(await fewest(ordered, enough))
    if best_grants:
        best = await copies.run(isolation)
    if changes(at_home, best.seen) and isolation.mode != "off" and not isolation.declines_any:
        unsandboxed = replace(copies.isolation, mode="off")
        if distance(last := await copies.run(unsandboxed)) < distance(best):
            isolation, best = unsandboxed, last
    # A test that passes by chance would make any setting look like the cure.
    if best is not first and distance(await copies.run(copies.isolation)) <= distance(best):
        return copies.isolation, first
    return isolation, best


def _differing(at_home: ObservedRun, in_copy: ObservedRun) -> dict[str, str]:
    """The tests that differ in outcome, or that fail in the copy alone for want of something.

    Each has the line that says what it wants, if one does.
    """
    usual = {(test, _NUMBER.sub("#", line)) for test, line in at_home.complaints()}
    wants = {
        test: line
        for test, line in in_copy.complaints()
        if (test, _NUMBER.sub("#", line)) not in usual and _says_it_lacks(line)
    }
    failing = {test: line for test, line in wants.items() if test in at_home.failures}
    return {test: wants.get(test, "") for test in changes(at_home, in_copy)} | failing


def _says_it_lacks(line: str) -> bool:
    """Words such as "required" are common, so they count only beside a variable of the user's."""
    if symptoms.UNSET.search(line) and any(symptoms.names(line, name) for name in os.environ):
        return True
    return any(sign.search(line) for sign in _OBSTACLES)


def _difference(
    test: str, want: str, at_home: ObservedRun, in_copy: ObservedRun, redact: Callable[[str], str]
) -> Difference:
    said = {**at_home.failures, **at_home.skips, **in_copy.failures, **in_copy.skips}
    detail = first_line(redact(want or said.get(test, "")), 200)
    return Difference(redact(test), at_home.outcomes.get(test), in_copy.outcomes.get(test), detail)


def _toml(old: Isolation, new: Isolation) -> list[str]:
    """The settings that differ. Each line replaces any that the file has for its key."""
    before = old.as_settings()
    return [
        f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in new.as_settings().items()
        if value != before[key]
    ]
