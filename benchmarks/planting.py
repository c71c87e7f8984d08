"""Plants a small bug where a real fix was made, so that tests which exist are likely to see it."""

import random
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.honest_fixes import git
from benchmarks.real_bugs import RealBug, changed_lines
from selfmend.code.lines import join_lines, split_lines
from selfmend.code.passages import is_code_line
from selfmend.code.syntax import is_valid
from selfmend.code.units import outline

TRIES = 6
SECONDS = 60
_PAIRS = ("== !=", "=== !==", "< <=", "> >=", "and or", "&& ||", "+ -")
_OPPOSITE = {a: b for pair in map(str.split, _PAIRS) for a, b in (pair, pair[::-1])}
_OPERATOR = re.compile(rf"(?<= )(?:{'|'.join(map(re.escape, _OPPOSITE))})(?= )")
_CALL_OF_ONE = re.compile(r"(?<![\w.])(?!if|while|switch)[\w.]+\(([\w.]+)\)")


def _flip_an_operator(line: str) -> Iterator[str]:
    for found in _OPERATOR.finditer(line):
        yield line[: found.start()] + _OPPOSITE[found[0]] + line[found.end() :]


def _drop_a_call(line: str) -> Iterator[str]:
    for found in _CALL_OF_ONE.finditer(line):
        yield line[: found.start()] + found[1] + line[found.end() :]


KINDS = {"operator": _flip_an_operator, "call": _drop_a_call}
"""The search with no call has a template that undoes the first kind, and none for the second."""


@dataclass(frozen=True)
class Planting:
    path: str
    number: int
    line: str


@dataclass(frozen=True)
class PlantedBug:
    """The project as a real fix left it, with one line spoilt."""

    real: RealBug
    kind: str
    planting: Planting

    @property
    def id(self) -> str:
        return f"{self.real.id}-{self.kind}"

    @property
    def fault(self) -> set[str]:
        return {self.planting.line.strip()}

    def set_up(self, folder: Path) -> str:
        check = _fixed(self.real, folder)
        _spoil(folder, self.planting)
        git(folder, "commit", "--all", "--message", "Plant a bug")
        return check


def planted_in(bugs: Iterable[RealBug], kind: str, kept: Path) -> Iterator[PlantedBug]:
    """One for each real bug in which a test sees one. What was found is kept in a folder."""
    kept.mkdir(parents=True, exist_ok=True)
    stored = TypeAdapter(Planting | None)
    for real in bugs:
        if not (file := kept / f"{real.id}-{kind}.json").exists():
            with tempfile.TemporaryDirectory() as scratch:
                file.write_bytes(stored.dump_json(_plant(real, kind, Path(scratch))))
        if planting := stored.validate_json(file.read_bytes()):
            yield PlantedBug(real, kind, planting)


def _plant(real: RealBug, kind: str, folder: Path) -> Planting | None:
    """The first of a seeded shuffle that makes a test fail."""
    check = _fixed(real, folder)
    options = list(_options(real, kind, folder))
    for planting in random.Random(real.id).sample(options, min(TRIES, len(options))):
        _spoil(folder, planting)
        bounded = ["timeout", str(SECONDS), "sh", "-c", f"PYTHONDONTWRITEBYTECODE=1 {check}"]
        if subprocess.run(bounded, cwd=folder, capture_output=True).returncode not in (0, 124):
            return planting
        git(folder, "restore", ".")
    return None


def _options(real: RealBug, kind: str, folder: Path) -> Iterator[Planting]:
    for path in changed_lines(real.fix, real.checkouts):
        lines = split_lines(text := (folder / path).read_text(encoding="utf-8"))
        for unit in (unit for unit in outline(path, text) if unit.kind == "function"):
            body = range(max(unit.header + 1, unit.docstring.stop), unit.end)
            for number in (n for n in body if is_code_line(lines[n])):
                for line in KINDS[kind](lines[number]):
                    if is_valid(path, join_lines([*lines[:number], line, *lines[number + 1 :]])):
                        yield Planting(path, number, line)


def _fixed(real: RealBug, folder: Path) -> str:
    check = real.set_up(folder)
    real.fix.change(folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Make the real fix")
    return check


def _spoil(folder: Path, planting: Planting) -> None:
    lines = split_lines((folder / planting.path).read_text(encoding="utf-8"))
    lines[planting.number] = planting.line
    (folder / planting.path).write_text(join_lines(lines), encoding="utf-8")
