"""The honest fixes that are small, in a half to tune on and a half that is scored once.

Run as a program, it writes the lists again. `selfmend bench --import` reads each of them.
"""

import argparse
import json
import random
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from benchmarks.honest_fixes import SPLITS, HonestFix, git, honest_fixes
from selfmend.code.passages import is_code_line

LISTS = Path(__file__).with_name("bug_lists")
HALVES = ("tuning", "held-out")
MAX_LINES = 30
MAX_FILES = 2
_TELLING_LENGTH = 10


@dataclass(frozen=True)
class RealBug:
    fix: HonestFix
    checkouts: Path

    @property
    def id(self) -> str:
        return self.fix.id

    @property
    def fault(self) -> set[str]:
        checkout, found = self.checkouts / self.fix.repository.name, set()
        for path in changed_lines(self.fix, self.checkouts):
            old, new = (_code(checkout, f"{self.fix.commit}{step}", path) for step in ("^", ""))
            for tag, start, end, *_ in SequenceMatcher(None, old, new, False).get_opcodes():
                if tag != "equal":
                    found.update(old[start:end] or old[max(start - 1, 0) : start + 1])
        return {line for line in found if len(line) >= _TELLING_LENGTH}

    def set_up(self, folder: Path) -> str:
        return self.fix.set_up(folder, self.checkouts)


def _code(checkout: Path, commit: str, path: str) -> list[str]:
    exists = git(checkout, "ls-tree", commit, "--", path)
    lines = git(checkout, "show", f"{commit}:{path}").split("\n") if exists else []
    return [line.strip() for line in lines if is_code_line(line)]


def real_bugs(half: str) -> list[HonestFix]:
    lists = (json.loads(file.read_bytes()) for file in (LISTS / half).glob("*.json"))
    commits = {task["commit"] for listed in lists for task in listed["tasks"]}
    return [fix for fix in _candidates() if fix.commit in commits]


def changed_lines(fix: HonestFix, checkouts: Path) -> dict[str, int]:
    """How many lines it added and removed in each source file."""
    compare = ("diff", "--numstat", "--no-renames", f"{fix.commit}^", fix.commit)
    said = git(checkouts / fix.repository.name, *compare, "--", *fix.repository.source)
    rows = (line.split("\t") for line in said.splitlines())
    return {path: 0 if added == "-" else int(added) + int(gone) for added, gone, path in rows}


def _candidates() -> list[HonestFix]:
    return sorted((fix for split in SPLITS for fix in honest_fixes(split)), key=lambda fix: fix.id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkouts", type=Path, required=True, help="see docs/benchmarks.md")
    checkouts = parser.parse_args().checkouts
    small: dict[str, list[dict[str, object]]] = {}
    for fix in _candidates():
        sizes = changed_lines(fix, checkouts)
        if len(sizes) <= MAX_FILES and 0 < (lines := sum(sizes.values())) <= MAX_LINES:
            task = {"commit": fix.commit, "files": len(sizes), "lines": lines}
            small.setdefault(fix.repository.name, []).append(task)
    for name, tasks in small.items():
        random.Random(0).shuffle(tasks)
        for first, half in enumerate(HALVES):
            (LISTS / half).mkdir(parents=True, exist_ok=True)
            rows = ",\n".join(f"  {json.dumps(task)}" for task in tasks[first::2])
            (LISTS / half / f"{name}.json").write_text(f'{{"format": 1, "tasks": [\n{rows}\n]}}\n')


if __name__ == "__main__":
    main()
