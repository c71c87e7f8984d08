"""A bug is a project whose tests fail. Ten of our own are planted in the projects beside this."""

import shlex
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

PROJECTS = Path(__file__).with_name("projects")
CHECK = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"


class Case(Protocol):
    """A bug of any origin."""

    @property
    def id(self) -> str: ...

    @property
    def fault(self) -> set[str]:
        """Lines that have to change or get a neighbour, without their margins. Empty if unknown."""

    def set_up(self, folder: Path) -> str:
        """Make the project in an empty folder, and return its check."""


@dataclass(frozen=True)
class Bug:
    id: str
    files: dict[str, str]
    fault = frozenset()

    def set_up(self, folder: Path) -> str:
        self.write(folder)
        return CHECK

    def write(self, folder: Path) -> None:
        for path, text in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")


def sound_project(name: str) -> Bug:
    paths = sorted((PROJECTS / name).rglob("*.py"))
    return Bug(name, {str(path.relative_to(PROJECTS / name)): path.read_text() for path in paths})


def planted_bugs() -> list[Bug]:
    bugs = []
    for name, edits in tomllib.loads((PROJECTS / "bugs.toml").read_text()).items():
        files = dict(sound_project(name.partition("-")[0]).files)
        for edit in edits:
            assert files[edit["path"]].count(edit["right"]) == 1, name
            files[edit["path"]] = files[edit["path"]].replace(edit["right"], edit["wrong"])
        bugs.append(Bug(name, files))
    return bugs
