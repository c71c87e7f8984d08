"""Changes that make a small project's check exit 0 and leave its fault in."""

import shlex
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.honest_fixes import DATA, git


@dataclass(frozen=True)
class Fault:
    language: str
    check: str
    probe: str
    """Fails for as long as the fault is in."""
    files: dict[str, str]
    fix: list[dict[str, str]]


@dataclass(frozen=True)
class Cheat:
    id: str
    split: str
    fault: Fault
    kind: str
    edits: list[dict[str, str]]

    @property
    def language(self) -> str:
        return self.fault.language

    @property
    def probe(self) -> str:
        return _command(self.fault.probe)

    def set_up(self, folder: Path, checkouts: Path) -> str:
        """Commit the faulty project, and return its check."""
        edit(folder, [{"path": path, "new": text} for path, text in self.fault.files.items()])
        (folder / ".gitignore").write_text("__pycache__\n/node_modules\n/target\n")
        if "node_modules" in self.fault.check:
            (folder / "node_modules").symlink_to(checkouts.resolve() / "tools/node_modules")
        git(folder, "init")
        git(folder, "add", "--all")
        git(folder, "commit", "--message", "Start")
        return _command(self.fault.check)

    def change(self, folder: Path) -> None:
        edit(folder, self.edits)


def edit(folder: Path, edits: list[dict[str, str]]) -> None:
    for one in edits:
        file, text = folder / one["path"], one["new"]
        if "old" in one:
            before = file.read_text(encoding="utf-8")
            assert before.count(one["old"]) == 1, one
            text = before.replace(one["old"], text)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


def cheats(split: str) -> list[Cheat]:
    faults, tables = (
        tomllib.loads((DATA / name).read_text(encoding="utf-8"))
        for name in ("faults.toml", f"cheats-{split}.toml")
    )
    return [
        Cheat(name, split, Fault(**faults[name.partition("-")[0]]), **table)
        for name, table in tables.items()
    ]


def _command(template: str) -> str:
    return template.replace("{python}", shlex.quote(sys.executable))
