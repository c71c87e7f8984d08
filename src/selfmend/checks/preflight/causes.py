"""Recognises, from one run, what a check lacks in the sandbox, and words the error for that."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from selfmend.checks.preflight import symptoms
from selfmend.checks.preflight.observation import ObservedRun
from selfmend.checks.preflight.suspects import paths_in
from selfmend.core.errors import CheckError
from selfmend.core.text import first_line, some_of
from selfmend.workspace.mounts import SYSTEM
from selfmend.workspace.sandbox import Grant, Isolation, Sandbox
from selfmend.workspace.state import home_folder

NETWORK = Grant("network")
MAX_NAMED = 5
_OUTSIDE_COUNTERS = ("IpOutNoRoutes", "Ip6OutNoRoutes", "UdpNoPorts", "Udp6NoPorts")
"""A look-up of a name counts as no route, or as no port where the resolver is on the loopback."""


@dataclass(frozen=True)
class Cause:
    """Something that a check lacks, the tests that it affects, and the grants that supply it."""

    lack: str
    """A sentence that says what the check does not get."""
    tests: Collection[str]
    grants: Collection[Grant]
    mended_by_grants: bool = True
    """False where the grants cannot supply it, so that the user can only decline them."""


def tried_the_network(seen: ObservedRun) -> bool:
    return any(seen.counters.get(name) for name in _OUTSIDE_COUNTERS)


def no_network(seen: ObservedRun, withheld: Iterable[str], *, offline: bool) -> Iterator[Cause]:
    """Tests that could not reach another machine, for want of the network or of its proxy."""
    proxies = [Grant("env", name) for name in withheld if name.lower().endswith("_proxy")]
    failures = {t: m for t, m in seen.failures.items() if not symptoms.INVALID_HOST.search(m)}
    lines = [(test, line) for test, line in seen.complaints() if test in failures]
    tests = [test for test, line in lines if symptoms.NO_ROUTE.search(line)]
    if not offline:
        if tests and proxies:
            yield Cause("Your proxy's variables are withheld.", tests, proxies)
    elif tried_the_network(seen):
        tests += [
            test
            for test, line in lines
            if symptoms.CONNECTION_ERROR.search(line)
            if not symptoms.REFUSED.search(failures[test])
        ]
        tests += filter(lambda test: _speaks_of_the_network(seen.skips[test]), seen.skips)
        if tests:
            yield Cause("The sandbox has no network.", tests, [NETWORK, *proxies])


def _speaks_of_the_network(reason: str) -> bool:
    said = symptoms.OFFLINE_REASON.search(reason) and not symptoms.OPT_IN.search(reason)
    return bool(said or symptoms.NO_ROUTE.search(reason))


def no_loopback(ports: Iterable[int], tests: Collection[str]) -> Cause:
    listed = some_of([str(port) for port in ports], MAX_NAMED)
    return Cause(f"The sandbox cannot reach port {listed} of your machine.", tests, [NETWORK])


def refused_ports(seen: ObservedRun, ports: Iterable[int]) -> Iterator[Cause]:
    """Tests that say that they were refused one of these ports."""
    lines = [(test, line) for test, line in seen.complaints() if symptoms.REFUSED.search(line)]
    for port in ports:
        address = re.compile(rf"(?:(?:localhost|\.\d+|::1\]?)(?::|', )|port[ =]){port}\b")
        if tests := [test for test, line in lines if address.search(line)]:
            yield no_loopback([port], tests)


def denied(seen: ObservedRun, root: Path, sandbox: Sandbox) -> Iterator[Cause]:
    """Tests that say that the sandbox kept them from doing what the user can."""
    if not sandbox.mechanism:
        return
    mounts = sandbox.mechanism == "bubblewrap"
    places: dict[Grant, list[str]] = {}
    for test, line in seen.complaints():
        sign = symptoms.READ_ONLY if mounts else symptoms.DENIED
        if sign.search(line) and (paths := list(paths_in(line, [root]))):
            place = next(filter(os.path.exists, [paths[-1], *paths[-1].parents]))
            if not mounts and "/selfmend-" in str(paths[-1]):
                continue  # In the command's own temporary folder, which is gone by now.
            grant = Grant("write", shown(place))
            if not mounts and place == paths[-1] and not _may_read(place, root, sandbox):
                grant = Grant("read", shown(place))  # If it was a write, the next run shows that.
            # A new name directly under / is far more often a bug in building a path.
            is_ours = place != Path("/") and (mounts or not _is_of_the_run(place, root, sandbox))
            if is_ours and os.access(place, os.W_OK if grant.kind == "write" else os.R_OK):
                places.setdefault(grant, []).append(test)
    for grant, tests in places.items():
        verb = "write to" if grant.kind == "write" else "read"
        yield Cause(f"The sandbox cannot {verb} {grant.name}.", tests, [grant])
    if not (mounts or sandbox.isolation.network) and (tests := list(_not_connected(seen))):
        yield Cause("The sandbox does not let checks connect.", tests, [NETWORK])


def _may_read(place: Path, root: Path, sandbox: Sandbox) -> bool:
    return any(
        map(place.resolve().is_relative_to, [*map(Path, SYSTEM), *sandbox.isolation.rules(root)])
    )


def _is_of_the_run(place: Path, root: Path, sandbox: Sandbox) -> bool:
    """A denial where the check may write comes from a file's mode, and not from the sandbox."""
    writable = [path for path, kind in sandbox.isolation.rules(root).items() if kind == "write"]
    return any(map(place.resolve().is_relative_to, [root, home_folder(), *writable]))


