"""A workflow's source files. A version of them is a snapshot, so each is kept byte for byte."""

import difflib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from selfmend.code.lines import split_lines
from selfmend.code.syntax import fingerprint
from selfmend.core.encodings import TextFile, charset_of, plain_newlines
from selfmend.core.errors import UsageError
from selfmend.ledger.journal import Journal
from selfmend.workflow.plans import Plan
from selfmend.workspace.disk import FILE, read_file
from selfmend.workspace.project import Project
from selfmend.workspace.store import EMPTY, Store

Texts = Mapping[str, str]
"""Each file's text, by its name."""


@dataclass(frozen=True)
class PlanSources:
    """The names of a plan's source files, and ways to read and write versions of them."""

    store: Store
    folder: Path
    """What names are relative to: the project, or the plan's folder if that is elsewhere."""
    names: Sequence[str]
    """The plan's own file comes first."""

    @classmethod
    def of(cls, project: Project, plan: Plan, more: Sequence[str | Path]) -> "PlanSources":
        home = plan.files[0].parent
        files = [file for file in map(Path.resolve, plan.files) if file.is_relative_to(home)]
        for name in more:
            file = (home / name).resolve()
            if not (file.suffix == ".py" and file.is_file() and file.is_relative_to(home)):
                raise UsageError(f"Supervisor's sources: {name} is no Python file within {home}.")
            files.append(file)
        folder = _folder(project, plan.files[0])
        names = (file.relative_to(folder).as_posix() for file in files)
        return cls(project.store, folder, tuple(dict.fromkeys(names)))

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(self.folder / name for name in self.names)

    def as_loaded(self, text: str) -> str:
        """A snapshot of the user's version, whose plan file holds `text`."""
        found = {name: self.folder / name for name in self.names}
        saved = {name: read_file(file) for name, file in found.items() if file.is_file()}
        if self.names[0] not in saved or text_of(saved[self.names[0]][1]) != text:
            saved[self.names[0]] = (FILE, text.encode())
        put = self.store.put
        entries = {name: (mode, put(data)) for name, (mode, data) in saved.items()}
        return self.store.edit(EMPTY, entries)

    def texts(self, snapshot: str) -> Texts:
        return {name: text_of(self.store.read(snapshot, name) or b"") for name in self.names}

    def written(self, snapshot: str, texts: Texts) -> str:
        """The snapshot with these texts, each in its file's own encoding and line endings."""
        saved = {name: TextFile.decode(self.store.read(snapshot, name) or b"") for name in texts}
        files = {name: (saved[name] or TextFile()).encode(text) for name, text in texts.items()}
        return self.store.write(snapshot, files)

    def adopted(self, version: str, snapshot: str) -> str:
        """The version with the snapshot's texts, and no change that its diff would not show."""
        old, new = self.texts(version), self.texts(snapshot)
        changed = {name: text for name, text in new.items() if text != old[name]}
        with suppress(UnicodeEncodeError):
            kept = self.written(version, changed)
            if self.texts(kept) == new:
                return kept
        return self.store.overlay(version, snapshot, self.names)  # It needs another encoding.

    def diff(self, before: str, after: str) -> str:
        """A unified diff of the decoded texts, since git would show UTF-16 as binary."""
        old, new = self.texts(before), self.texts(after)
        return "".join(
            f"{line}\n"
            for name in self.names
            for line in difflib.unified_diff(
                split_lines(old[name]),
                split_lines(new[name]),
                f"a/{name}",
                f"b/{name}",
                lineterm="",
            )
        )


def last_played(journal: Journal, project: Project, plan_file: Path) -> dict[Path, str]:
    """Each source file's text as a supervised run last played it. Empty for any other run."""
    switched_to = played = None
    for key, value in journal.history(["mark", "version"]):
        if key == "mark":
            switched_to = value["version"]
        else:
            played = switched_to
    store, folder = project.store, _folder(project, plan_file)
    if not (played and store.holds(played)):
        return {}
    texts = PlanSources(store, folder, store.files(played)).texts(played)
    return {plan_file: ""} | {folder / name: text for name, text in texts.items()}


def _folder(project: Project, plan_file: Path) -> Path:
    return project.root if plan_file.is_relative_to(project.root) else plan_file.parent


def text_of(data: bytes) -> str:
    return plain_newlines(data.decode(charset_of(data), errors="replace"))


def essence(texts: Texts) -> str:
    """A digest of the texts that ignores comments and layout."""
    return fingerprint({f"{name}.py": text.encode() for name, text in texts.items()})
