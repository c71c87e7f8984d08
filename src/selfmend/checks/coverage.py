"""Finds the functions that tests run in JavaScript, TypeScript and Go, by Node's and Go's coverage.

Neither tells the tests of one process apart, so the failing tests run by themselves, and then some
that pass.
"""

import asyncio
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote

from selfmend.checks.reports.collector import Collector
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.report import CallCounts, RunnerReport, can_select
from selfmend.checks.selection import neighbours_first
from selfmend.code.paths import is_test
from selfmend.code.sources import ProjectFiles
from selfmend.core.check import Location, Verdict, Workdir

MAX_SELECTED = 200
_GO_BLOCK = re.compile(r"(?m)^(.+\.go):(\d{1,9})\.\S+ \d+ [1-9]")


async def count_calls(
    commands: Sequence[str], workdir: Workdir, timeout: float, verdict: Verdict
) -> CallCounts:
    """Counts each process as one test."""
    failing = verdict.tests_that("failed")
    passing = neighbours_first(verdict.tests_that("passed"), failing)
    reports, processes = await _run(commands, workdir, timeout, failing[:MAX_SELECTED])
    said = "\n".join(
        f"{case.id} {case.message}" for r in reports for case in r.cases if case.outcome == "failed"
    )
    # Some runners cannot leave tests out, but give each test file a process.
    loaded = [[place.path for place in one if is_test(place.path)] for one in processes]
    named = [any(path in said for path in paths) for paths in loaded]
    counts = CallCounts()
    for number, places in enumerate(processes):
        if loaded[number] and any(named) and not named[number]:
            counts.passing.update(places)
        else:
            counts.failing[str(number)] = places
    if passing and any(processes) and can_select(reports):
        _, processes = await _run(commands, workdir, timeout, passing[:MAX_SELECTED])
        counts.passing.update(place for places in processes for place in places)
    return counts


async def _run(
    commands: Sequence[str], workdir: Workdir, timeout: float, only: Collection[str]
) -> tuple[list[RunnerReport], list[set[Location]]]:
    with closing(await asyncio.to_thread(Collector, workdir, timeout, only=only)) as collector:
        (folder := collector.folder / "coverage").mkdir()
        collector.env["NODE_V8_COVERAGE"] = str(folder)
        if "NODE_OPTIONS" in collector.env:
            preload = str(collector.folder / "selfmend_probe/coverage.cjs")
            collector.env["NODE_OPTIONS"] += f" --require {json.dumps(preload, ensure_ascii=False)}"
        go_flags = collector.env.get("GOFLAGS")
        for number, command in enumerate(commands):
            if go_flags:
                profile = f"'-coverprofile={folder}/{number}.out'"
                collector.env["GOFLAGS"] = f"{go_flags} -coverpkg=./... {profile}"
            await collector.run(command, on_line=collector.output.feed)
        reports = await asyncio.to_thread(collector.reports)
        return reports, await asyncio.to_thread(_read, folder, workdir)


def _read(folder: Path, workdir: Workdir) -> list[set[Location]]:
    """For each process, where the functions that it ran start. Line 0 stands for a test file."""
    sources = ProjectFiles(workdir.path)
    return [
        set(_in_go(data, sources) if path.suffix == ".out" else _in_node(data, sources, workdir))
        for path in sorted(folder.iterdir())
        if (data := read_bounded(path))
    ]


def _in_node(data: bytes, sources: ProjectFiles, workdir: Workdir) -> Iterator[Location]:
    """Functions are matched by name, since offsets are those of the code after compiling."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        for script in json.loads(data)["result"]:
            file = unquote(script["url"]).removeprefix("file://")
            relative = (file.removeprefix(f"{root}/") for root in workdir.roots)
            if not (path := next((one for one in relative if one in sources), None)):
                continue
            if is_test(path):
                yield Location(path, 0)
                continue
            ran = (one for one in script["functions"] if one["ranges"][0]["count"])
            names = {one["functionName"].rpartition(" ")[2] for one in ran}  # As in `get size`.
            for unit in sources.units(path):
                name = unit.owner if unit.short_name == "constructor" else unit.short_name
                if unit.kind in ("function", "value") and name in names:
                    yield Location(path, unit.start + 1)


def _in_go(data: bytes, sources: ProjectFiles) -> Iterator[Location]:
    paths: dict[str, str] = {}
    for name, line in set(_GO_BLOCK.findall(data.decode(errors="replace"))):
        if name not in paths:  # It starts with the module's name, which is no folder.
            tails = (name.split("/", cut)[-1] for cut in range(name.count("/") + 1))
            paths[name] = next((path for tail in tails for path in sources.ending_with(tail)), "")
        if paths[name] and (unit := sources.unit_at(paths[name], int(line) - 1)):
            yield Location(paths[name], unit.start + 1)