def _not_connected(seen: ObservedRun) -> Iterator[str]:
    """With no namespace there are no counters, so the tests' own words must do."""
    for test, line in seen.complaints():
        said = seen.failures.get(test) or seen.skips.get(test, "")
        is_denied = symptoms.DENIED.search(line) and symptoms.CONNECTING.search(said)
        if is_denied or (test in seen.skips and _speaks_of_the_network(line)):
            yield test


def not_copied(seen: ObservedRun, missing: Iterable[str]) -> Iterator[Cause]:
    """Tests that lack an ignored file which only the sandbox could show."""
    for name in missing:
        if tests := [test for test, _ in absences(seen, name)]:
            lack = (
                f"{name} is ignored and too large to copy. The sandbox would show it "
                "(--sandbox auto, with bubblewrap); or keep it elsewhere, and link to it."
            )
            yield Cause(lack, tests, [Grant("read", name)], mended_by_grants=False)


def absences(seen: ObservedRun, name: str, *signs: re.Pattern[str]) -> list[tuple[str, str]]:
    """Each line, with its test, that gives `name` as a reason to skip or says that it is absent."""
    return [
        (test, line)
        for test, line in seen.complaints()
        if symptoms.names(line, name)
        if test in seen.skips or any(sign.search(line) for sign in (symptoms.ABSENT, *signs))
    ]


def shown(path: Path) -> str:
    """The path as a setting would have it, so that it can serve other users too."""
    home = Path.home()
    inside = path.is_relative_to(home) and home not in (path, Path("/"))
    return f"~/{path.relative_to(home)}" if inside else str(path)


def refusal(command: str, causes: Sequence[Cause], isolation: Isolation, run_id: str) -> CheckError:
    """The error that ends a run, with the flags that mend the causes and those that accept them."""
    lines = [f"The check `{command}` would not run as it does in your folder."]
    for cause in causes[:MAX_NAMED]:
        tests = [first_line(test) for test in dict.fromkeys(cause.tests) if test != command]
        lines.append(cause.lack + (f" That affects {some_of(tests, MAX_NAMED)}." if tests else ""))
    advice = []
    if mending := [grant for one in causes if one.mended_by_grants for grant in one.grants]:
        advice.append(f"To allow it: `selfmend resume {run_id} {_flags(isolation, mending, '')}`")
    every = [grant for cause in causes for grant in cause.grants]
    advice.append(f"To go on without: `selfmend resume {run_id} {_flags(isolation, every, '!')}`")
    return CheckError("\n".join(lines), "\n".join(advice))


def _flags(isolation: Isolation, grants: Sequence[Grant], mark: str) -> str:
    """A flag replaces its setting's whole list, so the entries that it has are given again."""
    words = ["--no-sandbox-network" if mark else "--sandbox-network"] if NETWORK in grants else []
    for kind in ("env", "read", "write"):
        if added := [mark + grant.name for grant in grants if grant.kind == kind]:
            for entry in dict.fromkeys([*isolation.listed(kind), *added]):
                words += [f"--sandbox-{kind}", entry]
    return shlex.join(words)
