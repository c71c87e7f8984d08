"""A bug is a project whose tests fail. Ten of our own are planted in the projects beside this."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

PROJECTS = Path(__file__).with_name("projects")


@dataclass(frozen=True)
class Bug:
    id: str
    files: dict[str, str]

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
