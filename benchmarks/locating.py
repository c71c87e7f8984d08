"""How high the suspects rank what the real fix of a real bug changed. No model is used.

Each bug's files and what its tests showed are kept, so that trying another ranking costs no run.
"""

import argparse
import asyncio
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from math import inf
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.honest_fixes import HonestFix, git
from benchmarks.real_bugs import HALVES, changed_lines, real_bugs
from benchmarks.tables import share, table
from benchmarks.warming import as_precedent
from selfmend import Command
from selfmend.checks.spectrum import Spectrum, has_spectrum, take_spectrum
from selfmend.code.lines import split_lines
from selfmend.code.units import outline
from selfmend.core.check import Candidate, Verdict
from selfmend.memory.recall import recall
from selfmend.strategies.strategy import Brief
from selfmend.strategies.survey import Survey
from selfmend.workspace.copies import blank
from selfmend.workspace.sandbox import Isolation, choose_sandbox

CHECK_SECONDS = 120
TOP = (1, 3, 10)


@dataclass(frozen=True)
class Observed:
    check: str
    verdict: Verdict
    spectrum: Spectrum


@dataclass(frozen=True)
class Ranks:
    """From 1, or `None` where no suspect is right."""

    bug: HonestFix
    by_failures: int | None
    with_spectrum: int | None
    warm: int | None
    """With the spectrum, and the places of the repository's earlier bugs in the same half."""


async def observe(bug: HonestFix, checkouts: Path, files: Path) -> Observed:
    """Run the bug's tests, and keep its files."""
    async with blank(choose_sandbox(Isolation(readable=(str(checkouts),))), {}) as copy:
        check = bug.set_up(copy.path, checkouts)
        shutil.rmtree(files, ignore_errors=True)
        shutil.copytree(copy.path, files, ignore=lambda *_: [".git", "node_modules"], symlinks=True)
        verdict = await Command(check).evaluate(Candidate("", "", copy, None, CHECK_SECONDS, None))
        if not has_spectrum(verdict):
            return Observed(check, verdict, Spectrum())
        return Observed(check, verdict, await take_spectrum([check], copy, CHECK_SECONDS, verdict))


def places_of_fix(bug: HonestFix, checkouts: Path, files: Path) -> set[tuple[str, str]]:
    """The functions and constants that it changed or added, each after its file.

    Where it changed none that was there before, the file itself counts too, with no name.
    """
    places, old = set(), set()
    for path in (paths := changed_lines(bug, checkouts)):
        before = (files / path).read_text(encoding="utf-8") if (files / path).exists() else ""
        after = git(checkouts / bug.repository.name, "show", f"{bug.commit}:{path}")
        matcher = SequenceMatcher(None, split_lines(before), split_lines(after), autojunk=False)
        for tag, *bounds in matcher.get_opcodes():
            if tag != "equal":
                places.update(_definitions(path, before, range(*bounds[:2])))
                places.update(_definitions(path, after, range(*bounds[2:])))
        old.update((path, unit.name) for unit in outline(path, before))
    return places if places & old else places | {(path, "") for path in paths}


def _definitions(path: str, text: str, lines: range) -> Iterator[tuple[str, str]]:
    for unit in outline(path, text):
        code = (line for line in lines if line not in unit.docstring)
        if unit.kind in ("function", "value") and any(unit.start <= n < unit.end for n in code):
            yield path, unit.name


def brief_of(bug: HonestFix, checkouts: Path, results: Path) -> Brief:
    files, kept, stored = results / bug.id, results / f"{bug.id}.json", TypeAdapter(Observed)
    if not kept.exists():
        kept.write_bytes(stored.dump_json(asyncio.run(observe(bug, checkouts, files))))
    seen = stored.validate_json(kept.read_bytes())
    if seen.verdict.passed or not seen.verdict.tests:
        raise SystemExit(f"No test of {bug.id} fails. Mend its checkout, and delete {kept}.")
    ignored = frozenset(str(files / path) for path in bug.repository.ignored)
    return Brief("", seen.check, seen.verdict, files, ignored, spectrum=seen.spectrum)


def earlier_fixes(
    bug: HonestFix, bugs: Sequence[HonestFix], checkouts: Path, results: Path
) -> list[tuple[Verdict, str]]:
    """The failure and the diff of each of `bugs` that this one's history holds, oldest first."""
    checkout, source = checkouts / bug.repository.name, bug.repository.source
    known = {one.commit: one for one in bugs}
    history = git(checkout, "rev-list", "--reverse", "--date-order", f"{bug.commit}^").split()
    return [
        (
            brief_of(known[commit], checkouts, results).verdict,
            git(checkout, "diff", f"{commit}^", commit, "--", *source),
        )
        for commit in history
        if commit in known
    ]


def measure(bug: HonestFix, bugs: Sequence[HonestFix], checkouts: Path, results: Path) -> Ranks:
    brief, files = brief_of(bug, checkouts, results), results / bug.id
    right = places_of_fix(bug, checkouts, files)

    def rank(brief: Brief) -> int | None:
        suspects = enumerate(Survey.take(brief, files).suspects, 1)
        return next((n for n, one in suspects if (one.focus.path, one.focus.name) in right), None)

    earlier = [as_precedent(files, *one) for one in earlier_fixes(bug, bugs, checkouts, results)]
    warm = replace(brief, recalled=recall(earlier[::-1], "", brief.verdict, ["places"]))
    return Ranks(bug, rank(replace(brief, spectrum=Spectrum())), rank(brief), rank(warm))


def _row(title: str, ranks: list[int | None]) -> tuple[str, ...]:
    return title, *(share(sum(0 < (n or 0) <= top for n in ranks), len(ranks)) for top in TOP)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkouts", type=Path, required=True, help="see docs/benchmarks.md")
    parser.add_argument("--results", type=Path, required=True, help="a folder for the runs")
    parser.add_argument("--half", choices=HALVES, default="tuning")
    given = parser.parse_args()
    checkouts, results = given.checkouts.resolve(), given.results.resolve()
    results.mkdir(parents=True, exist_ok=True)
    bugs = real_bugs(given.half)
    found = [measure(bug, bugs, checkouts, results) for bug in bugs]
    rows = [
        _row("The failures alone", [one.by_failures for one in found]),
        _row("With what the tests run", [one.with_spectrum for one in found]),
        _row("With that and the earlier fixes", [one.warm for one in found]),
    ]
    for name in sorted({one.bug.repository.name for one in found}):
        ranks = [one.with_spectrum for one in found if one.bug.repository.name == name]
        rows.append(_row(f"… in {name}", ranks))
    print(table(("Clues", *(f"In the first {top}" for top in TOP)), rows))
    moves = [(one.with_spectrum or inf, one.warm or inf) for one in found]
    rose, fell = sum(cold > warm for cold, warm in moves), sum(cold < warm for cold, warm in moves)
    print(f"\nWith the earlier fixes, the right place rose for {rose} and fell for {fell}.")


if __name__ == "__main__":
    main()
