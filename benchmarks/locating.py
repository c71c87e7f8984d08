"""How high the function at fault is ranked, when one operator in a real package is changed.

Each folder is an unpacked source distribution whose tests run with pytest alone. No model is used.
"""

import argparse
import ast
import asyncio
import random
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.tables import share, table
from selfmend import Command
from selfmend.checks.spectrum import Spectrum, take_spectrum
from selfmend.code.paths import is_test
from selfmend.core.check import Candidate
from selfmend.strategies.strategy import Brief
from selfmend.strategies.survey import Survey
from selfmend.workspace.copies import blank
from selfmend.workspace.sandbox import Isolation, choose_sandbox

VARIABLES = "PYTHONPATH=src PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"
CHECK = Command(f"{VARIABLES} {shlex.quote(sys.executable)} -m pytest -q -o addopts=")
CHECK_SECONDS = 60
SLIPS = {"==": "!=", "!=": "==", "<": "<=", ">": ">=", "+": "-", "-": "+", "and": "or", "or": "and"}
TOP = (1, 3, 10)


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    text: str


def mutants(package: Path) -> Iterator[Mutant]:
    """Each slip of one operator in a function."""
    for file in sorted(package.rglob("*.py")):
        path, text = file.relative_to(package).as_posix(), file.read_text(encoding="utf-8")
        if is_test(path) or re.match(r"docs?/|examples/|bench|setup|versioneer", path):
            continue
        lines = text.split("\n")
        functions = (one for one in ast.walk(ast.parse(text)) if isinstance(one, ast.FunctionDef))
        for node in dict.fromkeys(node for function in functions for node in ast.walk(function)):
            if not isinstance(node, ast.Compare | ast.BinOp | ast.BoolOp):
                continue
            first = node.values[0] if isinstance(node, ast.BoolOp) else node.left
            row, line = first.end_lineno - 1, lines[first.end_lineno - 1]
            before, operator, after = (line[: first.end_col_offset], "", "")
            if found := re.fullmatch(r" (\S+)( .*)", line[first.end_col_offset :]):
                operator, after = found.groups()
            if operator in SLIPS and line.isascii():
                slipped = [*lines[:row], f"{before} {SLIPS[operator]}{after}", *lines[row + 1 :]]
                yield Mutant(path, row, "\n".join(slipped))


def rank(mutant: Mutant, brief: Brief, folder: Path) -> int | None:
    survey = Survey.take(brief, folder)
    at_fault = (mutant.path, survey.sources.unit_at(mutant.path, mutant.line))
    places = enumerate(survey.suspects, 1)
    return next((n for n, one in places if (one.focus.path, one.unit) == at_fault), None)


async def examine(package: Path, mutant: Mutant | None) -> Brief | None:
    """What a prompt would be made from, or nothing if the tests pass."""
    async with blank(choose_sandbox(Isolation()), {}) as copy:
        _plant(package, mutant, copy.path)
        verdict = await CHECK.evaluate(Candidate("", "", copy, None, CHECK_SECONDS, None))
        if verdict.passed:
            return None
        spectrum = await take_spectrum([CHECK.cmd], copy, CHECK_SECONDS)
        return Brief("", CHECK.cmd, verdict, spectrum=spectrum)


def ranks(package: Path, count: int) -> Iterator[tuple[int | None, int | None]]:
    """For each mutant that the tests catch, its rank without and with the spectrum."""
    if broken := asyncio.run(examine(package, None)):
        sys.exit(f"The tests of {package} fail already.\n{broken.verdict.feedback}")
    shuffled = list(mutants(package))
    random.Random(0).shuffle(shuffled)
    while shuffled and count:
        mutant = shuffled.pop()
        if brief := asyncio.run(examine(package, mutant)):
            count -= 1
            with tempfile.TemporaryDirectory() as scratch:
                _plant(package, mutant, folder := Path(scratch))
                blind = replace(brief, spectrum=Spectrum())
                yield rank(mutant, blind, folder), rank(mutant, brief, folder)


def _plant(package: Path, mutant: Mutant | None, folder: Path) -> None:
    shutil.copytree(package, folder, dirs_exist_ok=True)
    if mutant:
        (folder / mutant.path).write_text(mutant.text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of such folders")
    parser.add_argument("--each", type=int, default=6, help="faults in a package (default 6)")
    given = parser.parse_args()
    found = [
        pair for package in sorted(given.data.iterdir()) for pair in ranks(package, given.each)
    ]
    rows = [
        (clues, *(share(sum(0 < (n or 0) <= top for n in places), len(places)) for top in TOP))
        for clues, places in zip(
            ("The failures alone", "With the spectrum"), zip(*found, strict=True), strict=True
        )
    ]
    print(table(("Clues", *(f"In the first {top}" for top in TOP)), rows))


if __name__ == "__main__":
    main()
